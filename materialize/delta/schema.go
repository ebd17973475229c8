package delta

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"xform/compiler/sqlscan"
)

// maxNesting is how deep a column's type may go.
const maxNesting = 64

// dataType is the type of a column, in a table's schema or in DuckDB.
type dataType struct {
	// name is Delta's: struct, array, map or a primitive. It is empty where Delta has no such type.
	name string
	// plain is DuckDB's spelling of a primitive, which may be narrower than name.
	plain string

	fields    []field
	key, item *dataType // of a map; item of an array too
	nullItems bool
}

type field struct {
	name     string
	dataType *dataType
	nullable bool
	metadata map[string]any
}

// primitives pairs Delta's names with DuckDB's.
func primitives() [][2]string {
	return [][2]string{
		{"string", "VARCHAR"}, {"long", "BIGINT"}, {"integer", "INTEGER"}, {"short", "SMALLINT"}, {"byte", "TINYINT"},
		{"float", "FLOAT"}, {"double", "DOUBLE"}, {"boolean", "BOOLEAN"}, {"binary", "BLOB"}, {"date", "DATE"},
		{"timestamp", zoned}, {"timestamp_ntz", "TIMESTAMP"}, {"void", nullType},
	}
}

const (
	zoned    = "TIMESTAMP WITH TIME ZONE"
	nullType = `"NULL"`
)

// primitive returns the type of a Delta name, or nil.
func primitive(name string) *dataType {
	for _, pair := range primitives() {
		if pair[0] == name {
			return &dataType{name: name, plain: pair[1]}
		}
	}
	var precision, scale uint
	if _, err := fmt.Sscanf(strings.ReplaceAll(name, " ", ""), "decimal(%d,%d)", &precision, &scale); err != nil || precision < max(scale, 1) || precision > 38 {
		return nil
	}
	name = fmt.Sprintf("decimal(%d,%d)", precision, scale)
	return &dataType{name: name, plain: strings.ToUpper(name)}
}

// field returns a struct's member of that name in any letter case, or nil.
func (t *dataType) field(name string) *field {
	if i := t.index(name); i >= 0 {
		return &t.fields[i]
	}
	return nil
}

func (t *dataType) index(name string) int {
	found := -1
	for i := range t.fields {
		if t.fields[i].name == name {
			return i
		} else if found < 0 && strings.EqualFold(t.fields[i].name, name) {
			found = i
		}
	}
	return found
}

func (t *dataType) sql() string {
	switch t.name {
	case "struct":
		return "STRUCT(" + joined(t.fields, func(f field) string { return sqlscan.QuoteName(f.name) + " " + f.dataType.sql() }) + ")"
	case "array":
		return t.item.sql() + "[]"
	case "map":
		return "MAP(" + t.key.sql() + ", " + t.item.sql() + ")"
	}
	return t.plain
}

// withLeaves returns a copy in which replace has been applied to each primitive.
func (t *dataType) withLeaves(replace func(*dataType) *dataType) *dataType {
	if t == nil {
		return nil
	} else if t.plain != "" {
		return replace(t)
	}
	out := &dataType{name: t.name, key: t.key.withLeaves(replace), item: t.item.withLeaves(replace), nullItems: t.nullItems}
	for _, f := range t.fields {
		f.dataType = f.dataType.withLeaves(replace)
		out.fields = append(out.fields, f)
	}
	return out
}

func parseSchema(text string) (*dataType, error) {
	var tree any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return nil, fmt.Errorf("schemaString is not JSON: %w", err)
	}
	schema, err := typeOfJSON(tree, "", 0)
	if err == nil && schema.name != "struct" {
		err = errors.New("it has no columns")
	}
	return schema, err
}

func typeOfJSON(tree any, column string, depth int) (t *dataType, err error) {
	if name, isName := tree.(string); isName {
		if t = primitive(name); t == nil {
			return nil, fmt.Errorf("the column %s has the type %s, which xform does not read", column, name)
		}
		return t, nil
	} else if depth > maxNesting {
		return nil, fmt.Errorf("the column %s nests more than %d levels", column, maxNesting)
	}
	object, _ := tree.(map[string]any)
	t = &dataType{name: fmt.Sprint(object["type"]), nullItems: object["containsNull"] != false && object["valueContainsNull"] != false}
	switch t.name {
	case "udt":
		return typeOfJSON(object["sqlType"], column, depth+1)
	case "array":
		t.item, err = typeOfJSON(object["elementType"], column, depth+1)
	case "map":
		if t.key, err = typeOfJSON(object["keyType"], column, depth+1); err == nil {
			t.item, err = typeOfJSON(object["valueType"], column, depth+1)
		}
	case "struct":
		members, _ := object["fields"].([]any)
		if len(members) == 0 {
			return nil, errors.New("a struct in it has no columns")
		}
		for _, member := range members {
			spec, _ := member.(map[string]any)
			f := field{name: fmt.Sprint(spec["name"]), nullable: spec["nullable"] != false}
			f.metadata, _ = spec["metadata"].(map[string]any)
			if f.dataType, err = typeOfJSON(spec["type"], dotted(column, f.name), depth+1); err != nil {
				return nil, err
			}
			t.fields = append(t.fields, f)
		}
	default:
		err = fmt.Errorf("the column %s has the type %s, which xform does not read", column, t.name)
	}
	return t, err
}

// dotted returns the dotted name of a struct's member, for messages.
func dotted(column, name string) string { return strings.TrimPrefix(column+"."+name, ".") }

// text returns the type as a schemaString.
func (t *dataType) text() string {
	quote := func(v any) string {
		text, _ := json.Marshal(v) // it came from JSON
		return string(text)
	}
	switch t.name {
	case "struct":
		return `{"type":"struct","fields":[` + joined(t.fields, func(f field) string {
			metadata := "{}"
			if f.metadata != nil {
				metadata = quote(f.metadata)
			}
			return fmt.Sprintf(`{"name":%s,"type":%s,"nullable":%t,"metadata":%s}`, quote(f.name), f.dataType.text(), f.nullable, metadata)
		}) + "]}"
	case "array":
		return fmt.Sprintf(`{"type":"array","elementType":%s,"containsNull":%t}`, t.item.text(), t.nullItems)
	case "map":
		return fmt.Sprintf(`{"type":"map","keyType":%s,"valueType":%s,"valueContainsNull":%t}`, t.key.text(), t.item.text(), t.nullItems)
	}
	return quote(t.name)
}
