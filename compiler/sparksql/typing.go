package sparksql

import (
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// outline is what the reading without types leaves for the one with them.
type outline struct {
	needsTypes, hasTimeWindow bool
	froms                     map[int]int // for the first token of each SELECT, the token of its FROM
	reads                     map[int]int // for the first token of each read, its index in Query.Reads
}

// typing is the state of a reading with types.
type typing struct {
	describe graph.Describe
	reads    []Read
	inputs   [][]graph.Field // the columns of each read
	answers  map[string]*dataType
	// unresolved is the offset plus one of a name whose type was needed, and which no relation has.
	unresolved int
}

// typeOf returns the type of an expression, which is unknown in a reading without types.
func (p *parser) typeOf(e *expr) *dataType {
	switch {
	case p.typing == nil || e.lambda != nil || e.kind == starKind:
		return &dataType{kind: unknownKind}
	case e.typ != nil:
	case e.matches("null|bool|string|binary|date|timestamp|variant|days|months|interval"):
		e.typ = onlyTypeOf(e.kind)
	default:
		e.typ = p.probe(e)
	}
	return e.typ
}

// probe asks the engine for the type of an expression. Each part whose type is known gives way to a
// column of that type, so the question names no table, and holds wherever the expression stands.
func (p *parser) probe(e *expr) *dataType {
	var columns []string
	unresolved := 0
	sql := e.sql.render(p.source, func(f *fragment) (string, bool) {
		if f.names != nil {
			f.standIn, f.names = p.typeOf(f.names).sql, nil
		}
		switch {
		case f.unresolved:
			unresolved = f.place
		case f.isWindow:
			return "()", true
		case f.standIn == "":
			return "", false
		case !slices.Contains(columns, f.standIn):
			columns = append(columns, f.standIn)
		}
		return quote(f.standIn), true
	})
	if unresolved > 0 {
		p.typing.unresolved = unresolved
		return &dataType{kind: unknownKind}
	}
	from := ""
	if columns != nil {
		nulls := mapped(columns, func(name string) string { return "CAST(NULL AS " + name + ") AS " + quote(name) })
		from = " FROM (SELECT " + strings.Join(nulls, ", ") + ") GROUP BY " + strings.Join(mapped(columns, quote), ", ")
	}
	t := p.typing.answers[sql.Body]
	if t == nil {
		if len(p.problems) > 0 { // what failed has left a placeholder, which may not bind
			panic(stopped{})
		}
		fields, err := p.typing.describe(diag.Surround("SELECT ", sql, from))
		if err != nil {
			p.problems.Add(diag.Wrap(p.source.ErrorAt(e.at, "").Pos, err))
			panic(stopped{})
		}
		t = engineType(fields[0].Type)
		p.typing.answers[sql.Body] = t
	}
	if columns != nil { // a constant must stay one
		e.sql.standIn = t.sql
	}
	return t
}

// settled returns e with its kind, where the engine can tell that.
func (p *parser) settled(e *expr) *expr {
	if p.typing == nil || e.kind != unknownKind || e.constant || e.sql.unresolved {
		return e
	}
	return p.ofType(e, p.typeOf(e))
}

// ofType returns e as a value of a type. One that Spark lacks is converted to the nearest that it has.
func (p *parser) ofType(e *expr, t *dataType) *expr {
	if p.typing == nil || t.kind == nullKind && !e.plain { // raise_error has no type, and must stay
		return e
	}
	known := *e
	if known.typ = t; t.kind != intervalKind || !e.matches("days|months") {
		known.kind = t.kind
	}
	if t.native == nil {
		return &known
	}
	converted := known
	converted.sql = p.apply(e.at, "_native", &known, boolean(strings.Contains(t.sql, "ZONE") || strings.Contains(t.sql, "TZ")), raw(t.native.sql)).sql
	converted.typ, converted.bare = t.native, &known
	return &converted
}

// variable returns a name that stands for any value of a type.
func (p *parser) variable(e *expr, t *dataType) *expr {
	if p.typing == nil || t == nil {
		return e
	}
	e.sql = cat(e)
	if e.sql.standIn = t.sql; t.sql == "" {
		e.sql.unresolved = true
		e.sql.from(e.at)
	}
	return p.ofType(e, t)
}

// stored returns a column in the type that it has in its table, and anything else as it is.
func (e *expr) stored() *expr {
	if e.bare == nil || !e.plain {
		return e
	}
	return e.bare.as(e.alias)
}

// withType notes the type of a result, so that the engine need not be asked.
func (e *expr) withType(t *dataType) *expr {
	known := e.ofKind(t.kind)
	known.typ = t
	return known
}

// lambdaTypes returns the types of the parameters of the next argument of a call, if it is a lambda.
func (p *parser) lambdaTypes(c *call) []*dataType {
	if p.typing == nil || len(c.args) == 0 {
		return nil
	}
	if c.name == "_fold" || c.name == "_lanes" {
		return []*dataType{hashState(), hashState()}
	}
	first, last := p.typeOf(c.args[0]), p.typeOf(c.args[len(c.args)-1])
	switch c.name {
	case "_let":
		return []*dataType{first}
	case "aggregate", "reduce":
		return []*dataType{p.typeOf(c.args[min(1, len(c.args)-1)]), first.part(0)}
	case "zip_with", "array_sort":
		return []*dataType{first.part(0), last.part(0)}
	case "map_filter", "transform_keys", "transform_values":
		return []*dataType{first.part(0), first.part(1)}
	}
	return []*dataType{first.part(0), simpleType("int")}
}

// typedTranslator returns the translator of a call whose meaning depends on exact types, or nil.
func typedTranslator(name string) translator {
	switch name {
	case "+", "-", "*", "/", "%", "mod", "div", "pmod", "try_divide", "try_mod", "&", "|", "^":
		return (*parser).arithmetic
	case "sum", "try_sum", "avg", "mean", "try_avg":
		return (*parser).decimalAggregate
	case "round", "bround", "floor", "ceil":
		return (*parser).roundDecimal
	case "_text", "_string":
		return (*parser).printed
	case "to_json":
		return (*parser).toJSON
	case "array_join":
		return (*parser).joinPrinted
	case "hash", "xxhash64":
		return (*parser).hashed
	case "nullif":
		return (*parser).nullIf
	case "array_contains", "array_position", "array_remove", "array_append", "array_prepend":
		return (*parser).unifyElement
	case "concat", "array_union", "array_intersect", "array_except", "arrays_overlap", "map_concat":
		return (*parser).unifyCollections
	case "_subscript", "element_at", "try_element_at", "map_contains_key":
		return (*parser).convertKey
	case "sequence":
		return (*parser).unifyBounds
	case "lag", "lead":
		return (*parser).convertDefault
	}
	return nil
}
