package sparksql

import (
	"cmp"
	"strconv"
	"strings"

	"xform/compiler/sqlscan"
)

// kind is a family of types. The library's files use these names.
type kind string

const (
	unknownKind   kind = "unknown"
	nullKind      kind = "null"
	boolKind      kind = "bool"
	intKind       kind = "int"
	doubleKind    kind = "double"
	decimalKind   kind = "decimal"
	stringKind    kind = "string"
	binaryKind    kind = "binary"
	dateKind      kind = "date"
	timestampKind kind = "timestamp"
	daysKind      kind = "days" // an interval of whole days, which leaves a date a date
	monthsKind    kind = "months"
	intervalKind  kind = "interval"
	arrayKind     kind = "array"
	mapKind       kind = "map"
	structKind    kind = "struct"
	variantKind   kind = "variant"
	starKind      kind = "star"
)

// expr is a translated expression. Its SQL needs no parentheses to be an operand.
type expr struct {
	sql   *fragment
	label *fragment // how Spark prints it in a column's default name
	kind  kind
	at    int

	constant bool
	value    string // of a constant
	field    string // the name that it gives a column or a field, if not its label
	alias    string
	plain    bool // a column, which the engine names as Spark does
	isCast   bool // it keeps its column's name in a select list, and not in a struct
	lambda   *lambda
	opposite *fragment // the SQL of NOT before it, if that is not plain
	members  []*expr   // of (a, b)
	fields   []*expr   // of a struct that is written out

	typ       *dataType // nil until it is known
	bare      *expr     // the column before its type became one of Spark's
	renamed   bool      // a column that is written under another name
	expansion []*expr   // of a star

	volatile  bool // evaluating it twice gives two values
	costly    bool // it holds a subquery
	aggregate bool
}

// derive returns an expression computed from others.
func derive(at int, k kind, sql, label *fragment, operands ...*expr) *expr {
	e := &expr{sql: cat(sql).from(at), label: label, kind: k, at: at}
	for _, operand := range operands {
		e.volatile = e.volatile || operand.volatile
		e.costly = e.costly || operand.costly
		e.aggregate = e.aggregate || operand.aggregate
	}
	return e
}

func literal(k kind, sql, value string) *expr {
	return &expr{sql: cat(sql), label: cat(value), kind: k, constant: true, value: value}
}

func text(value string) *expr {
	return literal(stringKind, "'"+strings.ReplaceAll(sqlscan.QuoteString(value)[1:], "\x00", "' || chr(0) || '"), value).enclosedIf(strings.Contains(value, "\x00"))
}

func integer(n int) *expr {
	return literal(intKind, strconv.Itoa(n), strconv.Itoa(n)).enclosedIf(n < 0).withType(simpleType("int"))
}

func boolean(b bool) *expr {
	return literal(boolKind, strings.ToUpper(strconv.FormatBool(b)), strconv.FormatBool(b))
}

func null() *expr { return &expr{sql: cat("NULL"), label: cat("NULL"), kind: nullKind} }

// raw is SQL that is handed to a definition of the library as it is, such as a type.
func raw(sql string) *expr { return literal(unknownKind, sql, sql) }

func (e *expr) enclosedIf(needed bool) *expr {
	if needed {
		e.sql = cat("(", e, ")")
	}
	return e
}

func (e *expr) as(alias string) *expr {
	named := *e
	named.alias = alias
	return &named
}

// labelled returns e under another default name.
func (e *expr) labelled(parts ...any) *expr {
	named := *e
	named.label, named.field, named.plain, named.bare = cat(parts...), "", false, nil
	return &named
}

func (e *expr) aliasOr(name string) string { return cmp.Or(e.alias, name) }

func (e *expr) defaultName() string {
	if e.field != "" || e.label.size > maxOutput {
		return e.field
	}
	return cmp.Or(e.label.String(), "_")
}

func labels(list []*expr) []*fragment {
	return mapped(list, func(e *expr) *fragment { return e.label })
}

func (k kind) numeric() bool { return k == intKind || k == doubleKind || k == decimalKind }

// commonKind returns the kind that all of the expressions widen to, where that is certain.
func commonKind(list []*expr) kind {
	common := nullKind
	for _, e := range list {
		switch {
		case e.kind == nullKind || e.kind == common:
		case common == nullKind:
			common = e.kind
		case !e.kind.numeric() || !common.numeric():
			return unknownKind
		case e.kind == doubleKind || common == intKind:
			common = e.kind
		}
	}
	if common == nullKind {
		return unknownKind
	}
	return common
}

func (e *expr) ofKind(k kind) *expr {
	known := *e
	known.kind, known.typ = k, nil
	return &known
}
