package lineage

import (
	"slices"

	"xform/compiler/graph"
)

// value returns where an expression's value comes from. Only a column keeps its name.
func (s *scope) value(e object) column {
	switch e.text("class") {
	case "", "CONSTANT":
		return column{}
	case "COLUMN_REF":
		names := e.texts("column_names")
		if c, ok := s.resolve(names); ok {
			return c.named(names[len(names)-1])
		}
		return unknownColumn("")
	case "POSITIONAL_REFERENCE":
		place, _ := e["index"].(float64)
		return s.all.nth(int(place) - 1)
	case "STAR":
		if s.each != nil && e.flag("columns") {
			return *s.each
		}
		return column{flow: s.star(e).whole()}
	case "SUBQUERY":
		return s.subquery(e)
	case "FUNCTION":
		return s.call(e)
	case "OPERATOR":
		return s.operator(e)
	}
	return column{flow: s.operands(e)}
}

func (s *scope) operands(e object) flow {
	var parts []flow
	e.eachOperand(func(operand object) { parts = append(parts, s.value(operand).flow) })
	return blend(parts...)
}

// subquery counts what picks the subquery's rows too, since that decides its value.
func (s *scope) subquery(e object) column {
	inner := s.query(e.at("subquery").at("node"), s.ctes, s)
	if e.text("subquery_type") == "EXISTS" {
		return column{flow: inner.rows}
	}
	return column{flow: blend(inner.whole(), inner.rows, s.value(e.at("child")).flow)}
}

func (s *scope) operator(e object) column {
	switch operands := e.objects("children"); e.text("type") {
	case "STRUCT_EXTRACT", "ARRAY_EXTRACT":
		if len(operands) == 2 {
			return s.extract(operands[0], operands[1])
		}
	case "OPERATOR_UNPACK":
		if len(operands) == 1 && operands[0].text("class") == "STAR" {
			return column{flow: s.star(operands[0]).whole()}
		}
	}
	return column{flow: s.operands(e)}
}

func (s *scope) extract(whole, key object) column {
	from := s.value(whole)
	if name, ok := key.constant(); ok {
		return from.field(name).named("")
	}
	if key.text("class") == "CONSTANT" {
		return from.element().named("")
	}
	return column{flow: blend(from.flow, s.value(key).flow)}
}

func (s *scope) call(e object) column {
	name, arguments := e.function(), e.objects("children")
	receiver, isMethod := s.receiver(e)
	switch {
	case isMethod:
	case name == "struct_pack":
		var packed relation
		for _, argument := range arguments {
			packed.columns = append(packed.columns, s.item(argument))
		}
		return column{flow: packed.whole(), fields: packed.columns}
	case name == "struct_extract" && len(arguments) == 2:
		return s.extract(arguments[0], arguments[1])
	case name == "list_value" && len(arguments) > 0:
		var packed relation
		for _, argument := range arguments {
			packed.columns = append(packed.columns, s.value(argument))
		}
		item := column{flow: packed.whole()}
		if len(arguments) == 1 || packed.columns[0].fields != nil {
			item = packed.columns[0]
			for _, other := range packed.columns[1:] {
				item = item.or(other)
			}
		}
		return column{flow: item.flow, item: &item}
	case isUnnest(name) && len(arguments) > 0:
		list := s.value(arguments[0])
		if list.fields == nil {
			s.unnested = blend(s.unnested, list.flow)
		}
		return list.element().named("")
	}
	parts := []flow{receiver.flow}
	var lambdas []object
	e.eachOperand(func(operand object) {
		if operand.text("class") == "LAMBDA" && (operand.text("syntax_type") == "LAMBDA_KEYWORD" || takesLambda(name)) {
			lambdas = append(lambdas, operand)
		} else {
			parts = append(parts, s.value(operand).flow)
		}
	})
	// A lambda's parameters hold parts of the other arguments, which are counted already.
	for _, lambda := range lambdas {
		around := s.parameters
		for _, name := range parameterNames(lambda) {
			s.parameters = append(slices.Clip(s.parameters), column{name: name})
		}
		parts = append(parts, s.value(lambda.at("expr")).flow)
		s.parameters = around
	}
	return column{flow: blend(parts...)}
}

// receiver returns the x of x.f(), which the parser takes for the schema of f.
func (s *scope) receiver(call object) (column, bool) {
	names := slices.DeleteFunc([]string{call.text("catalog"), call.text("schema")}, func(name string) bool { return name == "" })
	if len(names) == 0 || slices.Contains([]string{"main", "pg_catalog", "system"}, graph.FoldName(names[0])) {
		return column{}, false
	}
	c, ok := s.resolve(names)
	if _, listed := s.listed(names[0]); ok && !listed && s.all.rest != nil && len(s.parameters) == 0 {
		return unknownColumn(""), true
	}
	return c, ok
}

func isUnnest(function string) bool { return function == "unnest" || function == "unlist" }

// takesLambda tells "x -> x" from the JSON operator, which the parser reads alike.
func takesLambda(function string) bool {
	switch function {
	case "list_transform", "list_apply", "array_transform", "array_apply", "apply",
		"list_filter", "array_filter", "filter", "list_reduce", "array_reduce", "reduce":
		return true
	}
	return false
}

func parameterNames(lambda object) (names []string) {
	for _, parameter := range append(lambda.at("lhs").objects("children"), lambda.at("lhs")) {
		names = append(names, parameter.texts("column_names")...)
	}
	return names
}

// item returns an expression under its alias.
func (s *scope) item(e object) column {
	if alias := e.text("alias"); alias != "" {
		return s.value(e).named(alias)
	}
	return s.value(e)
}
