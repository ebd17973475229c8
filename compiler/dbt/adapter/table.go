package adapter

import (
	"slices"
	"strconv"

	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/value"
)

// table is a query's result, as agate's Table. The embedded sequence holds its rows.
type table struct {
	sequence
	names   value.Tuple
	kinds   []cellKind
	places  *value.Dict // from a column's name to its index
	columns *sequence   // made on first use
	print   func(text string)
}

func (x *Context) newTable(rows *graph.Rows) *table {
	names := make([]any, len(rows.Fields))
	kinds := make([]cellKind, len(rows.Fields))
	cells := make([]value.Tuple, len(rows.Values))
	for i, row := range rows.Values {
		cells[i] = slices.Clone(row)
	}
	for i, field := range rows.Fields {
		names[i], kinds[i] = field.Name, convertColumn(cells, i, field.Type)
	}
	return (&table{print: x.print}).derive(names, kinds, cells)
}

// derive returns another table that prints to the same place. Repeated names get a number.
func (t *table) derive(names []any, kinds []cellKind, cells []value.Tuple) *table {
	places := value.NewDictSized(len(names))
	for i, name := range names {
		unique := value.Str(name)
		for n := 2; places.At(unique) != nil; n++ {
			unique = value.Str(name) + "_" + strconv.Itoa(n)
		}
		places.Set(unique, i)
	}
	rows := make(value.Tuple, len(cells))
	for i := range cells {
		rows[i] = &sequence{class: "Row", values: cells[i], places: places}
	}
	return (&table{names: places.Keys(), kinds: kinds, places: places, print: t.print}).withRows(rows)
}

func (t *table) withRows(rows []any) *table {
	other := *t
	other.sequence, other.columns = sequence{class: "MappedSequence", values: rows}, nil
	return &other
}

func (*table) TypeName() string { return "Table" }

func (t *table) Equal(other any) bool { return other == t }

func (t *table) row(i int) value.Tuple { return t.values[i].(*sequence).values }

func (t *table) cells(column int) []any {
	cells := make([]any, t.Len())
	for i := range cells {
		cells[i] = t.row(i)[column]
	}
	return cells
}

func (t *table) matrix() *value.List {
	rows := make([]any, t.Len())
	for i := range rows {
		rows[i] = t.row(i)
	}
	return value.NewList(rows...)
}

func (t *table) Attr(name string) (any, bool) {
	switch name {
	case "rows":
		return &t.sequence, true
	case "row_names":
		return nil, true
	case "column_names":
		return t.names, true
	case "column_types":
		kinds := make(value.Tuple, len(t.kinds))
		for i, kind := range t.kinds {
			kinds[i] = kind
		}
		return kinds, true
	case "columns":
		if t.columns == nil {
			t.columns = &sequence{class: "MappedSequence", places: t.places}
			for i, name := range t.names {
				t.columns.values = append(t.columns.values, &tableColumn{sequence{class: "Column", values: t.cells(i)}, name, i, t.kinds[i]})
			}
		}
		return t.columns, true
	}
	method := t.method(name)
	return method, method != nil
}

func (t *table) method(name string) jinja.Builtin {
	switch name {
	case "select":
		return func(a jinja.Args) any { return t.pick(oneOrMany(a.Accept("key").At(0))) }
	case "exclude":
		return func(a jinja.Args) any {
			return t.pick(slices.DeleteFunc(slices.Clone(t.names), value.NewSet(oneOrMany(a.Accept("key").At(0))...).Contains))
		}
	case "where":
		return func(a jinja.Args) any { return t.where(a) }
	case "find":
		return func(a jinja.Args) any {
			first, _ := t.where(a).Item(0)
			return first
		}
	case "order_by":
		return t.orderBy
	case "limit":
		return t.limit
	case "distinct":
		return t.distinct
	case "group_by":
		return t.groupBy
	case "rename":
		return t.rename
	case "merge":
		return t.merge
	case "print_table", "print_csv", "print_json", "print_structure":
		return t.printer(name)
	case "aggregate", "compute", "join", "pivot", "normalize", "denormalize", "homogenize", "bins", "to_csv", "to_json",
		"print_bars", "print_html", "bar_chart", "column_chart", "line_chart", "scatterplot":
		return func(jinja.Args) any {
			jinja.Raise("xform does not support the method '%s' of a query's result; do that work in the query", name)
			return nil
		}
	}
	return nil
}

// place returns the index of the column with that name or number.
func (t *table) place(key any) int {
	name, _ := (&sequence{values: t.names, places: t.places}).Item(key)
	place, ok := t.places.Get(name)
	if !ok {
		jinja.Raise("the result has no column %s; its columns are %s", value.Repr(key), value.Repr(t.names))
	}
	return place.(int)
}

func (t *table) pick(keys []any) *table {
	names, kinds, cells := make([]any, len(keys)), make([]cellKind, len(keys)), make([]value.Tuple, t.Len())
	for i, key := range keys {
		place := t.place(key)
		names[i], kinds[i] = t.names[place], t.kinds[place]
		for row := range cells {
			cells[row] = append(cells[row], t.row(row)[place])
		}
	}
	return t.derive(names, kinds, cells)
}

