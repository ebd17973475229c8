package materialize

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
	"xform/materialize/engine"
	"xform/materialize/strategy"
	"xform/testsuite"
)

// AuditOptions says how to compare.
type AuditOptions struct {
	// Sample is how many rows of each kind to fetch.
	Sample int
	// Ignore names columns to leave out, such as the time of loading.
	Ignore []string
}

// Audit is the comparison of an incremental table with its full refresh.
type Audit struct {
	// Result has the status Pass, Fail for drift, Skipped for a model with no table, or Error.
	*graph.Result
	// Difference leads from the stored rows to the rebuilt ones. It is nil unless both were read.
	Difference *testsuite.Difference
	// Caveats says what a build does that the rebuild did not.
	Caveats []string
}

// Audit rebuilds the selected incremental models in scratch tables, from their parents as those
// are stored, and compares. It runs none of the statements by which a hook or a template writes.
func (r *Runner) Audit(ctx context.Context, options AuditOptions) []Audit {
	var audits sync.Map
	r.each(ctx, func(ctx context.Context, conn engine.Conn, result *graph.Result) error {
		a := &auditor{build: &build{Runner: r, node: Flattened(result.Node, r.engine.Syntax()), conn: conn, result: newResult(result.Node)}, AuditOptions: options}
		a.audit = Audit{Result: result}
		err := a.compare(ctx)
		audits.Store(result.Node, a.audit)
		return err
	})
	var all []Audit
	for _, node := range r.Selected {
		if audit, ok := audits.Load(node); ok {
			all = append(all, audit.(Audit))
		}
	}
	return all
}

// auditor is the audit of one model.
type auditor struct {
	*build
	AuditOptions
	audit Audit
}

func (a *auditor) compare(ctx context.Context) (err error) {
	if err := a.Graph.Refusals(a.audit.Node); err != nil {
		return err
	}
	if a.engine.Exists() {
		if a.existing, err = a.conn.Lookup(ctx, a.node.Relation); err != nil {
			return err
		}
	}
	if a.existing == nil || a.existing.IsView && a.node.Delta() == nil {
		a.audit.Status, a.audit.Message = graph.Skipped, "it has no table yet"
		return nil
	}
	if stream := a.audit.Node.Config.Stream; stream != nil && slices.ContainsFunc(stream.Flows, func(flow *graph.Flow) bool { return flow.Template == nil }) {
		a.audit.Status, a.audit.Message = graph.Skipped, "its earlier snapshots cannot be read again"
		return nil
	}
	aside := a.engine.Syntax().Scratch("audit")
	// As users' SQL, the statement keeps this connection from being used again.
	defer func() { _, _ = a.conn.Query(ctx, diag.Plain("drop table if exists "+aside.SQL())) }()
	within, err := a.rebuild(ctx, aside)
	if err != nil {
		return err
	}
	var sides [2]string
	for i, relation := range []graph.Relation{a.node.Relation, aside} {
		if sides[i], err = a.compared(ctx, relation, within); err != nil {
			return err
		}
	}
	d, err := testsuite.Diff(ctx, a.conn, sides[0], sides[1], a.node.Config.UniqueKey, a.Sample)
	if err != nil {
		return err
	}
	// A table keeps its type while the values fit, so another type alone is no drift.
	if a.audit.Difference, a.audit.Status = d, graph.Pass; d.RowsDiffer() || len(d.AddedColumns)+len(d.RemovedColumns) > 0 {
		a.audit.Status = graph.Fail
	}
	return nil
}

// rebuild fills aside, and returns the condition that picks the stored rows which it covers.
func (a *auditor) rebuild(ctx context.Context, aside graph.Relation) (within string, err error) {
	config, batches := &a.node.Config, []*graph.Batch{nil}
	if within = "true"; config.Incremental.Strategy == graph.Microbatch {
		ranges, err := a.batches()
		if err == nil {
			err = a.useUTC(ctx)
		}
		if err != nil {
			return "", err
		}
		batches = nil
		for i := range ranges {
			batches = append(batches, &ranges[i])
		}
		if a.EventTime != (graph.Batch{}) {
			within = graph.Batch{Start: ranges[0].Start, End: ranges[len(ranges)-1].End}.Filter(config.EventTime, a.traits().TimeType)
		}
	}
	session := &readOnly{Session: a.conn, local: true}
	for i, batch := range batches {
		scope := a.scope(a.conn)
		scope.Session, scope.Batch, scope.Inputs = session, batch, &graph.Inputs{Values: value.NewDict(graph.FullRefreshInput, true)}
		query, err := scope.Compile(ctx, a.node)
		if err == nil {
			query, err = a.oneQuery(query)
		}
		if err == nil && i == 0 {
			err = prepare(ctx, scope, config.PreHooks)
		}
		if err == nil {
			_, err = session.Query(ctx, diag.Generated(config.Header, a.node.Pos))
		}
		if err == nil {
			job := strategy.Job{Node: a.node, Syntax: a.engine.Syntax(), Query: query, Target: aside, Extend: i > 0, Batch: batch}
			err = execute(ctx, a.conn, strategy.Aside(job), a.result)
		}
		if err != nil {
			return "", err
		}
	}
	if len(config.PostHooks) > 0 {
		a.audit.Caveats = append(a.audit.Caveats, "its post-hooks did not run")
	}
	if session.leftOut > 0 {
		a.audit.Caveats = append(a.audit.Caveats, "the statements by which its template or pre-hooks write did not run")
	}
	return within, nil
}

// prepare runs hooks through the scope's session, since the query may read a variable they set.
func prepare(ctx context.Context, scope *graph.Scope, hooks []graph.Hook) error {
	for _, hook := range hooks {
		if err := runHook(ctx, scope, hook); err != nil {
			return err
		}
	}
	return nil
}

// compared returns the rows and columns of a relation that count, as SQL after FROM.
func (a *auditor) compared(ctx context.Context, relation graph.Relation, within string) (string, error) {
	fields, err := a.conn.Describe(ctx, diag.Plain("select * from "+relation.SQL()))
	var kept []string
	for _, field := range fields {
		if !slices.ContainsFunc(a.Ignore, func(name string) bool { return graph.FoldName(name) == graph.FoldName(field.Name) }) {
			kept = append(kept, field.Name)
		}
	}
	if err == nil && kept == nil {
		err = diag.Errorf(a.node.Pos, "every column of %s is ignored, so nothing is left to compare", a.node.Name)
	}
	return fmt.Sprintf("(select %s from %s where %s)", sqlscan.QuoteNames(kept), relation.SQL(), within), err
}
