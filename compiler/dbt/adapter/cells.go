package adapter

import (
	"math/big"
	"strings"
	"time"

	"xform/compiler/jinja"
	"xform/compiler/jinja/pylib"
	"xform/compiler/value"
)

// cellKind is the type of a result's column, as agate names it.
type cellKind string

const (
	integerKind  cellKind = "Integer"
	numberKind   cellKind = "Number"
	booleanKind  cellKind = "Boolean"
	dateKind     cellKind = "Date"
	dateTimeKind cellKind = "DateTime"
	textKind     cellKind = "Text"
)

func (k cellKind) TypeName() string { return string(k) }

// String follows Python, for templates tell the types apart by this text.
func (k cellKind) String() string {
	module := "agate.data_types." + strings.Replace(strings.ToLower(string(k)), "datetime", "date_time", 1)
	if k == integerKind || k == numberKind {
		module = "dbt_common.clients.agate_helper"
	}
	return "<" + module + "." + string(k) + " object>"
}

func (k cellKind) Attr(name string) (any, bool) {
	return jinja.Builtin(func(a jinja.Args) any { return k.jsonify(a.Accept("d").At(0)) }), name == "jsonify"
}

func (k cellKind) jsonify(cell any) any {
	if number, ok := cell.(value.Decimal); ok {
		return number.Float()
	}
	if cell != nil && (k == dateKind || k == dateTimeKind) {
		return strings.Replace(value.Str(cell), " ", "T", 1)
	}
	return cell
}

// convertColumn gives a column's cells the values that agate would, and returns their kind.
func convertColumn(rows []value.Tuple, column int, sqlType string) cellKind {
	kind := integerKind // agate's first guess, which NULLs do not refute
	for _, row := range rows {
		if row[column] != nil {
			row[column], kind = convertCell(row[column], sqlType)
		}
	}
	return kind
}

func convertCell(cell any, sqlType string) (any, cellKind) {
	switch typed := cell.(type) {
	case bool:
		return cell, booleanKind
	case int, *big.Int:
		return cell, integerKind
	case value.Decimal:
		return cell, numberKind
	case float64:
		if number, err := value.ParseDecimal(value.FormatFloat(typed)); err == nil {
			return number, numberKind
		}
		return cell, numberKind // NaN or an infinity
	case time.Time:
		return convertTime(typed, sqlType)
	case time.Duration:
		return value.Str(pylib.Timedelta(typed)), textKind
	case *value.List, *value.Dict:
		text, _ := value.Dumps(jsonable(cell, sqlType), value.DumpOptions{}) // holds only what JSON can
		return text, textKind
	}
	return value.Str(cell), textKind
}

// convertTime goes by the value where the type does not tell, as with a bare STRUCT or LIST.
func convertTime(t time.Time, sqlType string) (any, cellKind) {
	isStamp := strings.Contains(sqlType, "TIMESTAMP")
	switch {
	case !isStamp && strings.Contains(sqlType, "TIME"):
		return value.Str(pylib.TimeOfDay(t)), textKind
	case !isStamp && t.Equal(t.Truncate(24*time.Hour)):
		return pylib.Date(t), dateKind
	}
	return pylib.DateTime(t, strings.Contains(sqlType, "WITH TIME ZONE") || strings.Contains(sqlType, "TIMESTAMPTZ")), dateTimeKind
}

// jsonable returns a nested value with the types that JSON lacks replaced.
func jsonable(v any, sqlType string) any {
	switch typed := v.(type) {
	case nil, float64:
		return v
	case *value.List:
		items := make([]any, len(typed.Items))
		for i, item := range typed.Items {
			items[i] = jsonable(item, sqlType)
		}
		return value.NewList(items...)
	case *value.Dict:
		types := map[any]string{}
		if end := strings.LastIndexByte(sqlType, ')'); end > 0 {
			for _, field := range structFields(sqlType[:end+1]) {
				types[field.Name] = field.Type
			}
		}
		entries := value.NewDictSized(typed.Len())
		for key, item := range typed.All() {
			itemType, ok := types[value.Str(key)]
			if !ok {
				itemType = sqlType
			}
			entries.Set(value.Str(key), jsonable(item, itemType))
		}
		return entries
	}
	cell, kind := convertCell(v, sqlType)
	return kind.jsonify(cell)
}

// convertType is adapter.convert_type: the SQL type for a column of a result.
func convertType(a jinja.Args) any {
	a = a.Accept("agate_table", "col_idx")
	result, ok := a.At(0).(*table)
	if !ok {
		a.Reject(a.At(0), "a query's result")
	}
	column := result.place(a.At(1))
	switch kind := result.kinds[column]; {
	case kind == dateTimeKind:
		return "timestamp without time zone"
	case kind != numberKind:
		return strings.ToLower(string(kind))
	case decimalPlaces(result.cells(column)) > 0:
		return "float8"
	}
	return "integer"
}
