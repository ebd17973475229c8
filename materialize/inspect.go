package materialize

import (
	"context"
	"errors"
	"strconv"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
	"xform/materialize/seed"
	"xform/testsuite"
)

// Compile renders the selected nodes as a build would, and writes nothing.
func (r *Runner) Compile(ctx context.Context) []*graph.Result { return r.each(ctx, r.compileOnly) }

func (r *Runner) compileOnly(ctx context.Context, conn engine.Conn, result *graph.Result) error {
	scope := r.scope(conn)
	scope.Host = nil
	_, err := r.compile(ctx, conn, scope, result.Node, result)
	if errors.Is(err, graph.ErrNeedsData) {
		result.SQL, err = listing(result.Node, err), nil
	}
	return err
}

// Show runs the queries of the selected nodes, and gives up to limit rows of each as its Sample.
// A negative limit gives all.
func (r *Runner) Show(ctx context.Context, limit int) []*graph.Result {
	return r.each(ctx, func(ctx context.Context, conn engine.Conn, result *graph.Result) error {
		scope, undo := r.scope(conn), func() {}
		if isProgram(result.Node) {
			undo = rehearse(scope, conn)
		}
		query, err := r.compile(ctx, conn, scope, Flattened(result.Node, r.engine.Syntax()), result)
		if undo(); err != nil {
			return err
		}
		if result.Node.Kind == graph.Seed {
			table, err := seed.Read(ctx, result.Node)
			if err != nil {
				return err
			}
			defer table.Close()
			if query, err = r.seedQuery(ctx, conn, table); err != nil {
				return err
			}
		}
		if _, err := conn.Query(ctx, diag.Plain(r.traits().KeepOrder)); err != nil {
			return err
		}
		if header := result.Node.Config.Header; header != "" {
			if _, err := conn.Query(ctx, diag.Generated(header, result.Node.Pos)); err != nil {
				return err
			}
		}
		// Nested, the text can only be a query: looking at a script must not run it.
		end := "\n) as shown"
		if limit >= 0 {
			end += " limit " + strconv.Itoa(limit)
		}
		result.Sample, err = conn.Run(ctx, diag.Surround("select * from (\n", sqlscan.TrimSemicolons(query), end))
		return err
	})
}

func (r *Runner) compile(ctx context.Context, conn engine.Conn, scope *graph.Scope, node *graph.Node, result *graph.Result) (_ diag.Text, err error) {
	if err := r.Graph.Refusals(result.Node); err != nil {
		return diag.Text{}, err
	}
	if result.Status = graph.Success; node.Config.Materialized == graph.Streaming {
		result.SQL, err = flowsSQL(ctx, scope, node)
		return diag.Text{}, err
	}
	if node.Template == nil || node.Kind == graph.UnitTest {
		return diag.Text{}, nil
	}
	scope.Incremental = r.appendsToDelta(ctx, node) && r.isStored(ctx, conn, node)
	if node.Config.Materialized == graph.Incremental && r.engine.Exists() {
		existing, err := conn.Lookup(ctx, node.Relation)
		if err == nil {
			scope.Incremental, err = r.extends(ctx, conn, node, existing, false)
		}
		if err != nil {
			return diag.Text{}, err
		}
	}
	query, err := scope.Compile(ctx, node)
	result.SQL, result.Rendered = query.Body, time.Now()
	return query, err
}

// Freshness checks the selected sources, between the project's hooks.
func (r *Runner) Freshness(ctx context.Context) ([]*graph.Result, error) {
	return r.withLedger(ctx, func(ctx context.Context) {
		r.each(ctx, func(ctx context.Context, conn engine.Conn, result *graph.Result) error {
			if err := testsuite.Freshness(ctx, r.scope(conn), result); err != nil {
				if conclude(ctx, result, err).Status == graph.Error {
					result.Status = graph.RuntimeError
				}
			}
			return nil
		})
	})
}

// each applies work to the selected nodes side by side, in no order.
func (r *Runner) each(ctx context.Context, work func(context.Context, engine.Conn, *graph.Result) error) []*graph.Result {
	tasks := make([]*task, len(r.Selected))
	for i, node := range r.Selected {
		tasks[i] = &task{node: node, selected: true}
	}
	r.schedule(ctx, tasks, func(ctx context.Context, t *task) string {
		result := r.start(t.node)
		r.finish(conclude(ctx, result, r.withConn(ctx, func(conn engine.Conn) error { return work(ctx, conn, result) })))
		return ""
	})
	return r.results
}

// Operate renders a project hook or a macro, and runs the SQL that comes out, if any.
// earlier is what the template sees as the run's results.
func (r *Runner) Operate(ctx context.Context, node *graph.Node, earlier []*graph.Result) *graph.Result {
	result := r.start(node)
	r.finish(conclude(ctx, result, r.withConn(ctx, func(conn engine.Conn) error {
		scope := r.scope(conn)
		scope.Results, scope.Empty = earlier, false
		script, err := node.Template.Render(ctx, scope)
		if err != nil {
			return err
		}
		result.Status, result.Message, result.SQL, result.Rendered = graph.Success, "OK", script.Body, time.Now()
		_, err = conn.Query(ctx, script)
		return err
	})))
	return result
}
