package sparksql

import (
	"slices"
	"strconv"
)

// This file has Spark's implicit conversions, for a reading with types.

// rank orders the types of numbers other than decimals from the narrowest.
func (t *dataType) rank() int {
	return slices.Index([]string{"TINYINT", "SMALLINT", "INT", "BIGINT", "FLOAT", "DOUBLE"}, t.label)
}

// wider returns the type that values of two types both take, or nil if Spark has none.
func (p *parser) wider(a, b *dataType) *dataType {
	switch {
	case a == nil || b == nil:
		return nil
	case a.kind == nullKind:
		return b
	case b.kind == nullKind || a.sql == b.sql:
		return a
	case a.native != nil:
		return p.wider(a.native, b)
	case b.native != nil:
		return p.wider(a, b.native)
	case a.kind == stringKind:
		return p.besideText(b)
	case b.kind == stringKind:
		return p.besideText(a)
	case a.kind.numeric() && b.kind.numeric():
		return p.widerNumber(a, b)
	case a.kind == dateKind && b.kind == timestampKind, a.kind == timestampKind && b.kind == dateKind:
		return simpleType("timestamp")
	case a.kind != b.kind || a.fields == nil || len(a.fields) != len(b.fields):
		return nil
	}
	fields := slices.Clone(a.fields)
	for i := range fields {
		part := p.wider(a.part(i), b.part(i))
		if part == nil {
			return nil
		}
		fields[i].dataType = *part
	}
	return a.withFields(fields)
}

func (p *parser) besideText(t *dataType) *dataType {
	switch {
	case t.fields != nil, t.kind == unknownKind, t.kind == variantKind, !p.ansi && (t.kind == boolKind || t.kind == binaryKind):
		return nil
	case !p.ansi:
		return simpleType("string")
	case t.kind == intKind:
		return simpleType("bigint")
	case t.kind.numeric():
		return simpleType("double")
	}
	return t
}

func (p *parser) widerNumber(a, b *dataType) *dataType {
	if a.kind != decimalKind && b.kind != decimalKind {
		if a.rank() < b.rank() {
			a, b = b, a
		}
		if p.ansi && a.label == "FLOAT" && b.kind == intKind {
			return simpleType("double")
		}
		return a
	}
	if a.kind == doubleKind || b.kind == doubleKind {
		return simpleType("double")
	}
	a, b = a.asDecimal(), b.asDecimal()
	whole := max(a.precision-a.scale, b.precision-b.scale)
	scale := min(max(a.scale, b.scale), maxPrecision-whole)
	return decimalOf(whole+scale, scale)
}

// commonType returns the type that all of the values take, or nil.
func (p *parser) commonType(values []*expr) *dataType {
	common := onlyTypeOf(nullKind)
	// Text goes first, for it may join two types that have nothing else in common.
	if !p.ansi && slices.ContainsFunc(values, func(e *expr) bool { return e.kind == stringKind }) {
		common = simpleType("string")
	}
	for _, e := range values {
		common = p.wider(common, p.typeOf(e))
	}
	return common
}

// converted returns e as a value of a type that Spark would give it without being asked.
func (p *parser) converted(e *expr, t *dataType) *expr {
	from := p.typeOf(e)
	switch {
	case t == nil || from.sql == t.sql || from.kind == nullKind || t.kind == nullKind || t.kind == intervalKind:
		return e
	case from.kind.numeric() && t.kind.numeric() && (from.kind != decimalKind || t.kind == decimalKind) && from.rank() <= max(t.rank(), 3):
		return p.plainCast(e, t)
	}
	return p.cast(e.at, e, *t, false)
}

// plainCast converts by DuckDB's rules.
func (p *parser) plainCast(e *expr, t *dataType) *expr {
	if e.typ != nil && e.typ.sql == t.sql {
		return e
	}
	return p.apply(e.at, "_cast", e, raw(t.sql), raw("CAST")).withType(t)
}

// inCommonType converts alternatives to the type that they share.
func (p *parser) inCommonType(values []*expr) []*expr {
	common := p.commonType(values)
	if common == nil {
		p.refuseMix(values)
	}
	return mapped(values, func(e *expr) *expr { return p.converted(e, common) })
}

// refuseMix fails for values that Spark does not put together, since DuckDB might.
func (p *parser) refuseMix(values []*expr) {
	common := onlyTypeOf(nullKind)
	for _, e := range values {
		t := p.typeOf(e)
		if t.kind == unknownKind || t.kind == variantKind {
			return
		}
		both := p.wider(common, t)
		if both == nil {
			p.fail(e.at, "%s and %s have no type in common", common.label, t.label).WithHint("cast one of them")
			return
		}
		common = both
	}
}

