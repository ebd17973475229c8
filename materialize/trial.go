package materialize

import (
	"context"
	"slices"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

// refuseTrialInputs stops a node that takes absent rows for deleted ones, or a stream, from reading a model
// that a trial run has emptied.
func (b *build) refuseTrialInputs() error {
	config := &b.node.Config
	deletes := config.Incremental.Strategy == graph.Microbatch ||
		config.Snapshot != nil && slices.Contains([]string{"invalidate", "new_record"}, config.Snapshot.HardDeletes)
	if b.Empty || b.stream == nil && (!b.extend || !deletes) {
		return nil
	}
	seen := map[*graph.Node]bool{}
	for queue := slices.Clone(b.Graph.Parents(b.node)); len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		if seen[parent] || parent.Kind != graph.Model {
			continue
		}
		if seen[parent] = true; !parent.Inlined() && b.ledger.Get(parent.Relation).Trial {
			return diag.Errorf(b.node.Pos, "%s reads %s, which was last built with --empty, so its rows would pass for deleted", b.node.Name, parent.Name).
				WithHint("build that first: --select +%s", b.node.Name)
		}
		if parent.Inlined() || parent.Config.Materialized == graph.View {
			queue = append(queue, b.Graph.Parents(parent)...)
		}
	}
	return nil
}

// rehearsal is a connection for a rendering that must leave no trace. Users' statements write no
// files, and from the first that may write they run in a transaction, for the caller to undo.
type rehearsal struct {
	engine.Conn
	begun bool
}

// Query implements graph.Session.
func (r *rehearsal) Query(ctx context.Context, script diag.Text) (rows *graph.Rows, err error) {
	rows = &graph.Rows{}
	for _, statement := range sqlscan.Split(script) {
		if start, end := sqlscan.Destination(statement.Body); start != end {
			continue
		}
		if !r.begun && !sqlscan.OnlyReads(statement.Body) {
			if _, err := r.Begin(ctx, graph.Relation{}); err != nil {
				return nil, err
			}
			r.begun = true
		}
		if rows, err = r.Conn.Query(ctx, statement); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// rehearse keeps what a program writes through scope from lasting. The caller calls undo once the
// node has rendered; the rows that the program made are in files, and outlast that.
func rehearse(scope *graph.Scope, conn engine.Conn) (undo func()) {
	session := scope.Session
	scope.Session = &rehearsal{Conn: conn}
	return func() {
		conn.Rollback()
		scope.Session = session
	}
}

// spareRealRows keeps a rendering under --empty from changing rows that the run does not put back.
func (b *build) spareRealRows(scope *graph.Scope) (done func()) {
	session := scope.Session
	switch {
	case b.Empty && isProgram(b.node):
		return rehearse(scope, b.conn)
	case b.Empty && b.extend:
		scope.Session = &readOnly{Session: session, local: true}
	}
	return func() { scope.Session = session }
}
