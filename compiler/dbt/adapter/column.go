package adapter

import (
	"slices"
	"strconv"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

// defaultStringSize is the length that dbt assumes for text without one.
const defaultStringSize = 256

// column is a column of a relation, as dbt-duckdb describes it.
type column struct {
	name, dtype                string
	charSize, precision, scale any
}

// Columns returns fields as templates see columns.
func Columns(fields []graph.Field) []any {
	columns := make([]any, len(fields))
	for i, field := range fields {
		columns[i] = &column{name: field.Name, dtype: field.Type}
	}
	return columns
}

func (*column) TypeName() string { return "DuckDBColumn" }

func (c *column) record() *record {
	return newRecord(c.TypeName(), "column", c.name, "dtype", c.dtype, "char_size", c.charSize,
		"numeric_precision", c.precision, "numeric_scale", c.scale, "fields", value.NewList(Columns(structFields(c.dtype))...))
}

func (c *column) String() string { return c.record().String() }

func (c *column) Equal(other any) bool {
	o, ok := other.(*column)
	return ok && c.name == o.name && c.record().Equal(o.record())
}

func (c *column) Attr(name string) (any, bool) {
	switch name {
	case "name", "column":
		return c.name, true
	case "dtype":
		return c.dtype, true
	case "quoted":
		return sqlscan.QuoteName(c.name), true
	case "data_type", "expanded_data_type":
		return c.dataType(), true
	case "char_size", "numeric_precision", "numeric_scale", "fields":
		return c.record().Attr(name)
	}
	if method := c.method(name); method != nil {
		return method, true
	}
	return columnClass{}.Attr(name)
}

func (c *column) method(name string) jinja.Builtin {
	switch name {
	case "is_string":
		return constant(c.isString())
	case "is_integer":
		return constant(c.isInteger())
	case "is_float":
		return constant(c.isFloat())
	case "is_numeric":
		return constant(c.isNumeric())
	case "is_number":
		return constant(c.isInteger() || c.isFloat() || c.isNumeric())
	case "is_struct":
		return constant(strings.HasPrefix(strings.ToLower(c.dtype), "struct"))
	case "flatten":
		return constant(value.NewList(c.flatten()...))
	case "string_size":
		return func(jinja.Args) any {
			if !c.isString() {
				jinja.Raise("the column %s has no string size, for its type is %s", c.name, c.dtype)
			}
			return c.stringSize()
		}
	case "can_expand_to":
		return func(a jinja.Args) any {
			other, ok := a.Accept("other_column").At(0).(*column)
			return ok && c.isString() && other.isString() && other.stringSize() > c.stringSize()
		}
	case "literal":
		return func(a jinja.Args) any { return value.Str(a.Accept("value").At(0)) + "::" + c.dataType() }
	}
	return nil
}

func (c *column) isOneOf(types ...string) bool {
	return slices.Contains(types, strings.ToLower(c.dtype))
}

func (c *column) isString() bool {
	return c.isOneOf("varchar", "text", "character varying", "character")
}

func (c *column) isFloat() bool { return c.isOneOf("double", "float", "real", "float4", "float8") }

// isNumeric is false for DECIMAL(18,2), as it is in dbt-duckdb.
func (c *column) isNumeric() bool { return c.isOneOf("decimal", "numeric") }

func (c *column) isInteger() bool {
	return c.isOneOf("integer", "bigint", "hugeint", "smallint", "tinyint", "uinteger", "ubigint", "usmallint", "utinyint",
		"int", "int1", "int2", "int4", "int8", "short", "signed", "long")
}

func (c *column) stringSize() int {
	size, err := strconv.Atoi(textOf(c.charSize))
	if err != nil || c.dtype == "text" {
		return defaultStringSize
	}
	return size
}

func (c *column) dataType() string {
	switch {
	case c.isString():
		return stringType(c.stringSize())
	case c.isNumeric():
		return numericType(c.dtype, c.precision, c.scale)
	}
	return c.dtype
}

func stringType(size any) string { return "character varying(" + value.Str(size) + ")" }

func numericType(dtype string, precision, scale any) string {
	if absent(precision) || absent(scale) {
		return dtype
	}
	return dtype + "(" + value.Str(precision) + "," + value.Str(scale) + ")"
}

// flatten returns a column for each leaf of a struct, and any other column as it is.
func (c *column) flatten() (leaves []any) {
	for _, field := range structFields(c.dtype) {
		leaves = append(leaves, (&column{name: c.name + "." + field.Name, dtype: field.Type}).flatten()...)
	}
	if leaves == nil {
		return []any{c}
	}
	return leaves
}

// structFields returns the members of STRUCT(name type, ...), and none for any other type.
func structFields(dtype string) (fields []graph.Field) {
	scanner := sqlscan.NewScanner(dtype)
	if !scanner.Next().Is("struct") || !scanner.Next().Is("(") {
		return nil
	}
	for {
		name := scanner.Next()
		end := endOfMember(&scanner)
		if !name.IsName() || end.Kind == sqlscan.End {
			return nil
		}
		fields = append(fields, graph.Field{Name: name.Value(), Type: strings.TrimSpace(dtype[name.End():end.Start])})
		if end.Is(")") {
			break
		}
	}
	if scanner.Next().Kind != sqlscan.End { // a list of structs
		return nil
	}
	return fields
}

func endOfMember(scanner *sqlscan.Scanner) sqlscan.Token {
	for depth := 0; ; {
		token := scanner.Next()
		switch {
		case token.Kind == sqlscan.End, depth == 0 && (token.Is(",") || token.Is(")")):
			return token
		case token.Is("("):
			depth++
		case token.Is(")"):
			depth--
		}
	}
}

// columnClass is api.Column.
type columnClass struct{}

func (columnClass) TypeName() string { return "Column" }

func (columnClass) Call(c *jinja.Call) (any, error) {
	args, err := c.Unpack("column", "dtype", "char_size?", "numeric_precision?", "numeric_scale?")
	if err != nil {
		return nil, err
	}
	return &column{textOf(args[0]), textOf(args[1]), jinja.Or(args[2], nil), jinja.Or(args[3], nil), jinja.Or(args[4], nil)}, nil
}

func (columnClass) Attr(name string) (any, bool) {
	var method jinja.Builtin
	switch name {
	case "TYPE_LABELS":
		return value.NewDict("STRING", "TEXT"), true
	case "translate_type":
		method = func(a jinja.Args) any { return translateType(textOf(a.Accept("dtype").At(0))) }
	case "string_type":
		method = func(a jinja.Args) any { return stringType(a.Accept("size").At(0)) }
	case "numeric_type":
		method = func(a jinja.Args) any {
			a = a.Accept("dtype", "precision", "scale")
			return numericType(textOf(a.At(0)), a.At(1), a.At(2))
		}
	case "create":
		method = func(a jinja.Args) any {
			a = a.Accept("name", "label_or_dtype")
			return &column{name: textOf(a.At(0)), dtype: translateType(textOf(a.At(1)))}
		}
	case "from_description":
		method = columnFromDescription
	}
	return method, method != nil
}

func translateType(dtype string) string {
	if strings.EqualFold(dtype, "string") {
		return "TEXT"
	}
	return dtype
}

func columnFromDescription(a jinja.Args) any {
	a = a.Accept("name", "raw_data_type")
	dtype, rest, sized := strings.Cut(a.Str(1), "(")
	described := &column{name: textOf(a.At(0)), dtype: dtype}
	if !sized {
		return described
	}
	inside, _, _ := strings.Cut(rest, ")")
	var sizes []int
	for text := range strings.SplitSeq(inside, ",") {
		size, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil {
			jinja.Raise("the size '%s' in the type %s is not a whole number", text, a.Str(1))
		}
		sizes = append(sizes, size)
	}
	switch len(sizes) {
	case 1:
		described.charSize = sizes[0]
	case 2:
		described.precision, described.scale = sizes[0], sizes[1]
	}
	return described
}
