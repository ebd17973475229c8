package materialize

import (
	"context"
	"fmt"
	"slices"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// MaxBatches is the most batches that one model builds in a run.
const MaxBatches = 200_000

// runBatches builds a microbatch model. Each batch is tested and commits alone, and a batch
// that fails does not stop the later ones.
func (b *build) runBatches(ctx context.Context) error {
	batches, err := b.batches()
	if err == nil {
		err = b.useUTC(ctx)
	}
	if err != nil {
		return err
	}
	if !b.extend && len(batches) > 0 {
		b.record.Through = batches[0].Start
	}
	var failure *graph.Result
	var failedVerdicts []*graph.Result
	written := 0
	for i, batch := range batches {
		if ctx.Err() != nil || failure != nil && !b.extend {
			b.result.Left = append(b.result.Left, batches[i:]...)
			break
		}
		outcome := b.runBatch(ctx, batch, i == 0, i == len(batches)-1)
		if outcome.Status == graph.Success {
			b.result.Done = append(b.result.Done, batch)
			b.result.AddTallies(outcome.Tallies, outcome.Dropped)
			if outcome.RowsAffected != nil {
				written += *outcome.RowsAffected
			}
			continue
		}
		if b.result.Left = append(b.result.Left, batch); failure == nil {
			failure, failedVerdicts = outcome, b.verdicts
		}
	}
	b.result.RowsAffected = &written
	b.result.Status, b.result.Message = graph.Success, fmt.Sprintf("%d of %d batches", len(b.result.Done), len(batches))
	if len(batches) == 0 {
		b.verdicts = b.testPublished(ctx, b.tests)
	}
	if failure == nil {
		if len(b.result.Left) > 0 {
			return ctx.Err()
		}
		return nil
	}
	b.verdicts, b.result.Err, b.result.Status, b.result.Sample = failedVerdicts, failure.Err, failure.Status, failure.Sample
	b.result.Message += fmt.Sprintf(" published; the batch from %s: %s", b.result.Left[0].Start.Format(time.DateTime), failure.Message)
	if len(b.result.Done) > 0 {
		b.result.Status = graph.PartialSuccess
	}
	return nil
}

// useUTC keeps the machine's zone out of a microbatch model's dates. A row whose local day is not
// the day of the batch that reads it would otherwise be in no batch.
func (b *build) useUTC(ctx context.Context) error {
	_, err := b.conn.Query(ctx, diag.Plain(b.engine.Syntax().UseUTC()))
	return err
}

// runBatch publishes one batch. As in dbt, the hooks run before the first and after the last.
func (b *build) runBatch(ctx context.Context, batch graph.Batch, first, last bool) *graph.Result {
	var pre, post []graph.Hook
	if first {
		pre = b.node.Config.PreHooks
	}
	if last {
		post = b.node.Config.PostHooks
	}
	whole, through := b.result, b.record.Through
	defer func() {
		whole.SQL, whole.Reason, whole.Rendered, b.result = b.result.SQL, b.result.Reason, whole.Started, whole
	}()
	routine := !b.Empty && b.EventTime == (graph.Batch{})
	if !b.Empty && !batch.Start.After(through) && batch.End.After(through) || through.IsZero() && routine {
		// The batch that holds the present has more rows to come.
		present := batchSize(b.node.Config.Incremental.BatchSize).floor(b.Invocation.Started)
		b.record.Through = slices.MinFunc([]time.Time{batch.End, present}, time.Time.Compare)
	}
	b.result = newResult(b.node)
	if conclude(ctx, b.result, b.publish(ctx, &batch, pre, post)).Status != graph.Success {
		if b.record.Through = through; routine && (through.IsZero() || batch.Start.Before(through)) {
			b.record.Through = batch.Start
		}
		return b.result
	}
	b.extend, b.existing = true, &graph.Stored{Relation: b.node.Relation}
	return b.result
}

// batches lists what to build: the last few batches, or all of them for a new table, and
// whatever an earlier run left out.
func (b *build) batches() ([]graph.Batch, error) {
	if named, ok := b.Batches[b.node.ID]; ok && b.extend {
		return named, nil
	}
	config := &b.node.Config.Incremental
	size := batchSize(config.BatchSize)
	end := b.EventTime.End
	if end.IsZero() {
		end = b.Invocation.Started
	}
	end = size.ceiling(end)
	start := b.EventTime.Start
	switch {
	case !start.IsZero():
	case !b.extend:
		start = config.Begin
	default:
		start = size.add(end, -config.Lookback-1)
		if through := b.record.Through; !through.IsZero() && through.Before(start) {
			start = through
		}
		if start.Before(config.Begin) {
			start = config.Begin
		}
	}
	if b.Empty {
		start = size.add(end, -1)
	}
	var batches []graph.Batch
	for at := size.floor(start); at.Before(end) || batches == nil && !b.extend; at = size.add(at, 1) {
		if len(batches) == MaxBatches {
			return nil, diag.Errorf(b.node.Pos, "%s has more than %d batches to build", b.node.Name, MaxBatches).
				WithHint("choose a later begin or a larger batch_size")
		}
		batches = append(batches, graph.Batch{Start: at, End: size.add(at, 1)})
	}
	return batches, nil
}

// batchSize is hour, day, month or year, in UTC.
type batchSize string

func (s batchSize) floor(t time.Time) time.Time {
	t = t.UTC()
	switch s {
	case "hour":
		return t.Truncate(time.Hour)
	case "day":
		return t.Truncate(24 * time.Hour)
	case "month":
		return time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, time.UTC)
	}
	return time.Date(t.Year(), 1, 1, 0, 0, 0, 0, time.UTC)
}

func (s batchSize) ceiling(t time.Time) time.Time {
	if floor := s.floor(t); floor.Before(t) {
		return s.add(floor, 1)
	}
	return t.UTC()
}

func (s batchSize) add(t time.Time, n int) time.Time {
	switch s {
	case "hour":
		return t.Add(time.Duration(n) * time.Hour)
	case "day":
		return t.AddDate(0, 0, n)
	case "month":
		return t.AddDate(0, n, 0)
	}
	return t.AddDate(n, 0, 0)
}
