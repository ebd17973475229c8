package lineage

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"xform/compiler/graph"
)

// from returns the scope that a FROM clause makes.
func (t tracer) from(ref object, ctes *cte, outer *scope) *scope {
	if ref.text("type") == "JOIN" {
		return t.join(ref, ctes, outer)
	}
	s := &scope{tracer: t, ctes: ctes, outer: outer, all: &relation{}}
	name, found := graph.Relation{}, unknownRelation()
	switch ref.text("type") {
	case "EMPTY":
		return s
	case "BASE_TABLE":
		name = tableName(ref)
		if named := ctes.find(name); named != nil {
			found = named.relation()
		} else if table := t.input(name); table != nil {
			found = table.relation()
		}
	case "SUBQUERY":
		found = t.query(ref.at("subquery").at("node"), ctes, outer)
	case "EXPRESSION_LIST":
		found = s.values(ref)
	case "TABLE_FUNCTION":
		name.Name, found = ref.at("function").function(), s.tableFunction(ref)
	case "PIVOT":
		found = t.from(ref.at("source"), ctes, outer).pivot(ref)
	}
	if alias := ref.text("alias"); alias != "" {
		name = graph.Relation{Name: alias}
	}
	s.all = found.as(name.Name, ref.texts("column_name_alias"))
	s.tables = []binding{{name.Key(), s.all}}
	return s
}

func (t tracer) join(ref object, ctes *cte, outer *scope) *scope {
	left := t.from(ref.at("left"), ctes, outer)
	// DuckDB lets the right side of any join read the left, with or without LATERAL.
	left.beside = true
	right := t.from(ref.at("right"), ctes, left)
	kind, shared := ref.text("join_type"), ref.texts("using_columns")
	natural := ref.text("ref_type") == "NATURAL"
	if natural {
		for _, c := range left.all.columns {
			if right.all.place(c.name) >= 0 {
				shared = append(shared, c.name)
			}
		}
	}
	joined, keys := joinColumns(kind, left.all, right.all, shared)
	if natural && joined.rest != nil {
		// Any of the columns may be one that the two sides share.
		for i, c := range joined.columns {
			joined.columns[i] = c.or(unknownColumn(""))
		}
		joined.rest, keys.unknown = anyUnknown, true
	}
	s := &scope{tracer: t, ctes: ctes, outer: outer, all: joined, tables: slices.Concat(left.tables, right.tables)}
	rows := blend(left.all.rows, right.all.rows, keys, s.value(ref.at("condition")).flow)
	if kind == "SEMI" || kind == "ANTI" {
		s.all, s.tables = &relation{columns: left.all.columns, rest: left.all.rest}, left.tables
	}
	s.all.rows = rows
	return s
}

// joinColumns returns what * stands for in a join, and the flow of the shared columns.
func joinColumns(kind string, left, right *relation, shared []string) (*relation, flow) {
	out := &relation{columns: slices.Clone(left.columns), rest: left.rest.combine(right.rest, undecided)}
	var keys []flow
	merged := map[int]bool{}
	for _, name := range shared {
		ours, theirs := left.get(name), right.get(name)
		keys, merged[right.place(name)] = append(keys, ours.flow, theirs.flow), true
		switch kind {
		case "RIGHT":
			ours = theirs.named(ours.name)
		case "FULL", "OUTER":
			ours = ours.or(theirs)
		}
		if i := left.place(name); i >= 0 {
			out.columns[i] = ours
		} else {
			out.columns = append(out.columns, ours)
		}
	}
	for i, c := range right.columns {
		if !merged[i] {
			out.columns = append(out.columns, c)
		}
	}
	return out, blend(keys...)
}

func (s *scope) values(ref object) *relation {
	out := &relation{}
	for _, row := range ref.items("values") {
		i := 0
		eachObject(row, func(cell object) {
			if i == len(out.columns) {
				out.columns = append(out.columns, s.value(cell).named("col"+strconv.Itoa(i)))
			} else {
				out.columns[i] = out.columns[i].or(s.value(cell))
			}
			i++
		})
	}
	return out
}

func (s *scope) tableFunction(ref object) *relation {
	call := ref.at("function")
	name, arguments := call.function(), call.objects("children")
	only := cmp.Or(ref.text("alias"), name) // a function's one column takes the table's alias
	made := s.operands(call)
	out := &relation{rows: made}
	switch {
	case name == "unnest" && len(arguments) == 1:
		out.columns = []column{s.value(arguments[0]).element().named(only)}
		out.columns[0].synonym = name
	case name == "range" || name == "generate_series":
		out.columns = []column{{name: only, synonym: name, flow: made}}
	case name == "json_each" || name == "json_tree":
		for _, name := range strings.Fields("key value type atom id parent fullkey path") {
			out.columns = append(out.columns, column{name: name, flow: made})
		}
	case name == "unnest":
		out.rest = func(name string) (column, bool) { return column{name: name, flow: made}, true }
	case strings.HasPrefix(name, "read_") || strings.HasSuffix(name, "_scan"):
		out.rest = anyUnknown
		if len(arguments) > 0 {
			if file, ok := arguments[0].constant(); ok {
				if table := s.input(graph.Relation{Name: file}); table != nil {
					out = table.relation()
				}
			}
		}
	default:
		out = unknownRelation()
	}
	if ref.text("with_ordinality") == "WITH_ORDINALITY" {
		out.columns = append(out.columns, column{name: "ordinality", flow: made})
	}
	return out
}
