package materialize

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/value"
	"xform/materialize/feed"
	"xform/materialize/ledger"
)

// streamRun is what the transactions of one build of a streaming table share.
type streamRun struct {
	feeds map[string]feed.Source // by flow and input
	// stepwise gives each batch a transaction of its own, and more says that one is waiting.
	stepwise, more bool
}

// runStream builds a streaming table. Batches commit one by one, so that a failure costs only its
// own, unless tests or hooks expect the whole, or readers would lose the old rows to a part.
func (b *build) runStream(ctx context.Context) (err error) {
	pre, post := b.node.Config.PreHooks, b.node.Config.PostHooks
	b.stream = &streamRun{feeds: map[string]feed.Source{}}
	if err := b.survey(ctx); err != nil {
		return err
	}
	b.stream.stepwise = len(b.tests)+len(pre)+len(post) == 0 && (b.extend || b.existing == nil)
	defer func() {
		for _, source := range b.stream.feeds {
			err = errors.Join(err, source.Close())
		}
	}()
	var earlier graph.Result
	for rows, commits := 0, 0; ; commits++ {
		err := b.publish(ctx, nil, pre, post)
		if err != nil {
			b.result.Tallies, b.result.Dropped, b.result.RowsAffected = nil, 0, nil
		}
		if b.result.RowsAffected != nil {
			rows += *b.result.RowsAffected
		}
		if commits > 0 {
			b.result.AddTallies(earlier.Tallies, earlier.Dropped)
			b.result.RowsAffected, b.result.Untouched = &rows, b.result.Untouched && earlier.Untouched
			b.result.Unchanged = b.result.Unchanged && earlier.Unchanged
			if message := new(diag.Message); errors.As(err, &message) {
				message.WithNote(diag.Pos{}, "earlier batches of this run were published, with %d rows in all", rows)
			}
		}
		if err != nil || !b.stream.more {
			return err
		}
		earlier = *b.result
		b.result.Unchanged, b.extend, b.existing = false, true, &graph.Stored{Relation: b.node.Relation}
	}
}

// extendsStream reports whether a streaming table goes on from its progress, where otherwise it
// starts from nothing.
func (b *build) extendsStream(ctx context.Context, last ledger.Record) (bool, error) {
	node := b.node
	if !b.ledger.Keeps(node.Relation.Database) {
		return false, diag.Errorf(node.Pos, "the database %s cannot keep the progress of the streaming table %s", node.Relation.Database, node.Name).
			WithHint("store it in a database of the target's own kind that xform may write")
	}
	if b.existing == nil || b.existing.IsView {
		return false, nil
	}
	refresh, protected := b.FullRefresh, node.Config.Stream.Protected
	if always := node.Config.FullRefresh; always != nil {
		refresh = *always
	}
	if last.Trial {
		if rows, err := b.conn.Run(ctx, diag.Plain("select 1 from "+node.Relation.SQL()+" limit 1")); err != nil || len(rows.Values) == 0 {
			return false, err
		}
	}
	switch {
	case refresh && protected && b.selectedByName():
		return false, diag.Errorf(node.Pos, "%s is protected from a full refresh", node.Name).
			WithHint("remove pipelines.reset.allowed = false from its properties, if its sources still hold all of its rows")
	case refresh && !protected && !b.Empty:
		return false, nil
	}
	wayOut := fmt.Sprintf("rename that table to keep it; or drop it, or run with --full-refresh --select %s, to read the sources from their start", node.Name)
	if last.Stream == nil {
		return false, diag.Errorf(node.Pos, "%s exists, but not as a streaming table that xform built, so what it has read is not known", node.Relation).WithHint("%s", wayOut)
	}
	if last.Stream.Lost {
		return false, diag.Errorf(node.Pos, "a run ended while it published %s, and the snapshots since have expired, so what it has read is not known", node.Relation).
			WithHint("%s", wayOut)
	}
	marked, err := b.conn.Marked(ctx, node.Relation)
	if err == nil && !marked {
		err = diag.Errorf(node.Pos, "%s has been replaced since xform built it, so what it has read is not known", node.Relation).WithHint("%s", wayOut)
	}
	return true, err
}

// spareStream refuses to put another kind of node in the place of a streaming table, whose sources
// may no longer hold its rows.
func (b *build) spareStream() error {
	last := b.ledger.Get(b.node.Relation)
	if last.Stream == nil || b.existing == nil || b.existing.IsView || b.FullRefresh && !b.Empty && b.selectedByName() {
		return nil
	}
	return diag.Errorf(b.node.Pos, "%s would replace the streaming table %s, whose rows may not be read again", b.node.Name, b.node.Relation).
		WithHint("give it another name; or, if those rows are not needed, run with --full-refresh --select %s", b.node.Name)
}

// selectedByName reports whether the command line names the node itself.
func (b *build) selectedByName() bool {
	node := b.node
	for _, flag := range []string{"select", "models", "actions"} {
		arguments, _ := value.AsSlice(b.Invocation.Args.At(flag))
		for _, argument := range arguments {
			for _, word := range strings.FieldsFunc(value.Str(argument), func(r rune) bool { return strings.ContainsRune(" ,+@", r) }) {
				if slices.ContainsFunc([]string{node.Name, node.Qualified, node.Relation.String(), strings.Join(node.FQN, ".")},
					func(name string) bool { return strings.EqualFold(name, word) }) {
					return true
				}
			}
		}
	}
	return false
}

// methodOf says how a table's flows apply their rows, in words that change if the stored rows would.
func methodOf(node *graph.Node) (method string, err error) {
	for i, flow := range node.Config.Stream.Flows {
		own := "appending"
		if cdc := flow.CDC; cdc != nil {
			own = "SCD type 1"
			if cdc.History {
				own = "SCD type 2 tracking " + columnsIn(cdc.Track)
			}
			if own += " on the keys " + columnsIn(graph.ColumnSet{Names: cdc.Keys}); cdc.IgnoreNulls != nil {
				own += ", ignoring NULL in " + columnsIn(*cdc.IgnoreNulls)
			}
		}
		if first := node.Config.Stream.Flows[0]; i > 0 && own != method {
			return "", diag.Errorf(flow.Pos, "the flow %s writes %s by %s, but %s does by %s", flow.Name, node.Name, own, first.Name, method).
				WithNote(first.Pos, "%s is", first.Name).WithHint("give all the flows of a table the same clauses")
		}
		method = own
	}
	return method, nil
}

func columnsIn(set graph.ColumnSet) string {
	names := make([]string, len(set.Names))
	for i, name := range set.Names {
		names[i] = graph.FoldName(name)
	}
	slices.Sort(names)
	switch {
	case len(names) == 0:
		return "all columns"
	case set.Except:
		return "all columns but " + strings.Join(names, ", ")
	}
	return strings.Join(names, ", ")
}

// onlyAppended reports whether the transaction left the table's earlier rows as they were.
func (t *transaction) onlyAppended() bool {
	config := &t.node.Config
	if config.Materialized == graph.Incremental {
		strategy := config.Incremental.Strategy
		keyless := len(config.UniqueKey) == 0 && (strategy == graph.Merge || strategy == graph.DeleteInsert)
		return t.extend && config.Incremental.Writer == nil && (strategy == graph.Append || keyless)
	}
	return t.appended
}
