package materialize

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/feed"
	"xform/materialize/ledger"
	"xform/materialize/strategy"
)

// flowBatch is one batch of one flow.
type flowBatch struct {
	*update
	flow    *graph.Flow
	earlier []ledger.Input

	inputs    []*streamedInput
	expecting []inlinedRows
	// reads counts the streams that renderings have asked for.
	reads int
	// blind is an input whose columns nothing tells yet.
	blind *graph.Input
}

// streamedInput is one input of a batch, and the flow's progress in it.
type streamedInput struct {
	graph.Input
	of     *flowBatch
	source feed.Source
	batch  feed.Batch
	// all, once set, stands for everything that the flow has read of the input.
	all string

	progress ledger.Input
	resumed  bool
	items    []string // those added in this batch
}

var errBlind = errors.New("the input has no columns yet")

// render returns the flow's query. Each input advances when it is first read.
func (b *flowBatch) render(ctx context.Context) (diag.Text, error) {
	scope := b.Runner.scope(b.conn)
	scope.Stream = b.read
	watchInlined(scope, &b.expecting)
	query, err := scope.Compile(ctx, withTemplate(b.node, b.flow.Template))
	return sqlscan.TrimSemicolons(query), err
}

// read implements Scope.Stream.
func (b *flowBatch) read(ctx context.Context, scope *graph.Scope, input graph.Input) (string, error) {
	if node := input.Node; node != nil && !input.EventLog && (node.Inlined() || node.Config.Materialized == graph.View) {
		return b.readThrough(ctx, scope, input)
	}
	b.reads++
	in, err := b.open(ctx, scope, input)
	switch {
	case err != nil:
		return "", diag.Wrap(input.Pos, err)
	case in.all != "":
		return in.all, nil
	case in.batch.SQL == "":
		b.blind = &input
		return "", errBlind
	}
	return strategy.MarkStream(in.batch.SQL), nil
}

// readThrough streams a view: the streams that its own query names, or else its one parent.
func (b *flowBatch) readThrough(ctx context.Context, scope *graph.Scope, input graph.Input) (_ string, err error) {
	view, inner, reads := input.Node, *scope, b.reads
	inner.Expecting = nil
	query, err := inner.Compile(ctx, view)
	if err != nil {
		return "", err
	}
	if b.reads > reads && view.Inlined() {
		return scope.Ref(view).SQL, nil
	}
	if parents := b.Graph.Parents(view); b.reads == reads && len(parents) == 1 {
		input.Node = parents[0]
		rows, err := b.read(ctx, scope, input)
		if err != nil {
			return "", err
		}
		inner.Resolve = func(target *graph.Node, usual graph.Reference) graph.Reference {
			if scope.Resolve != nil {
				usual = scope.Resolve(target, usual)
			}
			if target == input.Node {
				usual.SQL, usual.Inlined = rows, false
			}
			return usual
		}
		if query, err = inner.Compile(ctx, view); err != nil {
			return "", err
		}
	} else if b.reads == reads {
		return "", diag.Errorf(input.Pos, "the view %s cannot be streamed: it names no stream, and does not read exactly one model or source", view.Name).
			WithHint("stream the table that grows, and join the others to it")
	}
	query = sqlscan.TrimSemicolons(query)
	if view.Inlined() && len(view.Config.Expectations) > 0 && scope.Expecting != nil {
		scope.Expecting(view, query)
	}
	query, err = graph.KeepExpected(view, query, scope.Describer(ctx))
	return "(\n" + query.Body + "\n)", err
}

// open returns an input with its next rows. To name it twice in a query is to read the same rows.
func (b *flowBatch) open(ctx context.Context, scope *graph.Scope, input graph.Input) (in *streamedInput, err error) {
	identity, twins := b.identify(input), 0
	for _, other := range b.inputs {
		if other.Node == input.Node && other.EventLog == input.EventLog && reflect.DeepEqual(other.Files, input.Files) && reflect.DeepEqual(other.Delta, input.Delta) {
			return other, nil
		} else if b.identify(other.Input) == identity {
			twins++
		}
	}
	if twins > 0 {
		// One folder, read with other options.
		identity.Name, identity.Place = fmt.Sprint(identity.Name, " #", twins+1), fmt.Sprint(identity.Place, " #", twins+1)
	}
	in = &streamedInput{Input: input, of: b, progress: identity}
	if at := slices.IndexFunc(b.earlier, identity.Same); at >= 0 {
		in.progress, in.resumed = b.earlier[at], true
		in.progress.Place, in.progress.Retired = identity.Place, false
	}
	b.inputs = append(b.inputs, in)
	if !slices.ContainsFunc(b.result.Streams, func(known graph.Input) bool { return b.identify(known) == b.identify(input) }) {
		b.result.Streams = append(b.result.Streams, input)
	}
	if in.source, err = in.openSource(ctx, scope); err != nil {
		return nil, err
	}
	if in.batch, err = in.source.Next(ctx, b.conn, in); err != nil {
		return nil, err
	}
	for _, warning := range in.batch.Warnings {
		if err := b.warn(warning); err != nil {
			return nil, err
		}
	}
	return in, nil
}

