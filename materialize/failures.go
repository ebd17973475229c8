package materialize

import (
	"context"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/strategy"
)

// storage says how a test's failing rows are kept, if at all.
func (r *Runner) storage(node *graph.Node) graph.Materialization {
	switch {
	case node.Check == nil:
		return ""
	case node.Check.Store == "" && r.StoreFailures && !node.Check.NeverStore:
		return graph.Table
	}
	return node.Check.Store
}

// keepFailuresWithin stores failing rows in the transaction that is about to publish database,
// which saves each a commit of its own.
func (s *suite) keepFailuresWithin(ctx context.Context, database string) error {
	for _, result := range s.results {
		if _, stores := s.failing[result]; stores && graph.FoldName(result.Node.Relation.Database) == graph.FoldName(database) {
			if err := s.writeFailures(ctx, result); err != nil {
				return err
			}
			result.Stored = true
		}
	}
	return nil
}

// keepFailures stores the other failing rows, once the tested transaction has ended either way.
func (s *suite) keepFailures(ctx context.Context) []*graph.Result {
	rolledBack := s.unpublished && firstBlocker(s.results) != nil
	for _, result := range s.results {
		query, stores := s.failing[result]
		if !stores || result.Status == graph.Error {
			continue
		}
		isView := s.storage(result.Node) == graph.View
		if !result.Stored {
			if err := s.retrying(func() error { return s.commitFailures(ctx, result) }); err != nil {
				// A view cannot be made over a table that was never published.
				if !rolledBack || !isView {
					conclude(ctx, result, err)
				}
				continue
			}
		}
		result.Stored = !rolledBack || !isView
		if s.prover.Wrote(result.Node.Relation); isView {
			s.prover.MadeView(result.Node.Relation, query.Body)
		}
	}
	return s.results
}

func (s *suite) commitFailures(ctx context.Context, result *graph.Result) error {
	if _, err := s.conn.Begin(ctx, result.Node.Relation); err != nil {
		return err
	}
	defer s.conn.Rollback()
	if err := s.writeFailures(ctx, result); err != nil {
		return err
	}
	return s.conn.Commit(ctx)
}

func (s *suite) writeFailures(ctx context.Context, result *graph.Result) error {
	test := *result.Node
	existing, err := s.conn.Lookup(ctx, test.Relation)
	if err != nil {
		return err
	}
	if existing != nil && !existing.IsView {
		if owner := s.ownerOf(test.Relation); owner != "" {
			return diag.Errorf(test.Pos, "the failing rows of %s would replace %s, the table of %s", test.Name, test.Relation, owner).
				WithHint("give the test another alias or schema")
		}
	}
	test.Config.Materialized = s.storage(&test)
	job := strategy.Job{Node: &test, Syntax: s.engine.Syntax(), Query: s.failing[result], Target: test.Relation, Existing: existing}
	return execute(ctx, s.conn, strategy.For(job), &graph.Result{})
}

// ownerOf names the source, the model or the snapshot whose table a relation is, if any.
func (s *suite) ownerOf(relation graph.Relation) string {
	if last := s.ledger.Get(relation); last.Materialized == graph.History {
		return last.Node
	}
	for _, node := range s.Graph.Nodes {
		if (node.Builds() || node.Kind == graph.Source) && strings.EqualFold(node.Relation.Name, relation.Name) && node.Relation.Key() == relation.Key() {
			return node.ID
		}
	}
	return ""
}
