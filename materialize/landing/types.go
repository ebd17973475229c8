package landing

import (
	"slices"
	"strconv"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// dataType is a column's type, taken apart.
type dataType struct {
	sql string // as the engine spells it
	// base is the usual name without arguments, or LIST.
	base             string
	precision, scale int
	fields           []field   // of a STRUCT
	key, element     *dataType // of a MAP or a LIST
}

// field is a column, or a member of a struct.
type field struct {
	name string
	*dataType
}

func simple(name string) *dataType { return &dataType{sql: name, base: name} }

func listOf(element *dataType) *dataType {
	return &dataType{sql: element.sql + "[]", base: "LIST", element: element}
}

func structOf(fields []field) *dataType {
	members := make([]string, len(fields))
	for i, f := range fields {
		members[i] = sqlscan.QuoteName(f.name) + " " + f.sql
	}
	return &dataType{sql: "STRUCT(" + strings.Join(members, ", ") + ")", base: "STRUCT", fields: fields}
}

// find returns the index of the field of that name in any letter case, or -1.
func find(fields []field, name string) int {
	return slices.IndexFunc(fields, func(f field) bool { return len(f.name) == len(name) && graph.FoldName(f.name) == graph.FoldName(name) })
}

func parseFields(fields []graph.Field) []field {
	parsed := make([]field, len(fields))
	for i, f := range fields {
		parsed[i] = field{f.Name, parseType(f.Type)}
	}
	return parsed
}

// parseType takes apart a type in the engine's spelling. What it does not know it keeps whole.
func parseType(sql string) *dataType {
	sql = strings.TrimSpace(sql)
	if element, isList := strings.CutSuffix(sql, "[]"); isList {
		return listOf(parseType(element))
	}
	name, inside, _ := strings.Cut(sql, "(")
	t := &dataType{sql: sql, base: strings.ToUpper(strings.TrimSpace(name))}
	switch arguments := splitArguments(strings.TrimSuffix(inside, ")")); t.base {
	case "STRUCT":
		for _, member := range arguments {
			for name := range sqlscan.Tokens(member) {
				t.fields = append(t.fields, field{name.Value(), parseType(member[name.End():])})
				break
			}
		}
	case "MAP":
		t.key, t.element = parseType(arguments[0]), parseType(arguments[len(arguments)-1])
	case "DECIMAL", "NUMERIC":
		t.base, t.precision, t.scale = "DECIMAL", 18, 3
		if inside != "" {
			t.precision, _ = strconv.Atoi(strings.TrimSpace(arguments[0]))
			t.scale, _ = strconv.Atoi(strings.TrimSpace(append(arguments, "0")[1]))
		}
	case "INT":
		t.base = "INTEGER"
	case "REAL":
		t.base = "FLOAT"
	case "TEXT", "STRING":
		t.base = "VARCHAR"
	case "TIMESTAMP WITH TIME ZONE":
		t.base = "TIMESTAMPTZ"
	}
	return t
}

// splitArguments splits at the commas outside parentheses and quotes.
func splitArguments(text string) (arguments []string) {
	depth, start := 0, 0
	for token := range sqlscan.Tokens(text) {
		switch {
		case token.Is("("):
			depth++
		case token.Is(")"):
			depth--
		case token.Is(",") && depth == 0:
			arguments, start = append(arguments, text[start:token.Start]), token.End()
		}
	}
	return append(arguments, text[start:])
}

// bits returns the width of an integer type, or 0.
func (t *dataType) bits() int {
	switch t.base {
	case "TINYINT":
		return 8
	case "SMALLINT":
		return 16
	case "INTEGER":
		return 32
	case "BIGINT":
		return 64
	}
	return 0
}

// merged returns a type that holds the values of both.
func merged(a, b *dataType) *dataType {
	floats := func(t *dataType) bool { return t.base == "DOUBLE" || t.base == "FLOAT" }
	numeric := func(t *dataType) bool { return floats(t) || t.bits() > 0 || t.base == "DECIMAL" }
	times := func(t *dataType) bool { return t.base == "DATE" || strings.HasPrefix(t.base, "TIMESTAMP") }
	switch {
	case a.sql == b.sql || b.base == `"NULL"`:
		return a
	case a.base == `"NULL"`:
		return b
	case a.bits() > 0 && b.bits() > 0:
		return slices.MaxFunc([]*dataType{a, b}, func(a, b *dataType) int { return a.bits() - b.bits() })
	case floats(a) && numeric(b) || numeric(a) && floats(b):
		return simple("DOUBLE")
	case a.base == "DECIMAL" && b.bits() > 0:
		return merged(a, parseType("DECIMAL(19,0)"))
	case a.bits() > 0 && b.base == "DECIMAL":
		return merged(b, a)
	case a.base == "DECIMAL" && b.base == "DECIMAL":
		scale := max(a.scale, b.scale)
		return parseType("DECIMAL(" + strconv.Itoa(min(38, scale+max(a.precision-a.scale, b.precision-b.scale))) + "," + strconv.Itoa(scale) + ")")
	case times(a) && times(b):
		return simple("TIMESTAMP")
	case a.base == "LIST" && b.base == "LIST":
		return listOf(merged(a.element, b.element))
	case a.base == "STRUCT" && b.base == "STRUCT":
		return structOf(mergedFields(a.fields, b.fields))
	}
	return simple("VARCHAR")
}

func mergedFields(a, b []field) []field {
	all := slices.Clone(a)
	for _, f := range b {
		if at := find(all, f.name); at >= 0 {
			all[at].dataType = merged(all[at].dataType, f.dataType)
		} else {
			all = append(all, f)
		}
	}
	return all
}
