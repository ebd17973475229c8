package lakeflow

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/value"
)

// privateSuffix names the schema of private tables, which may share a name with a published one.
const privateSuffix = "_private"

// table is a dataset with its node.
type table struct {
	*Dataset
	node *graph.Node
	// flows feed a streaming table. Its own query is among them.
	flows    []*Flow
	folder   *value.Dict
	disabled bool
}

// FolderSettings returns what the project's `models:` block sets for the model of that FQN.
type FolderSettings func(fqn []string) *value.Dict

// Declare makes a node of each dataset, under an ID that none of the others has. The nodes have
// no edges before Link.
func (f *Frontend) Declare(others []*graph.Node, folders FolderSettings) (nodes, disabled []*graph.Node) {
	if len(f.datasets)+len(f.flows) == 0 {
		return nil, nil
	}
	slices.SortStableFunc(f.datasets, func(a, b *Dataset) int { return comparePositions(a.Pos, b.Pos) })
	slices.SortStableFunc(f.flows, func(a, b *Flow) int { return comparePositions(a.Pos, b.Pos) })
	f.datasets = slices.DeleteFunc(f.datasets, func(d *Dataset) bool { return f.report(checkName(d.Name, d.Pos)) })
	f.addCopies()
	f.names = newNames(f.project, f.datasets)
	ids := map[string]int{}
	for _, node := range others {
		ids[node.ID]++
	}
	for _, d := range f.datasets {
		if first := f.names.declared[f.names.key(d)]; first != nil {
			f.report(diag.Errorf(d.Pos, "two datasets are named '%s'", d.Name).WithNote(first.Pos, "the other is").WithHint("rename or remove one of them"))
			continue
		}
		t := f.newTable(d, folders)
		f.tables, f.names.declared[f.names.key(d)] = append(f.tables, t), t
		for _, id := range t.ids(f.names) {
			ids[id]++
		}
	}
	f.attachFlows()
	for _, t := range f.tables {
		// An ID holds no more of the name than tells its dataset apart.
		choices := t.ids(f.names)
		if at := slices.IndexFunc(choices, func(id string) bool { return ids[id] == 1 }); at >= 0 {
			t.node.ID = choices[at]
		}
		if f.configure(t); t.disabled {
			disabled = append(disabled, t.node)
		} else {
			nodes = append(nodes, t.node)
		}
	}
	return nodes, disabled
}

func comparePositions(a, b diag.Pos) int {
	return cmp.Or(strings.Compare(a.File.Path, b.File.Path), cmp.Compare(a.Offset, b.Offset))
}

func checkName(name Name, pos diag.Pos) error {
	if len(name) == 0 || len(name) > 3 || slices.Contains(name, "") {
		return diag.Errorf(pos, "the name '%s' must have one to three parts", name).WithHint("write catalog.schema.table")
	}
	return nil
}

func (t *table) ids(n *names) []string {
	prefix := "model." + t.node.Package + "."
	if t.node.Qualified == "" {
		return []string{prefix + t.node.Name}
	}
	return []string{prefix + t.node.Name, prefix + t.node.Qualified, prefix + n.complete(t.Name, t.In).Database + "." + t.node.Qualified}
}

func (f *Frontend) newTable(d *Dataset, folders FolderSettings) *table {
	pkg, name := f.packageOf(d.Pos.File), d.Name.last()
	node := &graph.Node{
		ID: "model." + pkg.Name + "." + name, Kind: graph.Model, Name: name, Package: pkg.Name, Access: "protected",
		Path: strings.TrimPrefix(d.Pos.File.Path, pkg.Prefix), Pos: d.Pos, Description: d.Comment, SharesFile: true,
	}
	node.FQN = slices.Concat([]string{pkg.Name}, foldersOf(pkg, node.Path), []string{name})
	t := &table{Dataset: d, node: node, folder: folders(node.FQN)}
	node.Fingerprint, node.Details = sync.OnceValue(t.fingerprint), t.details

	node.Relation, _ = f.names.relation(d.Name, d.In)
	if len(d.Name.bare()) > 1 || d.In != (Namespace{}) {
		node.Qualified = node.Relation.String()
	} else if schema := t.folder.At("schema"); value.Truthy(schema) {
		node.Relation.Schema += "_" + value.Str(schema)
	}
	if d.Private {
		node.Relation.Schema += privateSuffix
	}
	if enabled := t.folder.At("enabled"); enabled != nil {
		t.disabled = !value.Truthy(enabled)
	}
	return t
}

func (f *Frontend) packageOf(file *diag.File) *project.Package {
	if at := slices.IndexFunc(f.project.Packages, func(pkg *project.Package) bool { return strings.HasPrefix(file.Path, pkg.Prefix) }); at >= 0 {
		return f.project.Packages[at]
	}
	return f.project.Root
}

// foldersOf returns the folders between a file and its model folder, or else the one at the top.
func foldersOf(pkg *project.Package, file string) []string {
	_, inner, _ := strings.Cut(file, "/")
	for _, folder := range pkg.ModelPaths {
		if rest, under := strings.CutPrefix(file, folder+"/"); under {
			inner = rest
		}
	}
	if !strings.Contains(inner, "/") {
		return nil
	}
	return strings.Split(path.Dir(inner), "/")
}

// attachFlows gives each streaming table its flows, each with a name.
func (f *Frontend) attachFlows() {
	for _, t := range f.tables {
		if t.Kind == StreamingTable && t.Query != nil {
			t.flows = []*Flow{{Name: t.node.Name, In: t.In, Pos: t.Pos, Query: t.Query, Broken: t.Broken}}
		}
	}
	for _, flow := range f.flows {
		if f.report(checkName(flow.Target, flow.Pos)) {
			continue
		}
		switch t := f.names.dataset(flow.Target, flow.In); {
		case t == nil:
			f.report(diag.Errorf(flow.Pos, "this flow feeds %s, which the pipeline does not declare", flow.Target).
				WithHint("add CREATE OR REFRESH STREAMING TABLE %s", flow.Target.bare()))
		case t.Kind != StreamingTable:
			f.report(diag.Errorf(flow.Pos, "this flow feeds %s, which is a %s", flow.Target, t.Kind).
				WithNote(t.Pos, "it is declared").WithHint("only a streaming table takes flows"))
		default:
			flow.Name = cmp.Or(flow.Name, t.node.Name)
			t.flows = append(t.flows, flow)
		}
	}
}
