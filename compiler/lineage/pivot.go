package lineage

import (
	"fmt"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// anyValue stands for the values of a PIVOT that the data decides.
const anyValue = "xform: any value"

// PinPivots gives a list of values to each PIVOT that would find its own in the data, because
// DuckDB has no parse tree for such a query. It reports whether there was one.
func PinPivots(query diag.Text) (diag.Text, bool) {
	if !strings.Contains(graph.FoldName(query.Body), "pivot") {
		return query, false
	}
	type edit struct {
		start, end int
		text       string
	}
	var edits []edit
	list := "(" + sqlscan.QuoteString(anyValue) + ")"
	tokens := slices.Collect(sqlscan.Tokens(query.Body))
	for i, token := range tokens {
		if !token.Is("pivot") && !token.Is("pivot_wider") || i > 0 && !tokens[i-1].Is("(") && !tokens[i-1].Is(")") {
			continue
		}
		for _, key := range pivotKeys(tokens[i+1:]) {
			end := key[len(key)-1].End()
			switch in := topLevel(key, "in"); {
			case in < 0:
				edits = append(edits, edit{end, end, " in " + list})
			case in+2 < len(key) && slices.ContainsFunc([]string{"select", "from", "with"}, key[in+2].Is):
				edits = append(edits, edit{key[in+1].Start, end, list})
			}
		}
	}
	slices.SortFunc(edits, func(a, b edit) int { return a.start - b.start })
	var out diag.Builder
	done := 0
	for _, e := range edits {
		if e.start >= done {
			out.Append(query.Slice(done, e.start))
			out.Plain(e.text)
			done = e.end
		}
	}
	out.Append(query.Slice(done, len(query.Body)))
	return out.Text(), len(edits) > 0
}

// topLevel returns the index of the first of words outside any brackets, or -1.
func topLevel(tokens []sqlscan.Token, words ...string) int {
	depth := 0
	for i, token := range tokens {
		if depth == 0 && slices.ContainsFunc(words, token.Is) {
			return i
		}
		depth += token.Nesting()
	}
	return -1
}

// pivotKeys returns the items after ON in the tokens that follow the word PIVOT.
func pivotKeys(tokens []sqlscan.Token) (keys [][]sqlscan.Token) {
	if len(tokens) > 0 && tokens[0].Is("(") && topLevel(tokens[1:], "for", ")") != topLevel(tokens[1:], ")") {
		return nil // the standard form, which always lists its values
	}
	on := topLevel(tokens, "on", ")")
	if on < 0 || !tokens[on].Is("on") {
		return nil
	}
	for tokens = tokens[on+1:]; ; {
		end := topLevel(tokens, ",", ")", ";", "using", "group", "order", "limit", "union", "except", "intersect")
		if end < 0 {
			end = len(tokens)
		}
		if end > 0 {
			keys = append(keys, tokens[:end])
		}
		if end == len(tokens) || !tokens[end].Is(",") {
			return keys
		}
		tokens = tokens[end+1:]
	}
}

// pivot returns the columns of a PIVOT or an UNPIVOT of the scope's table.
func (s *scope) pivot(ref object) *relation {
	if len(ref.texts("unpivot_names")) > 0 {
		return s.unpivot(ref)
	}
	used := map[string]bool{}
	var mention func(object)
	mention = func(e object) {
		if names := e.texts("column_names"); len(names) > 0 {
			used[graph.FoldName(names[len(names)-1])] = true
		}
		e.eachOperand(mention)
	}
	names, listed := []string{""}, true
	var keys []flow
	for _, pivot := range ref.objects("pivots") {
		for _, key := range pivot.objects("pivot_expressions") {
			mention(key)
			keys = append(keys, s.value(key).flow)
		}
		var longer []string
		for _, name := range names {
			for _, entry := range pivot.objects("entries") {
				listed = listed && entryName(entry) != anyValue
				longer = append(longer, strings.TrimPrefix(name+"_"+entryName(entry), "_"))
			}
		}
		names = longer
		listed = listed && len(names) > 0
	}
	var cells []column
	for _, aggregate := range ref.objects("aggregates") {
		mention(aggregate)
		cells = append(cells, column{name: aggregate.text("alias"), flow: blend(append(keys, s.value(aggregate).flow)...)})
	}
	if cells == nil {
		cells = []column{{flow: blend(keys...)}}
	}
	out := &relation{}
	for _, name := range ref.texts("groups") {
		out.columns = append(out.columns, s.all.get(name))
	}
	if out.columns == nil {
		out = keep(s.all, func(name string) (bool, bool) { return !used[graph.FoldName(name)], true })
	}
	out.rows = blend(s.all.rows, out.whole())
	if !listed {
		out.rest = out.rest.combine(func(name string) (column, bool) { return cellNamed(name, cells), true }, undecided)
		return out
	}
	for _, name := range names {
		for _, cell := range cells {
			switch {
			case cell.name != "":
				cell.name = name + "_" + cell.name
			case len(cells) == 1:
				cell.name = name
			}
			out.columns = append(out.columns, cell)
		}
	}
	return out
}

// cellNamed returns the aggregate that a pivoted column of that name holds.
func cellNamed(name string, cells []column) column {
	fits := slices.DeleteFunc(slices.Clone(cells), func(cell column) bool {
		return cell.name != "" && !strings.HasSuffix(graph.FoldName(name), "_"+graph.FoldName(cell.name))
	})
	if len(fits) != 1 {
		return unknownColumn(name)
	}
	return fits[0].named(name)
}

func entryName(entry object) string {
	if alias := entry.text("alias"); alias != "" {
		return alias
	}
	var parts []string
	for _, v := range entry.objects("values") {
		if v.flag("is_null") {
			parts = append(parts, "NULL")
		} else {
			parts = append(parts, fmt.Sprint(v["value"]))
		}
	}
	return strings.Join(parts, "_")
}

func (s *scope) unpivot(ref object) *relation {
	valueNames := ref.texts("unpivot_names")
	values, used := make([][]flow, len(valueNames)), map[string]bool{}
	var labels []column
	var unlisted others
	take := func(i int, c column) {
		values[i%len(values)], used[graph.FoldName(c.name)] = append(values[i%len(values)], c.flow), true
	}
	var takeAll func(i int, e object)
	takeAll = func(i int, e object) {
		if class := e.text("class"); class != "COLUMN_REF" && class != "STAR" {
			e.eachOperand(func(operand object) { takeAll(i, operand) })
			return
		}
		columns, rest := s.expand(e)
		for _, c := range columns {
			take(i, c)
		}
		if rest != nil {
			take(i, unknownColumn(""))
			unlisted = unlisted.combine(rest, undecided)
		}
	}
	for _, pivot := range ref.objects("pivots") {
		for _, name := range pivot.texts("unpivot_names") {
			labels = append(labels, column{name: name})
		}
		for _, entry := range pivot.objects("entries") {
			for i, name := range entry.objects("values") {
				take(i, s.all.get(fmt.Sprint(name["value"])))
			}
			parts := entry.objects("star_expr")
			if entry.at("star_expr").function() == "row" {
				parts = entry.at("star_expr").objects("children")
			}
			for i, part := range parts {
				takeAll(i, part)
			}
		}
	}
	out := keep(s.all, func(name string) (bool, bool) {
		_, taken := unlisted.find(name)
		return !used[graph.FoldName(name)] && (!taken || s.all.place(name) >= 0), true
	})
	out.columns = append(out.columns, labels...)
	for i, name := range valueNames {
		out.columns = append(out.columns, column{name: name, flow: blend(values[i]...)})
	}
	// Rows whose value is NULL are dropped.
	out.rows = blend(append(slices.Concat(values...), s.all.rows)...)
	return out
}
