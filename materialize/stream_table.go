package materialize

import (
	"context"
	"errors"
	"slices"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/engine"
	"xform/materialize/feed"
	"xform/materialize/strategy"
)

// tableFeed streams a table of the database.
type tableFeed struct {
	*streamedInput
	relation graph.Relation
}

// storedAs returns the table behind the relation through which a node is read. A deferred one
// may be read through a view.
func (r *Runner) storedAs(read graph.Relation, node *graph.Node) graph.Relation {
	if r.Defer != nil && r.Defer.Relations[node.ID].Read == read {
		return r.Defer.Relations[node.ID].Stored
	}
	return read
}

// Next implements feed.Source.
func (f *tableFeed) Next(ctx context.Context, conn engine.Conn, progress feed.Progress) (feed.Batch, error) {
	b := f.of
	if stored, err := conn.Lookup(ctx, f.relation); err != nil {
		return feed.Batch{}, err
	} else if stored != nil && stored.IsView {
		return feed.Batch{}, diag.Errorf(f.Pos, "%s cannot be streamed: it is a view that this project does not define", f.relation).WithHint("stream the table that it reads")
	}
	generation := ""
	if stream := b.ledger.Get(f.relation).Stream; stream != nil {
		generation = stream.Generation
	}
	refreshed := f.progress.Generation != "" && generation != "" && generation != f.progress.Generation
	if refreshed && !f.SkipChanges {
		return feed.Batch{}, f.rewritten("it has been rebuilt from its start")
	}
	added, err := conn.Appended(ctx, engine.Following{
		Table: f.relation, Position: progress.Position(), Stretch: b.prover.Stretch(f.relation, b.began), SkipChanges: f.SkipChanges,
		Keys: replacedBy(f.Node), Rebuilt: refreshed || !growsInPlace(f.Node),
		Notes: func() (graph.Relation, error) {
			side, err := b.sideTable(ctx, f.sideKey("keys"))
			return side.Target, err
		},
	})
	switch {
	case errors.Is(err, engine.ErrRewritten):
		return feed.Batch{}, f.rewritten("rows that it has read were updated, deleted or rewritten")
	case errors.Is(err, engine.ErrBlurred):
		return feed.Batch{}, f.rewritten(err.Error())
	case errors.Is(err, engine.ErrForeign):
		return feed.Batch{}, diag.Errorf(f.Pos, "%s cannot be streamed: its database keeps no order of rows that xform can follow", f.relation).
			WithHint("copy its new rows with an incremental model, and stream that")
	case err != nil:
		return feed.Batch{}, err
	}
	progress.SetPosition(added.Position)
	f.progress.Generation = generation
	return feed.Batch{SQL: added.SQL, Empty: added.Empty}, nil
}

// replacedBy returns the columns or expressions by which a node's builds replace its rows.
func replacedBy(node *graph.Node) []string {
	switch config := &node.Config; {
	case config.Snapshot != nil:
		return append(slices.Clone(config.UniqueKey), config.Snapshot.Names.ValidFrom)
	case config.Stream != nil && len(config.Stream.Flows) > 0 && config.Stream.Flows[0].CDC != nil:
		return strategy.RowIdentity(config.Stream.Flows[0].CDC)
	case config.Materialized != graph.Incremental || config.Incremental.Strategy == graph.Append:
		return nil
	case config.Incremental.Strategy == graph.Microbatch:
		return []string{config.EventTime}
	case config.Incremental.Strategy == graph.InsertOverwrite:
		return config.Incremental.PartitionBy
	default:
		return config.UniqueKey
	}
}

// growsInPlace reports whether a node's table outlasts its builds.
func growsInPlace(node *graph.Node) bool {
	config := &node.Config
	return node.Kind == graph.Source || config.Stream != nil || config.Materialized == graph.Incremental && config.Incremental.Writer == nil
}

func (f *tableFeed) rewritten(why string) error {
	message := f.of.needsRefresh(f.Pos, "the flow %s cannot go on streaming %s: %s", f.of.flow.Name, f.relation, why)
	if !f.SkipChanges {
		message.Hint += "; or set skipChangeCommits to pass over the changes; or use a materialized view"
	}
	return message
}

// Close implements feed.Source.
func (*tableFeed) Close() error { return nil }
