package materialize

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/ledger"
	"xform/materialize/strategy"
)

// changesKey names the side table that logs CDC events.
const changesKey = "changes"

// update is what one transaction does to a streaming table.
type update struct {
	*transaction
	job   strategy.Job
	state *ledger.Stream // as it will be committed
	// eager runs flows that have nothing new too, since their columns or errors may be.
	eager bool

	// made says that the table is of this generation, and screened that its quarantine is.
	made, screened bool
	// before is the table's columns ahead of the first write.
	before []graph.Field
	// logged is one of the CDC flows whose events are yet to be applied.
	logged *graph.Flow
	rows   int
	// revised is set once earlier rows may have changed.
	revised bool
	appends int
	// waiting says why a flow could not run.
	waiting *diag.Message
}

// updateStream runs a streaming table's flows, and leaves their progress in the record.
func (t *transaction) updateStream(ctx context.Context, job strategy.Job) error {
	method, err := methodOf(t.node)
	if err != nil {
		return err
	}
	if t.Empty {
		return t.tryStream(ctx, job)
	}
	last := cmp.Or(t.ledger.Get(t.node.Relation).Stream, &ledger.Stream{})
	u := &update{transaction: t, job: job, state: last.Clone(), made: t.extend, screened: t.extend}
	if !t.extend {
		u.state = ledger.Stream{Generation: ledger.Hash(t.Invocation.ID + t.node.ID)}.Clone()
	} else if last.Method != "" && method != "" && last.Method != method {
		return t.needsRefresh(t.node.Pos, "the rows of %s were written by %s, and its flows now use %s", t.node.Name, last.Method, method)
	}
	code := ledger.Hash(fmt.Sprint(t.codeHash(), t.node.Description, t.columnDescriptions()))
	u.eager = !t.extend || code != last.Code || t.Force || t.lacksQuarantine(ctx)
	u.state.Code, u.state.Method = code, cmp.Or(method, u.state.Method)
	u.state.Commits++
	t.stream.more, t.added, t.result.SQL, t.result.Streams = false, "", "", nil
	for _, flow := range t.node.Config.Stream.Flows {
		if err := u.runFlow(ctx, flow); err != nil {
			return err
		}
	}
	if err := u.finish(ctx); err != nil {
		return err
	}
	t.record.Stream = u.state
	return t.dropSides(ctx, last, u.state)
}

// columnDescriptions joins those of the node's columns.
func (b *build) columnDescriptions() (text string) {
	for _, column := range b.node.Columns {
		text += column.Description + "\n"
	}
	return text
}

func (b *build) needsRefresh(pos diag.Pos, format string, args ...any) *diag.Message {
	message := diag.Errorf(pos, format, args...)
	message.Public = true
	message.WithHint("run with --full-refresh --select %s+ to rebuild it from the start of its sources", b.node.Name)
	if b.node.Config.Stream.Protected {
		message.Hint = "remove pipelines.reset.allowed = false, and " + message.Hint
	}
	return message
}

// tryStream is the update under --empty. It reads no progress and leaves a table with rows alone.
func (t *transaction) tryStream(ctx context.Context, job strategy.Job) error {
	job.Node = Flattened(t.node, t.engine.Syntax())
	query, err := t.scope.Compile(ctx, job.Node)
	if err != nil {
		return err
	}
	job.Query = diag.Surround("select * from (\n", query, "\n) as trial limit 0")
	if last := t.ledger.Get(t.node.Relation); t.extend {
		t.record, t.result.RowsAffected, t.result.Untouched = last, new(int), true
		_, err := t.conn.Describe(ctx, job.Query)
		return err
	} else if err := t.dropSides(ctx, last.Stream, nil); err != nil {
		return err
	}
	return t.execute(ctx, append(strategy.For(job), strategy.EmptyQuarantine(job)...))
}

// dropSides drops the side tables that old has and kept has not. Either may be nil.
func (b *build) dropSides(ctx context.Context, old, kept *ledger.Stream) error {
	if old == nil {
		return nil
	}
	for _, key := range old.Sides {
		if kept == nil || !slices.Contains(kept.Sides, key) {
			if _, err := b.conn.Run(ctx, diag.Plain("drop table if exists "+ledger.SideTable(b.node.Relation, key).SQL())); err != nil {
				return err
			}
		}
	}
	return nil
}

