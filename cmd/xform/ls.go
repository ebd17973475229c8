package main

import (
	"cmp"
	"slices"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/manifest"
	"xform/compiler/selector"
	"xform/compiler/value"
)

func lsCommand() command {
	return command{
		name: "ls", aliases: []string{"list"}, summary: "list the selected nodes", example: "xform ls --select orders+ --resource-type model",
		flags: selectionFlags(
			flag{name: "output", kind: text, choices: []string{"selector", "name", "path", "json"}, standard: "selector", usage: "the `format`"},
			flag{name: "output-keys", kind: list, usage: "the `keys` of each JSON object"},
			flag{name: "why", usage: "say why each node is selected"}),
		run: ls,
	}
}

func ls(s *session) error {
	if err := s.compile(); err != nil {
		return err
	}
	kinds := slices.DeleteFunc(allKinds(), func(kind graph.Kind) bool {
		return kind == graph.Analysis || s.args.on("models") && kind != graph.Model
	})
	selection, err := s.selectNodes(kinds...)
	if err != nil {
		return err
	}
	if len(selection.Nodes) == 0 {
		return s.nothingSelected()
	}
	for _, node := range slices.SortedFunc(slices.Values(selection.Nodes), func(a, b *graph.Node) int { return cmp.Compare(a.ID, b.ID) }) {
		if s.args.text("output") == "json" {
			entry := s.listEntry(node)
			if s.args.on("why") {
				entry.Set("why", selection.Why(node))
			}
			s.printJSON(entry)
		} else if s.args.on("why") {
			s.report.Print(s.listName(node) + "\t" + selection.Why(node))
		} else {
			s.report.Print(s.listName(node))
		}
	}
	return nil
}

func (s *session) listName(node *graph.Node) string {
	switch output := s.args.text("output"); {
	case output == "path":
		return node.Path
	case output == "selector":
		return selector.Name(node)
	case node.Kind == graph.Source:
		return node.SourceName + "." + node.Name
	case node.Kind == graph.Model && node.Version != nil:
		return node.Name + ".v" + value.Str(node.Version)
	}
	return node.Name
}

func (s *session) listEntry(node *graph.Node) *value.Dict {
	keys := strings.Fields(strings.Join(s.args.list("output_keys"), " "))
	if len(keys) == 0 {
		keys = []string{"name", "resource_type", "package_name", "original_file_path", "unique_id", "alias", "source_name", "config", "tags", "depends_on"}
	}
	whole, _ := value.ParseJSON(manifest.AppendNode(nil, node)) // it was just written as JSON
	entry := value.NewDict()
	for _, key := range keys {
		found, ok := whole, true
		for part := range strings.SplitSeq(key, ".") {
			dict, _ := found.(*value.Dict)
			found, ok = dict.Get(part)
		}
		if ok {
			entry.Set(key, found)
		}
	}
	return entry
}
