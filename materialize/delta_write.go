package materialize

import (
	"context"
	"errors"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/delta"
	"xform/materialize/engine"
	"xform/materialize/strategy"
)

const (
	// deltaAttempts is how often a model is built before it gives way to other writers.
	deltaAttempts = 10
	deltaPause    = 50 * time.Millisecond
)

// buildDelta builds a model that writes a Delta table. If another writer commits meanwhile it
// starts again, since its query and its tests may have read what that has changed.
func (b *build) buildDelta(ctx context.Context) error {
	lake, err := b.lake(b.node.Pos)
	if err != nil {
		return err
	}
	for attempt, open := 1, lake.Open; ; attempt, open = attempt+1, lake.Reopen {
		if b.delta, err = open(ctx, b.node.Config.External.Location); err == nil {
			err = b.surveyDelta(ctx)
		}
		if err == nil {
			err = b.publish(ctx, nil, b.node.Config.PreHooks, b.node.Config.PostHooks)
		}
		if !errors.Is(err, delta.ErrOvertaken) {
			return err
		} else if attempt == deltaAttempts {
			overtaken := diag.Errorf(b.node.Pos, "%s was not written: %d times over, %v", b.node.Name, attempt, delta.ErrOvertaken)
			overtaken.Cause = engine.ErrTransient
			return overtaken.WithHint("run it when the table is quieter")
		}
		time.Sleep(rand.N(time.Duration(attempt) * deltaPause))
	}
}

// appendsToDelta reports whether building node adds to a Delta table that exists.
func (r *Runner) appendsToDelta(ctx context.Context, node *graph.Node) bool {
	refresh := r.FullRefresh
	if node.Config.FullRefresh != nil {
		refresh = *node.Config.FullRefresh
	}
	if config := node.Delta(); config == nil || !config.Append || refresh || r.engine.Lake() == nil {
		return false
	}
	table, err := r.engine.Lake().Open(ctx, node.Config.External.Location)
	return err == nil && table.Exists() // a build meets the error again
}

// isStored reports whether anything has the node's name.
func (r *Runner) isStored(ctx context.Context, conn engine.Conn, node *graph.Node) bool {
	if !r.engine.Exists() {
		return false
	}
	stored, _ := conn.Lookup(ctx, node.Relation) // the query meets an error again
	return stored != nil
}

func (b *build) deltaView() string {
	return "select * from " + delta.Call(graph.DeltaTable{Path: b.delta.Location}, false)
}

// surveyDelta decides whether to append, and then lets the model read the table under its own name.
func (b *build) surveyDelta(ctx context.Context) error {
	b.extend = b.appendsToDelta(ctx, b.node)
	b.record.Trial, b.record.DeltaWrites = b.Empty && !b.extend, b.ledger.Get(b.node.Relation).DeltaWrites
	if !b.extend || b.existing != nil && !b.existing.IsView {
		return nil // a table of that name stays until the tests have passed
	}
	if stored, err := b.conn.ViewSQL(ctx, b.node.Relation); err == nil && b.engine.Lake().Current(ctx, b.conn, b.deltaView(), stored) {
		b.prover.MadeView(b.node.Relation, b.deltaView())
		return nil
	}
	b.existing = &graph.Stored{Relation: b.node.Relation, IsView: true}
	return b.makeDeltaView(ctx, b.conn, b.node, b.deltaView())
}

// stagedDelta is a model's rows on their way into a Delta table.
type stagedDelta struct {
	*transaction
	job   strategy.Job
	rows  graph.Relation
	write *delta.Write // nil in a trial run
}

// stageDelta writes the files aside, and has the model's view show the table as it would be.
func (t *transaction) stageDelta(ctx context.Context, job strategy.Job) (err error) {
	d := &stagedDelta{transaction: t, job: job}
	t.files = d
	if err := t.spareDeltaSources(); err != nil {
		return err
	}
	if t.extend && job.Existing != nil && !job.Existing.IsView {
		if err := d.view(ctx, t.deltaView()); err != nil {
			return err
		}
	}
	var fields []graph.Field
	if err := t.execute(ctx, strategy.StageRows(d.job, func(rows graph.Relation, columns []graph.Field) strategy.Plan {
		d.rows, fields = rows, columns
		return nil
	})); err != nil {
		return err
	}
	query := t.deltaView()
	if !t.Empty {
		query, err = d.stage(ctx, fields)
	} else if t.result.RowsAffected = new(int); !t.extend {
		query, err = delta.Preview(fields)
	}
	if err != nil {
		return err
	}
	return d.view(ctx, query)
}

