package sparksql

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// translator translates a call that no line of the library can describe. It returns nil to
// leave the call, which it may have changed, to the library.
type translator func(*parser, *call) *expr

func builtIn(name string) translator {
	switch name {
	case "struct":
		return func(p *parser, c *call) *expr {
			p.needsDuckDB(c.at, "struct")
			return p.structOf(c.at, c.args)
		}
	case "named_struct":
		return (*parser).namedStruct
	case "map":
		return (*parser).mapOf
	case "concat":
		return (*parser).concat
	case "concat_ws":
		return (*parser).concatWithSeparator
	case "decode":
		return (*parser).decode
	case "first", "first_value", "last", "last_value", "any_value":
		return ignoreNullsArgument
	case "input_file_name":
		return (*parser).inputFileName
	case "from_json":
		return (*parser).fromJSON
	case "schema_of_json":
		return (*parser).schemaOfJSON
	case "variant_get", "try_variant_get":
		return (*parser).variantGet
	case "_path":
		return (*parser).jsonPathArgument
	case "_regex":
		return (*parser).regexArgument
	case "_replacement":
		return (*parser).replacementArgument
	case "like":
		return (*parser).plainLike
	case "split":
		return (*parser).plainSplit
	case "rlike", "regexp_extract", "regexp_extract_all", "regexp_replace", "regexp_instr":
		return (*parser).checkPattern
	case "_type":
		return func(_ *parser, c *call) *expr { return raw(c.args[0].value) }
	case "coalesce", "array":
		return func(p *parser, c *call) *expr {
			c.args = p.unified(c.args)
			return nil
		}
	case "greatest", "least", "min", "max", "min_by", "max_by", "sort_array", "array_sort", "array_min", "array_max":
		return (*parser).orderNested
	case "window":
		return (*parser).timeWindow
	case "arrays_zip":
		return (*parser).zip
	case "to_char", "to_varchar":
		return (*parser).refuseNumberFormat
	case "date_format":
		return (*parser).formatTime
	case "_parse_time":
		return (*parser).parseTime
	case "format_string", "printf":
		return (*parser).formatString
	}
	if isTypeFunction(name) {
		return (*parser).typeFunction
	}
	return nil
}

func isTypeFunction(name string) bool { return slices.Contains(typeFunctions(), name) }

func typeFunctions() []string {
	return []string{"boolean", "tinyint", "smallint", "int", "bigint", "float", "double", "decimal", "string", "binary", "date", "timestamp"}
}

// typeFunction translates int(x) and the like.
func (p *parser) typeFunction(c *call) *expr {
	if !(definition{parameters: []string{"any"}}).accepts(c.args) {
		return nil
	}
	return p.namedCast(c.at, c.args[0], within(p, c.name, c.at, p.dataType), false)
}

func (p *parser) structOf(at int, members []*expr) *expr {
	var fields []*fragment
	for i, member := range members {
		name := member.aliasOr(member.field)
		if name == "" || member.alias == "" && member.isCast {
			name = "col" + strconv.Itoa(i+1)
		}
		if member.kind == starKind {
			fields = append(fields, cat("*COLUMNS(", member, ")"))
		} else {
			fields = append(fields, cat(quote(name), " := ", member))
		}
	}
	sql := cat("struct_pack(", fields, ")")
	if p.dialect == Trino {
		sql = cat("ROW(", members, ")") // Trino names fields only in a cast
	}
	e := derive(at, structKind, sql, cat("struct(", labels(members), ")"), members...)
	e.fields = members
	return e
}

func (p *parser) namedStruct(c *call) *expr {
	if len(c.args)%2 != 0 {
		return nil
	}
	p.needsDuckDB(c.at, "named_struct")
	var members []*expr
	for pair := range slices.Chunk(c.args, 2) {
		members = append(members, pair[1].as(p.constantOf(pair[0], "a field's name")))
	}
	return p.structOf(c.at, members)
}

// unified converts alternatives to one type where the engine would not. Without ANSI mode, text
// among them makes them all text.
func (p *parser) unified(values []*expr) []*expr {
	if p.noteOperands(values...); p.typing != nil && !slices.ContainsFunc(values, (*expr).isNoValue) {
		return p.inCommonType(values)
	}
	if p.ansi || !slices.ContainsFunc(values, func(e *expr) bool { return e.kind == stringKind }) {
		return values
	}
	return mapped(values, func(e *expr) *expr {
		if e.matches("unknown|int|double|decimal|date|timestamp") {
			return p.apply(e.at, "_string", e)
		}
		return e
	})
}

