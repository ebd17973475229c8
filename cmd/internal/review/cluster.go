package review

import (
	"context"
	"errors"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize"
	"xform/materialize/engine"
)

// lenient is a cluster's scratch target, on which users' statements that the engine will not send,
// such as a hook's grant or its entry in a log, are left out with a warning.
type lenient struct {
	engine.Engine
	trial *Trial
}

func (e lenient) Connect(ctx context.Context) (engine.Conn, error) {
	conn, err := e.Engine.Connect(ctx)
	return lenientConn{conn, e.trial}, err
}

type lenientConn struct {
	engine.Conn
	trial *Trial
}

func (c lenientConn) Query(ctx context.Context, script diag.Text) (rows *graph.Rows, err error) {
	rows = &graph.Rows{}
	for _, statement := range sqlscan.Split(script) {
		if rows, err = c.Conn.Query(ctx, statement); errors.Is(err, engine.ErrConfined) {
			rows = &graph.Rows{}
			c.trial.leaveOut(statement.ErrorAt(0, "").Pos)
		} else if err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// leaveOut warns once for each place.
func (t *Trial) leaveOut(pos diag.Pos) {
	if _, known := t.leftOut.LoadOrStore(pos.String(), true); !known && t.Options.Observe != nil {
		t.Options.Observe(materialize.Event{Warning: diag.Warnf(pos, "this statement was left out, because %v", engine.ErrConfined)})
	}
}
