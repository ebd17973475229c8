package sparksql

import (
	"encoding/json"
	"strings"
)

// printed writes a value as a cast to STRING does, where its type decides that.
func (p *parser) printed(c *call) *expr {
	e := c.args[0]
	part := func(value *expr) *expr { return p.apply(c.at, "coalesce", p.apply(c.at, "_text", value), text("null")) }
	switch {
	case e.kind == decimalKind:
		return p.decimalText(e, !p.ansi)
	case c.name == "_string":
		return nil
	case e.kind == arrayKind:
		return p.enclosed("[", p.each(c.at, e, part), ", ", "]")
	case e.kind == mapKind:
		return p.enclosed("{", p.eachEntry(e, func(key, value *expr) *expr {
			return p.apply(c.at, "concat", part(key), text(" -> "), part(value))
		}), ", ", "}")
	case e.kind == structKind:
		return p.withFields(e, func(fields []*expr) *expr {
			return p.enclosed("{", p.apply(c.at, "array", mapped(fields, part)...), ", ", "}")
		})
	}
	return nil
}

// decimalText writes a decimal. Java's own form has an exponent for less than a millionth.
func (p *parser) decimalText(e *expr, java bool) *expr {
	t := p.typeOf(e)
	switch {
	case java && t.scale > minScale:
		return p.apply(e.at, "_java_decimal", p.apply(e.at, "_fraction_text", e))
	case t.precision == t.scale:
		return p.apply(e.at, "_fraction_text", e)
	}
	return p.apply(e.at, "_varchar", e)
}

// joinPrinted gives array_join the elements as Spark prints them.
func (p *parser) joinPrinted(c *call) *expr {
	if len(c.args) > 1 && c.args[0].kind == arrayKind {
		c.args = append([]*expr{p.converted(c.args[0], arrayType(simpleType("string"), DuckDB))}, c.args[1:]...)
	}
	return nil
}

// enclosed joins the texts of an array that are not NULL, between brackets.
func (p *parser) enclosed(open string, texts *expr, separator, closer string) *expr {
	return p.apply(texts.at, "_enclosed", text(open), texts, text(separator), text(closer))
}

// eachEntry returns an array with a value for each entry of a map.
func (p *parser) eachEntry(e *expr, convert func(key, value *expr) *expr) *expr {
	return p.each(e.at, p.apply(e.at, "map_entries", e), func(entry *expr) *expr { return convert(p.fieldAt(entry, 0), p.fieldAt(entry, 1)) })
}

// withFields computes a value from the fields of a struct, or NULL if the struct is.
func (p *parser) withFields(e *expr, compute func(fields []*expr) *expr) *expr {
	t := p.typeOf(e)
	body := func(whole *expr) *expr {
		fields := make([]*expr, len(t.fields))
		for i, f := range t.fields {
			fields[i] = p.fieldAt(whole, i).as(f.name)
		}
		return p.apply(e.at, "_where_present", whole, compute(fields))
	}
	if e.plain {
		return body(e)
	}
	return p.let(e, body)
}

// fieldAt returns a field of a struct by its position from 0.
func (p *parser) fieldAt(e *expr, i int) *expr {
	field := p.apply(e.at, "_field_at", e, integer(i+1))
	if t := p.typeOf(e); t.kind == structKind && i < len(t.fields) {
		return p.variable(field, t.part(i))
	}
	return field
}

func (p *parser) toJSON(c *call) *expr {
	if len(c.args) != 1 || !c.args[0].matches("array|map|struct") {
		return nil
	}
	return p.jsonText(c.args[0])
}

// jsonText writes a value as to_json does, or NULL.
func (p *parser) jsonText(e *expr) *expr {
	orNull := func(value *expr) *expr { return p.apply(e.at, "coalesce", p.jsonText(value), text("null")) }
	switch e.kind {
	case arrayKind:
		return p.enclosed("[", p.each(e.at, e, orNull), ",", "]")
	case mapKind:
		return p.enclosed("{", p.eachEntry(e, func(key, value *expr) *expr {
			return p.apply(e.at, "concat", p.jsonText(p.apply(e.at, "_internal_text", key)), text(":"), orNull(value))
		}), ",", "}")
	case structKind:
		return p.withFields(e, func(fields []*expr) *expr {
			members := mapped(fields, func(field *expr) *expr {
				return p.apply(e.at, "concat", text(jsonString(field.alias)+":"), p.jsonText(field))
			})
			return p.enclosed("{", p.apply(e.at, "array", members...), ",", "}")
		})
	case decimalKind:
		return p.decimalText(e, true)
	}
	return p.apply(e.at, "_json_value", e)
}

func jsonString(value string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // any string encodes
	return strings.TrimSpace(out.String())
}