// zip names each field after its array's column, or else by its position.
func (p *parser) zip(c *call) *expr {
	return p.each(c.at, p.apply(c.at, "_zip", c.args...), func(row *expr) *expr {
		fields := make([]*expr, len(c.args))
		for i, array := range c.args {
			fields[i] = p.fieldAt(row, i).as(cmp.Or(array.alias, array.field, strconv.Itoa(i)))
		}
		return p.structOf(c.at, fields)
	})
}

func (p *parser) mapOf(c *call) *expr {
	if len(c.args)%2 != 0 {
		return nil
	}
	var keys, values []*expr
	for pair := range slices.Chunk(c.args, 2) {
		keys, values = append(keys, pair[0]), append(values, pair[1])
	}
	return p.apply(c.at, "map_from_arrays", p.apply(c.at, "array", keys...), p.apply(c.at, "array", values...))
}

// concat joins constants at once, so that they can be a path or a pattern. One known scalar shows
// that all the arguments are to be read as strings.
func (p *parser) concat(c *call) *expr {
	if !slices.ContainsFunc(c.args, func(e *expr) bool { return !e.constant || e.kind != stringKind }) {
		joined := text(strings.Join(mapped(c.args, func(e *expr) string { return e.value }), ""))
		joined.at = c.at
		return joined
	}
	if slices.ContainsFunc(c.args, func(e *expr) bool { return !e.matches("unknown|null|array|binary|star") }) {
		return p.apply(c.at, "_concat_strings", c.args...)
	}
	return nil
}

func (p *parser) concatWithSeparator(c *call) *expr {
	if len(c.args) < 2 {
		return nil
	}
	pieces := mapped(c.args[1:], func(e *expr) *expr { return p.apply(c.at, "_piece", e, c.args[0]) })
	return p.apply(c.at, "_concat_ws", append(c.args[:1:1], pieces...)...)
}

// decode translates the form that looks a value up.
func (p *parser) decode(c *call) *expr {
	if len(c.args) < 3 {
		return nil
	}
	var tests, results []*expr
	for pair := range slices.Chunk(c.args[1:], 2) {
		if len(pair) == 2 {
			tests = append(tests, p.binary(c.at, "<=>", c.args[0], pair[0]))
		}
		results = append(results, pair[len(pair)-1])
	}
	return p.choice(c.at, nil, tests, results)
}

func ignoreNullsArgument(_ *parser, c *call) *expr {
	if len(c.args) == 1 {
		c.args, c.ignoreNulls = []*expr{c.args[0], boolean(c.ignoreNulls)}, false
	}
	return nil
}

func (p *parser) inputFileName(c *call) *expr {
	if len(c.args) > 0 {
		return nil
	}
	return p.reference(c.at, []string{metadataColumn, "file_path"})
}

// formatString passes the formats that Java and C write alike, with each argument converted.
func (p *parser) formatString(c *call) *expr {
	if len(c.args) == 0 {
		return nil
	}
	var pieces []*expr
	format, args := p.constantOf(c.args[0], "the format"), c.args[1:]
	for {
		before, rest, found := strings.Cut(format, "%")
		pieces = append(pieces, text(before))
		if !found {
			return p.apply(c.at, "concat", pieces...)
		}
		end := len(rest) - len(strings.TrimLeft(rest, "0123456789.+-,"))
		if end == len(rest) || !strings.Contains("%nsdf", rest[end:end+1]) || len(args) == 0 && !strings.Contains("%n", rest[end:end+1]) {
			p.fail(c.args[0].at, "the format %%%.*s is not supported, or has no argument", end+1, rest).WithHint("use %%s, %%d or %%f")
			return null()
		}
		switch format = rest[end+1:]; rest[end] {
		case '%':
			pieces = append(pieces, text("%"))
		case 'n':
			pieces = append(pieces, text("\n"))
		default:
			decimals := 6
			if _, digits, given := strings.Cut(rest[:end], "."); given {
				decimals, _ = strconv.Atoi(digits)
			}
			asText := "%" + strings.TrimLeft(strings.NewReplacer("+", "", ",", "").Replace(rest[:end]), "0")
			width, _, _ := strings.Cut(asText, ".")
			pieces = append(pieces, p.apply(c.at, "_printf", text(rest[end:end+1]), text("%"+rest[:end+1]), args[0], integer(decimals), text(asText+"s"), text(width+"s")))
			args = args[1:]
		}
	}
}
