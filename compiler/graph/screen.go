package graph

import (
	"slices"

	"xform/compiler/diag"
	"xform/compiler/sqlscan"
)

// BrokenColumn is the column of a quarantine table that lists the expectations which a row broke.
const BrokenColumn = "_failed_expectations"

// Rejects reports whether a row that breaks the expectation is left out.
func (e Expectation) Rejects() bool { return e.Action == ExpectDrop || e.Quarantines() }

// Quarantines reports whether a row that breaks the expectation goes to the quarantine table.
func (e Expectation) Quarantines() bool { return e.Action == ExpectQuarantine }

// Required returns the columns that are NOT NULL.
func (s Shape) Required() Shape {
	return slices.DeleteFunc(slices.Clone(s), func(column ShapeColumn) bool { return !column.NotNull })
}

// Quarantine returns the table that keeps the node's rejected rows, if it has one.
func (n *Node) Quarantine() (Relation, bool) {
	relation := n.Relation
	relation.Name += "_quarantine"
	return relation, slices.ContainsFunc(n.Config.Expectations, Expectation.Quarantines)
}

// KeepExpected leaves out of a node's query the rows that its expectations reject.
func KeepExpected(node *Node, query diag.Text, describe Describe) (diag.Text, error) {
	if !slices.ContainsFunc(node.Config.Expectations, Expectation.Rejects) {
		return query, nil
	}
	node, _, err := node.Typed(nil, query, describe)
	var out diag.Builder
	out.Append(diag.Surround("select * from (\n", sqlscan.TrimSemicolons(query), "\n) as "+sqlscan.QuoteName(node.Name)+" where true"))
	for _, e := range node.Config.Expectations {
		if e.Rejects() {
			out.Append(diag.Surround(" and (", e.Condition.Text, "\n)"))
		}
	}
	return out.Text(), err
}

// AddTallies adds the counts of one batch to those of the result.
func (r *Result) AddTallies(tallies []Tally, dropped int) {
	r.Dropped += dropped
	for _, tally := range tallies {
		if i := slices.IndexFunc(r.Tallies, func(t Tally) bool { return t.Name == tally.Name }); i < 0 {
			r.Tallies = append(r.Tallies, tally)
		} else {
			r.Tallies[i].Passed += tally.Passed
			r.Tallies[i].Failed += tally.Failed
		}
	}
}

// misplacedExpectations finds the expectations that their nodes cannot honour.
func misplacedExpectations(nodes []*Node) (errs diag.List) {
	for _, node := range nodes {
		rules, kind := node.Config.Expectations, node.Config.Materialized
		if len(rules) == 0 {
			continue
		}
		if kind == History || kind == Script || kind == Custom {
			errs.Add(diag.Errorf(rules[0].Pos, "expectations are not supported on the %s materialization", kind).
				WithHint("put them on a model that %s reads, or use a data test", node.Name))
			continue
		}
		quarantine, quarantines := node.Quarantine()
		if !quarantines {
			continue
		}
		at := rules[slices.IndexFunc(rules, Expectation.Quarantines)].Pos
		if kind == View || kind == Ephemeral {
			errs.Add(diag.Errorf(at, "%s stores no rows, so it cannot quarantine any", node.Name).WithHint("make it a table, or drop the rows instead"))
			continue
		}
		for _, other := range nodes {
			// A source of that name is the way to read the quarantine; the runner sees who made its table.
			if len(other.Relation.Name) == len(quarantine.Name) && other.Writes() && other.Relation.Key() == quarantine.Key() {
				errs.Add(diag.Errorf(at, "%s would quarantine its rows in %s, where %s is stored", node.Name, quarantine, other.Name).
					WithNote(other.Pos, "%s is", other.Name).WithHint("rename one of them"))
			}
		}
	}
	return errs
}
