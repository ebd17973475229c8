package graph

import (
	"xform/compiler/diag"
	"xform/compiler/sqlscan"
)

// LedgerSchema is where xform keeps its own records in each database that it writes.
const LedgerSchema = "_xform"

// Writes reports whether running the node replaces or changes its Relation.
func (n *Node) Writes() bool {
	return n.Builds() && !n.Config.NoOutput || n.Check != nil && n.Check.Store != ""
}

// Files returns the paths and patterns that a source or a seed may be read from.
func (n *Node) Files() []string {
	if n.Config.Seed != nil {
		return []string{n.Config.Seed.File}
	}
	var files []string
	for token := range sqlscan.Tokens(n.Location) {
		if token.Kind == sqlscan.String {
			files = append(files, token.Value())
		}
	}
	return files
}

// relationClashes finds nodes that would overwrite each other, or the source that feeds them.
func relationClashes(nodes []*Node) (errs diag.List) {
	writers := make(map[Relation]*Node, len(nodes))
	byID := make(map[string]*Node, len(nodes))
	for _, node := range nodes {
		byID[node.ID] = node
		if !node.Writes() {
			continue
		}
		key := node.Relation.Key()
		if first, taken := writers[key]; taken && (node.Builds() || first.Builds()) {
			errs.Add(diag.Errorf(node.Pos, "%s and %s would both be stored as %s", first.Name, node.Name, node.Relation).
				WithNote(first.Pos, "%s is", first.Name).WithHint("give one of them another alias or schema; letter case does not tell names apart"))
		}
		if key.Schema == LedgerSchema {
			errs.Add(diag.Errorf(node.Pos, "the schema %s holds xform's own records", LedgerSchema).WithHint("choose another schema"))
		}
		writers[key] = node
	}
	for _, source := range nodes {
		if source.Kind != Source || source.Location != "" {
			continue
		}
		if writer := writers[source.Relation.Key()]; writer != nil && reads(writer, source, byID, map[*Node]bool{}) {
			errs.Add(diag.Errorf(writer.Pos, "%s would overwrite %s, a source that it reads", writer.Name, source.Relation).
				WithNote(source.Pos, "the source is").WithHint("give the %s another name, alias or schema", writer.Kind))
		}
	}
	return errs
}

// reads reports whether source is among node's ancestors.
func reads(node, source *Node, byID map[string]*Node, seen map[*Node]bool) bool {
	for _, id := range node.DependsOn {
		parent := byID[id]
		if parent == nil || seen[parent] {
			continue
		}
		seen[parent] = true
		if parent == source || reads(parent, source, byID, seen) {
			return true
		}
	}
	return false
}
