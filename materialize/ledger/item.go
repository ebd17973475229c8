package ledger

import (
	"slices"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// item is one entry of a select list.
type item struct {
	tokens []sqlscan.Token
	name   string // of its column; a hash of the expression where that is the name
	key    string // in Logic.Items
}

// splitItems reads the select list at start, and returns the index after it.
func splitItems(tokens []sqlscan.Token, start int) (items []item, end int) {
	depth := 0
	for i := start; ; i++ {
		token := at(tokens, i)
		depth += token.Nesting()
		ends := i >= len(tokens) || depth < 0 || depth == 0 && !isOneOf(at(tokens, i-1), "distinct", "within", "as", ".") &&
			isOneOf(token, "from", "where", "group", "having", "order", "limit", "union", "intersect", "except", "qualify", "window")
		if ends || depth == 0 && token.Is(",") {
			if start < i {
				items = append(items, newItem(tokens[start:i]))
			}
			start = i + 1
		}
		if ends {
			return items, i
		}
	}
}

func newItem(tokens []sqlscan.Token) item {
	it := item{tokens: tokens}
	last, before := tokens[len(tokens)-1], at(tokens, len(tokens)-2)
	endsValue := isIdentifier(before) || before.Kind == sqlscan.Number || before.Kind == sqlscan.String ||
		before.Nesting() < 0 || isOneOf(before, ".", "end", "null", "true", "false")
	switch {
	case it.isStar():
		it.name = "*"
	case at(tokens, 1).Is(":") && !at(tokens, 2).Is(":"):
		it.name = graph.FoldName(tokens[0].Value())
	case before.Is("as"), isIdentifier(last) && (len(tokens) == 1 || endsValue):
		it.name = graph.FoldName(last.Value())
	default:
		it.name = Hash(spell(tokens))
	}
	return it
}

// isStar reports whether the item may stand for several columns.
func (it item) isStar() bool {
	for i, token := range it.tokens {
		if token.Is("*") && (i == 0 || it.tokens[i-1].Is(".")) || token.Is("columns") && at(it.tokens, i+1).Is("(") {
			return true
		}
	}
	return false
}

// withoutExclusions splits a star from the names after its EXCLUDE.
func (it item) withoutExclusions() (rest []sqlscan.Token, names []string) {
	start := slices.IndexFunc(it.tokens, func(t sqlscan.Token) bool { return t.Is("exclude") })
	if start < 1 || !it.tokens[start-1].Is("*") || slices.ContainsFunc(it.tokens[:start], func(t sqlscan.Token) bool { return t.Nesting() > 0 }) {
		return it.tokens, nil
	}
	end := min(closing(it.tokens, start+1)+1, len(it.tokens))
	if slices.ContainsFunc(it.tokens[start:end], func(t sqlscan.Token) bool { return t.Is(".") }) {
		return it.tokens, nil // which table's column is left out decides whose is kept
	}
	for _, token := range it.tokens[start+1 : end] {
		if token.IsName() {
			names = append(names, graph.FoldName(token.Value()))
		}
	}
	return slices.Concat(it.tokens[:start], it.tokens[end:]), names
}

// summarizes reports whether GROUP BY ALL is sure not to group by the item: it is a literal, or
// it calls a well-known aggregate.
func (it item) summarizes() bool {
	if it.tokens[0].Kind == sqlscan.String || it.tokens[0].Kind == sqlscan.Number {
		if len(it.tokens) == 1 || it.tokens[1].Is("as") {
			return true
		}
	}
	aggregates := strings.Fields(`count count_if countif sum avg mean min max median mode any_value first last arg_min arg_max min_by max_by
		list array_agg string_agg listagg bool_and bool_or stddev stddev_pop stddev_samp variance var_pop var_samp product
		quantile quantile_cont quantile_disc percentile_cont percentile_disc approx_count_distinct approx_quantile histogram corr`)
	for i, token := range it.tokens {
		if at(it.tokens, i+1).Is("(") && isOneOf(token, aggregates...) {
			return true
		}
	}
	return false
}
