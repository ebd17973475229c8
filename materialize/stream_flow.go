package materialize

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/ledger"
	"xform/materialize/strategy"
)

// runFlow gives the table what is new in one flow.
func (u *update) runFlow(ctx context.Context, flow *graph.Flow) error {
	name := graph.FoldName(flow.Name)
	for more := true; more; {
		progress := u.state.Flows[name]
		if flow.Once && progress.Done {
			return nil
		}
		var err error
		if flow.CDC != nil && flow.CDC.Snapshots != nil {
			more, err = u.nextSnapshot(ctx, flow, &progress)
		} else {
			more, err = u.nextBatch(ctx, flow, &progress)
		}
		if err != nil {
			return err
		}
		u.state.Flows[name] = progress
		// Each recomputation costs as much as the last, so those batches are taken together.
		if more && u.stream.stepwise && !progress.Recomputed {
			u.stream.more = true
			break
		}
	}
	return nil
}

// nextBatch writes one batch, and reports whether another is waiting.
func (u *update) nextBatch(ctx context.Context, flow *graph.Flow, progress *ledger.Flow) (more bool, err error) {
	batch := &flowBatch{update: u, flow: flow, earlier: progress.Inputs}
	query, err := batch.render(ctx)
	if batch.blind != nil {
		u.waiting = diag.Warnf(batch.blind.Pos, "the flow %s has nothing to read yet, so its columns are not known", flow.Name).
			WithHint("add a file, or give the reader a schema")
		return false, nil
	}
	if err == nil {
		err = batch.checkInputs()
	}
	if err != nil {
		return false, err
	}
	if !strings.Contains(u.result.SQL, flowHeading(flow)) {
		u.result.SQL += flowHeading(flow) + query.Body + "\n;\n"
	}
	recomputed, err := batch.recomputes(ctx, query, *progress)
	if err != nil {
		return false, err
	}
	// This comes first, so that the rows that are staged last are the table's own, for its tests.
	inputs, err := batch.saveProgress(ctx)
	if err != nil {
		return false, err
	}
	more = slices.ContainsFunc(batch.inputs, func(in *streamedInput) bool { return in.batch.More })
	switch fresh := slices.ContainsFunc(batch.inputs, func(in *streamedInput) bool { return !in.batch.Empty }); {
	case !fresh && len(batch.inputs) > 0 && !u.eager:
	case recomputed:
		err = batch.recompute(ctx, more)
	default:
		err = batch.write(ctx, query)
	}
	if err == nil {
		err = batch.confirm(ctx)
	}
	if err != nil {
		return false, batch.explain(err)
	}
	progress.Inputs, progress.Recomputed, progress.Done = inputs, recomputed, flow.Once && !more
	return more, nil
}

func flowHeading(flow *graph.Flow) string { return fmt.Sprintf("-- flow %q\n", flow.Name) }

// recomputes reports whether the flow's query must see all its input at once.
func (b *flowBatch) recomputes(ctx context.Context, query diag.Text, progress ledger.Flow) (bool, error) {
	flow, across := b.flow, strategy.AcrossRows(query.Body, b.prover.Definitions(ctx, b.conn))
	if flow.CDC != nil {
		// An event that comes twice counts once anyway.
		across = slices.DeleteFunc(across, func(what string) bool { return what == strategy.Distinct })
	}
	recomputed := len(across) > 0
	switch others := len(b.node.Config.Stream.Flows) > 1; {
	case len(b.inputs) == 0 && !flow.Once && flow.CDC == nil:
		return false, diag.Errorf(flow.Pos, "the flow %s reads no stream, so each build would add its rows again", flow.Name).
			WithHint("read its source with STREAM, run it ONCE, or make %s a materialized view", b.node.Name)
	case recomputed && (others || flow.CDC != nil):
		return false, diag.Errorf(flow.Pos, "%s is not supported in the flow %s, which is AUTO CDC or one of several: its result for a batch depends on other batches", across[0], flow.Name).
			WithHint("move it to a materialized view that reads %s", b.node.Name)
	case recomputed && !progress.Recomputed && b.extend && (progress.Inputs != nil || b.state.Commits > 1 && b.hadOtherFlows()):
		return false, b.needsRefresh(flow.Pos, "the flow %s now has %s, which needs the rows that it read before", flow.Name, across[0])
	case !recomputed && b.hadRecomputed():
		return false, b.needsRefresh(flow.Pos, "the rows of %s were computed from its whole stream, so the flow %s cannot add to them", b.node.Name, flow.Name)
	}
	return recomputed, nil
}

func (b *flowBatch) hadOtherFlows() bool {
	_, own := b.state.Flows[graph.FoldName(b.flow.Name)]
	return len(b.state.Flows) > 1 || len(b.state.Flows) == 1 && !own
}

func (b *flowBatch) hadRecomputed() bool {
	for _, flow := range b.state.Flows {
		if flow.Recomputed {
			return true
		}
	}
	return false
}

