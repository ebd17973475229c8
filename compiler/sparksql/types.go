package sparksql

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const maxPrecision = 38

// dataType is a type of Spark.
type dataType struct {
	kind   kind
	sql    string  // as the engine spells it
	label  string  // as Spark spells it
	fields []field // of a struct; an array has its element, and a map its key and value

	precision, scale int
	native           *dataType // for a type that only the engine has, the nearest of Spark's
}

type field struct {
	name string
	dataType
}

func decimalOf(precision, scale int) *dataType {
	sql := fmt.Sprintf("DECIMAL(%d,%d)", precision, scale)
	return &dataType{kind: decimalKind, sql: sql, label: sql, precision: precision, scale: scale}
}

// simpleType returns a type of simpleTypes as DuckDB has it.
func simpleType(name string) *dataType {
	spellings := simpleTypes()[name]
	return &dataType{kind: kind(spellings[3]), sql: spellings[1], label: spellings[0]}
}

func arrayType(element *dataType, dialect Dialect) *dataType {
	t := &dataType{kind: arrayKind, sql: element.sql + "[]", label: "ARRAY<" + element.label + ">", fields: []field{{"", *element}}}
	if dialect == Trino {
		t.sql = "ARRAY(" + element.sql + ")"
	}
	return t
}

func mapType(key, value *dataType) *dataType {
	return &dataType{
		kind: mapKind, sql: "MAP(" + key.sql + ", " + value.sql + ")",
		label: "MAP<" + key.label + ", " + value.label + ">", fields: []field{{"", *key}, {"", *value}},
	}
}

func structType(fields []field, dialect Dialect) *dataType {
	keyword := [...]string{DuckDB: "STRUCT(", Trino: "ROW("}[dialect]
	sql := mapped(fields, func(f field) string { return quote(f.name) + " " + f.sql })
	label := mapped(fields, func(f field) string { return f.name + ": " + f.label })
	return &dataType{kind: structKind, sql: keyword + strings.Join(sql, ", ") + ")", label: "STRUCT<" + strings.Join(label, ", ") + ">", fields: fields}
}

// withFields returns DuckDB's nested type of t's kind with other parts.
func (t *dataType) withFields(fields []field) *dataType {
	switch t.kind {
	case arrayKind:
		return arrayType(&fields[0].dataType, DuckDB)
	case mapKind:
		return mapType(&fields[0].dataType, &fields[1].dataType)
	}
	return structType(fields, DuckDB)
}

// part returns the type of an element, a key, a value or a field. NULL has parts of its own type.
func (t *dataType) part(i int) *dataType {
	switch {
	case i < len(t.fields):
		return &t.fields[i].dataType
	case t.kind == nullKind:
		return t
	}
	return &dataType{kind: unknownKind}
}

// simpleTypes maps Spark's names to its own first name, DuckDB's and Trino's, and the kind.
var simpleTypes = sync.OnceValue(func() map[string][4]string {
	types := map[string][4]string{}
	for names, spellings := range map[string][4]string{
		"boolean":                 {"BOOLEAN", "BOOLEAN", "BOOLEAN", "bool"},
		"tinyint byte":            {"TINYINT", "TINYINT", "TINYINT", "int"},
		"smallint short":          {"SMALLINT", "SMALLINT", "SMALLINT", "int"},
		"int integer":             {"INT", "INTEGER", "INTEGER", "int"},
		"bigint long":             {"BIGINT", "BIGINT", "BIGINT", "int"},
		"float real":              {"FLOAT", "FLOAT", "REAL", "double"},
		"double":                  {"DOUBLE", "DOUBLE", "DOUBLE", "double"},
		"string varchar char":     {"STRING", "VARCHAR", "VARCHAR", "string"},
		"binary":                  {"BINARY", "BLOB", "VARBINARY", "binary"},
		"date":                    {"DATE", "DATE", "DATE", "date"},
		"timestamp timestamp_ltz": {"TIMESTAMP", "TIMESTAMP", "TIMESTAMP(6)", "timestamp"},
		"timestamp_ntz":           {"TIMESTAMP_NTZ", "TIMESTAMP", "TIMESTAMP(6)", "timestamp"},
		"variant":                 {"VARIANT", "JSON", "JSON", "variant"},
	} {
		for name := range strings.FieldsSeq(names) {
			types[name] = spellings
		}
	}
	return types
})

func (p *parser) dataType() dataType {
	defer p.nest()()
	at := p.offset()
	if !p.peek(0).IsName() {
		p.unexpected("a type")
	}
	name := strings.ToLower(p.name())
	switch name {
	case "decimal", "dec", "numeric":
		return p.decimal(at)
	case "array", "map", "struct":
		p.expect("<")
		t := p.nestedType(at, name)
		p.expect(">")
		return t
	case "interval":
		for isUnit(p.peek(0)) || p.sees("to") && isUnit(p.peek(1)) {
			p.next++
		}
		p.needsDuckDB(at, "the type INTERVAL")
		return dataType{kind: intervalKind, sql: "INTERVAL", label: "INTERVAL"}
	case "varchar", "char":
		if p.sees("(") {
			bracketed(p, p.size)
		}
	}
	spellings, found := simpleTypes()[name]
	if !found {
		p.fail(at, "%s is not a type of Spark SQL that xform supports", strings.ToUpper(name)).
			WithSuggestion(name, slices.Sorted(maps.Keys(simpleTypes())))
		return dataType{kind: unknownKind}
	}
	return dataType{kind: kind(spellings[3]), sql: spellings[1+p.dialect], label: spellings[0]}
}

func (p *parser) size() int {
	n, err := strconv.Atoi(p.peek(0).Text)
	if err != nil {
		p.unexpected("a whole number")
	}
	p.next++
	return n
}

func (p *parser) decimal(at int) dataType {
	sizes := []int{10}
	if p.sees("(") {
		sizes = bracketed(p, p.size)
	}
	sizes = append(sizes, 0)
	if len(sizes) > 3 || sizes[0] < 1 || sizes[0] > maxPrecision || sizes[1] > sizes[0] {
		p.fail(at, "a DECIMAL has 1 to %d digits, and a scale no greater", maxPrecision)
	}
	return *decimalOf(sizes[0], sizes[1])
}

func (p *parser) nestedType(at int, name string) dataType {
	if name == "struct" {
		return p.structType(at)
	}
	first := p.dataType()
	if name == "array" {
		return *arrayType(&first, p.dialect)
	}
	p.expect(",")
	second := p.dataType()
	return *mapType(&first, &second)
}

func (p *parser) structType(at int) dataType {
	seen := map[string]bool{}
	fields := list(p, func() field {
		name := p.name()
		if seen[strings.ToLower(name)] {
			p.fail(at, "the name %s is given twice", name)
		}
		seen[strings.ToLower(name)] = true
		p.accept(":")
		f := field{name, p.dataType()}
		p.accept("not", "null")
		if p.accept("comment") {
			p.stringValue()
		}
		return f
	})
	return *structType(fields, p.dialect)
}

// schema reads a list of columns, or a nested type.
func (p *parser) schema() dataType {
	if p.peek(1).Is("<") {
		return p.dataType()
	}
	return p.structType(p.offset())
}
