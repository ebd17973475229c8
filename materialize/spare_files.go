package materialize

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/ledger"
)

// withAncestors returns the node and all that feeds it.
func (b *build) withAncestors() []*graph.Node {
	nodes, seen := []*graph.Node{b.node}, map[*graph.Node]bool{}
	for i := 0; i < len(nodes); i++ {
		for _, parent := range b.Graph.Parents(nodes[i]) {
			if !seen[parent] {
				seen[parent], nodes = true, append(nodes, parent)
			}
		}
	}
	return nodes
}

// spareSourceFiles refuses to write over the files that feed the model. It may add to a file that
// it wrote itself, but not to a stranger's.
func (t *transaction) spareSourceFiles(location string) error {
	written, config := resolved(location), t.node.Config.External
	if config.Delta == nil {
		t.record.File = ledger.Hash(location)
	}
	isOwn := config.Delta != nil || config.ReadsItself || t.ledger.Get(t.node.Relation).File == t.record.File
	for _, node := range t.withAncestors() {
		for _, pattern := range node.Files() {
			if covers(pattern, written) {
				return t.wouldOverwrite(location, pattern)
			}
		}
		if isOwn {
			continue
		}
		for _, pattern := range t.pathsRead(node, written) {
			if covers(pattern, written) {
				return t.wouldOverwrite(location, pattern).
					WithHint("give it another location; if it is meant to replace what it reads, set reads_itself: true")
			}
		}
	}
	return nil
}

func (t *transaction) wouldOverwrite(location, pattern string) *diag.Message {
	return diag.Errorf(t.node.Pos, "%s would write %s, but it reads %s", t.node.Name, location, pattern).WithHint("give it another location")
}

// pathsRead returns the files and patterns that the SQL of the model, or of one that feeds it, names.
func (t *transaction) pathsRead(node *graph.Node, written string) (patterns []string) {
	var sql string
	switch {
	case node == t.node:
		// To read {{ this }} is to mean its own file, even if another tool wrote that.
		if sql = t.query.Body; !slices.ContainsFunc(sqlscan.Sources(sql), t.isItself) {
			patterns = t.evidence.Files()
		}
	case node.Kind == graph.Model && node.Pos.Known():
		// Its template may name files in branches that are not taken, so that counts only if one is at stake.
		if _, err := os.Stat(written); err == nil || isURL(written) {
			sql = regexp.MustCompile(`(?s)\{#.*?#\}`).ReplaceAllString(node.Pos.File.Text, "")
		}
		patterns = t.prover.LastInputs(node)
	}
	for _, source := range sqlscan.Sources(sql) {
		patterns = append(patterns, source.Paths...)
	}
	return patterns
}

func (t *transaction) isItself(source sqlscan.Source) bool {
	return !source.Call && strings.HasSuffix(graph.FoldName("."+strings.Join(source.Name, ".")), graph.FoldName("."+t.node.Relation.String()))
}

// covers reports whether a path or a pattern takes the file written, or one in that folder.
func covers(pattern, written string) bool {
	read := resolved(pattern)
	matched, _ := doublestar.Match(filepath.ToSlash(read), filepath.ToSlash(written)) // a bad pattern matches nothing
	return matched || read == written || strings.HasPrefix(read, written+"/")
}

// resolved returns a location from the root, through the links in as much of it as exists.
func resolved(location string) string {
	if isURL(location) {
		return strings.TrimSuffix(location, "/")
	}
	path, _ := filepath.Abs(location) // it fails only without a working directory
	if target, err := filepath.EvalSymlinks(path); err == nil || filepath.Dir(path) == path {
		return target
	}
	return filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path))
}
