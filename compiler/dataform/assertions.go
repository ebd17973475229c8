package dataform

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

// builtin is an assertion that a table's config asks for.
type builtin struct {
	parent              *action
	ending              string   // of its name
	key, printedKey     []string // they differ where a script nests lists
	conditions, nonNull []string
}

func (e *evaluator) addBuiltins(parent *action, v any) {
	config := e.object(parent, "assertions", v, "uniqueKey", "uniqueKeys", "nonNull", "rowConditions")
	add := func(key string, b builtin) {
		b.parent = parent
		a := e.newAction(assertion, parent.keyPos(key))
		prefix, _ := e.rest.At("builtinAssertionNamePrefix").(string)
		t := e.naming.declared(parent)
		a.builtin = &b
		a.config.Set("name", joined(prefix, t.schema+"_"+t.name+b.ending))
		e.actions = append(e.actions, a)
	}
	source, keys := "uniqueKeys", asItems(config.At("uniqueKeys"))
	if single := config.At("uniqueKey"); len(asItems(single)) > 0 {
		if len(keys) > 0 {
			e.configError(parent, "uniqueKeys", "assertions take 'uniqueKey' or 'uniqueKeys', not both").WithHint("list every key under uniqueKeys")
		}
		source, keys = "uniqueKey", []any{single}
	}
	for i, key := range keys {
		if _, nested := key.(*value.Dict); nested {
			key = e.object(parent, source, key, "uniqueKey").At("uniqueKey")
		}
		if columns, _ := asTexts(value.NewList(flatten(key)...)); len(columns) > 0 {
			b := builtin{ending: "_assertions_uniqueKey_" + strconv.Itoa(i), key: columns}
			for _, item := range asItems(key) {
				b.printedKey = append(b.printedKey, strings.Join(e.list(parent, source, item), ","))
			}
			add(source, b)
		} else {
			e.configError(parent, source, "a unique key must be a list of columns, not %s", describe(key)).WithHint(`write it as ["a", "b"]`)
		}
	}
	rows := builtin{ending: "_assertions_rowConditions",
		conditions: e.list(parent, "rowConditions", config.At("rowConditions")), nonNull: e.list(parent, "nonNull", config.At("nonNull"))}
	if len(rows.conditions) > 0 {
		add("rowConditions", rows)
	} else if len(rows.nonNull) > 0 {
		add("nonNull", rows)
	}
}

// writeBuiltin gives an assertion the query that Dataform prints, in BigQuery's quoting.
func (e *evaluator) writeBuiltin(a *action) {
	parent := a.builtin.parent
	a.requests = []dependency{{on: parent}}
	escaper := func(text string) string {
		return "'" + strings.ReplaceAll(strings.ReplaceAll(text, `\`, `\\`), "'", `\'`) + "'"
	}
	asWritten := func(text string) string { return text }
	printed := *a.builtin
	printed.key = printed.printedKey
	a.full.query = []diag.Text{diag.Generated(printed.query(parent.spelling, asWritten, asWritten, escaper), a.pos)}
}

func (b *builtin) query(relation string, column, condition, literal func(string) string) string {
	if b.key != nil {
		columns := make([]string, len(b.key))
		for i, name := range b.key {
			columns[i] = column(name)
		}
		list := strings.Join(columns, ", ")
		return "\nSELECT\n  *\nFROM (\n  SELECT\n    " + list + ",\n    COUNT(1) AS index_row_count\n  FROM " + relation +
			"\n  GROUP BY " + list + "\n  ) AS data\nWHERE index_row_count > 1\n"
	}
	var selects []string
	add := func(shown, test string) {
		selects = append(selects, "\nSELECT\n  "+literal(shown)+" AS failing_row_condition,\n  *\nFROM "+relation+"\nWHERE NOT ("+test+")\n")
	}
	for _, written := range b.conditions {
		add(written, condition(written))
	}
	for _, name := range b.nonNull {
		add(name+" IS NOT NULL", column(name)+" IS NOT NULL")
	}
	return strings.Join(selects, "UNION ALL")
}

// nestable ends a comment that would swallow the bracket after a condition.
func nestable(condition string) string {
	if strings.Contains(condition, "--") {
		return condition + "\n"
	}
	return condition
}

// unquoted returns column names without the backticks that BigQuery needs around some.
func unquoted(names []string) []string {
	names = slices.Clone(names)
	for i, name := range names {
		if len(name) > 2 && name[0] == '`' && strings.IndexByte(name[1:], '`') == len(name)-2 {
			names[i] = name[1 : len(name)-1]
		}
	}
	return names
}

func (b *builtin) rule() *graph.Rule {
	switch {
	case b.key != nil:
		return &graph.Rule{Kind: graph.Unique, Columns: unquoted(b.key)}
	case len(b.conditions) == 0 && len(b.nonNull) == 1:
		return &graph.Rule{Kind: graph.NotNull, Columns: unquoted(b.nonNull)}
	case slices.ContainsFunc(b.nonNull, mayNeedQuotes):
		return nil
	}
	rule := &graph.Rule{Kind: graph.Conditions}
	for _, condition := range b.conditions {
		rule.Values = append(rule.Values, nestable(condition))
	}
	for _, name := range b.nonNull {
		rule.Values = append(rule.Values, name+" IS NOT NULL")
	}
	return rule
}

func mayNeedQuotes(name string) bool { return !sqlscan.IsPlainName(name) }

// builtinTemplate renders a built-in assertion for the engine.
type builtinTemplate struct {
	*Frontend
	assertion *action
}

func (t builtinTemplate) Render(ctx context.Context, scope *graph.Scope) (diag.Text, error) {
	b, pos := t.assertion.builtin, t.assertion.pos
	if err := t.checkDatabase(ctx, scope, t.node(t.assertion).Relation, pos); err != nil {
		return diag.Text{}, err
	}
	subject := scope.Ref(t.node(b.parent))
	var fields []graph.Field
	if scope.Session != nil && slices.ContainsFunc(slices.Concat(b.key, b.nonNull), mayNeedQuotes) {
		var err error
		if fields, err = t.fields(ctx, scope, t.node(b.parent), subject); err != nil {
			return diag.Text{}, err
		}
	}
	column := func(written string) string {
		name := unquoted([]string{written})[0]
		if name != written || sqlscan.IsReserved(name) {
			return sqlscan.QuoteName(name)
		}
		return graph.ColumnSQL(fields, name)
	}
	return diag.Generated(b.query(subject.SQL, column, nestable, sqlscan.QuoteString), pos), nil
}

func (t builtinTemplate) fields(ctx context.Context, scope *graph.Scope, node *graph.Node, subject graph.Reference) ([]graph.Field, error) {
	if !subject.Inlined {
		return graph.Fields(ctx, scope.Session, subject.Relation)
	}
	query, err := scope.Compile(ctx, node)
	if err != nil {
		return nil, err
	}
	// What it reads may not be built yet. If that matters, the assertion's own query says so.
	fields, _ := scope.Session.Describe(ctx, query)
	return fields, nil
}
