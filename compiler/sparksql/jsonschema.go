package sparksql

import (
	"maps"
	"slices"
	"strings"

	"xform/compiler/sqlscan"
)

// inferred is the type of a JSON value. The zero value is that of null.
type inferred struct {
	name    string
	element *inferred
	fields  map[string]inferred
}

// schemaOfJSON gives the type of a constant document as a constant. Spark's JSON may have single
// quotes, so its tokens are read as SQL's.
func (p *parser) schemaOfJSON(c *call) *expr {
	if len(c.args) != 1 {
		return nil
	}
	sample := within(p, p.constantOf(c.args[0], "the document of schema_of_json"), c.args[0].at, p.jsonType)
	e := text(sample.String())
	e.at = c.at
	return e
}

func (p *parser) jsonType() inferred {
	defer p.nest()()
	switch {
	case p.accept("["):
		var element inferred
		for more := !p.sees("]"); more; more = p.accept(",") {
			element = element.merge(p.jsonType())
		}
		p.expect("]")
		return inferred{name: "ARRAY", element: &element}
	case p.accept("{"):
		fields := map[string]inferred{}
		for more := !p.sees("}"); more; more = p.accept(",") {
			name := p.stringValue()
			p.expect(":")
			fields[name] = p.jsonType()
		}
		p.expect("}")
		return inferred{name: "STRUCT", fields: fields}
	case p.accept("null"):
		return inferred{}
	case p.acceptOne("true", "false") != "":
		return inferred{name: "BOOLEAN"}
	case p.accept("-") || p.seesNumber(0):
		if strings.ContainsAny(p.take().Text, ".eE") {
			return inferred{name: "DOUBLE"}
		}
		return inferred{name: "BIGINT"}
	}
	p.stringValue()
	return inferred{name: "STRING"}
}

func (t inferred) merge(other inferred) inferred {
	switch both := t.name + " " + other.name; {
	case t.name == "":
		return other
	case both == "ARRAY ARRAY":
		*t.element = t.element.merge(*other.element)
	case both == "STRUCT STRUCT":
		for name, f := range other.fields {
			t.fields[name] = t.fields[name].merge(f)
		}
	case both == "BIGINT DOUBLE", both == "DOUBLE BIGINT":
		return inferred{name: "DOUBLE"}
	case other.name != "" && other.name != t.name:
		return inferred{name: "STRING"}
	}
	return t
}

func (t inferred) String() string {
	switch t.name {
	case "":
		return "STRING"
	case "ARRAY":
		return "ARRAY<" + t.element.String() + ">"
	case "STRUCT":
		return "STRUCT<" + strings.Join(mapped(slices.Sorted(maps.Keys(t.fields)), func(name string) string {
			if !sqlscan.IsPlainName(name) && !sqlscan.IsReserved(name) {
				return "`" + strings.ReplaceAll(name, "`", "``") + "`: " + t.fields[name].String()
			}
			return name + ": " + t.fields[name].String()
		}), ", ") + ">"
	}
	return t.name
}
