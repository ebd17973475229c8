package bind

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/lineage"
	"xform/compiler/sqlscan"
)

// errUncheckable stops a template that needs what the sandbox lacks. The work holds the reason,
// so that it survives whatever the template's interpreter makes of the error.
var errUncheckable = errors.New("this cannot be answered without the data")

// guard is the sandbox as users' templates and hooks see it. Their definitions take effect
// there, their writes are only bound, and whatever could reach a file is left out.
type guard struct {
	*work
	// script marks statements whose rows nobody reads.
	script bool
	// fixtures lets queries run, since a unit test's tables hold its own rows.
	fixtures bool
}

func (g guard) refuse(format string, args ...any) error {
	g.refused = fmt.Sprintf(format, args...)
	return errUncheckable
}

// Lookup first makes sure that the answer does not depend on which node was bound first.
func (g guard) Lookup(ctx context.Context, relation graph.Relation) (*graph.Stored, error) {
	owner := g.owners[g.qualified(relation).Key()]
	if owner == nil || owner.Node.Kind == graph.Source {
		g.sandbox.mirror(ctx)
	}
	if owner != nil {
		if g.bindInput(ctx, owner); g.reads(owner) && owner.Fields == nil {
			return nil, g.refuse("its template asks about %s, whose columns are not known", Name(owner.Node))
		}
	}
	fields, err := describe(ctx, g.conn, relation)
	if fields == nil || err != nil {
		return nil, ctx.Err()
	}
	return &graph.Stored{Relation: relation, IsView: owner != nil && owner.Node.Config.Materialized == graph.View}, nil
}

// bindInput binds a seed or a source at once, since templates look for those without depending
// on them. The project's hooks come before them, and seeds' hooks could wait for each other.
func (g guard) bindInput(ctx context.Context, input *item) {
	isInput := input.Node.Kind == graph.Seed || input.Node.Kind == graph.Source
	if isInput && len(input.Node.DependsOn) == 0 && g.Node.Kind != graph.Seed && g.Node.Kind != graph.Operation {
		g.bind(ctx, input)
	}
}

func (g guard) reads(other *item) bool {
	return slices.ContainsFunc(g.parents, func(parent *item) bool { return parent.standIn.Key() == other.standIn.Key() })
}

func (g guard) List(ctx context.Context, database, schema string) ([]graph.Stored, error) {
	g.complete(ctx)
	return g.conn.List(ctx, database, schema)
}

// complete puts in the sandbox what a template that searches the catalog expects to find.
func (g guard) complete(ctx context.Context) {
	g.sandbox.mirror(ctx)
	for _, node := range g.Graph.Nodes {
		if it := g.items[node]; g.owners[it.standIn.Key()] == it && node.Location == "" {
			g.bindInput(ctx, it)
		}
	}
}

func (g guard) Describe(ctx context.Context, query diag.Text) ([]graph.Field, error) {
	if _, dynamic := lineage.PinPivots(query); dynamic {
		return nil, g.refuse(pivotReason)
	}
	if statements := sqlscan.Split(query); len(statements) > 1 {
		return nil, statements[1].ErrorAt(0, "only one query can be described")
	}
	return g.conn.Describe(ctx, query)
}

func (g guard) Query(ctx context.Context, script diag.Text) (*graph.Rows, error) {
	rows := &graph.Rows{}
	for _, statement := range sqlscan.Split(script) {
		var err error
		if sqlscan.OnlyReads(statement.Body) {
			rows, err = g.read(ctx, statement)
		} else {
			rows, err = &graph.Rows{}, g.write(ctx, statement)
		}
		if err != nil {
			return nil, diag.Wrap(statement.ErrorAt(0, "").Pos, err)
		}
	}
	return rows, nil
}

// read answers a query that needs no table's rows.
func (g guard) read(ctx context.Context, query diag.Text) (*graph.Rows, error) {
	if g.script || strings.HasSuffix(sqlscan.Normalize(query.Body), "limit 0") {
		fields, err := g.Describe(ctx, query)
		return &graph.Rows{Fields: fields}, err
	}
	tree, err := g.parse(ctx, query)
	if err != nil {
		_, bindErr := g.Describe(ctx, query)
		return nil, errors.Join(bindErr, err)
	}
	tables, functions := tree.Reads()
	if verb := sqlscan.Verb(query.Body); verb == "describe" || verb == "show" {
		g.complete(ctx)
		return g.conn.Query(ctx, query)
	}
	for _, table := range tables {
		if name := table.Key(); name.Schema == "information_schema" || name.Schema == "pg_catalog" || isCatalogFunction(name.Name) {
			g.complete(ctx)
		} else if !g.fixtures {
			return nil, g.refuse("its template reads the rows of %s", table)
		}
	}
	for _, function := range functions {
		if isCatalogFunction(function) {
			g.complete(ctx)
		} else if !slices.Contains([]string{"range", "generate_series", "unnest", "glob", "json_each", "json_tree"}, function) {
			return nil, g.refuse("its template reads the rows of %s()", function)
		}
	}
	return g.conn.Query(ctx, query)
}

func isCatalogFunction(name string) bool {
	return strings.HasPrefix(name, "duckdb_") || strings.HasPrefix(name, "pragma_") || name == "sqlite_master"
}

func (g guard) write(ctx context.Context, statement diag.Text) error {
	tokens := slices.Collect(sqlscan.Tokens(statement.Body))
	switch verb := sqlscan.Verb(statement.Body); verb {
	case "insert", "update", "delete", "merge", "truncate", "with":
		statement = diag.Surround("explain ", statement, "")
	case "create", "drop", "alter":
		kind := slices.IndexFunc(tokens[1:], func(t sqlscan.Token) bool {
			return !slices.ContainsFunc([]string{"or", "replace", "temp", "temporary", "persistent", "local", "unlogged"}, t.Is)
		}) + 1
		if tokens[kind].Is("secret") || tokens[kind].Is("database") {
			return nil
		}
		if verb == "create" && tokens[kind].Is("table") {
			statement = emptied(statement, tokens)
		}
	case "set", "reset":
		if setsOutward(statement.Body) {
			return nil
		}
	case "use", "load":
	case "attach":
		g.sandbox.attach(ctx, statement)
		return nil
	case "begin", "start", "commit", "end", "rollback", "abort", "comment", "analyze", "vacuum", "checkpoint", "force", "install", "detach":
		return nil // none of these bears on columns
	default:
		if g.lapse = "a " + strings.ToUpper(verb) + " statement is not run"; !g.script && verb != "copy" && verb != "export" {
			return g.refuse("its template needs the result of a %s statement", strings.ToUpper(verb))
		}
		return nil
	}
	g.altered = true
	_, err := g.conn.Query(ctx, statement)
	return err
}

// emptied returns a CREATE TABLE statement whose query, if it has one, gives no rows.
func emptied(statement diag.Text, tokens []sqlscan.Token) diag.Text {
	depth := 0
	for _, token := range tokens {
		if depth += token.Nesting(); depth == 0 && token.Is("as") {
			var out diag.Builder
			out.Append(statement.Slice(0, token.End()))
			out.Plain(" ")
			out.Append(withoutRows(statement.Slice(token.End(), len(statement.Body))))
			return out.Text()
		}
	}
	return statement
}

// setsOutward reports a SET or a RESET of a setting that the sandbox keeps to itself.
func setsOutward(statement string) bool {
	for token := range sqlscan.Tokens(statement) {
		if token.Is("=") || token.Is("to") || token.Is("variable") {
			break
		}
		if isOutwardSetting(token.Value()) {
			return true
		}
	}
	return false
}
