package graph

import (
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/sqlscan"
)

// Grants is all that others may do with a relation.
type Grants struct {
	List []Grant
	Pos  diag.Pos
}

// Grant is one privilege, in lower case, of one user.
type Grant struct{ Privilege, Grantee string }

// RefuseOnCluster notes that a node which is being compiled for a cluster cannot run there.
func (n *Node) RefuseOnCluster(pos diag.Pos, what, hint string) {
	refusal := diag.Errorf(pos, "%s uses %s, which xform does not support on Trino", n.Name, what).WithHint("%s", hint)
	if !slices.ContainsFunc(n.Refusals, func(earlier *diag.Message) bool { return earlier.Text == refusal.Text }) {
		n.Refusals = append(n.Refusals, refusal)
	}
}

// RefuseLocalSQL does so for SQL that reads files in DuckDB's way or has a statement of DuckDB's own,
// neither of which is ever valid on Trino.
func (n *Node) RefuseLocalSQL(script diag.Text) {
	const load = "load the files into a table of one of the cluster's catalogs, and read that"
	for _, sql := range sqlscan.Split(script) {
		if verb := sqlscan.Verb(sql.Body); slices.Contains([]string{"attach", "detach", "install", "load", "copy", "export", "import", "pragma", "checkpoint"}, verb) {
			n.RefuseOnCluster(sql.ErrorAt(0, "").Pos, "DuckDB's statement "+strings.ToUpper(verb), "send it only to a DuckDB target")
			continue
		}
		for _, source := range sqlscan.Sources(sql.Body) {
			name, pos := strings.ToLower(strings.Join(source.Name, ".")), sql.ErrorAt(source.Start, "").Pos
			if source.Call && (strings.HasPrefix(name, "read_") || strings.HasSuffix(name, "_scan")) {
				n.RefuseOnCluster(pos, name+"()", load)
			} else if name == "" && len(source.Paths) > 0 && strings.Contains(source.Paths[0], ".") {
				n.RefuseOnCluster(pos, "a file by its path", load)
			}
		}
	}
}

// Refusals returns why the target cannot run some nodes, with what becomes part of their queries.
func (g *Graph) Refusals(nodes ...*Node) error {
	var all diag.List
	seen := map[*Node]bool{}
	var visit func(*Node)
	visit = func(node *Node) {
		if seen[node] || node.Kind == UnitTest {
			return
		}
		seen[node], all = true, append(all, node.Refusals...)
		for _, parent := range g.Parents(node) {
			if (parent.Inlined() || parent.Kind == Source) && (node.Builds() || node.Template != nil) {
				visit(parent)
			}
		}
	}
	for _, node := range nodes {
		visit(node)
	}
	return all.Err()
}

// Partitioning returns the property that partitions a table by columns, or by transforms of them.
func Partitioning(fields []string, pos diag.Pos) Property {
	quoted := make([]string, len(fields))
	for i, field := range fields {
		quoted[i] = sqlscan.QuoteString(field)
	}
	return Property{Name: "partitioning", SQL: "array[" + strings.Join(quoted, ", ") + "]", Pos: pos}
}
