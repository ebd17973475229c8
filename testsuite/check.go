// Package testsuite runs data tests, unit tests and freshness checks, and gives their verdicts.
// It sees the database only through a scope's session.
package testsuite

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

// SampleRows is how many failing rows a result shows.
const SampleRows = 5

const anyRow = "!= 0"

// FailingRows returns the query for the rows that a compiled test counts.
func FailingRows(test *graph.Node, compiled diag.Text) diag.Text {
	query := sqlscan.TrimSemicolons(compiled)
	if test.Check.Limit > 0 {
		return diag.Surround("select * from (\n", query, "\n) as limited limit "+strconv.Itoa(test.Check.Limit))
	}
	return query
}

// Judge counts a test's failing rows and fills in its result.
func Judge(ctx context.Context, session graph.Session, failing diag.Text, result *graph.Result) error {
	check := result.Node.Check
	count, warnIf, errorIf := cmp.Or(check.FailCalc, "count(*)"), cmp.Or(check.WarnIf, anyRow), cmp.Or(check.ErrorIf, anyRow)
	var sql diag.Builder
	sql.Generated(fmt.Sprintf("select %s, %[1]s %s, %[1]s %[3]s from (\n", count, warnIf, errorIf), result.Node.Pos)
	sql.Append(failing)
	sql.Plain("\n) as dbt_internal_test")
	verdict, err := session.Query(ctx, sql.Text())
	if err != nil {
		return err
	}
	if len(verdict.Values) != 1 {
		return diag.Errorf(result.Node.Pos, "fail_calc gave %d rows, not one", len(verdict.Values)).WithHint("use an aggregate, such as count(*)")
	}
	row := verdict.Values[0]
	failures, err := wholeNumber(row[0])
	if err != nil {
		return diag.Wrap(result.Node.Pos, err)
	}
	got := fmt.Sprintf("Got %d results", failures)
	if failures == 1 {
		got = "Got 1 result"
	}
	result.Failures = &failures
	switch {
	case !check.WarnOnly && row[2] == true:
		result.Status, result.Message = graph.Fail, got+", configured to fail if "+errorIf
	case row[1] == true:
		result.Status, result.Message = graph.Warn, got+", configured to warn if "+warnIf
	default:
		result.Status, result.Failures = graph.Pass, new(int) // as in dbt, whatever the count
		return nil
	}
	result.Sample, err = session.Query(ctx, diag.Surround("select * from (\n", failing, "\n) as sample limit "+strconv.Itoa(SampleRows)))
	return err
}

// wholeNumber reads fail_calc's value. An aggregate over no rows is NULL, which is no failure.
func wholeNumber(cell any) (int, error) {
	switch cell {
	case nil, false:
		return 0, nil
	case true:
		return 1, nil
	}
	number, ok := value.AsFloat(cell)
	if !ok {
		return 0, fmt.Errorf("fail_calc gave %s, not a number", value.Repr(cell))
	}
	return int(math.Round(number)), nil
}