// comparedType returns the type in which Spark compares two values, or nil if DuckDB compares them alike.
func (p *parser) comparedType(left, right *expr) *dataType {
	exact := func(e *expr) bool { return e.matches("int|decimal") }
	if exact(left) && exact(right) || left.kind == right.kind && !left.matches("double|array|struct") {
		return nil
	}
	a, b := p.typeOf(left), p.typeOf(right)
	if b.kind == stringKind {
		a, b = b, a
	}
	switch {
	case p.ansi || a.kind != stringKind || b.kind == nullKind || b.kind == variantKind || b.kind == unknownKind:
		return p.wider(a, b)
	case b.kind == decimalKind && b.scale > 0:
		return simpleType("double")
	}
	return b
}

// compared returns two values in the type in which Spark compares them.
func (p *parser) compared(left, right *expr) []*expr {
	if left.bare != nil && right.bare != nil && left.bare.typ.sql == right.bare.typ.sql && left.kind != stringKind {
		return []*expr{left.stored(), right.stored()}
	}
	if left.kind == boolKind || right.kind == boolKind {
		p.refuseFraction(left)
		p.refuseFraction(right)
	}
	t := p.comparedType(left, right)
	return []*expr{p.converted(left, t), p.converted(right, t)}
}

// refuseFraction fails for a decimal that cannot hold 1, beside which Spark takes TRUE for NULL.
func (p *parser) refuseFraction(e *expr) {
	if t := p.typeOf(e); t.kind == decimalKind && t.precision == t.scale {
		p.fail(e.at, "%s cannot be compared with a BOOLEAN", t.label).WithHint("compare it with a number")
	}
}

// candidates returns a value and the choices of IN in one type.
func (p *parser) candidates(all []*expr) []*expr {
	if !slices.ContainsFunc(all, func(e *expr) bool { return !e.matches("int|decimal|null") }) {
		return all
	}
	common := p.commonType(all)
	return mapped(all, func(e *expr) *expr { return p.converted(e, common) })
}

// inTypes returns a query whose columns have the given types, where those are not nil.
func (p *parser) inTypes(at int, query rows, types []*dataType) rows {
	var names []string
	var values []*expr
	changed := false
	for i, c := range query.columns {
		names = append(names, "c"+strconv.Itoa(i))
		value := p.read(at, column{value: c.value}, names[i])
		if i >= len(types) || types[i] == nil || p.typeOf(c.value).sql == types[i].sql {
			value = value.stored()
		} else {
			value, changed = p.converted(value, types[i]).labelled(c.name), changed || c.value.kind != nullKind
		}
		values = append(values, value.as(c.name))
	}
	if !changed {
		return query
	}
	sql := cat("SELECT ", mapped(values, p.column), " FROM (", query.sql, ")", relationAlias{"converted", names}.sql()).from(at)
	return rows{sql, p.resultColumns(values)}
}

// combinedTypes returns the types of the columns of a set operation.
func (p *parser) combinedTypes(terms []rows) []*dataType {
	types := make([]*dataType, len(terms[0].columns))
	for i := range types {
		var values []*expr
		for _, term := range terms {
			if i < len(term.columns) {
				values = append(values, term.columns[i].value)
			}
		}
		if types[i] = p.commonType(values); types[i] == nil {
			p.refuseMix(values)
		}
	}
	return types
}

func (p *parser) nullIf(c *call) *expr {
	if len(c.args) != 2 || p.comparedType(c.args[0], c.args[1]) == nil {
		return nil
	}
	return p.apply(c.at, "_null_if", c.args...)
}

// unifyElement converts an array and a value for it to one type of element.
func (p *parser) unifyElement(c *call) *expr {
	if len(c.args) == 2 && c.args[0].kind == arrayKind {
		if t := p.wider(p.typeOf(c.args[0]).part(0), p.typeOf(c.args[1])); t != nil {
			c.args = []*expr{p.converted(c.args[0], arrayType(t, DuckDB)), p.converted(c.args[1], t)}
		}
	}
	return nil
}

func (p *parser) unifyCollections(c *call) *expr {
	if slices.ContainsFunc(c.args, func(e *expr) bool { return e.matches("array|map") }) {
		c.args = p.inCommonType(c.args)
	}
	return nil
}

// convertKey gives the key with which a map is asked the type of the map's keys.
func (p *parser) convertKey(c *call) *expr {
	if len(c.args) == 2 && c.args[0].kind == mapKind {
		if key := p.typeOf(c.args[0]).part(0); key.kind != c.args[1].kind {
			c.args = []*expr{c.args[0], p.converted(c.args[1], key)}
		}
	}
	return nil
}

// convertDefault gives the default of lag or lead the type of the value.
func (p *parser) convertDefault(c *call) *expr {
	if len(c.args) == 3 {
		c.args = []*expr{c.args[0], c.args[1], p.converted(c.args[2], p.typeOf(c.args[0]))}
	}
	return nil
}

func (p *parser) unifyBounds(c *call) *expr {
	if !slices.ContainsFunc(c.args, func(e *expr) bool { return e.kind != intKind }) {
		c.args = p.inCommonType(c.args)
	}
	return nil
}
