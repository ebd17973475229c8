package main

import (
	"fmt"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/lineage"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
	"xform/materialize/bind"
)

func lineageCommand() command {
	return command{
		name: "lineage", summary: "show where a column comes from and what is made from it", argument: "[MODEL.COLUMN]",
		example: "xform lineage orders.amount", flags: withoutDeferral(selectionFlags(textOrJSONFlag())), run: showLineage,
	}
}

func hasColumns(node *graph.Node) bool {
	return node.Kind == graph.Source || node.Inlined() || node.Builds() && node.Writes()
}

func showLineage(s *session) error {
	asJSON := s.args.text("output") == "json"
	if s.argument == "" && !asJSON {
		return diag.Errorf(diag.Pos{}, "`xform lineage` needs MODEL.COLUMN").WithHint("for example: %s; or use --output json for all columns", s.command.example)
	}
	if s.argument != "" && (s.args.on("select") || s.args.on("exclude") || s.args.on("selector")) {
		return diag.Errorf(diag.Pos{}, "`xform lineage` takes MODEL.COLUMN or a selection, not both")
	}
	if err := s.compile(); err != nil {
		return err
	}
	if s.argument == "" {
		return s.printAllLineage()
	}
	node, name, err := splitColumn(s.program.Graph, s.argument)
	if err != nil {
		return err
	}
	columns, err := s.lineage([]*graph.Node{node}, true)
	if err != nil {
		return err
	}
	table, column := columns.Table(node.ID), columns.Column(lineage.Ref{Node: node.ID, Column: name})
	var names []string
	for _, column := range table.Columns {
		names = append(names, column.Name)
	}
	if column == nil {
		return diag.Errorf(diag.Pos{}, "%s has no column '%s'", bind.Name(node), name).
			WithHint("it has %s", strings.Join(names, ", ")).WithSuggestion(name, names)
	}
	if table.Column(name) == nil {
		warning := diag.Warnf(diag.Pos{}, "not all columns of %s are known, and '%s' is not among those that are", bind.Name(node), name)
		if err := s.warn(warning.WithSuggestion(name, names)); err != nil {
			return err
		}
	}
	view, start := lineageView{columns, s.program.Graph}, lineage.Ref{Node: node.ID, Column: column.Name}
	if asJSON {
		s.printJSON(view.json(start))
	} else {
		s.report.Print(view.text(start))
	}
	return nil
}

// lineage traces the columns of nodes and of all that they read, and with downstream of all that reads them.
func (s *session) lineage(nodes []*graph.Node, downstream bool) (*lineage.Graph, error) {
	options, err := s.bindOptions(nodes)
	if err != nil {
		return nil, err
	}
	return bind.Lineage(s.ctx, options, downstream)
}

// splitColumn reads MODEL.COLUMN. Either part may hold dots, so the longest name of a node wins.
func splitColumn(g *graph.Graph, argument string) (*graph.Node, string, error) {
	var names []string
	var found []*graph.Node
	longest := 0
	for _, node := range g.Nodes {
		if !hasColumns(node) {
			continue
		}
		name := bind.Name(node)
		names = append(names, name)
		spellings := []string{name, node.Package + "." + name, node.ID}
		if node.Qualified != "" {
			spellings = append(spellings, node.Qualified)
		}
		if node.Version != nil && value.Str(node.Version) == value.Str(node.Latest) {
			spellings = append(spellings, node.Name)
		}
		for _, spelling := range spellings {
			if len(spelling) < longest || !strings.HasPrefix(graph.FoldName(argument), graph.FoldName(spelling)+".") {
				continue
			}
			if len(spelling) > longest {
				found, longest = nil, len(spelling)
			}
			found = append(found, node)
		}
	}
	dot := strings.LastIndexByte(argument, '.')
	switch {
	case len(found) == 1:
		column := argument[longest+1:]
		if strings.HasPrefix(column, `"`) {
			column = sqlscan.Token{Kind: sqlscan.QuotedName, Text: column}.Value()
		}
		return found[0], column, nil
	case len(found) > 1:
		return nil, "", diag.Errorf(diag.Pos{}, "'%s' names more than one node", argument[:longest]).
			WithHint("write %s or %s in its place", found[0].ID, found[1].ID)
	case dot < 0 || slices.Contains(names, argument):
		return nil, "", diag.Errorf(diag.Pos{}, "'%s' names no column", argument).WithHint("write MODEL.COLUMN, or SOURCE.TABLE.COLUMN")
	}
	return nil, "", diag.Errorf(diag.Pos{}, "there is no model, seed, snapshot or source '%s'", argument[:dot]).
		WithHint("`xform ls` lists them").WithSuggestion(argument[:dot], names)
}

