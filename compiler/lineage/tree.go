package lineage

import (
	"encoding/json"
	"errors"
	"fmt"

	"xform/compiler/graph"
)

// Tree is a query as DuckDB's json_serialize_sql gives it.
type Tree struct{ root object }

// Parse reads the result of json_serialize_sql for one query.
func Parse(serialized string) (*Tree, error) {
	var whole object
	if err := json.Unmarshal([]byte(serialized), &whole); err != nil {
		return nil, fmt.Errorf("the parse tree cannot be read: %w", err)
	}
	if whole.flag("error") {
		return nil, errors.New(whole.text("error_message"))
	}
	statements := whole.objects("statements")
	if len(statements) != 1 {
		return nil, fmt.Errorf("there are %d statements, not one query", len(statements))
	}
	return &Tree{root: statements[0].at("node")}, nil
}

// Reads returns the tables that the query names, its own CTEs aside, and its table functions.
func (t *Tree) Reads() (tables []graph.Relation, functions []string) {
	var visit func(object, *cte)
	visit = func(o object, ctes *cte) {
		for _, entry := range o.at("cte_map").objects("map") {
			visit(entry.at("value"), ctes)
			ctes = &cte{name: graph.FoldName(entry.text("key")), outer: ctes}
		}
		switch o.text("type") {
		case "RECURSIVE_CTE_NODE":
			ctes = &cte{name: graph.FoldName(o.text("cte_name")), outer: ctes}
		case "BASE_TABLE":
			if name := tableName(o); ctes.find(name) == nil {
				tables = append(tables, name)
			}
		case "TABLE_FUNCTION":
			functions = append(functions, o.at("function").function())
		}
		for key, part := range o {
			if key != "cte_map" {
				eachObject(part, func(child object) { visit(child, ctes) })
			}
		}
	}
	visit(t.root, nil)
	return tables, functions
}

// object is a node of the tree. What is absent reads as empty.
type object map[string]any

func (o object) at(key string) object {
	child, _ := o[key].(map[string]any)
	return child
}

func (o object) text(key string) string {
	text, _ := o[key].(string)
	return text
}

func (o object) flag(key string) bool { return o[key] == true }

func (o object) items(key string) []any {
	items, _ := o[key].([]any)
	return items
}

func (o object) objects(key string) (all []object) {
	eachObject(o[key], func(child object) { all = append(all, child) })
	return all
}

func (o object) texts(key string) (all []string) {
	for _, item := range o.items(key) {
		text, _ := item.(string)
		all = append(all, text)
	}
	return all
}

// function returns the folded name of the function that o calls, if it is a call.
func (o object) function() string { return graph.FoldName(o.text("function_name")) }

// constant returns the value of a string literal.
func (o object) constant() (string, bool) {
	text, ok := o.at("value")["value"].(string)
	return text, ok && o.text("class") == "CONSTANT"
}

// eachObject visits part, or the objects in it if it is a list.
func eachObject(part any, visit func(object)) {
	switch part := part.(type) {
	case map[string]any:
		visit(part)
	case []any:
		for _, item := range part {
			eachObject(item, visit)
		}
	}
}

// eachOperand visits the nearest expressions inside o.
func (o object) eachOperand(visit func(object)) {
	for _, part := range o {
		eachObject(part, func(child object) {
			if child.text("class") != "" {
				visit(child)
			} else {
				child.eachOperand(visit)
			}
		})
	}
}

func tableName(o object) graph.Relation {
	return graph.Relation{Database: o.text("catalog_name"), Schema: o.text("schema_name"), Name: o.text("table_name")}
}
