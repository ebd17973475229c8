package dbt

import (
	"crypto/md5"
	"encoding/hex"
	"slices"
	"strings"
	"unicode/utf8"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/jinja/pylib"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

// genericTest is one use of a test macro.
type genericTest struct {
	namespace, name string
	subject         reference
	// fileKey is dbt's name for the entry that declares the test.
	fileKey string
	// column is the one that the test is listed under, and settings its config there.
	column   string
	settings layer
	// args is unrendered, and holds `model`. written has where each was given.
	args    *value.Dict
	written []yamldoc.Entry
}

// testSettings returns the keys that are part of a test's config even if they stand among its arguments.
func testSettings() []string {
	return []string{"severity", "tags", "enabled", "where", "limit", "warn_if", "error_if", "fail_calc", "store_failures", "store_failures_as",
		"meta", "database", "schema", "alias"}
}

// declareTests adds the generic tests of the entries.
func (f *Frontend) declareTests(entries []*properties) {
	f.resources = append(f.resources, slices.Concat(mapEach(entries, f.testsOf)...)...)
}

func (f *Frontend) testsOf(p *properties) (tests []*resource) {
	add := func(owner, column *yamldoc.Node) {
		for _, definition := range f.listedTests(owner) {
			if r := f.declareTest(p, column, definition); r != nil {
				tests = append(tests, r)
			}
		}
	}
	for _, column := range p.columns {
		add(column, column)
	}
	if p.version != nil && (p.version.Get("tests") != nil || p.version.Get("data_tests") != nil) {
		add(p.version.Node, nil)
	} else {
		add(p.Node, nil)
	}
	return tests
}

// listedTests returns the tests under both spellings of the key, so that none goes unread.
func (f *Frontend) listedTests(owner *yamldoc.Node) []*yamldoc.Node {
	return slices.Concat(f.list(owner.Get("data_tests"), "data_tests"), f.list(owner.Get("tests"), "tests"))
}

// splitDefinition returns the name of a test and its keys: those beside `arguments` and those under it.
func (f *Frontend) splitDefinition(definition *yamldoc.Node) (name string, own, arguments []yamldoc.Entry) {
	var entries []yamldoc.Entry
	switch {
	case definition.Kind == yamldoc.Scalar:
		name = definition.Text()
	case definition.Get("test_name") != nil:
		name, entries = definition.Get("test_name").Text(), definition.Entries
	case len(definition.Entries) == 1:
		name, entries = definition.Entries[0].Key, definition.Entries[0].Value.Fields()
		f.expect(definition.Entries[0].Value, yamldoc.Mapping, "the arguments of "+name)
	}
	for _, entry := range entries {
		switch {
		case entry.Key == "test_name" && definition.Get("test_name") != nil:
		case entry.Key == "arguments" && f.project.Flags.At("require_generic_test_arguments_property") != false:
			f.expect(entry.Value, yamldoc.Mapping, "arguments")
			arguments = entry.Value.Fields()
		default:
			own = append(own, entry)
		}
	}
	return name, own, arguments
}

func (f *Frontend) declareTest(p *properties, column, definition *yamldoc.Node) *resource {
	b, pos := p.file.bundle, definition.Pos()
	qualified, own, arguments := f.splitDefinition(definition)
	entries := append(own, arguments...)
	test := &genericTest{name: qualified, args: value.NewDict(), written: entries, fileKey: p.section + "." + p.name}
	if namespace, name, ok := strings.Cut(qualified, "."); ok {
		test.namespace, test.name = namespace, name
	}
	if test.name = leadingWord(test.name); test.name == "" {
		f.report(diag.Errorf(pos, "a test must be a name, or a mapping with the name as its only key").
			WithHint("indent the test's arguments under its name"))
		return nil
	}
	test.subject = reference{kind: graph.Model, name: p.name, version: p.number(), pos: pos}
	if p.source != nil {
		test.subject.kind, test.subject.within, test.fileKey = graph.Source, p.source.name, "sources."+p.source.name
	}

	var settings layer
	var description *yamldoc.Node
	var name string
	set := func(entry yamldoc.Entry) {
		if v := f.renderNode(entry.Value, propertyGlobals{f, b}).Value(); v != nil {
			settings = append(settings, setting{key: entry.Key, value: v, written: entry.Value})
		}
	}
	for _, entry := range entries {
		switch key := entry.Key; {
		case slices.Contains(testSettings(), key):
			set(entry)
		case key == "config":
			f.expect(entry.Value, yamldoc.Mapping, "config")
			f.checkKeys(entry.Value, testSettings()...)
			for _, inner := range entry.Value.Fields() {
				set(inner)
			}
		case key == "description":
			description = entry.Value
		case key == "name":
			name = f.text(entry.Value, "name")
		case key == "model":
			f.report(diag.Errorf(entry.Pos(), "a test cannot be given `model`, which is what it is declared on").WithHint("rename the argument"))
		default:
			test.args.Set(key, entry.Value.Value())
		}
	}
	// Only a column_name under `arguments` outranks the column's own.
	if column != nil {
		test.column = p.columnName(column)
	}
	if column != nil && !slices.ContainsFunc(arguments, func(entry yamldoc.Entry) bool { return entry.Key == "column_name" }) {
		test.args.Set("column_name", test.column)
	}
	test.args.Set("model", "{{ get_where_subquery("+test.subject.call()+") }}")

	short := name
	if name == "" {
		short, name = test.syntheticNames()
		if _, aliased := settings.last("alias"); short != name && !aliased {
			settings = append(settings, setting{key: "alias", value: short})
		}
	}
	_, inner, _ := strings.Cut(p.file.Path, "/")
	r := f.newQuery(b, graph.Test, name, folders(inner))
	r.ID += "." + test.hash(name)
	r.Path, r.inner, r.Pos, r.test = p.file.Path, short+".sql", pos, test
	r.Description, r.Check = f.describe(b, description), &graph.Check{Generic: test.name}
	r.Tags = f.inheritedTags(p, column, settings)
	r.calls, test.settings = settings, settings
	f.discoverTest(r)
	// What the property file says outranks the macro's own config().
	r.calls = slices.Concat(r.calls[len(settings):], settings)
	f.finish(r)
	if r.Settings.At("where") != nil {
		r.Check.Rule = nil
	}
	return r
}

func (p *properties) columnName(column *yamldoc.Node) string {
	quote := column.Get("quote")
	for _, fallback := range []*yamldoc.Node{p.Get("quote_columns"), p.Get("quoting").Get("column")} {
		if quote.IsNull() {
			quote = fallback
		}
	}
	if quote.IsNull() && p.source != nil {
		quote = p.source.Get("quoting").Get("column")
	}
	if value.Truthy(quote.Value()) {
		return sqlscan.QuoteName(column.Get("name").Text())
	}
	return column.Get("name").Text()
}

func (f *Frontend) inheritedTags(p *properties, column *yamldoc.Node, settings layer) []string {
	own, _ := settings.last("tags")
	tags := append(f.tagsOf(column), textsOf(own.value)...)
	if p.source != nil {
		tags = slices.Concat(tags, f.texts(p.Get("tags"), "tags"), f.texts(p.source.Get("tags"), "tags"))
	}
	return sortedSet(tags)
}

func isWordByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

func leadingWord(text string) string {
	end := 0
	for end < len(text) && isWordByte(text[end]) {
		end++
	}
	return text[:end]
}

func md5Hex(text string) string {
	sum := md5.Sum([]byte(text))
	return hex.EncodeToString(sum[:])
}

// sortedKeys returns the keys of a mapping in the order of their text.
func sortedKeys(dict *value.Dict) []any {
	keys := dict.Keys()
	slices.SortFunc(keys, func(a, b any) int { return strings.Compare(value.Str(a), value.Str(b)) })
	return keys
}

// syntheticNames returns dbt's names for a test that has none: one short enough for a table, and the whole.
func (t *genericTest) syntheticNames() (short, full string) {
	identifier := t.name + "_" + t.subject.name
	if t.subject.kind == graph.Source {
		identifier = "source_" + t.name + "_" + t.subject.within + "_" + t.subject.name
	}
	if t.subject.version != nil {
		identifier += "_v" + value.Str(t.subject.version)
	}
	if t.namespace != "" {
		identifier = t.namespace + "_" + identifier
	}
	var words []string
	for _, key := range sortedKeys(t.args) {
		v, _ := t.args.Get(key)
		parts, isList := value.AsSlice(v)
		if dict, isDict := value.AsDict(v); isDict {
			for _, part := range dict.All() {
				parts = append(parts, part)
			}
		} else if !isList && key != "model" {
			parts = []any{v}
		}
		for _, part := range parts {
			words = append(words, underscored(value.Str(pylib.WithDates(value.DeepCopy(part)))))
		}
	}
	full = identifier + "_" + strings.Join(words, "__")
	if utf8.RuneCountInString(full) < 64 {
		return full, full
	}
	characters := []rune(identifier)
	return string(characters[:min(30, len(characters))]) + "_" + md5Hex(full), full
}

// underscored replaces each run of other characters than a word's by one underscore.
func underscored(text string) string {
	word := make([]byte, 0, len(text))
	for i := range len(text) {
		if isWordByte(text[i]) {
			word = append(word, text[i])
		} else if i == 0 || isWordByte(text[i-1]) {
			word = append(word, '_')
		}
	}
	return string(word)
}

func (t *genericTest) metadata() *value.Dict {
	return value.NewDict("name", t.name, "kwargs", t.args, "namespace", orNone(t.namespace))
}

// hash returns the end of the test's ID.
func (t *genericTest) hash(name string) string {
	return md5Hex(name + value.Repr(withSortedKeys(t.metadata(), func(v any) any { return value.Str(v) })))[22:]
}

// withSortedKeys returns a copy of v with its keys sorted and its scalars converted.
func withSortedKeys(v any, convert func(any) any) any {
	switch v := v.(type) {
	case *value.Dict:
		sorted := value.NewDictSized(v.Len())
		for _, key := range sortedKeys(v) {
			item, _ := v.Get(key)
			sorted.Set(key, withSortedKeys(item, convert))
		}
		return sorted
	case *value.List:
		items := make([]any, len(v.Items))
		for i, item := range v.Items {
			items[i] = withSortedKeys(item, convert)
		}
		return value.NewList(items...)
	}
	return convert(v)
}