// finish applies the logged events, makes sure that there is a table, and sums up.
func (u *update) finish(ctx context.Context) error {
	if err := u.applyChanges(ctx); err != nil {
		return err
	}
	if !u.made {
		if err := u.makeEmpty(ctx); err != nil {
			return err
		}
	} else if u.waiting != nil {
		if err := u.warn(u.waiting); err != nil {
			return err
		}
	}
	u.retireFlows()
	altered := !u.extend || u.revised && u.logged == nil
	if u.before != nil && !altered {
		after, err := u.fields(ctx)
		if err != nil {
			return err
		}
		altered = !slices.Equal(u.before, after)
	}
	u.result.RowsAffected, u.result.Untouched, u.appended = &u.rows, u.rows == 0 && !altered, u.extend && !u.revised
	noticed := slices.ContainsFunc(u.result.Tallies, func(tally graph.Tally) bool { return tally.Failed > 0 })
	if u.idle = u.result.Untouched && !u.eager && !noticed && len(u.pre)+len(u.post) == 0; u.idle {
		u.result.Tallies = nil
	}
	if u.appends != 1 || u.revised || altered {
		u.added = ""
	}
	if altered {
		if marked, err := u.conn.Marked(ctx, u.job.Target); err != nil {
			return err
		} else if !marked {
			if err := u.conn.Mark(ctx, u.job.Target); err != nil {
				return err
			}
		}
	}
	if !u.eager && !altered {
		return nil
	}
	return u.execute(ctx, strategy.Comments(u.job))
}

func (u *update) fields(ctx context.Context) ([]graph.Field, error) {
	return u.conn.Describe(ctx, diag.Plain("select * from "+u.job.Target.SQL()))
}

func (u *update) applyChanges(ctx context.Context) error {
	if u.logged == nil {
		return nil
	}
	log, err := u.sideTable(ctx, changesKey)
	if err != nil {
		return err
	}
	u.revised = true
	return u.writeRows(ctx, diag.Text{}, func(job strategy.Job) strategy.Plan {
		return strategy.Changes{Job: job, Flow: u.logged, Log: log, Commit: u.state.Commits}.Apply()
	})
}

// makeEmpty makes the table of its declared columns, where no flow has had any rows to give.
func (u *update) makeEmpty(ctx context.Context) error {
	shape := u.node.Config.Shape
	if len(shape) == 0 || slices.ContainsFunc(shape, func(column graph.ShapeColumn) bool { return column.Type == "" }) {
		if u.waiting != nil {
			return u.waiting.AsError()
		}
		return diag.Errorf(u.node.Pos, "%s has no columns yet", u.node.Name).WithHint("declare its columns, or give it a flow that has rows")
	}
	return u.writeRows(ctx, strategy.NoRows(shape), func(job strategy.Job) strategy.Plan {
		job.Node = Flattened(u.node, job.Syntax)
		return append(strategy.For(job), strategy.EmptyQuarantine(job)...)
	})
}

// retireFlows marks the flows that the table has lost. Their progress stays, in case they return.
func (u *update) retireFlows() {
	for name, flow := range u.state.Flows {
		flow.Retired = !u.hasFlow(name)
		u.state.Flows[name] = flow
	}
}

func (u *update) hasFlow(name string) bool {
	return slices.ContainsFunc(u.node.Config.Stream.Flows, func(flow *graph.Flow) bool { return graph.FoldName(flow.Name) == name })
}

// jobFor returns the job that writes query, as things now stand.
func (u *update) jobFor(ctx context.Context, query diag.Text) (job strategy.Job, err error) {
	job = u.job
	if job.Query, job.Extend = query, u.made; u.made {
		job.Existing = &graph.Stored{Relation: job.Target}
	}
	job.Quarantine, err = u.quarantine(ctx)
	return job, err
}

// writeRows runs a plan that writes the table itself.
func (u *update) writeRows(ctx context.Context, query diag.Text, plan func(strategy.Job) strategy.Plan) error {
	job, err := u.jobFor(ctx, query)
	if err == nil && u.extend && u.before == nil {
		u.before, err = u.fields(ctx)
	}
	if err != nil {
		return err
	}
	u.result.RowsAffected = nil
	if err := u.execute(ctx, plan(job)); err != nil {
		return err
	}
	if err := u.conn.Stage(ctx); err != nil {
		return err
	}
	if u.made = true; u.result.RowsAffected != nil {
		u.rows += *u.result.RowsAffected
	}
	return nil
}

// sideTable returns a side table that is about to be written. One of an earlier generation counts
// as absent.
func (u *update) sideTable(ctx context.Context, key string) (strategy.Side, error) {
	side, err := u.side(ctx, ledger.SideTable(u.node.Relation, key))
	if side.Existing = nil; slices.Contains(u.state.Sides, key) {
		side.Existing = &graph.Stored{Relation: side.Target}
	} else {
		u.state.Sides = append(u.state.Sides, key)
	}
	return side, err
}

// appendSide adds a query's rows to a side table, and returns the relation that holds them all.
func (u *update) appendSide(ctx context.Context, key string, query diag.Text) (graph.Relation, error) {
	side, err := u.sideTable(ctx, key)
	if err != nil {
		return side.Target, err
	}
	return side.Target, u.execute(ctx, strategy.AppendSide(u.job, side, query))
}
