package lineage

import (
	"slices"

	"xform/compiler/graph"
)

type tracer struct {
	input func(graph.Relation) *Table
}

// cte is a named query, and through outer those that it can see.
type cte struct {
	name  string // folded
	outer *cte
	trace func() *relation
	found *relation
}

func (c *cte) find(table graph.Relation) *cte {
	// A CTE that is recursive by key reads all its rows so far as recurring.NAME.
	if table.Schema != "" && !sameName(table.Schema, "recurring") {
		return nil
	}
	name := graph.FoldName(table.Name)
	for c != nil && c.name != name {
		c = c.outer
	}
	return c
}

func (c *cte) relation() *relation {
	if c.found == nil {
		c.found = c.trace()
	}
	return c.found
}

func unknownRelation() *relation { return &relation{rest: anyUnknown, rows: flow{unknown: true}} }

func (t tracer) query(node object, ctes *cte, outer *scope) *relation {
	for _, entry := range node.at("cte_map").objects("map") {
		visible, definition := ctes, entry.at("value")
		ctes = &cte{name: graph.FoldName(entry.text("key")), outer: visible, trace: func() *relation {
			return t.query(definition.at("query").at("node"), visible, outer).as("", definition.texts("aliases"))
		}}
	}
	switch node.text("type") {
	case "SELECT_NODE":
		return t.selection(node, ctes, outer)
	case "SET_OPERATION_NODE":
		out := setOperation(node.text("setop_type"), t.query(node.at("left"), ctes, outer), t.query(node.at("right"), ctes, outer))
		if node["setop_all"] == false { // true is its default
			out.rows = blend(out.rows, out.whole())
		}
		s := &scope{tracer: t, ctes: ctes, outer: outer, all: out}
		out.rows = blend(out.rows, s.modifiers(node, out))
		return out
	case "RECURSIVE_CTE_NODE":
		return t.recursion(node, ctes, outer)
	}
	return unknownRelation()
}

// recursion feeds a recursive CTE to itself until no column gains an origin.
func (t tracer) recursion(node object, ctes *cte, outer *scope) *relation {
	current := t.query(node.at("left"), ctes, outer).as("", node.texts("aliases"))
	same := func(a, b flow) bool { return a.unknown == b.unknown && len(a.from) == len(b.from) }
	for {
		self := &cte{name: graph.FoldName(node.text("cte_name")), outer: ctes, found: current}
		next := setOperation("UNION", current, t.query(node.at("right"), self, outer))
		if same(current.rows, next.rows) && slices.EqualFunc(current.columns, next.columns, func(a, b column) bool { return same(a.flow, b.flow) }) {
			return next
		}
		current = next
	}
}

func setOperation(kind string, left, right *relation) *relation {
	out := &relation{rows: blend(left.rows, right.rows)}
	switch kind {
	case "EXCEPT":
		// The right side only takes rows away.
		out.columns, out.rest, out.rows = left.columns, left.rest, blend(out.rows, left.whole(), right.whole())
	case "UNION_BY_NAME":
		out.columns = matchNames(left, right)
		for _, c := range right.columns {
			if left.place(c.name) < 0 {
				out.columns = append(out.columns, withNamesake(c, left))
			}
		}
		out.rest = left.rest.combine(right.rest, func(a, b column) column { return a.or(b).or(unknownColumn("")) })
	default:
		for i, c := range left.columns {
			if left.rest != nil {
				i = -1
			}
			out.columns = append(out.columns, c.or(right.nth(i)))
		}
		if left.rest != nil {
			out.rest = left.rest.combine(anyUnknown, column.or)
		}
		if kind == "INTERSECT" {
			out.rows = blend(out.rows, out.whole())
		}
	}
	return out
}

func matchNames(left, right *relation) []column {
	columns := make([]column, len(left.columns))
	for i, c := range left.columns {
		columns[i] = withNamesake(c, right)
	}
	return columns
}

// withNamesake adds to c the column of its name in other, which need not have one.
func withNamesake(c column, other *relation) column {
	if i := other.place(c.name); i >= 0 {
		return c.or(other.columns[i])
	}
	if _, possible := other.rest.find(c.name); possible || c.name == "" {
		return c.or(unknownColumn(""))
	}
	return c
}

func (t tracer) selection(node object, ctes *cte, outer *scope) *relation {
	s := t.from(node.at("from_table"), ctes, outer)
	s.aliases = map[string]column{}
	out := &relation{}
	var plain []flow // the items that GROUP BY ALL may group by
	for _, item := range node.objects("select_list") {
		columns, rest := s.expand(item)
		out.columns, out.rest = append(out.columns, columns...), out.rest.combine(rest, undecided)
		for _, c := range columns {
			if plain = append(plain, c.flow); item.text("alias") != "" || item.text("class") == "STAR" {
				s.aliases[graph.FoldName(c.name)] = c
			}
		}
	}
	rows := []flow{s.all.rows}
	for _, clause := range []string{"where_clause", "having", "qualify", "group_expressions"} {
		for _, condition := range node.objects(clause) {
			rows = append(rows, s.key(condition, out))
		}
	}
	if node.text("aggregate_handling") == "FORCE_AGGREGATES" {
		// The tree does not tell aggregates from other functions, so every item may be a key.
		rows = append(rows, plain...)
	}
	out.rows = blend(append(rows, s.modifiers(node, out), s.unnested)...)
	return out
}

// key returns the flow of a condition, or of a key that may be the number of an output column.
func (s *scope) key(expression object, out *relation) flow {
	if place, ok := expression.at("value")["value"].(float64); ok && expression.text("class") == "CONSTANT" {
		return out.nth(int(place) - 1).flow
	}
	return s.value(expression).flow
}

// modifiers returns what decides the rows that DISTINCT and LIMIT keep.
func (s *scope) modifiers(node object, out *relation) flow {
	var rows, order []flow
	cuts := false
	for _, modifier := range node.objects("modifiers") {
		keys := modifier.objects("distinct_on_targets")
		switch kind := modifier.text("type"); {
		case kind == "ORDER_MODIFIER":
			modifier.eachOperand(func(key object) { order = append(order, s.key(key, out)) })
		case kind == "DISTINCT_MODIFIER" && len(keys) == 0:
			rows = append(rows, out.whole())
		default:
			cuts = true
			for _, key := range keys {
				rows = append(rows, s.key(key, out))
			}
		}
	}
	if cuts {
		rows = append(rows, order...)
	}
	return blend(rows...)
}
