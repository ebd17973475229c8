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

// Unit runs a unit test. mock stores a fixture's rows where only the session sees them.
func Unit(ctx context.Context, scope *graph.Scope, mock func(name string, query diag.Text) (graph.Relation, error), result *graph.Result) error {
	test := result.Node
	model := scope.Graph.Node(test.Unit.Model)
	mocks := map[string]graph.Relation{}
	var unmocked *graph.Node
	mocked := *scope
	mocked.Resolve = func(target *graph.Node, usual graph.Reference) graph.Reference {
		if relation, ok := mocks[target.ID]; ok {
			return graph.Reference{Relation: relation, SQL: relation.SQL()}
		}
		if target != model && target != test {
			unmocked = target
		}
		return usual
	}
	// The inputs come first: the model's own columns, for `this`, follow from them.
	given := slices.Clone(test.Unit.Given)
	if i := slices.IndexFunc(given, func(f graph.Fixture) bool { return f.Node == model.ID }); i >= 0 {
		given = append(slices.Delete(slices.Clone(given), i, i+1), given[i])
	}
	for i, fixture := range given {
		query, err := fixtureQuery(fixture, func() ([]graph.Field, error) { return inputFields(ctx, scope, &mocked, fixture, model) })
		if err == nil {
			mocks[fixture.Node], err = mock(fmt.Sprint("given_", i), query)
		}
		if err != nil {
			return diag.Wrap(fixture.Pos, err)
		}
	}
	mocked.Incremental, unmocked = test.Unit.Incremental, nil
	actual, err := mocked.Compile(ctx, test)
	if err != nil {
		return err
	}
	if unmocked != nil {
		return diag.Errorf(test.Pos, "the unit test %s gives no rows for %s, which %s reads", test.Name, unmocked.Name, model.Name).
			WithHint("add it to the test's inputs; an empty list of rows will do")
	}
	if model.Config.Materialized != graph.Streaming { // whose query has left those rows out
		if actual, err = graph.KeepExpected(model, actual, scope.Describer(ctx)); err != nil {
			return err
		}
	}
	result.SQL = actual.Body
	return compare(ctx, scope.Session, sqlscan.TrimSemicolons(actual), result)
}

func inputFields(ctx context.Context, real, mocked *graph.Scope, fixture graph.Fixture, model *graph.Node) ([]graph.Field, error) {
	input := real.Graph.Node(fixture.Node)
	if input == model {
		if fields, err := graph.Fields(ctx, real.Session, model.Relation); err != nil || fields != nil {
			return fields, err
		}
		query, err := mocked.Compile(ctx, model)
		if err != nil {
			return nil, err
		}
		return real.Session.Describe(ctx, query)
	}
	fields, err := Fields(ctx, real, input)
	if err != nil && ctx.Err() == nil {
		return nil, diag.Errorf(fixture.Pos, "cannot read the columns of %s: %s", input.Name, diag.Wrap(diag.Pos{}, err).Text).
			WithHint("build it first; `xform run --empty --select +%s` is enough", input.Name)
	}
	return fields, err
}

// fixtureQuery returns a fixture as a query that has all of the relation's columns.
func fixtureQuery(fixture graph.Fixture, relationFields func() ([]graph.Field, error)) (diag.Text, error) {
	if fixture.Query.Body != "" {
		return sqlscan.TrimSemicolons(fixture.Query), nil
	}
	fields, err := relationFields()
	if err != nil {
		return diag.Text{}, err
	}
	given := make([]int, len(fields)) // each field's place in the fixture, from 1
	for i, name := range fixture.Columns {
		at := graph.FindField(fields, name)
		if at < 0 {
			return diag.Text{}, unknownColumn(fixture, name, fields)
		}
		given[at] = i + 1
	}
	row := func(cells []any) string {
		items := make([]string, len(fields))
		for i, field := range fields {
			var cell any
			if given[i] > 0 && given[i] <= len(cells) {
				cell = cells[given[i]-1]
			}
			items[i] = typed(cell, field.Type)
		}
		return "(" + strings.Join(items, ", ") + ")"
	}
	rows, limit := make([]string, len(fixture.Rows)), ""
	for i, cells := range fixture.Rows {
		rows[i] = row(cells)
	}
	if len(rows) == 0 {
		rows, limit = []string{row(nil)}, " limit 0"
	}
	return diag.Generated(fmt.Sprintf("select * from (values %s) as fixture(%s)%s", strings.Join(rows, ", "), sqlscan.QuoteNames(fieldNames(fields)), limit), fixture.Pos), nil
}

func unknownColumn(fixture graph.Fixture, name string, fields []graph.Field) error {
	return diag.Errorf(fixture.Pos, "the fixture has a column %s, which is not among %s", name, strings.Join(fieldNames(fields), ", ")).
		WithSuggestion(name, fieldNames(fields))
}

func fieldNames(fields []graph.Field) []string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return names
}

func typed(cell any, sqlType string) string {
	if sqlType == `"NULL"` {
		return literal(cell)
	}
	return "cast(" + literal(cell) + " as " + sqlType + ")"
}

func literal(cell any) string {
	var parts []string
	switch cell := cell.(type) {
	case nil:
		return "null"
	case bool:
		return value.Str(cell)
	case *value.List:
		for _, item := range cell.Items {
			parts = append(parts, literal(item))
		}
		return "array[" + strings.Join(parts, ", ") + "]"
	case *value.Dict:
		for key, item := range cell.All() {
			parts = append(parts, sqlscan.QuoteString(value.Str(key))+": "+literal(item))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	if value.IsNumber(cell) {
		return value.Str(cell)
	}
	return sqlscan.QuoteString(value.Str(cell))
}
