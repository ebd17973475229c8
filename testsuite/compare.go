package testsuite

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

// compare gives a unit test's verdict. The sample holds the rows that only one side has.
func compare(ctx context.Context, session graph.Session, actual diag.Text, result *graph.Result) error {
	unit := result.Node.Unit
	fields, err := session.Describe(ctx, actual)
	if err != nil {
		return err
	}
	expected, err := fixtureQuery(unit.Expect, func() ([]graph.Field, error) { return fields, nil })
	if err != nil {
		return err
	}
	columns := fieldNames(fields)
	if unit.Expect.Query.Body != "" {
		wanted, err := session.Describe(ctx, expected)
		if err != nil {
			return err
		}
		if difference := columnDifference(fields, wanted, unit.Ordered); difference != "" {
			return verdict(result, difference)
		}
	} else if len(unit.Expect.Columns) > 0 {
		columns = unit.Expect.Columns
	}
	// One query gives both sides the same types, so that 1.0 equals 1.
	var both diag.Builder
	selected := sqlscan.QuoteNames(columns)
	both.Plain("select 'actual' as side, ", selected, " from (\n")
	both.Append(actual)
	both.Plain("\n) as actual union all select 'expected', ", selected, " from (\n")
	both.Append(expected)
	both.Plain("\n) as expected")
	rows, err := session.Query(ctx, both.Text())
	if err != nil {
		return err
	}
	if differing := unmatched(rows.Values, unit.Ordered); len(differing) > 0 {
		result.Sample = &graph.Rows{Fields: rows.Fields, Values: differing}
		return verdict(result, "the actual rows differ from the expected ones")
	}
	return verdict(result, "")
}

func verdict(result *graph.Result, difference string) error {
	failures := 0
	if result.Status, result.Message = graph.Pass, difference; difference != "" {
		result.Status, failures = graph.Fail, 1
	}
	result.Failures = &failures
	return nil
}

func columnDifference(actual, expected []graph.Field, exact bool) string {
	missing := slices.ContainsFunc(actual, func(f graph.Field) bool { return graph.FindField(expected, f.Name) < 0 })
	if missing || exact && len(actual) != len(expected) {
		return fmt.Sprintf("expected the columns %s, but got %s", strings.Join(fieldNames(expected), ", "), strings.Join(fieldNames(actual), ", "))
	}
	return ""
}

// unmatched pairs off equal rows of the two sides, named in each row's first cell.
func unmatched(rows [][]any, ordered bool) [][]any {
	surplus := map[string]int{} // actual rows less expected ones
	keys, seen := make([]string, len(rows)), map[any]int{}
	sign := map[any]int{"actual": 1, "expected": -1}
	for i, row := range rows {
		keys[i] = value.Repr(value.NewList(row[1:]...))
		if seen[row[0]]++; ordered {
			keys[i] += fmt.Sprint(seen[row[0]])
		}
		surplus[keys[i]] += sign[row[0]]
	}
	var left [][]any
	for i, row := range rows {
		if surplus[keys[i]]*sign[row[0]] > 0 {
			surplus[keys[i]] -= sign[row[0]]
			left = append(left, row)
		}
	}
	return left
}
