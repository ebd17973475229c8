package bind

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/lineage"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

// work is the binding of one item on one connection.
type work struct {
	*binder
	*item
	conn engine.Conn

	// refused says why the node cannot be checked, once something has found that out.
	refused string
	// lapse says what the node's hooks left undone.
	lapse string
	// altered is set once a user's SQL may have left state on the connection.
	altered bool
	// query is the last SQL that was rendered for the node.
	query diag.Text
}

// settle gives the item its outcome.
func (w *work) settle(ctx context.Context) {
	if !w.Passed() {
		w.parseOnly(ctx)
		return
	}
	err := w.attempt(ctx)
	if errors.Is(err, graph.ErrNeedsData) {
		w.refused = diag.Wrap(diag.Pos{}, err).Text
	}
	if w.refused == "" && isMissing(err) && w.sandbox.mirror(ctx) {
		// The stored databases are opened only once something is missing without them.
		w.Fields = nil
		err = w.attempt(ctx)
	}
	if err != nil {
		var all diag.List
		all.Add(err)
		message := diag.Wrap(w.Node.Pos, all[0])
		if w.Reason = cmp.Or(w.refused, w.excuse(ctx, message)); w.Reason == "" {
			w.Err = w.explain(message)
		}
	}
	if w.tracing && w.Fields == nil && (w.tree == nil || w.Err == nil) {
		w.standInAsBuilt(ctx)
	}
}

func (w *work) attempt(ctx context.Context) error {
	switch node := w.Node; {
	case node.Kind == graph.Source:
		return w.source(ctx)
	case node.Kind == graph.Seed:
		return w.seed(ctx)
	case node.Kind == graph.Test:
		return w.test(ctx)
	case node.Kind == graph.UnitTest:
		return w.unitTest(ctx)
	case node.Kind != graph.Model && node.Kind != graph.Snapshot:
		return nil
	case node.Template == nil && node.Config.Stream == nil:
		return guard{work: w}.refuse("it is not written in SQL")
	case node.Config.Materialized == graph.Script:
		return w.script(ctx)
	}
	return w.model(ctx)
}

// scope returns a scope in which every node is read through its stand-in.
func (w *work) scope() *graph.Scope {
	if w.cluster != nil {
		return w.scopeWith(onlooker{w.conn, guard{work: w}})
	}
	return w.scopeWith(guard{work: w})
}

func (w *work) scopeWith(session graph.Session) *graph.Scope {
	run := *w.run
	run.Open = w.open
	return &graph.Scope{Run: &run, Session: session, Resolve: func(target *graph.Node, usual graph.Reference) graph.Reference {
		if w.cluster != nil || !target.Inlined() && target.Location == "" {
			return usual
		}
		standIn := w.items[target].standIn
		return graph.Reference{Relation: standIn, SQL: standIn.SQL()}
	}}
}

// replay gives the sandbox what a hook defines. Hooks may rely on rows, files and views, so one
// that fails here is no error; it only casts doubt on what is then found missing.
func (w *work) replay(ctx context.Context, hook graph.Template) {
	refused := w.refused
	script, err := hook.Render(ctx, w.scope())
	if err != nil {
		w.lapse = "a hook cannot be rendered: " + cmp.Or(w.refused, diag.Wrap(diag.Pos{}, err).Text)
	}
	for _, statement := range sqlscan.Split(script) {
		_, err := guard{work: w, script: true}.Query(ctx, statement)
		if verb := sqlscan.Verb(statement.Body); err != nil && (verb == "create" || verb == "alter" || verb == "load" || verb == "set") {
			w.lapse = "a hook fails without the data: " + diag.Wrap(diag.Pos{}, err).Text
		}
	}
	w.refused = refused
}

func (w *work) replayAll(ctx context.Context, hooks []graph.Hook) {
	for _, hook := range hooks {
		w.replay(ctx, hook.Template)
	}
}

func (w *work) replayHeader(ctx context.Context) {
	if header := w.Node.Config.Header; header != "" {
		w.replay(ctx, graph.Fixed(diag.Generated(header, w.Node.Pos)))
	}
}

// parse returns DuckDB's tree of a query.
func (w *work) parse(ctx context.Context, query diag.Text) (*lineage.Tree, error) {
	rows, err := w.conn.Run(ctx, diag.Plain("select "+serialize(sqlscan.QuoteString(query.Body))))
	if err != nil {
		return nil, err
	}
	serialized, _ := rows.Values[0][0].(string)
	return lineage.Parse(serialized)
}

func serialize(text string) string {
	return "json_serialize_sql(" + text + ", skip_null := true, skip_default := true)"
}

func isMissing(err error) bool { return errors.Is(err, engine.ErrMissing) }

// excuse returns why an error may be the sandbox's and not the project's, or "".
func (w *work) excuse(ctx context.Context, message *diag.Message) string {
	first, _, _ := strings.Cut(message.Text, "\n")
	for _, outside := range []string{"IO Error: ", "HTTP Error: ", "Extension Autoloading Error: ", "Missing Extension Error: "} {
		if strings.Contains(first, outside) {
			return "what it reads cannot be opened: " + first
		}
	}
	if !isMissing(message) {
		return ""
	}
	if strings.Contains(message.Text, " extension") {
		return "it needs an extension: " + first
	}
	if lapse := cmp.Or(w.lapse, w.binder.lapse); lapse != "" {
		return first + " (" + lapse + ")"
	}
	return w.excuseTable(ctx, first)
}

// excuseTable forgives a table that is named in full, without ref() or source(), when it is a
// node's or when there is no database to look for it in.
func (w *work) excuseTable(ctx context.Context, problem string) string {
	found := regexp.MustCompile(`(?:Table with name "?|Catalog ")(.+?)"? does not exist`).FindStringSubmatch(problem)
	if found == nil {
		return ""
	}
	tree, err := w.parse(ctx, w.query)
	if err != nil {
		return ""
	}
	tables, _ := tree.Reads()
	for _, table := range tables {
		if !slices.Contains([]string{table.Name, table.Database, table.String()}, found[1]) {
			continue
		}
		if owner := w.owner(table); owner != nil && owner != w.item {
			return "it reads " + Name(owner.Node) + " without ref() or source()"
		} else if owner == w.item && w.sandbox.built(ctx, w.Node) != nil {
			return "it reads its own table"
		}
		if table.Schema != "" && !w.sandbox.mirror(ctx) {
			return "it reads " + table.String() + ", which is not a source, and there is no database to look it up in"
		}
	}
	return ""
}

// owner returns the item that a name in a query means, or nil.
func (b *binder) owner(table graph.Relation) *item {
	if it := b.owners[b.qualified(table).Key()]; it != nil || table.Database != "" {
		return it
	}
	return b.owners[b.qualified(graph.Relation{Database: table.Schema, Name: table.Name}).Key()]
}

// explain adds what the sandbox knows about an error.
func (w *work) explain(message *diag.Message) *diag.Message {
	if w.Fields != nil && w.Node.Config.Materialized == graph.Incremental {
		message.WithNote(diag.Pos{}, "this is in an incremental run of %s", w.Node.Name)
	}
	for _, parent := range w.parents {
		if parent.declared && strings.Contains(message.Text, "column") {
			message.WithNote(parent.Node.Pos, "%s has only the columns that are declared", Name(parent.Node))
		}
	}
	return message
}
