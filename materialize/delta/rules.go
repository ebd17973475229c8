package delta

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sparksql"
	"xform/compiler/sqlscan"
)

// rule is something that no written row may do.
type rule struct {
	broken  string // a condition
	problem *diag.Message
}

// checkRows refuses a batch that the table would change, or that breaks its constraints.
func (w *Write) checkRows(ctx context.Context) error {
	if err := w.enforce(ctx, w.Rows, w.fitRules()); err != nil {
		return err
	}
	var rules []rule
	translate := func(invariant string) (diag.Text, error) { return w.translate(ctx, invariant) }
	for _, f := range w.next.schema.fields {
		more, err := constraints(sqlscan.QuoteName(f.name), f.name, f, 0, translate)
		if rules = append(rules, more...); err != nil {
			return err
		}
	}
	for _, name := range w.next.metadata.Partitions {
		switch t := w.next.schema.field(name).dataType; {
		case family(t) == "time":
			day := converter{}.convert(sqlscan.QuoteName(name), t, primitive("date"))
			rules = append(rules, rule{day + " not between date '0001-01-01' and date '9999-12-31'",
				errorf("the partition column %s is outside the years 1 to 9999, which the log cannot spell", name)})
		case t.name == "string":
			rules = append(rules, rule{sqlscan.QuoteName(name) + " = ''",
				errorf("the partition column %s is empty text, which Delta reads as NULL", name).WithHint("write nullif(%s, ''), or another value", name)})
		}
	}
	return w.enforce(ctx, "("+w.fitted()+")", rules)
}

func (w *Write) enforce(ctx context.Context, rows string, rules []rule) error {
	if len(rules) == 0 {
		return nil
	}
	counts, err := run(ctx, w.conn, "select %s from %s as batch", joined(rules, func(r rule) string { return "count(*) filter (" + r.broken + "\n)" }), rows)
	if err != nil {
		return err
	}
	for i, r := range rules {
		if counts[0][i] != 0 {
			r.problem.Text = fmt.Sprintf("in %v of %d rows, %s", counts[0][i], w.Count, r.problem.Text)
			return r.problem
		}
	}
	return nil
}

// fitRules finds the values that do not come back from the table's type as they were.
func (w *Write) fitRules() (rules []rule) {
	for _, f := range w.batch.fields {
		stored := w.next.schema.field(f.name)
		if stored == nil {
			continue
		}
		natural, err := storable(f.name, f.dataType)
		if err == nil && natural.sql() == stored.dataType.sql() && !strings.Contains(f.dataType.sql(), "TIMESTAMP_NS") {
			continue
		}
		var c converter
		value, kept := sqlscan.QuoteName(f.name), shared(f.dataType, stored.dataType)
		back := c.convert(c.convert(value, f.dataType, stored.dataType), stored.dataType, kept)
		rules = append(rules, rule{"(" + back + ") is distinct from (" + c.convert(value, f.dataType, kept) + ")",
			errorf("the value of %s would change in the table's type %s", f.name, stored.dataType.sql()).WithHint("cast it, or " + rewriteHint)})
	}
	return rules
}

// shared returns batch without the members that stored leaves out.
func shared(batch, stored *dataType) *dataType {
	if batch == nil || batch.plain != "" {
		return batch
	}
	out := &dataType{name: batch.name, key: shared(batch.key, stored.key), item: shared(batch.item, stored.item)}
	for _, f := range batch.fields {
		if kept := stored.field(f.name); kept != nil {
			out.fields = append(out.fields, field{name: f.name, dataType: shared(f.dataType, kept.dataType)})
		}
	}
	return out
}

// translate turns a condition in Spark's SQL into one over the table's columns.
func (w *Write) translate(ctx context.Context, spelled string) (diag.Text, error) {
	condition, err := sparksql.Expression(diag.Plain(spelled), sparksql.DuckDB)
	if err != nil || condition.ForTypes == nil {
		return condition.Text, err
	}
	var fields []graph.Field
	for _, f := range w.next.schema.fields {
		fields = append(fields, graph.Field{Name: f.name, Type: f.dataType.sql()})
	}
	return condition.ForTypes("", fields, func(query diag.Text) ([]graph.Field, error) { return describe(ctx, w.conn, query.Body) })
}

// constraints returns the rules of a column and of its members: NOT NULL and invariants.
func constraints(value, column string, f field, depth int, translate func(string) (diag.Text, error)) (rules []rule, err error) {
	if !f.nullable {
		rules = append(rules, rule{value + " is null", errorf("%s is NULL, which the table forbids", column)})
	}
	if text, declared := f.metadata["delta.invariants"].(string); declared {
		var invariant struct{ Expression struct{ Expression string } }
		_ = json.Unmarshal([]byte(text), &invariant) // what is left of a damaged one fails below
		spelled := invariant.Expression.Expression
		condition, err := translate(spelled)
		if err != nil {
			return nil, errorf("the table's invariant on %s cannot be checked: %s", column, diag.Wrap(diag.Pos{}, err).Text)
		}
		rules = append(rules, rule{"(" + condition.Body + "\n) is not true", errorf("the table's invariant %s does not hold", spelled)})
	}
	t := f.dataType
	for _, member := range t.fields {
		inner, err := constraints(memberOf(value, member), dotted(column, member.name), member, depth, translate)
		if err != nil {
			return nil, err
		}
		for _, r := range inner {
			rules = append(rules, rule{value + " is not null and " + r.broken, r.problem})
		}
	}
	if t.item == nil {
		return rules, nil
	}
	item := fmt.Sprint("item", depth)
	if t.name == "map" {
		value = "map_values(" + value + ")"
	}
	inner, err := constraints(item, "an item of "+column, field{dataType: t.item, nullable: t.nullItems}, depth+1, translate)
	for i, r := range inner {
		inner[i].broken = fmt.Sprintf("len(list_filter(%s, lambda %s: %s)) > 0", value, item, r.broken)
	}
	return slices.Concat(rules, inner), err
}
