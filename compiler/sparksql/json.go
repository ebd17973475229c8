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
	e := p.fromJSONValue(c.at, p.apply(c.at, "_json_document", c.args[0], text(string(schema.kind))), schema)
	return p.apply(c.at, "_cast", e, raw(schema.sql), raw("CAST")).withType(&schema)
}

// fromJSONValue reads each part by Spark's rules, under which a value of another JSON type is NULL.
func (p *parser) fromJSONValue(at int, document *expr, t dataType) *expr {
	structure, _ := json.Marshal(jsonStructure(t))
	return p.convertJSON(at, p.apply(at, "_json_transform", document, text(string(structure))), t)
}

// jsonStructure is the shape of t with JSON in place of each scalar.
func jsonStructure(t dataType) any {
	switch t.kind {
	case arrayKind:
		return []any{jsonStructure(t.fields[0].dataType)}
	case mapKind:
		return "MAP(VARCHAR, JSON)"
	case structKind:
		fields := map[string]any{}
		for _, f := range t.fields {
			fields[f.name] = jsonStructure(f.dataType)
		}
		return fields
	}
	return "JSON"
}

func (p *parser) convertJSON(at int, shaped *expr, t dataType) *expr {
	switch t.kind {
	case arrayKind:
		return p.each(at, shaped, func(element *expr) *expr { return p.convertJSON(at, element, t.fields[0].dataType) })
	case mapKind:
		values := p.each(at, p.apply(at, "map_values", shaped), func(value *expr) *expr { return p.fromJSONValue(at, value, t.fields[1].dataType) })
		return p.apply(at, "map_from_arrays", p.apply(at, "map_keys", shaped), values)
	case structKind:
		fields := p.function(at, p.typeOf(shaped), func(object *expr) *expr {
			return p.apply(at, "_where_present", object, p.structOf(at, mapped(t.fields, func(f field) *expr {
				return p.convertJSON(at, p.member(object, f.name), f.dataType).as(f.name)
			})))
		})
		return p.apply(at, "_let", shaped, fields)
	}
	return p.apply(at, "_json_scalar", shaped, text(string(t.kind)), raw(t.sql))
}
