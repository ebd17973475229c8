package testsuite

import (
	"context"
	"slices"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// ProveAdded is Prove for tests that passed on a table before it took the rows of added, which is
// SQL after FROM. The table must have gained those rows whole, and may have lost any.
func ProveAdded(ctx context.Context, scope *graph.Scope, tests []*graph.Node, added string, size Size) []bool {
	subject := scope.Graph.Node(tests[0].Check.Subject)
	alone := *scope
	alone.Resolve = func(target *graph.Node, usual graph.Reference) graph.Reference {
		if target == subject {
			return graph.Reference{Relation: usual.Relation, SQL: added}
		} else if scope.Resolve != nil {
			return scope.Resolve(target, usual)
		}
		return usual
	}
	whole, batch := &prover{ctx: ctx, scope: scope, subject: subject}, &prover{ctx: ctx, scope: &alone, subject: subject, remote: size.Remote}
	holds := make([]bool, len(tests))
	// The added rows do not have the table's collations, so might compare otherwise than once stored.
	if !size.Remote && !whole.isZero("select count(*) from duckdb_tables() where (temporary or lower(table_name) = lower(%s)) and sql ilike '%%collate%%'", sqlscan.QuoteString(subject.Relation.Name)) {
		return holds
	}
	for i, test := range tests {
		switch rule := test.Check.Rule; {
		case sqlscan.Sources("select "+strings.Join(slices.Concat(rule.Columns, rule.Values), "\n, ")) != nil:
			// A subquery may read the table, and with that change the verdict on its old rows.
		case rule.Kind == graph.Unique:
			holds[i] = whole.uniqueAround(rule, added)
		case rule.Target != subject.ID: // a lost row may have been another's parent
			violations := batch.scan([]*graph.Rule{rule})
			holds[i] = violations != nil && violations[0] == 0
		}
	}
	return holds
}

// uniqueAround checks the keys that added has: any new pair of equal keys includes one of those.
func (p *prover) uniqueAround(rule *graph.Rule, added string) bool {
	columns := p.columns(p.subject, rule.Columns)
	key, anyNull := strings.Join(columns, ", "), strings.Join(columns, " is null or ")+" is null"
	return p.isZero("select count(*) from %s as added where %s", added, anyNull) &&
		p.isZero("select count(*) from (select 1 from %s where (%s) in (select %[2]s from %s as added) group by %[2]s having count(*) > 1) as doubled", p.subject, key, added)
}
