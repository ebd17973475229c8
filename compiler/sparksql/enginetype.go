package sparksql

import (
	"strconv"
	"strings"

	"xform/compiler/sqlscan"
)

// engineType reads a type as DuckDB prints it.
func engineType(spelled string) *dataType {
	r := typeReader{text: spelled}
	for token := range sqlscan.Tokens(spelled) {
		r.tokens = append(r.tokens, token)
	}
	r.tokens = append(r.tokens, sqlscan.Token{Kind: sqlscan.End, Start: len(spelled)})
	return r.read()
}

type typeReader struct {
	cursor
	text string
}

func (r *typeReader) read() *dataType {
	start := r.offset()
	var t *dataType
	switch {
	case r.accept("struct", "("):
		t = structType(r.fields(true), DuckDB)
	case r.accept("tuple", "("):
		t = structType(r.fields(false), DuckDB)
	case r.accept("map", "("):
		parts := r.fields(false)
		t = mapType(&parts[0].dataType, &parts[1].dataType)
	default:
		for depth := 0; r.peek(0).Kind != sqlscan.End && (depth > 0 || !isOneOf(r.peek(0), ",", ")", "[")); {
			depth += r.take().Nesting()
		}
		t = scalarType(strings.TrimSpace(r.text[start:r.offset()]))
	}
	for t.sql = strings.TrimSpace(r.text[start:r.offset()]); r.accept("["); {
		fixed := !r.accept("]")
		if t = arrayType(t, DuckDB); fixed {
			r.next += 2
			t = foreignType(strings.TrimSpace(r.text[start:r.offset()]), t)
		}
	}
	return t
}

func (r *typeReader) fields(named bool) (fields []field) {
	for more := !r.accept(")"); more; more = r.take().Is(",") {
		name := "col" + strconv.Itoa(len(fields)+1)
		if named {
			name = r.take().Value()
		}
		fields = append(fields, field{name, *r.read()})
	}
	return fields
}

func scalarType(spelled string) *dataType {
	name, sizes, _ := strings.Cut(strings.TrimSuffix(spelled, ")"), "(")
	name, _, _ = strings.Cut(name, " COLLATE")
	switch name {
	case "BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "FLOAT", "DOUBLE", "VARCHAR", "DATE", "TIMESTAMP":
		return simpleType(strings.ToLower(name))
	case "BLOB":
		return simpleType("binary")
	case "JSON":
		return simpleType("variant")
	case "INTERVAL":
		return onlyTypeOf(intervalKind)
	case `"NULL"`:
		return onlyTypeOf(nullKind)
	case "DECIMAL":
		before, after, _ := strings.Cut(sizes, ",")
		precision, _ := strconv.Atoi(before)
		scale, _ := strconv.Atoi(strings.TrimSpace(after))
		return decimalOf(precision, scale)
	case "UTINYINT":
		return foreignType(spelled, simpleType("smallint"))
	case "USMALLINT":
		return foreignType(spelled, simpleType("int"))
	case "UINTEGER", "HUGEINT": // the latter is DuckDB's sum of integers
		return foreignType(spelled, simpleType("bigint"))
	case "UBIGINT":
		return foreignType(spelled, decimalOf(20, 0))
	case "UHUGEINT":
		return foreignType(spelled, decimalOf(maxPrecision, 0))
	case "UUID", "ENUM":
		return foreignType(spelled, simpleType("string"))
	case "TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ_NS", "TIMESTAMP_NS", "TIMESTAMP_MS", "TIMESTAMP_S":
		return foreignType(spelled, simpleType("timestamp"))
	case "VARIANT":
		return foreignType(spelled, simpleType("variant"))
	}
	return &dataType{kind: unknownKind, sql: spelled, label: spelled}
}

func foreignType(spelled string, native *dataType) *dataType {
	t := *native
	t.sql, t.native = spelled, native
	return &t
}

// onlyTypeOf returns DuckDB's type for a kind that has just one.
func onlyTypeOf(k kind) *dataType {
	switch k {
	case nullKind:
		return &dataType{kind: nullKind, sql: `"NULL"`, label: "VOID"}
	case daysKind, monthsKind, intervalKind:
		return &dataType{kind: intervalKind, sql: "INTERVAL", label: "INTERVAL"}
	case boolKind:
		return simpleType("boolean")
	}
	return simpleType(string(k))
}
