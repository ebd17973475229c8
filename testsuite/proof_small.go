package testsuite

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// SmallRows is the size up to which fetching a subject's columns and checking them here is
// cheaper than planning the aggregates.
const SmallRows = 5000

// ParentKeys keeps the keys that relationships point at, for as long as nothing writes their
// relations. It is safe for concurrent use.
type ParentKeys struct{ sets sync.Map }

type keySet struct {
	sqlType string
	keys    map[any]bool
}

// holdSmall reports which of the rules it could prove from the subject's own cells. It trusts
// only comparisons that no cast or collation can change.
func (p *prover) holdSmall(rules []*graph.Rule, counted bool) []bool {
	holds := make([]bool, len(rules))
	var columns []string
	for _, rule := range rules {
		if len(rule.Columns) == 1 && !slices.Contains(columns, rule.Columns[0]) {
			columns = append(columns, rule.Columns[0])
		}
	}
	rows := p.fetch(p.subject, columns, counted)
	for i, rule := range rules {
		if rows == nil || len(rule.Columns) != 1 {
			continue
		}
		at := slices.Index(columns, rule.Columns[0])
		if accepts := p.acceptor(rule, rows.Fields[at].Type, len(rows.Values)); accepts != nil {
			holds[i] = !slices.ContainsFunc(rows.Values, func(row []any) bool { return !accepts(row[at]) })
		}
	}
	return holds
}

// fetch returns columns of a node, or nil if it has more than SmallRows. A LIMIT doubles the
// cost of the query, so it is left out where the rows have been counted.
func (p *prover) fetch(node *graph.Node, names []string, counted bool) *graph.Rows {
	if len(names) == 0 {
		return nil
	}
	columns, limit := strings.Join(p.columns(node, names), ", "), ""
	if !counted {
		limit = " limit " + strconv.Itoa(SmallRows+1)
	}
	rows := p.rows(func(scope *graph.Scope) string { return "select " + columns + " from " + scope.Ref(node).SQL + limit })
	if rows == nil || len(rows.Values) > SmallRows || len(rows.Fields) != len(names) {
		return nil
	}
	return rows
}

// acceptor returns a test of each cell in turn, or nil where the engine must judge.
func (p *prover) acceptor(rule *graph.Rule, sqlType string, rows int) func(cell any) bool {
	var allowed map[any]bool
	switch {
	case rule.Kind == graph.NotNull:
		return func(cell any) bool { return cell != nil }
	case !isInteger(sqlType) && sqlType != "VARCHAR" && sqlType != "UUID" && sqlType != "DATE":
	case rule.Kind == graph.Unique:
		return firstSight(rows)
	case rule.Kind == graph.AcceptedValues:
		allowed = literals(rule.Values, sqlType)
	case rule.Kind == graph.Relationship:
		if parent := p.parentKeys(rule); parent.sqlType == sqlType || isInteger(parent.sqlType) && isInteger(sqlType) {
			allowed = parent.keys
		}
	}
	if allowed == nil {
		return nil
	}
	return func(cell any) bool { return cell == nil || allowed[cell] }
}

func firstSight(rows int) func(cell any) bool {
	seen := make(map[any]bool, rows)
	return func(cell any) bool {
		if text, isText := cell.(string); isText {
			cell = collationProof(text)
		}
		first := cell != nil && !seen[cell]
		seen[cell] = true
		return first
	}
}

// collationProof keeps of a text only what every collation tells apart, or gives nil.
func collationProof(text string) any {
	kept := make([]byte, 0, len(text))
	for _, c := range []byte(text) {
		switch lower := c | 0x20; {
		case c >= 0x80:
			return nil
		case '0' <= c && c <= '9':
			kept = append(kept, c)
		case 'a' <= lower && lower <= 'z':
			kept = append(kept, lower)
		}
	}
	return string(kept)
}

// literals reads a list of plain strings, or of integers for a column of those. Otherwise it is nil.
func literals(values []string, sqlType string) map[any]bool {
	set := map[any]bool{}
	for _, sql := range values {
		scanner := sqlscan.NewScanner(sql)
		text := scanner.Next().Value()
		number, err := strconv.ParseInt(text, 10, 32)
		switch quoted := sql == sqlscan.QuoteString(text); {
		case sqlType == "VARCHAR" && quoted:
			set[text] = true
		case (sqlType == "INTEGER" || sqlType == "BIGINT") && err == nil && (quoted || sql == text):
			set[int(number)] = true
		default:
			return nil
		}
	}
	return set
}

func (p *prover) parentKeys(rule *graph.Rule) keySet {
	name, shared := [2]string{rule.Target, rule.Field}, p.parents != nil && rule.Target != p.subject.ID
	if shared {
		if set, ok := p.parents.sets.Load(name); ok {
			return set.(keySet)
		}
	}
	var set keySet
	if rows := p.fetch(p.scope.Graph.Node(rule.Target), []string{rule.Field}, false); rows != nil {
		set = keySet{sqlType: rows.Fields[0].Type, keys: make(map[any]bool, len(rows.Values))}
		for _, row := range rows.Values {
			set.keys[row[0]] = true
		}
	}
	if shared && !p.failed {
		p.parents.sets.Store(name, set)
	}
	return set
}
