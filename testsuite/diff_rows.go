package testsuite

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"xform/compiler/graph"
)

const (
	// roundingError is the relative difference up to which two floating-point values are equal.
	roundingError = 1e-10
	// cancellationError is the most by which a sum that should be zero may miss it.
	cancellationError = 1e-9
)

// each formats the indexes of the columns, and joins the results that are not empty.
func (c *comparison) each(sep string, format func(i int) string) string {
	var parts []string
	for i := range c.columns {
		if part := format(i); part != "" {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, sep)
}

// identifies reports whether two rows must agree in a column to be versions of one row.
func (c *comparison) identifies(i int) bool {
	if len(c.key) > 0 {
		return slices.Contains(c.key, i)
	}
	return !c.columns[i].floating
}

// differs is true where the two rows of a pair differ in a column.
func (c *comparison) differs(i int) string {
	distinct := fmt.Sprintf("b%d is distinct from a%[1]d", i)
	if !c.columns[i].floating {
		return distinct
	}
	// Whole numbers add up exactly, in any order, up to 2^53.
	return fmt.Sprintf(`%s and not coalesce(%[5]s and %[6]s
		and not (b%[2]d = floor(b%[2]d) and a%[2]d = floor(a%[2]d) and abs(a%[2]d) < 9e15)
		and abs(b%[2]d - a%[2]d) <= greatest(%[3]e * abs(a%[2]d), %[4]e), false)`,
		distinct, i, roundingError, min(cancellationError, 1e-12*c.columns[i].largest), finite(fmt.Sprint("b", i)), finite(fmt.Sprint("a", i)))
}

// pairs starts a query with the table xform_pairs. It sets aside the rows that both sides have, and
// pairs off the rest by what identifies them. Column i is b<i> before and a<i> after, and d<i>
// says whether the two differ.
func (c *comparison) pairs() string {
	side := func(side int) string {
		return "select " + c.each(", ", func(i int) string { return fmt.Sprintf("%s as c%d", c.columns[i].sql[side], i) }) + " from " + c.from[side] + " as r"
	}
	partition, order := []string{"side"}, []string{}
	for i, column := range c.columns {
		if c.identifies(i) {
			partition = append(partition, fmt.Sprint("c", i))
		} else if column.floating {
			// Coarsely first, so that the last digits of one column do not outweigh the next column.
			order = append(order, fmt.Sprintf("try_cast(c%d as real)", i))
		}
	}
	all := c.each(", ", func(i int) string { return fmt.Sprint("c", i) })
	only := func(own int) string {
		return fmt.Sprintf("select %d as side, r.* from (%s except all %s) as r", own, side(own), side(1-own))
	}
	numbered := fmt.Sprintf("select *, row_number() over (partition by %s order by %s) as place from (%s union all %s) as r",
		strings.Join(partition, ", "), strings.Join(append(order, all), ", "), only(0), only(1))
	// Grouping pairs them, since not every engine can join by hash on values that may be NULL.
	sides := c.each(", ", func(i int) string {
		return fmt.Sprintf("any_value(c%d) filter (where side = 0) as b%[1]d, any_value(c%[1]d) filter (where side = 1) as a%[1]d", i)
	})
	cells := c.each(", ", func(i int) string { return fmt.Sprintf("b%d, a%[1]d, (%s) as d%[1]d", i, c.differs(i)) })
	return fmt.Sprintf("with xform_pairs as (select was, remains, %s from (select min(side) = 0 as was, max(side) = 1 as remains, %s from (%s) as r group by %s) as r) ",
		cells, sides, numbered, strings.Join(append(partition[1:], "place"), ", "))
}

// kinds returns the conditions under which a pair is a removed, an added and a changed row.
func (c *comparison) kinds() (removed, added, changed string) {
	changed = "was and remains and (" + c.each(" or ", func(i int) string { return fmt.Sprint("d", i) }) + ")"
	if len(c.key) == 0 {
		return "not remains or " + changed, "not was or " + changed, "false"
	}
	return "not remains", "not was", changed
}

func (c *comparison) count(ctx context.Context) error {
	removed, added, changed := c.kinds()
	counted := func(condition string) string { return "count(*) filter (where " + condition + ")" }
	byColumn := c.each(", ", func(i int) string { return counted(fmt.Sprint("was and remains and d", i)) })
	rows, err := c.query(ctx, fmt.Sprintf("%sselect %s, %s, %s, %s from xform_pairs", c.pairs(), counted(removed), counted(added), counted(changed), byColumn))
	if err != nil {
		return err
	}
	counts := rows.Values[0]
	c.Removed, c.Added, c.Changed = counts[0].(int), counts[1].(int), counts[2].(int)
	for i, column := range c.columns {
		if count := counts[3+i].(int); count > 0 && c.Changed > 0 {
			c.ChangedColumns = append(c.ChangedColumns, ColumnChanges{column.name, count})
		}
	}
	return nil
}

// sample fetches the first rows of each kind, in the order of the key.
func (c *comparison) sample(ctx context.Context, limit int) error {
	removed, added, changed := c.kinds()
	var parts []string
	cells := c.each(", ", func(i int) string { return fmt.Sprintf("b%d, a%[1]d, d%[1]d", i) })
	for kind, condition := range []string{removed, added, changed} {
		var order []string
		for _, i := range c.key {
			order = append(order, fmt.Sprint([]string{"b", "a", "a"}[kind], i))
		}
		order = append(order, c.each(", ", func(i int) string { return fmt.Sprint([]string{"b", "a", "a"}[kind], i) }))
		parts = append(parts, fmt.Sprintf("(select %d as kind, row_number() over (order by %s) as place, %s from xform_pairs where %s order by place limit %d)",
			kind, strings.Join(order, ", "), cells, condition, limit))
	}
	rows, err := c.query(ctx, c.pairs()+"select * from ("+strings.Join(parts, " union all ")+") as r order by kind, place")
	if err != nil {
		return err
	}
	fields := rows.Fields[2:]
	for _, row := range rows.Values {
		switch kind, cells := row[0].(int), row[2:]; kind {
		case 0:
			c.RemovedSample = c.withRow(c.RemovedSample, fields, cells, 0)
		case 1:
			c.AddedSample = c.withRow(c.AddedSample, fields, cells, 1)
		default:
			c.addChanges(fields, cells)
		}
	}
	return nil
}

// withRow adds one side of a pair to a sample.
func (c *comparison) withRow(sample *graph.Rows, fields []graph.Field, pair []any, side int) *graph.Rows {
	if sample == nil {
		sample = &graph.Rows{}
	}
	var row []any
	for i, column := range c.columns {
		if column.types[side] == "" {
			continue
		}
		if row = append(row, pair[3*i+side]); len(sample.Values) == 0 {
			sample.Fields = append(sample.Fields, graph.Field{Name: column.name, Type: fields[3*i].Type})
		}
	}
	sample.Values = append(sample.Values, row)
	return sample
}

func (c *comparison) addChanges(fields []graph.Field, pair []any) {
	var key []any
	var header []graph.Field
	for _, i := range c.key {
		key, header = append(key, pair[3*i]), append(header, graph.Field{Name: c.columns[i].name, Type: fields[3*i].Type})
	}
	if c.ChangedSample == nil {
		for _, name := range []string{"column", "before", "after"} {
			header = append(header, graph.Field{Name: name, Type: "VARCHAR"})
		}
		c.ChangedSample = &graph.Rows{Fields: header}
	}
	for i, column := range c.columns {
		text := func(side int) any {
			if pair[3*i+side] == nil {
				return nil
			}
			return graph.CellText(pair[3*i+side], fields[3*i].Type)
		}
		if pair[3*i+2] == true {
			c.ChangedSample.Values = append(c.ChangedSample.Values, append(slices.Clone(key), column.name, text(0), text(1)))
		}
	}
}
