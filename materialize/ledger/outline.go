package ledger

import (
	"slices"
	"strconv"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// excluded stands among the items for a column that a star leaves out.
const excluded = "excluded"

// strictness says which edits of a select list reach beyond the edited columns.
type strictness struct {
	// positional is set where a list's columns are taken by position outside its own SELECT.
	positional bool
	// grouping is set where any column may decide which rows there are, as under DISTINCT *.
	grouping bool
}

// outliner separates a query into its select items, and the shape that remains without them.
type outliner struct {
	tokens []sqlscan.Token
	mode   strictness // as given
	needs  strictness // as found

	shape   strings.Builder
	items   map[string]string
	grain   []string // the keys of the items that decide which rows there are
	selects int
}

// level is the state inside one pair of brackets.
type level struct {
	givesRows bool // a SELECT here gives a table, not a value
	items     []item
	// matched is set after a set operator, whose next SELECT takes its names from items.
	matched bool
	clause  string
}

func outline(tokens []sqlscan.Token, mode strictness) (*Logic, strictness) {
	o := outliner{tokens: tokens, mode: mode, needs: mode, items: map[string]string{}}
	if o.walk(); o.needs != mode {
		return outline(tokens, o.needs)
	}
	slices.Sort(o.grain)
	return &Logic{Shape: Hash(o.shape.String() + strings.Join(slices.Compact(o.grain), " ")), Items: o.items}, mode
}

func (o *outliner) at(i int) sqlscan.Token { return at(o.tokens, i) }

func (o *outliner) walk() {
	levels := []*level{{givesRows: true}}
	for i := 0; i < len(o.tokens); i++ {
		token, here := o.tokens[i], levels[len(levels)-1]
		if token.Kind == sqlscan.Number && o.ordinal(i, here) {
			continue
		}
		o.shape.WriteString(spelling(token))
		switch {
		case token.Nesting() > 0:
			levels = append(levels, &level{givesRows: here.givesRows && o.opensTable(i)})
		case token.Nesting() < 0 && len(levels) > 1:
			levels = levels[:len(levels)-1]
			// The column lists of `(select ...) t(a, b)` and of `with t(a, b) as (...)`.
			if here.items != nil && o.namesColumns(i+1) || o.at(i+1).Is("as") && isOneOf(o.at(i+2), "(", "materialized", "not") {
				o.needs.positional = true
			}
		case isOneOf(token, "from", "join") && isIdentifier(o.at(i+1)) && o.namesColumns(i+2), token.Is("#"):
			o.needs.positional = true
		case isOneOf(token, "natural", "pivot", "unpivot"):
			o.needs.grouping = true
		case !here.givesRows:
		case token.Is("select"):
			i = o.selectList(i+1, here) - 1
		case isOneOf(token, "union", "intersect", "except"):
			o.setOperator(i, here)
		case o.at(i+1).Is("by") && isOneOf(token, "group", "order"):
			here.clause = strings.ToLower(token.Text)
			if o.at(i + 2).Is("all") {
				o.groupBy(slices.DeleteFunc(slices.Clone(here.items), func(it item) bool { return token.Is("group") && it.summarizes() }))
			}
		case isOneOf(token, "having", "qualify", "limit", "window"):
			here.clause = ""
		}
	}
}

func (o *outliner) opensTable(i int) bool {
	before := o.at(i - 1)
	return i == 0 || isOneOf(before, "as", "materialized", "join", "(", "union", "name") ||
		before.Is("from") && !o.at(i-2).Is("distinct") || before.Is("all") && o.at(i-2).Is("union")
}

// namesColumns reports whether an alias with a list of columns starts at i.
func (o *outliner) namesColumns(i int) bool {
	if o.at(i).Is("as") {
		i++
	}
	return isIdentifier(o.at(i)) && o.at(i+1).Is("(")
}

// ordinal records the item that a number in GROUP BY or ORDER BY stands for, if it stands for one.
func (o *outliner) ordinal(i int, here *level) bool {
	place, err := strconv.Atoi(o.tokens[i].Text)
	if err != nil || !isOneOf(o.at(i-1), "by", ",") || here.clause == "" || o.at(i+1).Kind == sqlscan.Symbol && !isOneOf(o.at(i+1), ",", ")") {
		return false
	}
	if place < 1 || place > len(here.items) || slices.ContainsFunc(here.items[:place], item.isStar) {
		o.needs.positional = true
		return false
	}
	if key := here.items[place-1].key; here.clause == "group" {
		o.grain = append(o.grain, key)
	} else {
		o.shape.WriteString(key + " ")
	}
	return true
}

func (o *outliner) groupBy(items []item) {
	o.needs.grouping = o.needs.grouping || items == nil
	for _, it := range items {
		o.grain, o.needs.grouping = append(o.grain, it.key), o.needs.grouping || it.isStar()
	}
}

func (o *outliner) setOperator(i int, here *level) {
	if !o.at(i).Is("union") || !o.at(i+1).Is("all") {
		o.groupBy(here.items)
	}
	if isOneOf(o.at(i+1), "all", "distinct") {
		i++
	}
	if !o.at(i + 1).Is("by") {
		here.matched = o.at(i + 1).Is("select")
		o.needs.positional = o.needs.positional || !here.matched
	}
}

// selectList records the items from start on, and returns the index after them.
func (o *outliner) selectList(start int, here *level) int {
	o.selects++
	distinct := o.at(start).Is("distinct")
	first := start
	if distinct {
		first++
		if o.at(first).Is("on") {
			first, distinct = min(closing(o.tokens, first+1)+1, len(o.tokens)), false
			o.needs.positional = o.needs.positional || slices.ContainsFunc(o.tokens[start:first], func(t sqlscan.Token) bool { return t.Kind == sqlscan.Number })
		}
	}
	o.shape.WriteString(spell(o.tokens[start:first]))
	items, end := splitItems(o.tokens, first)
	if here.matched && (len(items) != len(here.items) || slices.ContainsFunc(slices.Concat(items, here.items), item.isStar)) {
		o.needs.positional, here.matched = true, false
	}
	for i := range items {
		it := &items[i]
		if o.mode.positional {
			it.name = "#" + strconv.Itoa(i+1)
		} else if here.matched {
			it.name = here.items[i].name
		}
		o.record(it)
	}
	if here.items, here.matched, here.clause = items, false, ""; distinct {
		o.groupBy(items)
	}
	return end
}

func (o *outliner) record(it *item) {
	prefix := strconv.Itoa(o.selects) + ":"
	it.key = prefix + it.name
	if _, taken := o.items[it.key]; taken || it.isStar() {
		rest := it.tokens
		if !o.mode.positional && !o.mode.grouping {
			var names []string
			rest, names = it.withoutExclusions()
			for _, name := range names {
				o.items["-"+prefix+name] = excluded
			}
		}
		o.shape.WriteString(it.key + " " + spell(rest) + ", ")
		return
	}
	o.items[it.key] = Hash(spell(it.tokens))
	if o.mode.grouping || slices.ContainsFunc(it.tokens, func(t sqlscan.Token) bool { return t.Is("unnest") }) {
		o.grain = append(o.grain, it.key)
	}
}

// spelling is a token as the shape holds it: without the letter case, quotes and optional words
// that mean nothing to the engine.
func spelling(token sqlscan.Token) string {
	switch {
	case isOneOf(token, "as", "inner", "outer", "asc"):
		return ""
	case token.Kind == sqlscan.Word, token.Kind == sqlscan.QuotedName && sqlscan.IsPlainName(token.Value()):
		return graph.FoldName(token.Value()) + " "
	}
	return token.Text + " "
}

func spell(tokens []sqlscan.Token) string {
	var text strings.Builder
	for _, token := range tokens {
		text.WriteString(spelling(token))
	}
	return text.String()
}

// at returns the token at i, or the zero token outside the list.
func at(tokens []sqlscan.Token, i int) sqlscan.Token {
	if i < 0 || i >= len(tokens) {
		return sqlscan.Token{}
	}
	return tokens[i]
}

// closing returns the index of the bracket that closes the one at open, or the list's length.
func closing(tokens []sqlscan.Token, open int) int {
	depth := 0
	for i := open; i < len(tokens); i++ {
		if depth += tokens[i].Nesting(); depth <= 0 {
			return i
		}
	}
	return len(tokens)
}

func isIdentifier(token sqlscan.Token) bool {
	return token.Kind == sqlscan.QuotedName || token.Kind == sqlscan.Word && !sqlscan.IsReserved(token.Text)
}

func isOneOf(token sqlscan.Token, texts ...string) bool { return slices.ContainsFunc(texts, token.Is) }
