package mysqldump

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/sqlscan"
)

// Len returns the number of tables and views.
func (s *Schema) Len() int { return len(s.tables) }

// Sources returns a property file with a source for each database, and warnings about the
// foreign keys that get no test.
func (s *Schema) Sources() (string, diag.List) {
	w := &writer{Schema: s, sourceNames: map[string]string{}, tableNames: map[*table]string{}}
	var databases []string
	tables, taken := map[string][]*table{}, map[[2]string]bool{}
	for _, t := range slices.SortedFunc(maps.Values(s.tables), func(a, b *table) int { return cmp.Compare(a.order, b.order) }) {
		database := t.name.database
		if tables[database] == nil {
			databases, w.sourceNames[database] = append(databases, database), freeName(database, "", taken)
		}
		tables[database], w.tableNames[t] = append(tables[database], t), freeName(t.name.table, w.sourceNames[database], taken)
	}
	w.line(0, "version: 2\n\nsources:")
	for _, database := range databases {
		w.named(1, w.sourceNames[database], "schema", database)
		w.line(2, "tables:")
		for _, t := range tables[database] {
			w.table(t)
		}
	}
	return w.out.String(), w.warnings
}

// freeName returns a name that source() and selectors take as it is, and that is new within its scope.
func freeName(name, scope string, taken map[[2]string]bool) string {
	base := cmp.Or(wordsOnly(name), "_")
	name = base
	for n := 2; taken[[2]string{scope, graph.FoldName(name)}]; n++ {
		name = base + "_" + strconv.Itoa(n)
	}
	taken[[2]string{scope, graph.FoldName(name)}] = true
	return name
}

func wordsOnly(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return '_'
	}, name)
}

type writer struct {
	*Schema
	sourceNames map[string]string
	tableNames  map[*table]string
	out         strings.Builder
	warnings    diag.List
}

func (w *writer) line(depth int, parts ...string) {
	w.out.WriteString(strings.Repeat("  ", depth) + strings.Join(parts, "") + "\n")
}

// named opens an entry, and gives its real name under key where that is another.
func (w *writer) named(depth int, name, key, real string) {
	w.line(depth, "- name: ", scalar(name))
	if real != name {
		w.line(depth+1, key, ": ", literal(real))
	}
}

func (w *writer) description(depth int, comment string) {
	if comment != "" {
		w.line(depth, "description: ", literal(comment))
	}
}

func (w *writer) table(t *table) {
	w.named(3, w.tableNames[t], "identifier", t.name.table)
	w.description(4, t.comment)
	keys := w.testable(t)
	composite := slices.DeleteFunc(slices.Clone(keys), func(k *key) bool { return len(k.columns) == 1 })
	if len(composite) > 0 {
		w.line(4, "data_tests:")
	}
	for _, k := range composite {
		w.compositeTest(t, k)
	}
	if len(t.columns) > 0 {
		w.line(4, "columns:")
	}
	for _, c := range t.columns {
		w.column(c, slices.DeleteFunc(slices.Clone(keys), func(k *key) bool { return len(k.columns) > 1 || k.columns[0] != c }))
	}
}

// testable returns a table's keys without repeats, and without those that point outside the dump.
func (w *writer) testable(t *table) (keys []*key) {
	for _, k := range t.keys {
		if k.parent != nil && !w.resolve(k) {
			w.warnings.Add(diag.Warnf(diag.Pos{}, "a foreign key of %s gets no test, because the dump lacks its columns in %s.%s",
				t.name.table, k.parent.database, k.parent.table))
		} else if !slices.ContainsFunc(keys, k.equals) {
			keys = append(keys, k)
		}
	}
	return keys
}

// resolve reports whether a foreign key's parent has its columns, which default to the primary key.
func (w *writer) resolve(k *key) bool {
	parent := w.tables[*k.parent]
	if parent == nil {
		return false
	}
	if i := slices.IndexFunc(parent.keys, func(k *key) bool { return k.name == primary }); i >= 0 && k.parentColumns == nil {
		k.parentColumns = columnNames(parent.keys[i].columns)
	}
	return len(k.parentColumns) == len(k.columns) && !slices.ContainsFunc(k.parentColumns, func(name string) bool { return parent.column(name) == nil })
}

func (k *key) equals(other *key) bool {
	return slices.Equal(k.columns, other.columns) && slices.Equal(k.parentColumns, other.parentColumns) && (k.parent == nil || *k.parent == *other.parent)
}

func columnNames(columns []*column) (names []string) {
	for _, c := range columns {
		names = append(names, c.name)
	}
	return names
}

func (w *writer) column(c *column, keys []*key) {
	w.line(5, "- name: ", literal(c.name))
	if !sqlscan.IsPlainName(c.name) {
		w.line(6, "quote: true")
	}
	if c.sqlType != "" {
		w.line(6, "data_type: ", c.sqlType)
	}
	w.description(6, c.comment)
	if c.required || len(keys) > 0 {
		w.line(6, "data_tests:")
	}
	if c.required {
		w.line(7, "- not_null")
	}
	for _, k := range keys {
		if k.parent == nil {
			w.line(7, "- unique")
			continue
		}
		w.line(7, "- relationships:")
		w.line(9, "arguments:")
		w.parent(10, k)
	}
}

func (w *writer) parent(depth int, k *key) {
	w.line(depth, "to: ", scalar(fmt.Sprintf("source('%s', '%s')", w.sourceNames[k.parent.database], w.tableNames[w.tables[*k.parent]])))
	w.line(depth, "field: ", literal(keySQL(k.parentColumns)))
}

// compositeTest tests several columns as one value, so that it needs no package.
func (w *writer) compositeTest(t *table, k *key) {
	test, names := "unique", columnNames(k.columns)
	name := slices.Concat([]string{w.sourceNames[t.name.database], w.tableNames[t]}, names)
	if k.parent != nil {
		test, name = "relationships", append(name, "", w.tableNames[w.tables[*k.parent]])
	}
	// As in MySQL, a key with a NULL in it is not held to anything.
	var present []string
	for _, c := range k.columns {
		if !c.required {
			present = append(present, keySQL([]string{c.name})+" is not null")
		}
	}
	sql := keySQL(names)
	if present != nil {
		sql = "(case when " + strings.Join(present, " and ") + " then " + sql + " end)"
	}
	w.line(5, "- ", test, ":")
	w.line(7, "name: ", scalar(wordsOnly("source_"+test+"_"+strings.Join(name, "_"))))
	w.line(7, "arguments:")
	w.line(8, "column_name: ", scalar(sql)) // this argument is never rendered
	if k.parent != nil {
		w.parent(8, k)
	}
}

func keySQL(names []string) string {
	parts := slices.Clone(names)
	for i, name := range parts {
		if !sqlscan.IsPlainName(name) {
			parts[i] = sqlscan.QuoteName(name)
		}
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// literal returns YAML for a value that is rendered as a template, and must come out as text.
func literal(text string) string {
	if jinja.HasTags(text) || strings.HasSuffix(text, "\n") { // a template loses its last line end
		text = "{{ '" + strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`, "\r", `\r`).Replace(text) + "' }}"
	}
	return scalar(text)
}

// scalar returns YAML that reads as text in versions 1.1 and 1.2 alike.
func scalar(text string) string {
	if sqlscan.IsPlainName(text) && !slices.Contains([]string{"y", "n", "yes", "no", "off"}, strings.ToLower(text)) {
		return text
	}
	// Go's escapes are all YAML's too.
	return strconv.Quote(strings.ToValidUTF8(text, "\uFFFD"))
}
