package sparksql

// namedCast is a cast that the user wrote. A column keeps its name through it.
func (p *parser) namedCast(at int, e *expr, target dataType, try bool) *expr {
	keyword := "CAST("
	if try {
		keyword = "TRY_CAST("
	}
	cast := p.cast(at, e, target, try).labelled(keyword, e.label, " AS ", target.label, ")")
	cast.field, cast.isCast = e.field, true
	cast.constant = cast.constant && cast.kind != intKind // only a bare literal has just its own digits
	return cast
}

func (p *parser) cast(at int, e *expr, target dataType, try bool) *expr {
	keyword := "CAST"
	if try || !p.ansi && target.kind != intKind && target.fields == nil { // a number that overflows an integer is an error
		keyword = "TRY_CAST"
	}
	if p.noteOperands(e); p.typing != nil && e.typ != nil && e.typ.sql == target.sql {
		return e
	}
	name := "_cast_" + string(target.kind)
	switch {
	case e.matches("variant|string") && target.fields != nil:
		e, name = p.fromJSONValue(at, e, target), "_cast"
	case e.kind == variantKind && target.kind != variantKind:
		e = p.apply(at, "_json_text", e, text("$"))
	case e.kind == nullKind, target.kind == unknownKind, target.label == "TIMESTAMP_NTZ":
		name = "_cast"
	case target.fields != nil && p.dialect == Trino:
		p.needsDuckDB(at, "a cast to a nested type")
		return e
	case target.kind == decimalKind && p.dialect == DuckDB:
		if target.precision == target.scale && target.scale < maxPrecision && e.matches("string|double") {
			e = p.cast(at, e, *decimalOf(target.precision+1, target.scale), try) // DuckDB needs room for the 1 of 1e-2
		}
		return p.apply(at, name, e, raw(target.sql), raw(keyword), integer(target.scale)).withType(&target)
	case target.fields != nil:
		e, name = p.castParts(at, e, target, try), "_cast"
	}
	return p.apply(at, name, e, raw(target.sql), raw(keyword)).withType(&target)
}

// castParts casts each part of a nested value by Spark's rules, which match fields by position.
func (p *parser) castParts(at int, e *expr, target dataType, try bool) *expr {
	each := func(array *expr, target dataType) *expr {
		return p.each(at, array, func(element *expr) *expr { return p.cast(at, element, target, try) })
	}
	switch target.kind {
	case arrayKind:
		return each(e, target.fields[0].dataType)
	case mapKind:
		return p.apply(at, "map_from_arrays",
			each(p.apply(at, "map_keys", e), target.fields[0].dataType), each(p.apply(at, "map_values", e), target.fields[1].dataType))
	}
	var members []*expr
	for i, f := range target.fields {
		members = append(members, p.cast(at, p.fieldAt(e, i), f.dataType, try).as(f.name))
	}
	return p.apply(at, "_where_present", e, p.structOf(at, members))
}
