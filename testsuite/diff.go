package testsuite

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// Difference is how one relation differs from another. Rows are compared in the columns that
// both have.
type Difference struct {
	AddedColumns, RemovedColumns []graph.Field
	RetypedColumns               []Retyping

	RowsBefore, RowsAfter int
	// Key is what matched the rows. Without one they are compared as multisets, and none is Changed.
	Key                     []string
	Added, Removed, Changed int
	// ChangedColumns counts the changed rows by column, for the columns that have any.
	ChangedColumns []ColumnChanges
	// Sums covers the columns that are numeric on both sides.
	Sums []Sum

	// The samples are nil where there are no such rows. ChangedSample has a row for each changed
	// value: the key, then "column", "before" and "after".
	AddedSample, RemovedSample, ChangedSample *graph.Rows
}

// Retyping is a column whose type differs.
type Retyping struct{ Column, Before, After string }

// ColumnChanges is the number of rows in which a column changed.
type ColumnChanges struct {
	Column string
	Rows   int
}

// Sum is a column's total on each side, as cells.
type Sum struct {
	Column        string
	Before, After any
	// Differs is false for floating-point totals that the order of addition explains.
	Differs bool
}

// RowsDiffer reports whether any row was added, removed or changed.
func (d *Difference) RowsDiffer() bool { return d.Added+d.Removed+d.Changed > 0 }

// Same reports whether the two relations have the same columns, types and rows.
func (d *Difference) Same() bool {
	return !d.RowsDiffer() && len(d.AddedColumns)+len(d.RemovedColumns)+len(d.RetypedColumns) == 0
}

// Diff compares two relations, each given as the SQL after FROM, with no alias. key holds columns
// or expressions, may be NULL or doubled, and is dropped unless both sides have it. Each sample
// covers up to sample rows. Diff writes nothing, and reads each side several times.
func Diff(ctx context.Context, session graph.Session, before, after string, key []string, sample int) (*Difference, error) {
	c := &comparison{session: session, from: [2]string{before, after}, Difference: &Difference{}}
	for side, from := range c.from {
		var err error
		if c.fields[side], err = session.Describe(ctx, diag.Plain("select * from "+from+" as r")); err != nil {
			return nil, err
		}
	}
	c.matchColumns(ctx)
	c.matchKey(ctx, key)
	if err := c.total(ctx); err != nil {
		return nil, err
	}
	if len(c.columns) == 0 {
		c.Removed, c.Added = c.RowsBefore, c.RowsAfter
		return c.Difference, nil
	}
	if err := c.count(ctx); err != nil {
		return nil, err
	}
	if !c.RowsDiffer() {
		// Equal rows have equal totals, whatever rounding says.
		for i := range c.Sums {
			c.Sums[i].Differs = false
		}
	} else if sample > 0 {
		return c.Difference, c.sample(ctx, sample)
	}
	return c.Difference, nil
}

// comparison is a Diff under way. Its pairs hold the side before, then the side after.
type comparison struct {
	*Difference
	session graph.Session
	from    [2]string
	fields  [2][]graph.Field
	columns []comparedColumn
	key     []int // of columns, in the order of Key
}

// comparedColumn is a column of both sides, or a part of the key that is an expression.
type comparedColumn struct {
	name     string
	sql      [2]string // gives values of one type
	types    [2]string // empty for an expression
	floating bool
	largest  float64 // of a floating column's finite values
}

func (c *comparison) query(ctx context.Context, sql string) (*graph.Rows, error) {
	return c.session.Query(ctx, diag.Plain(sql))
}

func (c *comparison) binds(ctx context.Context, expression string, side int) bool {
	_, err := c.session.Describe(ctx, diag.Plain("select "+expression+" from "+c.from[side]+" as r"))
	return err == nil
}

func (c *comparison) matchColumns(ctx context.Context) {
	for _, field := range c.fields[0] {
		if graph.FindField(c.fields[1], field.Name) < 0 {
			c.RemovedColumns = append(c.RemovedColumns, field)
		}
	}
	for _, field := range c.fields[1] {
		at := graph.FindField(c.fields[0], field.Name)
		if at < 0 {
			c.AddedColumns = append(c.AddedColumns, field)
			continue
		}
		name, was, is := sqlscan.QuoteName(field.Name), c.fields[0][at].Type, field.Type
		column := comparedColumn{name: field.Name, sql: [2]string{name, name}, types: [2]string{was, is}}
		column.floating = isNumeric(was) && isNumeric(is) && (isFloating(was) || isFloating(is))
		if was != is {
			c.RetypedColumns = append(c.RetypedColumns, Retyping{field.Name, was, is})
		}
		switch text := "cast(" + name + " as varchar)"; {
		case was == is:
		case column.floating:
			column.sql = [2]string{"cast(" + name + " as double)", "cast(" + name + " as double)"}
		default:
			// A value that the new type holds exactly is spelled as that type would: 1 equals 1.0.
			column.sql = [2]string{text, text}
			converted := fmt.Sprintf("case when try_cast(try_cast(%s as %s) as %s) = %[1]s then cast(try_cast(%[1]s as %[2]s) as varchar) else %[4]s end", name, is, was, text)
			if c.binds(ctx, converted, 0) {
				column.sql[0] = converted
			}
		}
		c.columns = append(c.columns, column)
	}
}

