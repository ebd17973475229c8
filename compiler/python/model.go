package python

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/value"
)

// Model is one run of a dbt model's function.
type Model struct {
	Node  *graph.Node
	Path  string // absolute
	Limit time.Duration
	// Relation returns the query that reads what ref or source gives for the arguments.
	Relation func(ctx context.Context, function string, positional []any, named *value.Dict) (string, error)
}

// Libraries returns the slow imports that a model's code is likely to need.
func Libraries(code string) []string {
	mentions := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(code, word) })
	}
	libraries := []string{"duckdb", "xform_worker.dbt_model"}
	if mentions("pandas", "df()") {
		libraries = append(libraries, "pandas")
	}
	if mentions("arrow", "polars", ".pl()") {
		libraries = append(libraries, "pyarrow")
	}
	return libraries
}

// RunModel runs a model, and returns a query of the rows that it returned.
func (p *Pool) RunModel(ctx context.Context, scope *graph.Scope, m Model) (diag.Text, error) {
	node := m.Node
	if err := p.NeedData(ctx, scope, node.Pos, node.Name); err != nil {
		return diag.Text{}, err
	}
	services := DataServices(scope)
	services["execute"] = Serve(func(ctx context.Context, q query) (any, error) { return execute(ctx, scope, q.SQL) })
	services["split"] = Serve(func(_ context.Context, script struct {
		SQL        string
		Parameters map[string]string
	}) (any, error) {
		return splitScript(script.SQL, script.Parameters)
	})
	services["relation"] = Serve(func(ctx context.Context, call struct {
		Function   string
		Positional []any
		Named      json.RawMessage
	}) (any, error) {
		parsed, err := value.ParseJSON(call.Named)
		if err != nil {
			return nil, err
		}
		named, _ := value.AsDict(parsed)
		return m.Relation(ctx, call.Function, call.Positional, named)
	})
	this := scope.Ref(node)
	var sql string
	err := p.Run(ctx, Job{
		Handler: "dbt_model.run", Name: node.Name, Pos: node.Pos, Limit: m.Limit, Log: Logger(scope, node.Name), Host: scope.Host, Services: services,
		With: map[string]any{
			"path": m.Path, "code": node.Pos.File.Text, "search": p.SearchPath(m.Path), "incremental": scope.Incremental,
			"config": string(value.AppendJSON(nil, node.Settings)),
			"this":   []string{this.Relation.Database, this.Relation.Schema, this.Relation.Name, this.Relation.SQL()},
		},
	}, &sql)
	return diag.Generated(sql, node.Pos), err
}

// Logger returns where the lines go that a node prints.
func Logger(scope *graph.Scope, name string) func(string) {
	return func(line string) {
		if scope.Log != nil {
			scope.Log(graph.Info, name+": "+line)
		}
	}
}