func (b *flowBatch) identify(input graph.Input) ledger.Input {
	place := "the event log"
	switch {
	case input.Files != nil:
		place = input.Files.Path
	case input.Delta != nil:
		place = input.Delta.Path
	case !input.EventLog:
		return ledger.Input{Name: input.Node.ID, Place: input.Node.Relation.Key().String()}
	}
	if relative, err := filepath.Rel(b.Root, place); err == nil {
		return ledger.Input{Name: filepath.ToSlash(relative), Place: place}
	}
	return ledger.Input{Name: place, Place: place}
}

func (in *streamedInput) openSource(ctx context.Context, scope *graph.Scope) (source feed.Source, err error) {
	b := in.of
	if node := in.Node; node != nil && !in.EventLog && node.Location == "" && node.Config.External == nil {
		return &tableFeed{streamedInput: in, relation: b.storedAs(scope.Ref(node).Relation, node)}, nil
	}
	key := in.sideKey("feed")
	if source = b.stream.feeds[key]; source == nil {
		if source, err = b.openFeed(ctx, scope, in.Input); err == nil {
			b.stream.feeds[key] = source
		}
	}
	return source, err
}

// sideKey names something that is kept for this flow and input.
func (in *streamedInput) sideKey(role string) string {
	return role + " " + graph.FoldName(in.of.flow.Name) + " " + in.progress.Name
}

// checkInputs stops a flow that would append a source's rows a second time because the flow, or
// the source, has another name.
func (b *flowBatch) checkInputs() error {
	for _, in := range b.inputs {
		if in.resumed || b.flow.CDC != nil {
			continue
		}
		for _, old := range b.earlier {
			if !old.Retired && !b.hasInput(old) {
				return b.needsRefresh(in.Pos, "the flow %s has read %s, and now reads %s instead", b.flow.Name, old.Place, in.progress.Place).
					WithNote(diag.Pos{}, "to keep the rows and add all those of the new source, read it in a flow of another name; if a folder has only moved, name the old path and link it to the new")
			}
		}
		for name, other := range b.state.Flows {
			if !other.Retired && !b.hasFlow(name) && slices.ContainsFunc(other.Inputs, in.progress.Same) {
				return b.needsRefresh(b.flow.Pos, "the new flow %s would read %s from its start, which the flow %s has already read into %s", b.flow.Name, in.progress.Place, name, b.node.Name).
					WithNote(diag.Pos{}, "progress is kept under a flow's name: if they are one flow, name it %s again; if not, build once with neither", name)
			}
		}
	}
	return nil
}

func (b *flowBatch) hasInput(progress ledger.Input) bool {
	return slices.ContainsFunc(b.inputs, func(in *streamedInput) bool { return in.progress.Name == progress.Name })
}

func (b *flowBatch) explain(err error) error {
	for _, in := range b.inputs {
		if in.batch.Explain != nil {
			err = in.batch.Explain(err)
		}
	}
	return err
}

// confirm runs once the batch's rows have been read.
func (b *flowBatch) confirm(ctx context.Context) error {
	for _, in := range b.inputs {
		if in.batch.Confirm != nil {
			if err := in.batch.Confirm(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// saveProgress stores the batch's items, and returns the flow's progress in all its inputs.
func (b *flowBatch) saveProgress(ctx context.Context) (all []ledger.Input, _ error) {
	for _, in := range b.inputs {
		if err := in.saveItems(ctx); err != nil {
			return nil, err
		}
		all = append(all, in.progress)
	}
	for _, old := range b.earlier {
		if old.Retired = true; !b.hasInput(old) {
			all = append(all, old)
		}
	}
	return all, nil
}

// Position implements feed.Progress.
func (in *streamedInput) Position() string { return in.progress.Position }

// SetPosition implements feed.Progress.
func (in *streamedInput) SetPosition(text string) { in.progress.Position = text }
