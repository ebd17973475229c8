package python

import (
	"context"
	"strconv"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// query is SQL that a worker sends, in the engine's dialect.
type query struct{ SQL string }

// NeedData returns an error unless rows can pass between the scope's database and Python.
func (p *Pool) NeedData(ctx context.Context, scope *graph.Scope, pos diag.Pos, name string) error {
	if kind := p.project.Target.Type; kind != "duckdb" {
		return diag.Errorf(pos, "%s passes rows through Python, which xform does not support on %s", name, kind).
			WithHint("build it on a DuckDB target, or write it in SQL")
	}
	if scope.Host == nil {
		return &diag.Message{Pos: pos, Text: "its rows come from Python, which runs only with the data", Cause: graph.ErrNeedsData}
	}
	scope.Host.Opaque(ctx)
	return nil
}

// DataServices returns the services that give a worker the columns and the rows of a query.
// NeedData must allow the second.
func DataServices(scope *graph.Scope) map[string]Service {
	return map[string]Service{
		"describe": Serve(func(ctx context.Context, q query) (any, error) {
			return scope.Session.Describe(ctx, diag.Plain(q.SQL))
		}),
		"save": Serve(func(ctx context.Context, q query) (any, error) {
			_, err := scope.Host.Run(ctx, diag.Plain(q.SQL))
			return nil, err
		}),
		"zone": Serve(func(ctx context.Context, _ struct{}) (any, error) {
			rows, err := scope.Host.Run(ctx, diag.Plain("select current_setting('TimeZone')"))
			if err != nil {
				return nil, err
			}
			return rows.Values[0][0], nil
		}),
	}
}

// statement is one statement of a script that a worker sent.
type statement struct {
	SQL    string
	Query  bool
	Tables [][]string
}

// splitScript returns a script's statements, with the given SQL in place of each parameter.
func splitScript(script string, parameters map[string]string) (statements []statement, err error) {
	for _, text := range sqlscan.Split(diag.Plain(script)) {
		s := statement{Query: sqlscan.OnlyReads(text.Body), Tables: [][]string{}}
		if s.SQL, err = bindParameters(sqlscan.TrimSemicolons(text).Body, parameters); err != nil {
			return nil, err
		}
		for _, source := range sqlscan.Sources(s.SQL) {
			if !source.Call && len(source.Name) > 0 {
				s.Tables = append(s.Tables, source.Name)
			}
		}
		statements = append(statements, s)
	}
	return statements, nil
}

// bindParameters replaces ?, $1 and $name.
func bindParameters(sql string, parameters map[string]string) (string, error) {
	if len(parameters) == 0 {
		return sql, nil
	}
	var out strings.Builder
	copied, count := 0, 0
	for scanner := sqlscan.NewScanner(sql); ; {
		token := scanner.Next()
		var name string
		end := token.End()
		switch {
		case token.Kind == sqlscan.End:
			return out.String() + sql[copied:], nil
		case token.Is("?"):
			count++
			name = strconv.Itoa(count)
		case token.Is("$"):
			next := scanner.Next()
			name, end = strings.ToLower(next.Text), next.End()
		default:
			continue
		}
		literal, given := parameters[name]
		if !given {
			return "", diag.Errorf(diag.Pos{}, "Invalid Input Error: the query has no value for its parameter %s", name)
		}
		out.WriteString(sql[copied:token.Start] + " " + literal + " ")
		copied = end
	}
}

// execute runs a statement of the user's, and returns its rows as text.
func execute(ctx context.Context, scope *graph.Scope, sql string) (any, error) {
	rows, err := scope.Session.Query(ctx, diag.Plain(sql))
	if err != nil {
		return nil, err
	}
	texts := make([][]any, len(rows.Values))
	for i, row := range rows.Values {
		texts[i] = make([]any, len(row))
		for k, cell := range row {
			if cell != nil {
				texts[i][k] = graph.CellText(cell, rows.Fields[k].Type)
			}
		}
	}
	return map[string]any{"fields": rows.Fields, "rows": texts}, nil
}
