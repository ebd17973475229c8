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

// column is a column of a relation, as dbt-duckdb or dbt-trino describes it.
type column struct {
	name, dtype                string
	charSize, precision, scale any
	class                      columnClass
}

// Columns returns fields as templates see columns on a type of target.
func Columns(targetType string, fields []graph.Field) []any {
	columns := make([]any, len(fields))
	for i, field := range fields {
		columns[i] = classFor(targetType).of(field)
	}
	return columns
}

func (c *column) TypeName() string {
	if c.class.trino {
		return "TrinoColumn"
	}
	return "DuckDBColumn"
}

func (c *column) record() *record {
	return newRecord(c.TypeName(), "column", c.name, "dtype", c.dtype, "char_size", c.charSize,
		"numeric_precision", c.precision, "numeric_scale", c.scale, "fields", value.NewList(Columns("duckdb", structFields(c.dtype))...))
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
	return c.class.Attr(name)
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
	if c.class.trino {
		return c.isOneOf("varchar", "char")
	}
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
	if c.isUnbounded() {
		return unboundedSize
	}
	size, err := strconv.Atoi(textOf(c.charSize))
	if err != nil || c.dtype == "text" {
		return defaultStringSize
	}
	return size
}

func (c *column) dataType() string {
	switch {
	case c.isUnbounded():
	case c.isString():
		return c.class.stringType(c.stringSize())
	case c.isNumeric():
		return numericType(c.dtype, c.precision, c.scale)
	}
	return c.dtype
}

func (class columnClass) stringType(size any) string {
	if class.trino {
		return "varchar(" + value.Str(size) + ")"
	}
	return "character varying(" + value.Str(size) + ")"
}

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
type columnClass struct{ trino bool }

func (columnClass) TypeName() string { return "Column" }

func (class columnClass) Call(c *jinja.Call) (any, error) {
	args, err := c.Unpack("column", "dtype", "char_size?", "numeric_precision?", "numeric_scale?")
	if err != nil {
		return nil, err
	}
	return &column{textOf(args[0]), textOf(args[1]), jinja.Or(args[2], nil), jinja.Or(args[3], nil), jinja.Or(args[4], nil), class}, nil
}

func (class columnClass) Attr(name string) (any, bool) {
	var method jinja.Builtin
	switch name {
	case "TYPE_LABELS":
		return class.typeLabels(), true
	case "translate_type":
		method = func(a jinja.Args) any { return class.translateType(textOf(a.Accept("dtype").At(0))) }
	case "string_type":
		method = func(a jinja.Args) any { return class.stringType(a.Accept("size").At(0)) }
	case "numeric_type":
		method = func(a jinja.Args) any {
			a = a.Accept("dtype", "precision", "scale")
			return numericType(textOf(a.At(0)), a.At(1), a.At(2))
		}
	case "create":
		method = func(a jinja.Args) any {
			a = a.Accept("name", "label_or_dtype")
			return &column{name: textOf(a.At(0)), dtype: class.translateType(textOf(a.At(1))), class: class}
		}
	case "from_description":
		method = func(a jinja.Args) any {
			a = a.Accept("name", "raw_data_type")
			return class.parse(textOf(a.At(0)), a.Str(1))
		}
	}
	return method, method != nil
}

func (class columnClass) translateType(dtype string) string {
	if label, known := class.typeLabels().Get(strings.ToUpper(dtype)); known {
		return value.Str(label)
	}
	return dtype
}

// parse returns a column with the size of its type taken apart.
func (class columnClass) parse(name, spelled string) *column {
	dtype, rest, sized := strings.Cut(spelled, "(")
	if !sized || !class.hasSize(dtype) {
		return &column{name: name, dtype: spelled, class: class}
	}
	described := &column{name: name, dtype: dtype, class: class}
	inside, _, _ := strings.Cut(rest, ")")
	var sizes []int
	for text := range strings.SplitSeq(inside, ",") {
		size, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil {
			jinja.Raise("the size '%s' in the type %s is not a whole number", text, spelled)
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
