package materialize

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
	"xform/materialize/seed"
)

// onlooker is a connection that notes whether users' SQL has seen any rows, and may refuse writes.
type onlooker struct {
	engine.Conn
	readOnly bool
	sawRows  bool
}

// Query implements graph.Session.
func (o *onlooker) Query(ctx context.Context, script diag.Text) (*graph.Rows, error) {
	for _, statement := range sqlscan.Split(script) {
		if o.readOnly && !sqlscan.OnlyReads(statement.Body) && !staysInSession(statement.Body) {
			return nil, statement.ErrorAt(0, "the workbench runs no statement that may write").WithHint("`xform show` and `xform compile` run it")
		}
	}
	rows, err := o.Conn.Query(ctx, script)
	o.sawRows = o.sawRows || err != nil || len(rows.Values) > 0 // an error may quote a value
	return rows, err
}

// staysInSession reports a statement whose effect ends with the connection.
func staysInSession(statement string) bool {
	verb := sqlscan.Verb(statement)
	for token := range sqlscan.Tokens(statement) {
		if verb == "create" && !token.Is("create") && !token.Is("or") && !token.Is("replace") {
			return token.Is("temp") || token.Is("temporary")
		}
	}
	return slices.Contains([]string{"set", "reset", "use", "load", "begin", "commit", "rollback"}, verb)
}

// Document is Compile for the docs. It also returns the nodes whose templates read rows, so whose
// SQL and errors may hold data. With readOnly, a template that would write fails.
func (r *Runner) Document(ctx context.Context, readOnly bool) (results []*graph.Result, sawRows map[*graph.Node]bool) {
	var mu sync.Mutex
	sawRows = map[*graph.Node]bool{}
	return r.each(ctx, func(ctx context.Context, conn engine.Conn, result *graph.Result) error {
		watched := &onlooker{Conn: conn, readOnly: readOnly}
		err := r.compileOnly(ctx, watched, result)
		mu.Lock()
		defer mu.Unlock()
		sawRows[result.Node] = watched.sawRows
		return err
	}), sawRows
}

// HasQuery reports whether a node's rows can be had from its SQL or its file, without building it.
func HasQuery(node *graph.Node) bool {
	kind := node.Config.Materialized
	return node.Kind == graph.Seed || kind == graph.Streaming || node.Template != nil && kind != graph.Script &&
		slices.Contains([]graph.Kind{graph.Model, graph.Snapshot, graph.Test, graph.Analysis}, node.Kind)
}

// Preview returns a node's first rows, and writes nothing. With stored it reads what is built.
// Otherwise it runs the node's query, and a test reads the queries of its models in place of
// their tables, since rows that fail a test are never published.
func (r *Runner) Preview(ctx context.Context, node *graph.Node, stored bool, limit int) (rows *graph.Rows, err error) {
	err = r.withConn(ctx, func(conn engine.Conn) error {
		p := previewer{Runner: r, conn: &onlooker{Conn: conn, readOnly: true}}
		defer p.close()
		scope := r.scope(p.conn)
		query := diag.Plain("select * from " + scope.Ref(node).SQL)
		if node.Kind == graph.Test && !stored {
			if err := p.substitute(ctx, scope, r.Graph.Parents(node)); err != nil {
				return err
			}
		}
		if node.Kind == graph.Test || !stored {
			if query, err = p.query(ctx, scope, node); err != nil {
				return err
			}
		}
		// It goes through the onlooker, because a text can close the bracket and go on.
		rows, err = p.conn.Query(ctx, diag.Surround("select * from (\n", query, "\n) as shown limit "+strconv.Itoa(limit)))
		return err
	})
	return rows, err
}

type previewer struct {
	*Runner
	conn  engine.Conn
	seeds []*seed.Table
}

func (p *previewer) close() {
	for _, table := range p.seeds {
		table.Close()
	}
}

func (p *previewer) query(ctx context.Context, scope *graph.Scope, node *graph.Node) (diag.Text, error) {
	if node.Kind == graph.Seed {
		table, err := seed.Read(ctx, node)
		if err != nil {
			return diag.Text{}, err
		}
		p.seeds = append(p.seeds, table)
		return p.seedQuery(ctx, p.conn, table)
	}
	scope.Host = nil // nothing can keep a Python function from writing
	query, err := scope.Compile(ctx, Flattened(node, p.engine.Syntax()))
	if header := node.Config.Header; header != "" && err == nil {
		_, err = p.conn.Query(ctx, diag.Generated(header, node.Pos))
	}
	if node.Config.Materialized != graph.Streaming && err == nil {
		query, err = graph.KeepExpected(node, query, scope.Describer(ctx))
	}
	return sqlscan.TrimSemicolons(query), err
}

// substitute makes scope read the queries of nodes in place of their tables.
func (p *previewer) substitute(ctx context.Context, scope *graph.Scope, nodes []*graph.Node) (failed error) {
	queries, resolve := map[*graph.Node]string{}, scope.Resolve
	for _, node := range nodes {
		// A snapshot's table has more than its query gives.
		if HasQuery(node) && node.Builds() && node.Kind != graph.Snapshot {
			query, err := p.query(ctx, p.scope(p.conn), node)
			if errors.Is(err, graph.ErrNeedsData) {
				continue
			}
			queries[node], failed = "(\n"+query.Body+"\n)", errors.Join(failed, err)
		}
	}
	scope.Resolve = func(target *graph.Node, usual graph.Reference) graph.Reference {
		if query, substituted := queries[target]; substituted {
			usual.SQL = query
		} else if resolve != nil {
			return resolve(target, usual)
		}
		return usual
	}
	return failed
}
