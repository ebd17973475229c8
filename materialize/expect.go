package materialize

import (
	"context"
	"fmt"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/strategy"
)

// side returns a table that this transaction writes together with the node's own.
func (t *transaction) side(ctx context.Context, relation graph.Relation) (strategy.Side, error) {
	if last := t.ledger.Get(t.node.Relation); last.Unsure && last.Beside[relation.Key().String()] != "" {
		// A build that was cut short may have added rows that this one is about to add again.
		if err := t.conn.Revert(ctx, relation, last.Beside[relation.Key().String()]); err != nil {
			return strategy.Side{}, err
		}
	}
	existing, err := t.conn.Lookup(ctx, relation)
	return strategy.Side{Target: relation, Existing: existing}, err
}

// quarantine returns the table for the node's rejected rows, or nil if it quarantines none.
func (t *transaction) quarantine(ctx context.Context) (*strategy.Side, error) {
	relation, quarantines := t.node.Quarantine()
	if !quarantines {
		return nil, nil
	}
	side, err := t.side(ctx, relation)
	if err == nil && side.Existing != nil {
		err = t.spareForeignQuarantine(ctx, *side.Existing)
	}
	t.record.Quarantine = t.record.Quarantine || err == nil
	return &side, err
}

func (b *build) spareForeignQuarantine(ctx context.Context, existing graph.Stored) error {
	fields, err := graph.Fields(ctx, b.conn, existing.Relation)
	if err != nil || b.record.Quarantine && !existing.IsView && graph.FindField(fields, graph.BrokenColumn) >= 0 {
		return err
	}
	return diag.Errorf(b.node.Pos, "%s would quarantine its rows in %s, which xform did not make for that", b.node.Name, existing.Relation).
		WithHint("rename or drop that table, or give %s another name", b.node.Name)
}

// lacksQuarantine reports whether the node's quarantine table has yet to be made.
func (b *build) lacksQuarantine(ctx context.Context) bool {
	relation, quarantines := b.node.Quarantine()
	if !quarantines {
		return false
	}
	existing, _ := b.conn.Lookup(ctx, relation) // the build meets any error again
	return existing == nil
}

// inlinedRows is the query of an inlined node that has expectations, before they apply.
type inlinedRows struct {
	node  *graph.Node
	query diag.Text
}

// watchInlined has scope list in found the inlined nodes with expectations that it compiles.
func watchInlined(scope *graph.Scope, found *[]inlinedRows) {
	*found = nil
	scope.Expecting = func(node *graph.Node, query diag.Text) { *found = append(*found, inlinedRows{node, query}) }
}

// judgeInlined counts the rows of inlined nodes, which have no result of their own, in their
// reader's, and fails it as their expectations say.
func (t *transaction) judgeInlined(ctx context.Context, all []inlinedRows) error {
	for _, rows := range all {
		var theirs graph.Result
		if err := execute(ctx, t.conn, strategy.Judge(rows.node, rows.query), &theirs); err != nil {
			t.result.Sample = theirs.Sample
			return err
		}
		for i := range theirs.Tallies {
			theirs.Tallies[i].Name = rows.node.Name + "." + theirs.Tallies[i].Name
		}
		t.result.AddTallies(theirs.Tallies, 0)
	}
	return nil
}

// inlinedRules spells the expectations of the inlined nodes as queries, for the proof of skipping.
func (b *build) inlinedRules() (text string) {
	for _, rows := range b.inlined {
		for _, rule := range rows.node.Config.Expectations {
			text += fmt.Sprintf("\n;select %s\nas %s_%x", rule.Condition.Body, rule.Action, rule.Name)
		}
	}
	return text
}
