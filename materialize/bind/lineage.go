package bind

import (
	"cmp"
	"context"
	"slices"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/lineage"
)

// Lineage traces the columns of the selected nodes and of all that they read, and with
// downstream of all that reads them. Where a node cannot be bound, its columns come from its
// SQL alone and from the table that was last built.
func Lineage(ctx context.Context, options Options, downstream bool) (*lineage.Graph, error) {
	b := newBinder(options)
	defer b.sandbox.close()
	b.tracing = true
	nodes := options.Selected
	if downstream {
		nodes = b.withReaders(nodes)
	}
	items := b.inOrder(slices.DeleteFunc(slices.Clone(nodes), func(node *graph.Node) bool { return b.items[node].standIn.Name == "" }))
	if err := b.bindAll(ctx, items); err != nil {
		return nil, err
	}
	if err := b.parseBuilt(ctx, items); err != nil {
		return nil, err
	}
	conn, err := b.sandbox.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer b.sandbox.release(conn, false)
	t := tracer{binder: b, session: conn, others: map[graph.Relation]*lineage.Table{}}
	for _, it := range items {
		if it.standIn.Name == "" {
			continue
		}
		it.table = t.trace(ctx, it)
		for _, parent := range it.parents {
			it.table.Parents = append(it.table.Parents, parent.Node.ID)
		}
		t.tables = append(t.tables, it.table)
	}
	return lineage.NewGraph(t.tables), context.Cause(ctx)
}

func (b *binder) withReaders(nodes []*graph.Node) (all []*graph.Node) {
	wanted := map[*item]bool{}
	for _, node := range nodes {
		wanted[b.items[node]] = true
	}
	for _, it := range b.inOrder(b.Graph.Nodes) {
		if wanted[it] = wanted[it] || slices.ContainsFunc(it.parents, func(parent *item) bool { return wanted[parent] }); wanted[it] {
			all = append(all, it.Node)
		}
	}
	return all
}

// parseOnly keeps the tree of a model whose parents' columns are not known.
func (w *work) parseOnly(ctx context.Context) {
	if w.Node.Template != nil && w.Node.Config.Materialized != graph.Script {
		if _, err := w.render(ctx, false); err != nil {
			w.Reason = cmp.Or(w.refused, diag.Wrap(diag.Pos{}, err).Text)
		}
	}
}

// standInAsBuilt lets the readers of a node that cannot be bound use its stored columns.
func (w *work) standInAsBuilt(ctx context.Context) {
	if fields := w.sandbox.built(ctx, w.Node); fields != nil {
		if _, err := w.conn.Run(ctx, diag.Plain(createEmpty(w.standIn, fields))); err == nil {
			w.Fields = fields
		}
	}
}

type tracer struct {
	*binder
	session graph.Session
	tables  []*lineage.Table
	// others holds the tables and files that queries name and that are no nodes.
	others map[graph.Relation]*lineage.Table
}

func (t *tracer) trace(ctx context.Context, it *item) *lineage.Table {
	node := it.Node
	switch writer := t.writerOf(it); {
	case writer != nil && writer.table != nil:
		table := lineage.Copy(node.ID, writer.table)
		if it.Fields != nil {
			table.Fit(it.Fields)
		}
		return table
	case (node.Kind == graph.Source || node.Kind == graph.Seed) && it.Fields != nil:
		return lineage.Stored(node.ID, it.Fields, false)
	case node.Kind == graph.Source || node.Kind == graph.Seed:
		var declared []graph.Field
		for _, column := range node.Columns {
			declared = append(declared, graph.Field{Name: column.Name})
		}
		return lineage.Stored(node.ID, declared, true)
	case it.tree == nil:
		return lineage.Untraced(node.ID, t.columnsOf(ctx, it), it.whyUntraced())
	}
	table := lineage.Trace(node.ID, it.tree, func(name graph.Relation) *lineage.Table { return t.input(ctx, it, name) })
	if node.Config.Materialized == graph.History {
		addHistory(table, &node.Config)
	}
	if it.Fields != nil && it.Passed() {
		table.Fit(it.Fields)
	} else if table.Open() {
		if fields := t.columnsOf(ctx, it); fields != nil {
			table.Fit(fields)
		}
	}
	return table
}

func (t *tracer) columnsOf(ctx context.Context, it *item) []graph.Field {
	if it.Fields != nil {
		return it.Fields
	}
	return t.sandbox.built(ctx, it.Node)
}

func (it *item) whyUntraced() string {
	switch {
	case it.Err != nil:
		return it.Err.Text
	case it.parseErr != nil:
		return it.parseErr.Error()
	}
	return cmp.Or(it.Reason, "it is a script, not a query")
}

// input returns the table behind a name in a query.
func (t *tracer) input(ctx context.Context, reader *item, name graph.Relation) *lineage.Table {
	if owner := t.owner(name); owner != nil {
		// Several nodes may name one table, and the one that the query depends on is meant.
		if i := slices.IndexFunc(reader.parents, func(p *item) bool { return p.standIn.Key() == owner.standIn.Key() }); i >= 0 {
			owner = reader.parents[i]
		}
		// YAML often lists only some columns, which may be why the reader does not bind.
		if partial := owner.declared && reader.Err != nil; partial || owner.table == nil {
			return lineage.Stored(owner.Node.ID, owner.Fields, partial || owner.Fields == nil)
		}
		return owner.table
	}
	if t.others[name] == nil {
		fields, err := describe(ctx, t.session, name)
		t.others[name] = lineage.Stored(name.String(), fields, err != nil)
	}
	return t.others[name]
}

// addHistory adds the columns that a snapshot keeps for itself.
func addHistory(table *lineage.Table, config *graph.Config) {
	snapshot, when := config.Snapshot, config.Snapshot.CheckColumns
	if snapshot.UpdatedAt != "" {
		when = append(slices.Clip(when), snapshot.UpdatedAt)
	} else if len(when) == 0 {
		for _, column := range table.Columns {
			when = append(when, column.Name)
		}
	}
	table.Derive(snapshot.Names.ID, slices.Concat(config.UniqueKey, when)...)
	for _, name := range []string{snapshot.Names.UpdatedAt, snapshot.Names.ValidFrom, snapshot.Names.ValidTo} {
		table.Derive(name, when...)
	}
	if snapshot.HardDeletes == "new_record" {
		table.Derive(snapshot.Names.IsDeleted, config.UniqueKey...)
	}
}
