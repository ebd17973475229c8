package materialize

import (
	"context"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/engine"
	"xform/materialize/ledger"
	"xform/materialize/strategy"
)

// host implements graph.Host. What it notes, it notes on the task of the context.
type host struct{ engine.Conn }

// Await implements graph.Host.
func (host) Await(ctx context.Context, node *graph.Node) error {
	if running := runningIn(ctx); running != nil {
		return running.await(node)
	}
	return nil
}

// Opaque implements graph.Host.
func (host) Opaque(ctx context.Context) {
	if running := runningIn(ctx); running != nil {
		running.opaque = true
	}
}

// Afterwards implements graph.Host. Outside a task it leaves the cleaning to the command's end.
func (host) Afterwards(ctx context.Context, clean func()) {
	if running := runningIn(ctx); running != nil {
		running.cleanups = append(running.cleanups, clean)
	}
}

// Derived implements graph.Host.
func (host) Derived(rows, query string, together bool) string {
	return strategy.Derived(rows, query, together)
}

// Peek returns a scope for a program that reads data before there is a graph. Its release calls done.
func Peek(ctx context.Context, target engine.Engine, done func()) (scope *graph.Scope, release func(), err error) {
	conn, err := target.Connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	r := New(target, Options{})
	return &graph.Scope{Run: r.run, Session: conn, Host: host{conn}}, func() {
		conn.Release()
		r.files.Close()
		done()
	}, nil
}

// ranProgram reports whether a user's program has worked on rows in the context's task.
func ranProgram(ctx context.Context) bool {
	running := runningIn(ctx)
	return running != nil && running.opaque
}

// warmPrograms starts what the selected programs need, while earlier nodes are built.
func (r *Runner) warmPrograms() {
	for _, node := range r.Selected {
		if program, ok := node.Template.(graph.Program); ok {
			program.Warm()
		}
	}
}

func isProgram(node *graph.Node) bool {
	_, ok := node.Template.(graph.Program)
	return ok
}

// programLogic returns the logic of a node whose query says nothing of it: its code.
func (b *build) programLogic() *ledger.Logic {
	logic := ledger.LogicOf("select 1 from program_"+b.node.Fingerprint().Body, nil)
	logic.Code = b.codeHash()
	return logic
}

// adoptProgram is for a node whose query reads the passing files of a program.
func (b *build) adoptProgram() error {
	if program, ok := b.node.Template.(graph.Program); ok {
		b.result.SQL = program.Listing()
	}
	if b.node.Config.Materialized == graph.View {
		return diag.Errorf(b.node.Pos, "%s cannot be a view, because Python makes the rows that it reads", b.node.Name).WithHint("make it a table")
	}
	return nil
}

// listing returns what stands for the query of a node that cannot be rendered without data.
func listing(node *graph.Node, reason error) string {
	if program, ok := node.Template.(graph.Program); ok {
		return program.Listing()
	}
	return "-- " + diag.Wrap(diag.Pos{}, reason).Text + "\n"
}
