package adapter

import (
	"cmp"
	"slices"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

// databaseMethod returns a method of the adapter that reads or changes the database.
func (x *Context) databaseMethod(name string) jinja.Func {
	switch name {
	case "execute":
		return x.execute
	case "add_query":
		return x.addQuery
	case "commit":
		return x.online(nil, x.send("commit"))
	case "ensure_transaction":
		return x.online(nil, x.send("begin"))
	case "warn_once":
		return exceptions{x}.warning("AdapterEventWarning", "%s", "msg")
	case "get_relation":
		return x.online(nil, x.getRelation, "database", "schema", "identifier")
	case "already_exists":
		return x.online(false, x.alreadyExists, "schema", "name")
	case "list_relations_without_caching":
		return x.online(value.NewList(), x.listRelations, "schema_relation")
	case "list_schemas":
		return x.online(value.NewList(), x.listSchemas, "database")
	case "check_schema_exists":
		return x.online(false, x.checkSchemaExists, "database", "schema")
	case "location_exists":
		return x.online(false, x.locationExists, "location")
	case "get_columns_in_relation":
		return x.online(value.NewList(), x.getColumns, "relation")
	case "get_columns_in_table":
		return x.online(value.NewList(), x.getColumnsInTable, "schema", "identifier")
	case "get_missing_columns":
		return x.online(value.NewList(), x.getMissingColumns, "from_relation", "to_relation")
	case "get_column_schema_from_query":
		return x.online(value.NewList(), x.getQueryColumns, "sql")
	case "create_schema", "drop_schema", "truncate_relation":
		return x.online(nil, x.change(name), "relation")
	case "rename_relation":
		return x.online(nil, x.change(name), "from_relation", "to_relation")
	case "drop_relation":
		return x.online(nil, x.dropRelation, "relation")
	}
	return nil
}

// method is the work of an adapter's method, given one argument for each of its parameters.
type method func(c *jinja.Call, args []any) (any, error)

// online returns a function that runs the method, or gives whileParsing if there is no database.
func (x *Context) online(whileParsing any, run method, params ...string) jinja.Func {
	return func(c *jinja.Call) (any, error) {
		args, err := c.Unpack(params...)
		if err != nil || x.parsing() {
			return whileParsing, err
		}
		return run(c, args)
	}
}

func (x *Context) send(statement string) method {
	return func(c *jinja.Call, _ []any) (any, error) {
		_, err := x.query(diag.Generated(statement, c.UserPos()))
		return nil, err
	}
}

// change returns a method that hands its relations to the macro of the same name.
func (x *Context) change(macro string) method {
	return func(c *jinja.Call, args []any) (any, error) {
		for _, argument := range args {
			if _, ok := argument.(*Relation); !ok {
				return nil, notARelation(c, argument)
			}
		}
		_, err := x.callMacro(c, macro, args...)
		return nil, err
	}
}

func (x *Context) dropRelation(c *jinja.Call, args []any) (any, error) {
	if relation, ok := args[0].(*Relation); ok && relation.kind == "" {
		stored, err := x.host.Session.Lookup(x.context(), relation.Name())
		if err != nil {
			return nil, err
		}
		typed := *relation
		typed.kind = storedRelation(*cmp.Or(stored, &graph.Stored{})).kind
		args = []any{&typed}
	}
	return x.change("drop_relation")(c, args)
}

// named returns a relation in the target's database unless it names another.
func (x *Context) named(database, schema, identifier any) graph.Relation {
	return graph.Relation{Database: cmp.Or(textOf(database), x.host.Database), Schema: textOf(schema), Name: textOf(identifier)}
}

func (x *Context) getRelation(_ *jinja.Call, args []any) (any, error) {
	if absent(args[1]) || absent(args[2]) {
		return nil, nil
	}
	stored, err := x.host.Session.Lookup(x.context(), x.named(args[0], args[1], args[2]))
	if stored == nil {
		return nil, err
	}
	return storedRelation(*stored), nil
}

func (x *Context) alreadyExists(c *jinja.Call, args []any) (any, error) {
	found, err := x.getRelation(c, []any{nil, args[0], args[1]})
	return found != nil, err
}

func (x *Context) listRelations(c *jinja.Call, args []any) (any, error) {
	if _, ok := value.AsDict(args[0]); !ok {
		return nil, notARelation(c, args[0])
	}
	schema := x.named(member(args[0], "database"), member(args[0], "schema"), nil)
	all, err := x.host.Session.List(x.context(), schema.Database, schema.Schema)
	relations := value.NewList()
	for _, stored := range all {
		relations.Items = append(relations.Items, storedRelation(stored))
	}
	return relations, err
}

func (x *Context) listSchemas(c *jinja.Call, args []any) (any, error) {
	result, err := x.callMacro(c, "list_schemas", args...)
	if found, ok := result.(*table); ok && len(found.kinds) > 0 {
		return value.NewList(found.cells(0)...), nil
	}
	return value.NewList(), err
}

func (x *Context) checkSchemaExists(c *jinja.Call, args []any) (any, error) {
	database := NewRelation(graph.Reference{Relation: x.named(args[0], nil, nil)}, RelationOptions{})
	result, err := x.callMacro(c, "check_schema_exists", database.informationSchema(""), args[1])
	counts, ok := result.(*table)
	return ok && len(counts.kinds) > 0 && slices.ContainsFunc(counts.cells(0), value.Truthy), err
}

// locationExists lists files rather than reading them: a failed read would abort the transaction.
func (x *Context) locationExists(c *jinja.Call, args []any) (any, error) {
	rows, err := x.query(diag.Generated("select 1 from glob("+sqlscan.QuoteString(value.Str(args[0]))+") limit 1", c.UserPos()))
	return err == nil && len(rows.Values) > 0, err
}

func (x *Context) getColumns(c *jinja.Call, args []any) (any, error) {
	if absent(args[0]) {
		return nil, notARelation(c, args[0])
	}
	return x.callMacro(c, "get_columns_in_relation", args[0])
}

func (x *Context) getColumnsInTable(c *jinja.Call, args []any) (any, error) {
	name := graph.Reference{Relation: x.named(nil, args[0], args[1])}
	return x.getColumns(c, []any{NewRelation(name, RelationOptions{Quoting: x.host.Quoting})})
}

func (x *Context) getMissingColumns(c *jinja.Call, args []any) (any, error) {
	var sides [2][]any
	for side := range sides {
		columns, err := x.getColumns(c, args[side:])
		if err != nil {
			return nil, err
		}
		sides[side], _ = value.AsSlice(columns)
	}
	present := value.NewSet()
	for _, existing := range sides[1] {
		present.Add(member(existing, "name"))
	}
	missing := slices.DeleteFunc(slices.Clone(sides[0]), func(wanted any) bool { return present.Contains(member(wanted, "name")) })
	return value.NewList(missing...), nil
}

func (x *Context) getQueryColumns(c *jinja.Call, args []any) (any, error) {
	fields, err := x.describe(c.Text(value.Str(args[0])))
	leaves := value.NewList()
	for _, field := range fields {
		leaves.Items = append(leaves.Items, classFor(x.host.Type).of(field).flatten()...)
	}
	return leaves, err
}
