package sparksql

import (
	"cmp"
	"strconv"
	"strings"
)

// generator is a call of a function that gives rows or several columns.
type generator struct {
	name  string // without _outer
	outer bool   // an empty input gives one row of NULLs
	args  []*expr
	at    int
}

func generatorNames() []string {
	return []string{"explode", "explode_outer", "posexplode", "posexplode_outer", "inline", "inline_outer", "stack", "json_tuple"}
}

func (g generator) multiplies() bool { return g.name != "json_tuple" }

func (p *parser) seesGenerator() bool {
	return p.peek(1).Is("(") && isOneOf(p.peek(0), generatorNames()...)
}

func (p *parser) generator(outer bool) generator {
	g := generator{at: p.offset()}
	g.name, g.outer = strings.CutSuffix(strings.ToLower(p.name()), "_outer")
	g.outer = g.outer || outer
	g.args = bracketed(p, func() *expr {
		if p.peek(1).Is("=") && p.peek(2).Is(">") && isOneOf(p.peek(0), "collection", "input") {
			p.next += 3
		}
		return p.value()
	})
	if several := g.name == "stack" || g.name == "json_tuple"; several != (len(g.args) > 1) {
		p.stop(g.at, "%s cannot take %d arguments", g.name, len(g.args))
	}
	return g
}

// generatedTable writes a generator as a relation that may read those before it.
func (p *parser) generatedTable(g generator, alias string, names []string) *fragment {
	alias = cmp.Or(alias, p.freshAlias())
	if p.dialect == DuckDB || !g.multiplies() {
		items := p.generated(g, names)
		p.addRelation(relationAlias{name: alias}, p.resultColumns(items))
		return cat("LATERAL (SELECT ", mapped(items, p.column), ") AS ", quote(alias))
	}
	if g.name != "explode" || g.outer {
		p.needsDuckDB(g.at, "a generator other than plain explode")
	}
	return cat("UNNEST(", g.args[0], ")", relationAlias{alias, g.explodedNames(names)}.sql())
}

// explodedNames returns the given names, or else Spark's.
func (g generator) explodedNames(given []string) []string {
	if given != nil {
		return given
	}
	names := []string{"col"}
	if g.args[0].kind == mapKind {
		names = []string{"key", "value"}
	}
	if g.name == "posexplode" {
		return append([]string{"pos"}, names...)
	}
	return names
}

// generated writes a generator as items of a select list, where DuckDB steps through several
// unnests together.
func (p *parser) generated(g generator, names []string) []*expr {
	unnest := func(array *expr) *expr {
		if g.outer {
			array = p.apply(g.at, "_or_one_null", array)
		}
		return p.variable(p.apply(g.at, "_unnest", array), p.typeOf(array).part(0))
	}
	p.noteOperands(g.args...)
	var columns []*expr
	prefix := "col"
	switch input := g.args[0]; g.name {
	case "json_tuple":
		prefix = "c"
		for _, key := range g.args[1:] {
			columns = append(columns, p.apply(g.at, "_tuple_field", input, text(jsonKey("$", p.constantOf(key, "a key of json_tuple")))))
		}
	case "stack":
		columns = mapped(p.stacked(g), unnest)
	case "inline":
		if names == nil && p.typing != nil && input.kind == arrayKind {
			names = mapped(p.typeOf(input).part(0).fields, func(f field) string { return f.name })
		}
		if names == nil {
			fields := p.apply(g.at, "_unnest_fields", input)
			fields.kind = starKind
			return []*expr{fields}
		}
		for i := range names {
			columns = append(columns, p.fieldAt(unnest(input), i))
		}
	default:
		names = g.explodedNames(names)
		arrays := []*expr{input}
		if g.name == "explode" && len(names) == 2 || len(names) == 3 {
			arrays = []*expr{p.apply(g.at, "map_keys", input), p.apply(g.at, "map_values", input)}
		}
		if g.name == "posexplode" {
			arrays = append([]*expr{p.apply(g.at, "_positions", arrays[0])}, arrays...)
		}
		columns = mapped(arrays, unnest)
	}
	if names != nil && len(names) != len(columns) {
		p.stop(g.at, "%s gives %d columns, and has %d names", g.name, len(columns), len(names))
	}
	for i := range columns {
		if columns[i].alias = prefix + strconv.Itoa(i); names != nil {
			columns[i].alias = names[i]
		}
	}
	return columns
}

// stacked returns an array for each column of stack(rows, cells...).
func (p *parser) stacked(g generator) []*expr {
	cells := g.args[1:]
	rows, err := strconv.Atoi(p.constantOf(g.args[0], "the number of rows"))
	if err != nil || rows < 1 || rows > len(cells) {
		p.stop(g.at, "stack needs a number of rows from 1 to the number of values")
	}
	width := (len(cells) + rows - 1) / rows
	arrays := make([]*expr, width)
	for column := range arrays {
		values := make([]*expr, rows)
		for row := range values {
			if values[row] = null(); row*width+column < len(cells) {
				values[row] = cells[row*width+column]
			}
		}
		arrays[column] = p.apply(g.at, "array", values...)
	}
	return arrays
}