func (s *session) printAllLineage() error {
	selection, err := s.selectNodes(graph.Model, graph.Seed, graph.Snapshot, graph.Source)
	if err != nil {
		return err
	}
	columns, err := s.lineage(selection.Nodes, false)
	if err != nil {
		return err
	}
	var nodes []any
	for _, node := range selection.Nodes {
		if table := columns.Table(node.ID); table != nil {
			nodes = append(nodes, table.Value())
		}
	}
	s.printJSON(value.NewDict("nodes", value.NewList(nodes...)))
	return nil
}

// lineageView shows one column's lineage.
type lineageView struct {
	columns *lineage.Graph
	nodes   *graph.Graph
}

func (v lineageView) name(id string) string {
	if node := v.nodes.Node(id); node != nil {
		return bind.Name(node)
	}
	return id
}

func (v lineageView) label(ref lineage.Ref) string {
	label := v.name(ref.Node) + "." + ref.Column
	if column := v.columns.Column(ref); column != nil && column.Unknown {
		if reason := v.columns.Table(ref.Node).Reason; reason != "" {
			return label + "  [unknown: " + strings.Join(strings.Fields(reason), " ") + "]"
		}
		return label + "  [unknown: some of its origins cannot be resolved]"
	}
	return label
}

// maxIndent keeps the lines of a long chain short.
const maxIndent = 30

func (v lineageView) text(start lineage.Ref) string {
	lines := []string{v.label(start)}
	section := func(title string, steps []lineage.Step) {
		if lines = append(lines, "", title); len(steps) == 0 {
			lines = append(lines, "  none")
		}
		for _, step := range steps {
			line := strings.Repeat("  ", min(step.Depth, maxIndent)) + v.label(step.Ref)
			if step.Depth > maxIndent {
				line += fmt.Sprintf("  [depth %d]", step.Depth)
			}
			if step.Again {
				line += "  [see above]"
			}
			lines = append(lines, line)
		}
	}
	section("Upstream", v.columns.Upstream(start))
	section("Downstream", v.columns.Downstream(start))
	list := func(title string, ids []string) {
		if len(ids) > 0 {
			lines = append(lines, "", title)
		}
		for _, id := range ids {
			lines = append(lines, "  "+v.name(id))
		}
	}
	filtered, unknown := v.columns.Reach(start)
	list("Filters, joins or groups the rows of", filtered)
	list("May also reach unknown columns of", unknown)
	return strings.Join(lines, "\n")
}

func (v lineageView) json(start lineage.Ref) *value.Dict {
	entry := func(ref lineage.Ref) *value.Dict {
		column, dict := v.columns.Column(ref), ref.Value()
		dict.Set("unknown", column != nil && column.Unknown)
		return dict
	}
	list := func(steps []lineage.Step) *value.List {
		var entries []any
		for _, step := range steps {
			dict := entry(step.Ref)
			dict.Update(value.NewDict("depth", step.Depth, "via", step.Via.Value()))
			entries = append(entries, dict)
		}
		return value.NewList(entries...)
	}
	filtered, unknown := v.columns.Reach(start)
	whole := entry(start)
	whole.Update(value.NewDict("upstream", list(v.columns.Upstream(start)), "downstream", list(v.columns.Downstream(start)),
		"filters", value.Strings(filtered), "may_reach", value.Strings(unknown)))
	return whole
}