func (d *stagedDelta) stage(ctx context.Context, fields []graph.Field) (query string, err error) {
	origin := delta.Origin{Code: d.query.Body, Inputs: d.evidence.Inputs(), Volatile: d.evidence.Volatile(), Recorded: d.ledger.Get(d.node.Relation).DeltaWrites}
	if d.node.Fingerprint != nil {
		// Unlike the SQL, this is the same in the first run and in later ones.
		code := d.node.Fingerprint()
		origin.Code = code.Body + code.Macros + code.Vars
		if origin.Inputs != "" {
			origin.Inputs += code.Vars
		}
	}
	d.write, err = d.delta.Stage(ctx, d.conn, delta.Batch{
		Model: d.node.ID, Config: d.node.Delta(), Refresh: !d.extend, Rows: d.rows.SQL(), Fields: fields, Count: *d.result.RowsAffected,
		Origin: origin, Folder: filepath.Join(filepath.Dir(d.SealFile), "delta"),
	})
	if err == nil && d.extend && *d.result.RowsAffected > 0 && (d.write.Repeated || d.write.Count == 0) {
		d.Runner.run.Log(graph.Info, d.node.Name+" appends nothing, because its last run has appended this batch")
		d.result.RowsAffected = new(int)
	}
	return d.write.Query, err
}

func (d *stagedDelta) view(ctx context.Context, query string) error {
	d.evidence.View, d.record.DeltaView = query, ""
	if query == d.deltaView() {
		d.record.DeltaView = query
	}
	err := d.execute(ctx, strategy.ViewFiles(d.job, query))
	d.job.Existing = &graph.Stored{Relation: d.node.Relation, IsView: true}
	return err
}

func (d *stagedDelta) publish(ctx context.Context) (err error) {
	if _, err := d.conn.Run(ctx, diag.Plain("drop table "+d.rows.SQL())); err != nil || d.write == nil {
		return err
	}
	if err := d.write.Commit(ctx); err != nil {
		return err
	}
	// The commit is out, so the view must follow it.
	ctx, d.record.DeltaWrites = context.WithoutCancel(ctx), d.write.Sequence()
	if !d.write.Repeated {
		if d.delta, err = d.engine.Lake().Reopen(ctx, d.delta.Location); err != nil {
			return err
		}
	}
	return d.view(ctx, d.deltaView())
}

// finish runs once the transaction is over. A checkpoint comes last, since the table is whole without it.
func (d *stagedDelta) finish(ctx context.Context, committed bool) {
	if d.write == nil {
		return
	}
	defer d.write.Close(committed)
	if !committed {
		return
	}
	if err := d.write.Checkpoint(ctx, d.conn, d.delta); err != nil && ctx.Err() == nil {
		d.emit(Event{Warning: diag.Warnf(d.node.Pos, "%s was written, but its checkpoint was not: %s", d.node.Name, diag.Wrap(d.node.Pos, err).Text)})
	}
}

// spareDeltaSources refuses to write a table that feeds the model, or a folder inside one.
func (t *transaction) spareDeltaSources() error {
	written := resolved(t.delta.Location)
	if err := t.spareSourceFiles(t.node.Config.External.Location); err != nil {
		return err
	}
	for _, node := range t.withAncestors() {
		read, _ := delta.Reads("from " + node.Location)
		read = append(read, t.ledger.Get(node.Relation).DeltaReads...)
		if node == t.node {
			read = t.record.DeltaReads
		} else if node.Delta() != nil {
			read = append(read, node.Config.External.Location)
		}
		for _, path := range read {
			if location, err := delta.Locate(path); err == nil && overlap(resolved(location), written) {
				return diag.Errorf(t.node.Pos, "%s would write %s, but it reads %s", t.node.Name, t.node.Config.External.Location, path).
					WithHint("give it another location; a model that appends reads its own table as {{ this }}")
			}
		}
	}
	return nil
}

// overlap reports whether one location is the other, or lies below it.
func overlap(a, b string) bool { return strings.HasPrefix(a+"/", b+"/") || strings.HasPrefix(b, a+"/") }
