package lineage

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// flow is where a value comes from. Flows share their lists, so none is changed in place.
type flow struct {
	from    []Ref // sorted
	unknown bool  // it may come from elsewhere too
}

func compareRefs(a, b Ref) int {
	return cmp.Or(strings.Compare(a.Node, b.Node), strings.Compare(a.Column, b.Column))
}

// blend returns the flow of a value made from all of parts.
func blend(parts ...flow) (all flow) {
	if len(parts) == 1 {
		return parts[0]
	}
	for _, part := range parts {
		all.from, all.unknown = append(all.from, part.from...), all.unknown || part.unknown
	}
	slices.SortFunc(all.from, compareRefs)
	all.from = slices.Compact(all.from)
	return all
}

// column is a value in a query: a relation's column, a struct's field or an expression.
type column struct {
	flow
	name  string // empty for an expression that the engine names
	table string // the folded name that qualifies it in a FROM clause
	// synonym is a second name, as a table function's column has beside the table's alias.
	synonym string
	// fields are the members of a struct, and item is the element of a list, where known.
	fields []column
	item   *column
}

func unknownColumn(name string) column { return column{name: name, flow: flow{unknown: true}} }

func (c column) named(name string) column {
	c.name, c.synonym = name, ""
	return c
}

// field returns a struct's member. One that is not known comes from where the whole does.
func (c column) field(name string) column {
	for _, field := range c.fields {
		if sameName(field.name, name) {
			return field
		}
	}
	return column{name: name, flow: c.flow}
}

func (c column) element() column {
	if c.item != nil {
		return *c.item
	}
	return column{flow: c.flow}
}

// or returns a column that takes its values from c and from other.
func (c column) or(other column) column {
	either := column{name: c.name, table: c.table, flow: blend(c.flow, other.flow)}
	if len(c.fields) == len(other.fields) {
		for _, field := range c.fields {
			either.fields = append(either.fields, field.or(other.field(field.name)))
		}
	}
	if c.item != nil && other.item != nil {
		either.item = new(c.item.or(*other.item))
	}
	return either
}

// typed gives a column the members that its SQL type spells out.
func typed(c column, sqlType string) column {
	if !strings.HasPrefix(sqlType, "STRUCT(") && !strings.HasSuffix(sqlType, "]") {
		return c
	}
	if open := strings.LastIndexByte(sqlType, '['); open > 0 && strings.HasSuffix(sqlType, "]") {
		c.item = new(typed(column{flow: c.flow}, sqlType[:open]))
		return c
	}
	var name sqlscan.Token
	depth := 0
	for token := range sqlscan.Tokens(sqlType) {
		switch depth += token.Nesting(); {
		case name.Text == "" && depth == 1 && token.IsName():
			name = token
		case name.Text != "" && (depth == 0 || depth == 1 && token.Is(",")):
			c.fields = append(c.fields, typed(column{name: name.Value(), flow: c.flow}, strings.TrimSpace(sqlType[name.End():token.Start])))
			name = sqlscan.Token{}
		}
	}
	return c
}

func sameName(a, b string) bool { return len(a) == len(b) && graph.FoldName(a) == graph.FoldName(b) }

// relation is the columns of a table or of a query.
type relation struct {
	columns []column
	rest    others
	// rows is what decides which rows there are: filters, join keys and groups.
	rows  flow
	index map[string]int
}

// others stands for further columns whose names and places are not known. It says where the
// column of a name would come from, or that there can be none. It is nil if there are no others.
type others func(name string) (column, bool)

func anyUnknown(name string) (column, bool) { return unknownColumn(name), true }

func (o others) find(name string) (column, bool) {
	if o == nil {
		return column{}, false
	}
	return o(name)
}

// combine returns the others of two relations. both decides about a name that either may have.
func (o others) combine(second others, both func(a, b column) column) others {
	if o == nil {
		return second
	}
	if second == nil {
		return o
	}
	// Relations that are each used twice would otherwise double the work at every level.
	found := map[string]*column{}
	return func(name string) (column, bool) {
		c, seen := found[name]
		if !seen {
			a, inFirst := o(name)
			b, inSecond := second(name)
			switch {
			case inFirst && inSecond:
				c = new(both(a, b))
			case inFirst:
				c = &a
			case inSecond:
				c = &b
			}
			found[name] = c
		}
		if c == nil {
			return column{}, false
		}
		return *c, true
	}
}

// undecided is for a name that one of two tables has, when nothing says which.
func undecided(a, _ column) column { return unknownColumn(a.name) }

// place returns the index of the first listed column of that name, or -1.
func (r *relation) place(name string) int {
	if r.index == nil {
		r.index = make(map[string]int, len(r.columns))
		for i, c := range r.columns {
			r.index[c.synonym] = i
		}
		for i, c := range slices.Backward(r.columns) {
			r.index[graph.FoldName(c.name)] = i
		}
	}
	if i, ok := r.index[graph.FoldName(name)]; ok && name != "" {
		return i
	}
	return -1
}

func (r *relation) find(name string) (column, bool) {
	if i := r.place(name); i >= 0 {
		return r.columns[i], true
	}
	return r.rest.find(name)
}

// get returns a column that the query demands of r.
func (r *relation) get(name string) column {
	if c, ok := r.find(name); ok {
		return c
	}
	return unknownColumn(name)
}

// nth returns the column at a place from 0.
func (r *relation) nth(i int) column {
	if r.rest != nil || i < 0 || i >= len(r.columns) {
		return unknownColumn("")
	}
	return r.columns[i]
}

// whole returns the flow of all of r's columns together.
func (r *relation) whole() flow {
	parts := []flow{{unknown: r.rest != nil}}
	for _, c := range r.columns {
		parts = append(parts, c.flow)
	}
	return blend(parts...)
}

// as returns r as the table of that name. Its first columns take the given names, and repeated
// names are numbered as DuckDB numbers them.
func (r *relation) as(table string, names []string) *relation {
	out := &relation{columns: slices.Clone(r.columns), rest: r.rest, rows: r.rows}
	if len(names) > 0 && r.rest != nil {
		out.columns, out.rest = make([]column, len(names)), anyUnknown
	}
	table = graph.FoldName(table)
	repeats := make(map[string]int, len(out.columns))
	for i := range out.columns {
		c := &out.columns[i]
		if i < len(names) {
			*c = r.nth(i).named(names[i])
		}
		c.table = table
		name, key := c.name, graph.FoldName(c.name)
		for ; name != "" && repeats[graph.FoldName(c.name)] > 0; repeats[key]++ {
			c.name = name + "_" + strconv.Itoa(repeats[key])
		}
		repeats[graph.FoldName(c.name)] = 1
	}
	return out
}