// write appends the batch's rows, or logs its events.
func (b *flowBatch) write(ctx context.Context, query diag.Text) error {
	if err := b.judgeInlined(ctx, b.expecting); err != nil {
		return err
	}
	if b.flow.CDC != nil {
		return b.logChanges(ctx, b.flow, query, nil)
	}
	b.appends++
	return b.writeRows(ctx, query, strategy.AppendRows)
}

func (u *update) logChanges(ctx context.Context, flow *graph.Flow, query diag.Text, version any) error {
	job, err := u.jobFor(ctx, query)
	if err != nil {
		return err
	}
	log, err := u.sideTable(ctx, changesKey)
	if err != nil {
		return err
	}
	job.Extend, u.screened, u.logged = u.screened, true, flow
	return u.execute(ctx, strategy.Changes{Job: job, Flow: flow, Log: log, Commit: u.state.Commits, Version: version}.Record())
}

// recompute keeps the batch's input and, after the last batch, runs the query over all of it. A
// table that has only been appended to is its own copy.
func (b *flowBatch) recompute(ctx context.Context, more bool) error {
	for _, in := range b.inputs {
		key := in.sideKey("rows")
		if table, isTable := in.source.(*tableFeed); isTable && !in.SkipChanges && !slices.Contains(b.state.Sides, key) {
			in.all = table.relation.SQL()
			continue
		} else if isTable && in.resumed && !slices.Contains(b.state.Sides, key) {
			return b.needsRefresh(in.Pos, "the flow %s has kept none of the rows that it read before it skipped changes", b.flow.Name)
		}
		kept, err := b.appendSide(ctx, key, diag.Generated("select * from "+in.batch.SQL+" as batch", in.Pos))
		if err != nil {
			return err
		}
		in.all = kept.SQL()
	}
	if more {
		return nil
	}
	query, err := b.render(ctx)
	if err == nil {
		err = b.judgeInlined(ctx, b.expecting)
	}
	if err != nil {
		return err
	}
	b.appends += 2 // no batch is staged, so tests cannot look at that alone
	return b.writeRows(ctx, query, func(job strategy.Job) strategy.Plan { return strategy.Recompute(job, func() { b.revised = true }) })
}

// nextSnapshot logs how the next snapshot differs, and reports whether there was one.
func (u *update) nextSnapshot(ctx context.Context, flow *graph.Flow, progress *ledger.Flow) (bool, error) {
	last, err := parseVersion(progress.Snapshot)
	if err != nil {
		return false, u.needsRefresh(flow.Pos, "the ledger's record of the flow %s is damaged: %v", flow.Name, err)
	}
	var inlined []inlinedRows
	scope := u.Runner.scope(u.conn)
	watchInlined(scope, &inlined)
	query, version, err := snapshotAfter(ctx, scope, u.node, flow, last)
	if err != nil || version == nil {
		progress.Done = flow.Once && last != nil
		return false, err
	}
	if last != nil && !follows(version, last) {
		return false, diag.Errorf(flow.Pos, "the flow %s gave the snapshot version %v after %v", flow.Name, version, last).
			WithHint("return versions of one type in rising order, and None when there is no newer one")
	}
	if err := u.judgeInlined(ctx, inlined); err != nil {
		return false, err
	}
	progress.Snapshot = versionText(version)
	return true, u.logChanges(ctx, flow, query, version)
}

// snapshotAfter returns the query of a flow's next snapshot, with the inlined nodes that it reads.
func snapshotAfter(ctx context.Context, scope *graph.Scope, node *graph.Node, flow *graph.Flow, last any) (query diag.Text, version any, err error) {
	query, err = scope.Compile(ctx, withTemplate(node, graph.TemplateFunc(func(ctx context.Context, scope *graph.Scope) (query diag.Text, err error) {
		query, version, err = flow.CDC.Snapshots.Next(ctx, scope, last)
		return query, err
	})))
	return query, version, err
}

func follows(version, last any) bool {
	switch version := version.(type) {
	case int:
		before, same := last.(int)
		return same && version > before
	case time.Time:
		before, same := last.(time.Time)
		return same && version.After(before)
	}
	before, same := last.(string)
	return same && fmt.Sprint(version) > before
}

// versionText spells a snapshot's version after its type.
func versionText(version any) string {
	if at, isTime := version.(time.Time); isTime {
		return "time " + at.Format(time.RFC3339Nano)
	}
	return fmt.Sprintf("%T %[1]v", version)
}

func parseVersion(text string) (any, error) {
	switch kind, spelled, _ := strings.Cut(text, " "); kind {
	case "":
		return nil, nil
	case "int":
		return strconv.Atoi(spelled)
	case "time":
		return time.Parse(time.RFC3339Nano, spelled)
	default:
		return spelled, nil
	}
}