func (c *comparison) matchKey(ctx context.Context, key []string) {
	columns, parts := slices.Clone(c.columns), make([]int, len(key))
	for i, part := range key {
		name := graph.FoldName(sqlscan.Token{Text: part}.Value())
		parts[i] = slices.IndexFunc(columns, func(column comparedColumn) bool { return graph.FoldName(column.name) == name })
		if parts[i] >= 0 {
			continue
		}
		expression := "cast((" + part + "\n) as varchar)"
		if !c.binds(ctx, expression, 0) || !c.binds(ctx, expression, 1) {
			return
		}
		parts[i], columns = len(columns), append(columns, comparedColumn{name: part, sql: [2]string{expression, expression}})
	}
	c.Key, c.key, c.columns = key, parts, columns
}

func isFloating(sqlType string) bool {
	return sqlType == "DOUBLE" || sqlType == "FLOAT" || sqlType == "REAL"
}

// finite is true of a floating-point value that is neither infinite nor NaN, on any engine.
func finite(value string) string { return "abs(" + value + ") < cast('Infinity' as double)" }

func isNumeric(sqlType string) bool {
	return isFloating(sqlType) || strings.HasPrefix(sqlType, "DECIMAL") && strings.HasSuffix(sqlType, ")") ||
		slices.Contains([]string{"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT"}, strings.TrimPrefix(sqlType, "U"))
}

// total counts the rows and sums the numeric columns of both sides.
func (c *comparison) total(ctx context.Context) error {
	var numeric []*comparedColumn
	for i, column := range c.columns {
		if isNumeric(column.types[0]) && isNumeric(column.types[1]) {
			numeric = append(numeric, &c.columns[i])
		}
	}
	var totals [2][]any
	for side, from := range c.from {
		items := []string{"count(*)"}
		for _, column := range numeric {
			name := sqlscan.QuoteName(column.name)
			sum, double := "sum("+name+")", "cast("+name+" as double)"
			if sqlType := column.types[side]; strings.Contains(sqlType, "HUGEINT") || strings.HasPrefix(sqlType, "DECIMAL(38") {
				// The exact total of values near the type's limit would overflow.
				sum = fmt.Sprintf("sum(case when abs(%s) < 1e18 then %s end)", double, name)
				sum = fmt.Sprintf("case when max(abs(%s)) < 1e18 then %s end", double, sum)
			} else if sqlType == "BIGINT" {
				sum = "sum(cast(" + name + " as decimal(38, 0)))"
			}
			items = append(items, sum, "sum("+double+")", fmt.Sprintf("max(case when %s then abs(%s) end)", finite(double), double))
		}
		rows, err := c.query(ctx, "select "+strings.Join(items, ", ")+" from "+from+" as r")
		if err != nil {
			return err
		}
		totals[side] = rows.Values[0]
	}
	c.RowsBefore, c.RowsAfter = totals[0][0].(int), totals[1][0].(int)
	for i, column := range numeric {
		var exact [2]any
		var rough [2]float64
		for side, cells := range totals {
			if exact[side] = cells[1+3*i]; exact[side] == nil {
				exact[side] = cells[2+3*i]
			}
			rough[side], _ = cells[2+3*i].(float64)
			largest, _ := cells[3+3*i].(float64)
			column.largest = max(column.largest, largest)
		}
		sum := Sum{Column: column.name, Before: exact[0], After: exact[1], Differs: plainNumber(exact[0]) != plainNumber(exact[1])}
		if column.floating && math.Abs(rough[0]-rough[1]) <= roundingError*max(math.Abs(rough[0]), column.largest) {
			sum.Differs = false
		}
		c.Sums = append(c.Sums, sum)
	}
	return nil
}

// plainNumber spells equal numbers of different scales alike.
func plainNumber(cell any) string {
	text := graph.CellText(cell, "")
	if strings.Contains(text, ".") && !strings.Contains(text, "e") {
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text
}
