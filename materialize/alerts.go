package materialize

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/materialize/engine"
	"xform/materialize/history"
	"xform/testsuite"
)

// Alerts holds the quality alerts that watch each node.
type Alerts map[*graph.Node][]project.Alert

// recentBuilds is how many earlier builds say what row count is usual.
const recentBuilds = 5

// recentRows is the row counts of earlier builds, read when an alert first needs them.
type recentRows struct {
	once    sync.Once
	byTable map[[2]string][]int
	err     error
}

// reading is a figure that an alert watches.
type reading struct {
	figure    float64
	threshold project.Threshold
	text      string // what was found
	spell     func(float64) string
}

// judge returns an error where the figure fails, and a text where it only warns.
func (r reading) judge(alert project.Alert) (warning string, err error) {
	switch t := r.threshold; {
	case t.Fail != nil && r.figure > *t.Fail:
		failure := diag.Errorf(alert.Pos, "%s, and the limit is %s", r.text, r.spell(*t.Fail)).WithHint("if that is right, build once with --accept-alerts")
		failure.Public = true
		return "", failure
	case t.Warn != nil && r.figure > *t.Warn:
		return fmt.Sprintf("%s, and the limit for a warning is %s", r.text, r.spell(*t.Warn)), nil
	}
	return "", nil
}

func percent(fraction float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(100*fraction, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64) + "%"
}

func age(seconds float64) string { return (time.Duration(seconds) * time.Second).String() }

// heed judges readings for a result, and returns the first failure.
func (r *Runner) heed(result *graph.Result, alert project.Alert, readings ...reading) error {
	for _, one := range readings {
		warning, err := one.judge(alert)
		if warning != "" && r.Escalate != nil && r.Escalate("QualityAlert") {
			err = &diag.Message{Pos: alert.Pos, Text: warning, Public: true}
		}
		if err != nil {
			return err
		}
		if warning != "" && !slices.Contains(result.Alerts, warning) {
			result.Alerts = append(result.Alerts, warning)
		}
	}
	return nil
}

// checkAlerts holds the unpublished rows to the alerts on their node.
func (t *transaction) checkAlerts(ctx context.Context, candidate graph.Relation) error {
	if t.result.TableRows = nil; t.Empty || t.idle {
		return nil
	}
	if kind := t.node.Config.Materialized; (kind == graph.Table || kind == graph.SeedTable) && len(t.post) == 0 {
		t.result.TableRows = t.result.RowsAffected
	}
	// While more batches are to come, the count says nothing.
	whole := t.scope.Batch == nil && (t.stream == nil || !t.stream.more)
	for _, alert := range t.Alerts[t.node] {
		readings := failureRates(t.result, alert)
		if alert.RowChange.Set() && whole && t.node.Writes() {
			change, err := t.rowChange(ctx, candidate, alert)
			if err != nil {
				return err
			}
			readings = append(readings, change...)
		}
		if err := t.heed(t.result, alert, readings...); err != nil {
			return err
		}
	}
	return nil
}

func failureRates(result *graph.Result, alert project.Alert) (readings []reading) {
	for _, tally := range result.Tallies {
		if all := tally.Passed + tally.Failed; all > 0 && cmp.Or(alert.Expectation, tally.Name) == tally.Name {
			rate := float64(tally.Failed) / float64(all)
			readings = append(readings, reading{rate, alert.FailureRate,
				fmt.Sprintf("%d of the %d rows for %s broke %s: %s", tally.Failed, all, result.Node.Name, tally.Name, percent(rate)), percent})
		}
	}
	return readings
}

// rowChange compares the row count with the nearer of the last build's and the recent median, so
// that neither an accepted step nor the return from a spike alerts again.
func (t *transaction) rowChange(ctx context.Context, candidate graph.Relation, alert project.Alert) ([]reading, error) {
	if t.result.TableRows == nil {
		if err := t.conn.Stage(ctx); err != nil {
			return nil, err
		}
		counted, err := t.conn.Run(ctx, diag.Plain("select count(*) from "+candidate.SQL()))
		if err != nil {
			return nil, err
		}
		count, _ := engine.Count(counted)
		t.result.TableRows = &count
	}
	recent := &t.recentRows
	recent.once.Do(func() {
		if t.recorder != nil && t.recorder.logged {
			recent.err = t.withConn(ctx, func(conn engine.Conn) (err error) {
				recent.byTable, err = history.TableRows(ctx, conn, t.engine.Database(), recentBuilds)
				return err
			})
		}
	})
	counts, now := recent.byTable[[2]string{t.node.ID, t.node.Relation.String()}], *t.result.TableRows
	if len(counts) == 0 {
		return nil, recent.err
	}
	change := func(from int) float64 { return math.Abs(float64(now-from)) / float64(max(from, 1)) }
	usual := slices.Sorted(slices.Values(counts))[len(counts)/2]
	if change(counts[0]) < change(usual) {
		usual = counts[0]
	}
	return []reading{{change(usual), alert.RowChange,
		fmt.Sprintf("%s has %d rows where recent builds had %d: a change of %s", t.node.Name, now, usual, percent(change(usual))), percent}}, nil
}

// watchSources selects the sources whose freshness an alert watches and that the run is to read.
func (r *Runner) watchSources(tasks []*task) []*task {
	var read func(t *task) bool
	read = func(t *task) bool {
		return slices.ContainsFunc(t.after, func(reader *task) bool { return reader.selected || reader.node.Inlined() && read(reader) })
	}
	for _, t := range tasks {
		if t.node.Kind == graph.Source && !r.Empty && slices.ContainsFunc(r.Alerts[t.node], func(a project.Alert) bool { return a.Freshness.Set() }) {
			t.selected = read(t)
		}
	}
	return tasks
}

// checkFreshness holds a source to its alerts. A failure keeps its readers from running.
func (r *Runner) checkFreshness(ctx context.Context, source *graph.Node) *graph.Result {
	result := r.start(source)
	return conclude(ctx, result, r.withConn(ctx, func(conn engine.Conn) error {
		for _, alert := range r.Alerts[source] {
			if !alert.Freshness.Set() {
				continue
			}
			how := *cmp.Or(source.Freshness, &graph.Freshness{})
			if alert.LoadedAt != "" {
				how.Field, how.Query = alert.LoadedAt, nil
			}
			if err := testsuite.MeasureAge(ctx, r.scope(conn), &how, result); err != nil {
				return err
			}
			found := reading{result.CheckedAt.Sub(result.LoadedAt).Seconds(), alert.Freshness, result.Message, age}
			if err := r.heed(result, alert, found); err != nil {
				return err
			}
		}
		if result.Status = graph.Pass; len(result.Alerts) > 0 {
			result.Status, result.Message, result.Alerts = graph.Warn, result.Alerts[0], nil
		}
		return nil
	}))
}
