package sparksql

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"xform/compiler/sqlscan"
)

func jsonKey(path, key string) string {
	return path + `."` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(key) + `"`
}

// extraction reads the path of column:a.b[0]['c']. Names without brackets match in any case.
func (p *parser) extraction(at int, source *expr) *expr {
	path, name := "$", source.field
	var caseless []string
	for first := true; ; first = false {
		switch {
		case first && p.peek(0).IsName(), p.peek(1).IsName() && p.accept("."):
			name = p.name()
			path, caseless = jsonKey(path, name), append(caseless, name)
		case p.accept("[", "*", "]"):
			path += "[*]"
		case p.accept("["):
			if p.peek(0).Kind == sqlscan.String {
				name = p.stringValue()
				path = jsonKey(path, name)
			} else {
				path += "[" + strconv.Itoa(p.size()) + "]"
			}
			p.expect("]")
		case first:
			p.unexpected("a JSON path")
		case p.sees(":") && p.peek(1).IsName() && p.accept(":"):
			name = p.name()
			path, caseless = jsonKey(path, name), append(caseless, name)
		default:
			e := p.extracted(at, source, path, caseless).labelled(name)
			e.field = name
			return e
		}
	}
}

func (p *parser) extracted(at int, source *expr, path string, caseless []string) *expr {
	function := "_json_text"
	switch {
	case strings.Contains(path, "[*]"):
		function = "_json_all"
	case source.kind == variantKind:
		return p.apply(at, "_json_node", source, text(path))
	}
	recased := source
	for _, name := range caseless {
		recased = p.apply(at, "_recase_key", recased, text(`(?i)"`+regexp.QuoteMeta(name)+`"(\s*:)`), text(`"`+strings.ReplaceAll(name, `\`, `\\`)+`"\1`))
	}
	if caseless == nil || function == "_json_all" {
		return p.apply(at, function, recased, text(path))
	}
	return p.apply(at, "coalesce", p.apply(at, function, source, text(path)), p.apply(at, function, recased, text(path)))
}

// jsonPathArgument translates a constant path of get_json_object.
func (p *parser) jsonPathArgument(c *call) *expr {
	spelled := p.constantOf(c.args[0], "a JSON path")
	rest, valid := strings.CutPrefix(spelled, "$")
	path := "$"
	for valid && rest != "" {
		var step string
		switch {
		case strings.HasPrefix(rest, "['"):
			step, rest, valid = strings.Cut(rest[2:], "']")
			path = jsonKey(path, step)
		case rest[0] == '[':
			step, rest, valid = strings.Cut(rest[1:], "]")
			valid = valid && (step == "*" || step != "" && strings.Trim(step, "0123456789") == "")
			path += "[" + step + "]"
		default:
			end := 1 + strings.IndexAny(rest[1:]+".", ".[")
			valid = rest[0] == '.' && end > 1 && rest[1:end] != "*"
			path, rest = jsonKey(path, rest[1:end]), rest[end:]
		}
	}
	if !valid || strings.Count(path, "[*]") > 1 {
		p.fail(c.args[0].at, "the JSON path %s is not supported", spelled).WithHint("write a path such as $.a.b[0] or $.a[*].b")
	}
	e := text(path)
	if strings.Contains(path, "[*]") {
		e.kind = arrayKind
	}
	return e
}

func (p *parser) variantGet(c *call) *expr {
	if len(c.args) < 2 || len(c.args) > 3 {
		return nil
	}
	part := p.apply(c.at, "_json_part", c.args[:2]...)
	if len(c.args) == 2 {
		return part
	}
	target := within(p, p.constantOf(c.args[2], "the type"), c.args[2].at, p.dataType)
	return p.cast(c.at, part, target, c.name == "try_variant_get")
}

func (p *parser) fromJSON(c *call) *expr {
	if len(c.args) == 3 {
		p.fail(c.args[2].at, "the options of from_json are not supported").WithHint("read the field as a STRING, and convert it")
		return null()
	}
	if len(c.args) != 2 {
		return nil
	}
	schema := within(p, p.constantOf(c.args[1], "the schema of from_json"), c.args[1].at, p.schema)
	form := string(schema.kind)
	if schema.kind == arrayKind && schema.part(0).kind == structKind {
		form = "structs" // one object will do for them
	}
	e := p.fromJSONValue(c.at, p.apply(c.at, "_json_document", c.args[0], text(form)), schema)
	return p.apply(c.at, "_cast", e, raw(schema.sql), raw("CAST")).withType(&schema)
}

// fromJSONValue reads each part by Spark's rules, under which a value of another JSON type is NULL.
func (p *parser) fromJSONValue(at int, value *expr, t dataType) *expr {
	// parts returns a nested value with JSON for each of its parts.
	parts := func(of *expr, structure any, shape *dataType) *expr {
		spelled, _ := json.Marshal(structure)
		return p.apply(at, "_json_transform", of, text(string(spelled))).withType(shape)
	}
	part := simpleType("variant")
	switch t.kind {
	case arrayKind:
		return p.allRead(parts(value, []string{"JSON"}, arrayType(part, DuckDB)), func(element *expr) *expr { return p.fromJSONValue(at, element, *t.part(0)) })
	case mapKind:
		shape := mapType(simpleType("string"), part)
		return p.let(parts(p.apply(at, "_json_object", value), shape.sql, shape), func(entries *expr) *expr {
			values := p.allRead(p.apply(at, "map_values", entries), func(value *expr) *expr { return p.fromJSONValue(at, value, *t.part(1)) })
			return p.apply(at, "map_from_arrays", p.apply(at, "map_keys", entries), values)
		})
	case structKind:
		structure := map[string]string{}
		for _, f := range t.fields {
			structure[f.name] = "JSON"
		}
		shape := structType(mapped(t.fields, func(f field) field { return field{f.name, *part} }), DuckDB)
		return p.let(parts(p.apply(at, "_json_object", value), structure, shape), func(object *expr) *expr {
			return p.apply(at, "_where_present", object, p.structOf(at, mapped(t.fields, func(f field) *expr {
				return p.fromJSONValue(at, p.member(object, f.name), f.dataType).as(f.name)
			})))
		})
	}
	return p.apply(at, "_json_scalar", value, text(string(t.kind)), raw(t.sql))
}

// allRead converts each value of an array, and gives NULL if one has another type.
func (p *parser) allRead(values *expr, convert func(*expr) *expr) *expr {
	return p.let(values, func(given *expr) *expr {
		return p.apply(values.at, "_all_read", given, p.each(values.at, given, convert))
	})
}
