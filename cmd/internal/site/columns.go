package site

import (
	"cmp"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/lineage"
	"xform/compiler/manifest"
	"xform/materialize/history"
)

type column struct {
	Name        string      `json:"name"`
	Type        string      `json:"type,omitempty"`
	Description string      `json:"description,omitempty"` // HTML
	From        [][2]string `json:"from,omitempty"`
	Unknown     bool        `json:"unknown,omitempty"`
	// Absent marks a column that is declared, but that the node does not have.
	Absent bool `json:"absent,omitempty"`
}

func (in *Input) storedColumns() map[graph.Relation][]manifest.CatalogColumn {
	stored := make(map[graph.Relation][]manifest.CatalogColumn, len(in.Catalog))
	for _, relation := range in.Catalog {
		stored[relation.Relation.Key()] = relation.Columns
	}
	return stored
}

// CurrentColumns returns the stored columns of the nodes that, with all that they read, are built
// from their code as it is now.
func (in *Input) CurrentColumns() map[*graph.Node][]graph.Field {
	current, stale, stored := map[*graph.Node][]graph.Field{}, map[*graph.Node]bool{}, in.storedColumns()
	for _, node := range in.Graph.Nodes {
		stale[node] = in.Unbuilt == nil || in.Unbuilt[node].Why != "" ||
			slices.ContainsFunc(in.Graph.Parents(node), func(parent *graph.Node) bool { return stale[parent] })
		if stale[node] || !isStored(node) {
			continue
		}
		for _, c := range stored[node.Relation.Key()] {
			current[node] = append(current[node], graph.Field{Name: c.Name, Type: c.Type})
		}
	}
	return current
}

func (b *builder) addColumns() {
	stored := b.storedColumns()
	for i, node := range b.Graph.Nodes {
		var built []manifest.CatalogColumn
		if isStored(node) {
			built = stored[node.Relation.Key()]
		}
		var traced *lineage.Table
		if b.Lineage != nil {
			traced = b.Lineage.Table(node.ID)
		}
		if traced != nil {
			b.site.Nodes[i].Untraced = b.reason(node, traced.Reason)
		}
		b.site.Nodes[i].Columns = b.columns(node, traced, built)
	}
}

// columns joins what the code gives, what is built and what is declared, in that order of trust.
func (b *builder) columns(node *graph.Node, traced *lineage.Table, built []manifest.CatalogColumn) (all []column) {
	places := map[string]int{}
	note := func(c column, mayAdd bool) {
		if at, known := places[graph.FoldName(c.Name)]; known {
			all[at].Type, all[at].Description = cmp.Or(all[at].Type, c.Type), cmp.Or(c.Description, all[at].Description)
		} else if mayAdd {
			places[graph.FoldName(c.Name)], all = len(all), append(all, c)
		}
	}
	computed, complete := node.Kind != graph.Source && node.Kind != graph.Seed, traced != nil && !traced.Open()
	if traced != nil {
		for _, c := range traced.Columns {
			note(column{Name: c.Name, Type: c.Type, From: b.origins(c.From), Unknown: c.Unknown}, true)
		}
	}
	for _, c := range built {
		note(column{Name: c.Name, Type: c.Type, Description: c.Comment, Unknown: computed}, !complete || node.Kind == graph.Source)
	}
	for _, c := range node.Columns {
		// A name with a dot describes a member of a struct.
		absent := (complete || built != nil) && !strings.Contains(c.Name, ".")
		note(column{Name: strings.Trim(c.Name, `"`), Type: c.Type, Description: c.Description, Unknown: computed, Absent: absent}, true)
	}
	for i, c := range all {
		all[i].Name, all[i].Type = b.secrets.mask(c.Name), b.secrets.mask(c.Type)
		all[i].Description = b.markdown.render(b.secrets.maskRendered(node, c.Description))
	}
	return all
}

// origins spells each column as its own table does.
func (b *builder) origins(refs []lineage.Ref) (origins [][2]string) {
	for _, ref := range refs {
		if own := b.Lineage.Column(ref); own != nil {
			ref.Column = own.Name
		}
		if b.Graph.Node(ref.Node) == nil {
			ref.Node = b.secrets.maskRendered(nil, ref.Node) // a table's name, or a file's address
		}
		origins = append(origins, [2]string{ref.Node, b.secrets.mask(ref.Column)})
	}
	return origins
}

// isEngines reports the text of an engine's error, which may quote a value or a line of a file.
func isEngines(text string) bool { return strings.Contains(text, " Error") }

// reason returns why a node has no lineage.
func (b *builder) reason(node *graph.Node, text string) string {
	if isEngines(text) && !b.Workbench {
		text = history.FaultOf(&diag.Message{Pos: node.Pos, Text: text}, b.secrets.mask).Summary
	}
	return b.secrets.maskRendered(nil, text)
}
