package adapter

import (
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

func (x *Context) describe(query diag.Text) ([]graph.Field, error) {
	query, err := x.withCTEs(query)
	if err != nil {
		return nil, err
	}
	return x.host.Session.Describe(x.context(), query)
}

// fields returns the columns of a relation, or of any text that can stand after FROM. As in dbt,
// what does not exist has none.
func (x *Context) fields(c *jinja.Call, source any) ([]graph.Field, error) {
	relation, _ := source.(*Relation)
	stored := relation != nil && relation.path[schemaPart] != ""
	if stored && relation.render() == relation.Name().SQL() {
		return graph.Fields(x.context(), x.host.Session, relation.Name())
	}
	if relation != nil {
		source = relation.render()
	}
	fields, err := x.describe(diag.Generated("select * from "+value.Str(source), c.UserPos()))
	switch {
	case err == nil || !strings.Contains(diag.Wrap(diag.Pos{}, err).Text, "does not exist"):
		return fields, err
	case stored: // a unit test's mock may be a CTE that only the final query has
		return graph.Fields(x.context(), x.host.Session, relation.Name())
	}
	return nil, nil
}

func (x *Context) describeRelation(c *jinja.Call) (any, error) {
	args, err := c.Unpack("relation")
	if err != nil || x.parsing() {
		return value.NewList(), err
	}
	if absent(args[0]) {
		return nil, notARelation(c, args[0])
	}
	fields, err := x.fields(c, args[0])
	return value.NewList(Columns(x.host.Type, fields)...), err
}

// columnSQL quotes the name of a column that needs it, and leaves an expression as it is.
func (x *Context) columnSQL(c *jinja.Call) (any, error) {
	args, err := c.Unpack("relation", "name")
	if err != nil {
		return nil, err
	}
	name := value.Str(args[1])
	if x.parsing() || sqlscan.IsPlainName(name) || strings.HasPrefix(name, `"`) {
		return name, nil
	}
	fields, err := x.fields(c, args[0])
	return graph.ColumnSQL(fields, name), err
}

// AcceptedValueSQL returns a value of the accepted_values test as SQL, and false for a null.
func AcceptedValueSQL(v any, quote bool) (string, bool) {
	if absent(v) {
		return "", false
	}
	text := value.Str(v)
	if !quote {
		return text, !strings.EqualFold(strings.TrimSpace(text), "null")
	}
	// dbt pastes a value between quotes, so projects double the quotes inside it themselves.
	if strings.Contains(text, "''") && !strings.Contains(strings.ReplaceAll(text, "''", ""), "'") {
		return "'" + text + "', " + sqlscan.QuoteString(text), true
	}
	return sqlscan.QuoteString(text), true
}

func acceptedValuesSQL(a jinja.Args) any {
	a = a.Accept("values", "quote")
	if _, isText := value.AsString(a.At(0)); isText {
		jinja.Raise("the values of accepted_values must be a list, but are the text %s", value.Repr(a.At(0)))
	}
	list := value.NewList()
	for _, item := range a.Items(a.At(0)) {
		if sql, ok := AcceptedValueSQL(item, a.Bool(1)); ok {
			list.Items = append(list.Items, sql)
		}
	}
	return list
}
