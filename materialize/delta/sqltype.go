package delta

import (
	"fmt"
	"slices"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// structOf returns the type of DuckDB's rows with these columns.
func structOf(columns []graph.Field) *dataType {
	t := &dataType{name: "struct"}
	for _, column := range columns {
		t.fields = append(t.fields, field{name: column.Name, dataType: typeOfSQL(column.Type, 0), nullable: true})
	}
	return t
}

// typeOfSQL reads a type as DuckDB prints it.
func typeOfSQL(text string, depth int) *dataType {
	text = strings.TrimSpace(text)
	kind, inner, _ := strings.Cut(strings.TrimSuffix(text, ")"), "(")
	switch open := strings.LastIndexByte(text, '['); {
	case depth > maxNesting || text == "":
		return &dataType{plain: "a type that nests too deeply"}
	case strings.HasSuffix(text, "]") && open > 0:
		return &dataType{name: "array", item: typeOfSQL(text[:open], depth+1), nullItems: true}
	case kind == "MAP":
		if parts := splitList(inner); len(parts) == 2 {
			return &dataType{name: "map", key: typeOfSQL(parts[0], depth+1), item: typeOfSQL(parts[1], depth+1), nullItems: true}
		}
	case kind == "STRUCT" && inner != "":
		t := &dataType{name: "struct"}
		for _, member := range splitList(inner) {
			scanner := sqlscan.NewScanner(member)
			name := scanner.Next()
			t.fields = append(t.fields, field{name: name.Value(), dataType: typeOfSQL(member[min(name.End(), len(member)):], depth+1), nullable: true})
		}
		return t
	}
	return &dataType{name: deltaName(kind, text), plain: text}
}

// deltaName returns the Delta type that stores one of DuckDB's primitives, or "".
func deltaName(kind, text string) string {
	switch kind {
	case "UTINYINT":
		return "short"
	case "USMALLINT":
		return "integer"
	case "UINTEGER":
		return "long"
	case "UBIGINT":
		return "decimal(20,0)"
	case "HUGEINT", "UHUGEINT":
		return "decimal(38,0)"
	case "DECIMAL":
		if t := primitive(strings.ToLower(text)); t != nil {
			return t.name
		}
	case "UUID", "ENUM", "JSON", nullType:
		return "string"
	case "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS":
		return "timestamp"
	}
	if i := slices.IndexFunc(primitives(), func(pair [2]string) bool { return pair[1] == text }); i >= 0 {
		return primitives()[i][0]
	}
	return ""
}

// splitList cuts SQL at the commas outside brackets.
func splitList(text string) (parts []string) {
	start, depth := 0, 0
	for token := range sqlscan.Tokens(text) {
		if depth += token.Nesting(); depth == 0 && token.Is(",") {
			parts, start = append(parts, text[start:token.Start]), token.End()
		}
	}
	return append(parts, text[start:])
}

// converter writes the SQL that turns a value of one type into another, the same in any time zone.
type converter struct {
	// source returns the name under which a struct holds a wanted member. Nil means its own.
	source func(field) string
	depth  int // names the lambdas' parameters
}

func null(t *dataType) string { return "cast(null as " + t.sql() + ")" }

// member returns the index in have of a wanted member, or -1.
func (c converter) member(have *dataType, want field) int {
	if c.source != nil {
		return have.index(c.source(want))
	}
	return have.index(want.name)
}

func (c converter) convert(value string, have, want *dataType) string {
	inner := converter{c.source, c.depth + 1}
	item := fmt.Sprint("item", c.depth)
	switch {
	case have.sql() == want.sql() && (c.source == nil || want.plain != ""):
		return value
	case have.plain == nullType || want.plain == nullType:
		return null(want)
	case have.name == "struct" && want.name == "struct":
		return fmt.Sprintf("case when %s is not null then struct_pack(%s) end", value, joined(want.fields, func(f field) string {
			if i := c.member(have, f); i >= 0 {
				return sqlscan.QuoteName(f.name) + " := " + inner.convert(memberOf(value, have.fields[i]), have.fields[i].dataType, f.dataType)
			}
			return sqlscan.QuoteName(f.name) + " := " + null(f.dataType)
		}))
	case have.name == "array" && want.name == "array":
		return fmt.Sprintf("list_transform(%s, lambda %s: %s)", value, item, inner.convert(item, have.item, want.item))
	case have.name == "map" && want.name == "map":
		return fmt.Sprintf("map_from_entries(list_transform(map_entries(%s), lambda %s: {key: %s, value: %s}))", value, item,
			inner.convert(item+"['key']", have.key, want.key), inner.convert(item+"['value']", have.item, want.item))
	case want.plain == zoned:
		return "timezone('UTC', cast(" + value + " as timestamp))"
	case have.plain == zoned:
		value = "timezone('UTC', " + value + ")"
	case have.plain == "BLOB" && want.plain == "VARCHAR":
		return "decode(" + value + ")"
	case have.plain == "VARCHAR" && want.plain == "BLOB":
		return "encode(" + value + ")"
	}
	return "cast(" + value + " as " + want.sql() + ")"
}

func memberOf(value string, f field) string {
	return "struct_extract(" + value + ", " + sqlscan.QuoteString(f.name) + ")"
}