// keys returns each row's key: a column's cell, those of several or all, or a macro's result.
func (t *table) keys(a jinja.Args, key any) []any {
	if names, several := value.AsSlice(key); several {
		return t.pick(names).matrix().Items
	}
	switch {
	case key == nil:
		return t.matrix().Items
	case !jinja.IsCallable(key):
		return t.cells(t.place(key))
	}
	keys := make([]any, t.Len())
	for i, row := range t.values {
		keys[i] = a.Call(key, row)
	}
	return keys
}

func (t *table) where(a jinja.Args) *table {
	var rows []any
	for i, keep := range t.keys(a, a.Accept("test").At(0)) {
		if value.Truthy(keep) {
			rows = append(rows, t.values[i])
		}
	}
	return t.withRows(rows)
}

func (t *table) orderBy(a jinja.Args) any {
	a = a.Accept("key", "reverse?")
	keys, order := t.keys(a, a.At(0)), make([]int, t.Len())
	for i := range order {
		order[i] = i
	}
	direction := 1
	if a.Bool(1) {
		direction = -1
	}
	slices.SortStableFunc(order, func(i, j int) int { return direction * compareCells(keys[i], keys[j]) })
	rows := make([]any, len(order))
	for i, from := range order {
		rows[i] = t.values[from]
	}
	return t.withRows(rows)
}

func (t *table) limit(a jinja.Args) any {
	a = a.Accept("start_or_stop?", "stop?", "step?")
	bound := func(i, fallback int) int {
		n := a.IntOr(i, fallback)
		if n < 0 {
			n += t.Len()
		}
		return max(0, min(n, t.Len()))
	}
	start, stop, step := 0, bound(0, t.Len()), a.IntOr(2, 1)
	if a.Bool(1) || a.Bool(2) {
		start, stop = bound(0, 0), bound(1, t.Len())
	}
	if step < 1 {
		jinja.Raise("the step of '%s' must be at least 1", a.Name)
	}
	var rows []any
	for i := start; i < stop; i += min(step, stop) {
		rows = append(rows, t.values[i])
	}
	return t.withRows(rows)
}

// groups returns the distinct keys in order of appearance, and the rows of each.
func (t *table) groups(a jinja.Args, key any) (places *value.Dict, groups [][]any) {
	places = value.NewDict()
	for i, key := range t.keys(a, key) {
		place, seen := places.Get(key)
		if !seen {
			place, groups = len(groups), append(groups, nil)
			places.Set(key, place)
		}
		groups[place.(int)] = append(groups[place.(int)], t.values[i])
	}
	return places, groups
}

func (t *table) distinct(a jinja.Args) any {
	_, groups := t.groups(a, a.Accept("key?").At(0))
	rows := make([]any, len(groups))
	for i, group := range groups {
		rows[i] = group[0]
	}
	return t.withRows(rows)
}

func (t *table) groupBy(a jinja.Args) any {
	places, groups := t.groups(a, a.Accept("key", "key_name?", "key_type?").At(0))
	tables := &sequence{class: "TableSet", places: places}
	for _, group := range groups {
		tables.values = append(tables.values, t.withRows(group))
	}
	return tables
}

func (t *table) rename(a jinja.Args) any {
	given, names := a.Accept("column_names?").At(0), slices.Clone(t.names)
	if renames, ok := value.AsDict(given); ok {
		for i, name := range names {
			if renamed, ok := renames.Get(name); ok {
				names[i] = renamed
			}
		}
	} else if given != nil {
		if names = a.Items(given); len(names) != len(t.names) {
			jinja.Raise("'%s' got %d names for %d columns", a.Name, len(names), len(t.names))
		}
	}
	cells := make([]value.Tuple, t.Len())
	for i := range cells {
		cells[i] = t.row(i)
	}
	return t.derive(names, t.kinds, cells)
}

// merge is a class method in agate: the result has only the rows of the tables given.
func (t *table) merge(a jinja.Args) any {
	var tables []*table
	var kinds []cellKind
	places := value.NewDict()
	for _, item := range a.Items(a.Accept("tables").At(0)) {
		part, ok := item.(*table)
		if !ok {
			a.Reject(item, "a query's result")
		}
		tables = append(tables, part)
		for i, name := range part.names {
			if place, seen := places.Get(name); !seen {
				places.Set(name, len(kinds))
				kinds = append(kinds, part.kinds[i])
			} else if kinds[place.(int)] == integerKind { // which is also the kind of an empty column
				kinds[place.(int)] = part.kinds[i]
			}
		}
	}
	var cells []value.Tuple
	for _, part := range tables {
		for row := range part.Len() {
			merged := make(value.Tuple, len(kinds))
			for i, name := range part.names {
				merged[places.At(value.Str(name)).(int)] = part.row(row)[i]
			}
			cells = append(cells, merged)
		}
	}
	return t.derive(places.Keys(), kinds, cells)
}
