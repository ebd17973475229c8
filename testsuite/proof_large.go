package testsuite

import (
	"slices"
	"strings"

	"xform/compiler/graph"
)

// LargeRows is the size from which a rule gets queries of its own. Below it, planning a
// statement costs more than running it.
const LargeRows = 200_000

// maxBits is the widest range of integers that DuckDB marks in a bit string.
const maxBits = 999_999_999

// holdsLarge checks a rule that needs a hash table in the usual test by cheaper means.
func (p *prover) holdsLarge(rule *graph.Rule) bool {
	if rule.Kind == graph.Unique {
		return p.uniqueInOrder(rule) || p.uniqueInAnyOrder(rule)
	}
	// Against distinct keys the engine can use a perfect hash, which a semi join cannot.
	parent := p.scope.Graph.Node(rule.Target)
	column, field := p.columns(p.subject, rule.Columns)[0], p.columns(parent, []string{rule.Field})[0]
	types := p.ask("select typeof((select %s from %s limit 0)), typeof((select %s from %s limit 0))", column, p.subject, field, parent)
	// Under a cast or a collation one row could match two keys, and hide one that matches none.
	if types == nil || !isInteger(types[0]) || !isInteger(types[1]) {
		return p.isZero("select count(k) from (select %s as k from %s) as child anti join (select %s as p from %s) as parent on k = p", column, p.subject, field, parent)
	}
	return p.isZero("select (select count(%s) from %s) - (select count(*) from (select %[1]s as k from %[2]s) as child join (select distinct %s as p from %s) as parent on k = p)",
		column, p.subject, field, parent)
}

func isInteger(sqlType any) bool {
	return slices.Contains([]any{"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER"}, sqlType)
}

// uniqueInOrder holds for keys that only ever rise, and stops at the first that does not.
func (p *prover) uniqueInOrder(rule *graph.Rule) bool {
	return len(rule.Columns) == 1 && p.isZero(
		"select count(*) from (select 1 from (select k, lag(k) over () as before_k from (select %s as k from %s) as keys) as pairs where k <= before_k or k is null limit 1) as descents",
		p.columns(p.subject, rule.Columns)[0], p.subject)
}

func (p *prover) uniqueInAnyOrder(rule *graph.Rule) bool {
	columns := p.columns(p.subject, rule.Columns)
	for _, column := range columns {
		kind := p.ask("select typeof((select %s from %s limit 0))", column, p.subject)
		if kind != nil && isInteger(kind[0]) && len(columns) == 1 {
			if holds, decided := p.uniqueByBits(column); decided {
				return holds
			}
		}
		if kind == nil || !p.hashable(column, kind[0].(string)) {
			return false
		}
	}
	// Distinct hashes prove distinct keys, and are far smaller than text.
	return p.isZero("select (select count(*) from %s) - (select count(*) from (select distinct hash(%s) from %[1]s) as hashes)", p.subject, strings.Join(columns, ", "))
}

// uniqueByBits marks each key of a dense range in a bit string.
func (p *prover) uniqueByBits(column string) (holds, decided bool) {
	span := p.ask("select min(%s), max(%[1]s), count(*) from %s", column, p.subject)
	if span == nil || span[0] == nil {
		return false, false
	}
	low, high, rows := span[0].(int), span[1].(int), span[2].(int)
	if width := high - low; width < 0 || width >= min(maxBits, 64*rows) {
		return false, false
	}
	return p.isZero("select count(*) - bit_count(bitstring_agg(k - (%d), 0, %d)) from (select cast(%s as bigint) as k from %s) as keys",
		low, high-low, column, p.subject), true
}

// hashable reports whether values that the test finds equal have equal hashes. Text under a
// collation does not, which shows in what the column makes of a few spellings.
func (p *prover) hashable(column, sqlType string) bool {
	if sqlType != "VARCHAR" {
		return !strings.Contains(sqlType, "VARCHAR")
	}
	return p.isZero("select 5 - count(distinct k) from (select %s as k from %s where false union all select unnest(['a', 'A', 'e', chr(233), 'e' || chr(769)])) as spellings",
		column, p.subject)
}
