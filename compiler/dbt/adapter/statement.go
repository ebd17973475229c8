package adapter

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

const ctePrefix = "__dbt__cte__"

// query runs a script. While parsing it gives no rows.
func (x *Context) query(script diag.Text) (*graph.Rows, error) {
	if x.parsing() {
		return &graph.Rows{}, nil
	}
	script, err := x.withCTEs(script)
	if err != nil {
		return nil, err
	}
	rows, err := x.host.Session.Query(x.context(), script)
	if rows == nil {
		rows = &graph.Rows{}
	}
	return rows, err
}

// withCTEs gives a query the ephemeral models that it names.
func (x *Context) withCTEs(query diag.Text) (diag.Text, error) {
	if x.host.Scope == nil || !strings.Contains(query.Body, ctePrefix) ||
		!slices.Contains([]string{"select", "with", "from"}, sqlscan.Verb(query.Body)) {
		return query, nil
	}
	return x.host.Scope.Compile(x.context(), &graph.Node{Template: adHocQuery(query)})
}

// adHocQuery is a template that refers to each ephemeral model that its text reads.
type adHocQuery diag.Text

func (q adHocQuery) Render(_ context.Context, scope *graph.Scope) (diag.Text, error) {
	named := map[string]bool{}
	for token := range sqlscan.Tokens(q.Body) {
		if token.IsName() && strings.HasPrefix(token.Value(), ctePrefix) {
			named[token.Value()] = true
		}
	}
	probe := graph.Scope{Run: scope.Run} // learns a name without asking for its CTE
	for _, node := range scope.Graph.Nodes {
		if node.Inlined() && named[probe.Ref(node).Relation.Name] {
			scope.Ref(node)
		}
	}
	return diag.Text(q), nil
}

func (x *Context) statement(c *jinja.Call) (any, error) {
	args, err := c.Unpack("name?", "fetch_result?", "auto_begin?", "language?")
	if err != nil || x.parsing() {
		return "", err
	}
	if language := textOf(args[3]); language != "" && language != "sql" {
		return nil, fmt.Errorf("a statement in the language '%s' is not supported", language)
	}
	if !c.HasCaller() {
		return nil, diag.Errorf(c.UserPos(), "a statement needs a body").WithHint("write {%% call statement('name') %%} ... {%% endcall %%}")
	}
	script, err := c.Caller()
	if err != nil {
		return nil, err
	}
	if args[0] == "main" && x.host.Write != nil {
		if err := x.host.Write(script); err != nil {
			return nil, err
		}
	}
	rows, err := x.query(c.Text(script))
	if err != nil {
		return nil, err
	}
	response := responseTo(script, rows)
	if !value.Truthy(jinja.Or(args[1], false)) {
		rows = &graph.Rows{}
	}
	if !absent(args[0]) {
		x.store(args[0], response, x.newTable(rows))
	}
	return "", nil
}

func (x *Context) runQuery(c *jinja.Call) (any, error) {
	args, err := c.Unpack("sql")
	if err != nil {
		return nil, err
	}
	if x.parsing() {
		return jinja.Undefined{Name: "run_query", Reason: "run_query has no result while the project is parsed; put its use inside {% if execute %}"}, nil
	}
	rows, err := x.query(c.Text(value.Str(args[0])))
	if err != nil {
		return nil, err
	}
	return x.newTable(rows), nil
}

// execute is adapter.execute.
func (x *Context) execute(c *jinja.Call) (any, error) {
	args, err := c.Unpack("sql", "auto_begin?", "fetch?", "limit?")
	if err != nil {
		return nil, err
	}
	rows, err := x.query(c.Text(value.Str(args[0])))
	if err != nil {
		return nil, err
	}
	response := responseTo(value.Str(args[0]), rows)
	if !value.Truthy(jinja.Or(args[2], false)) {
		rows = &graph.Rows{}
	}
	if limit, _ := value.AsInt(args[3]); limit > 0 && limit < len(rows.Values) {
		rows.Values = rows.Values[:limit]
	}
	return value.Tuple{response, x.newTable(rows)}, nil
}

// addQuery is adapter.add_query. It returns a connection, which is None, and a cursor.
func (x *Context) addQuery(c *jinja.Call) (any, error) {
	args, err := c.Unpack("sql", "auto_begin?", "bindings?", "abridge_sql_log?")
	if err != nil || x.parsing() {
		return value.Tuple{nil, nil}, err
	}
	script := value.Str(args[0])
	if !absent(args[2]) {
		if script, err = bind(script, args[2]); err != nil {
			return nil, err
		}
	}
	rows, err := x.query(c.Text(script))
	if err != nil {
		return nil, err
	}
	matrix := x.newTable(rows).matrix()
	var first any
	if len(matrix.Items) > 0 {
		first = matrix.Items[0]
	}
	return value.Tuple{nil, newRecord("Cursor", "fetchall", constant(matrix), "fetchone", constant(first))}, nil
}

// bind replaces each ? of a statement with a literal.
func bind(statement string, bindings any) (string, error) {
	values, err := jinja.Items(bindings)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	done, marks := 0, 0
	for token := range sqlscan.Tokens(statement) {
		if !token.Is("?") {
			continue
		}
		if marks++; marks <= len(values) {
			out.WriteString(statement[done:token.Start] + literal(values[marks-1]))
			done = token.End()
		}
	}
	if marks != len(values) {
		return "", fmt.Errorf("the statement has %d placeholders, but there are %d bindings", marks, len(values))
	}
	return out.String() + statement[done:], nil
}

func literal(v any) string {
	switch {
	case absent(v):
		return "null"
	case value.AsRat(v) != nil:
		return "(" + value.Str(v) + ")" // a minus before it must not start a comment
	}
	return sqlscan.QuoteString(value.Str(v))
}

// responseTo reports how many rows a script's last statement wrote, which DuckDB gives as its result.
func responseTo(script string, rows *graph.Rows) *record {
	if len(rows.Values) == 1 && len(rows.Fields) == 1 && rows.Fields[0].Name == "Count" {
		if statements := sqlscan.Split(diag.Plain(script)); !sqlscan.OnlyReads(statements[len(statements)-1].Body) {
			return newResponse("OK "+value.Str(rows.Values[0][0]), nil, rows.Values[0][0])
		}
	}
	return newResponse("OK", nil, nil)
}

func newResponse(message, code, rowsAffected any) *record {
	response := newRecord("AdapterResponse", "_message", message, "code", code, "rows_affected", rowsAffected, "query_id", nil)
	response.text = value.Str(message)
	return response
}

func (x *Context) store(name, response, rows any) {
	result, ok := rows.(*table)
	if !ok {
		result = x.newTable(&graph.Rows{})
	}
	if x.results == nil {
		x.results = map[string]any{}
	}
	x.results[value.Str(name)] = value.NewDict("response", response, "data", result.matrix(), "table", result)
}

func (x *Context) storeResult(c *jinja.Call) (any, error) {
	args, err := c.Unpack("name", "response", "agate_table?")
	if err == nil {
		x.store(args[0], args[1], args[2])
	}
	return "", err
}

func (x *Context) storeRawResult(c *jinja.Call) (any, error) {
	args, err := c.Unpack("name", "message?", "code?", "rows_affected?", "agate_table?")
	if err == nil {
		x.store(args[0], newResponse(jinja.Or(args[1], nil), jinja.Or(args[2], nil), jinja.Or(args[3], nil)), args[4])
	}
	return "", err
}

func (x *Context) loadResult(c *jinja.Call) (any, error) {
	args, err := c.Unpack("name")
	if err != nil {
		return nil, err
	}
	name := value.Str(args[0])
	result, stored := x.results[name]
	if stored && result == nil {
		return nil, diag.Errorf(c.UserPos(), "the result '%s' has been loaded already", name).WithHint("load it once, into a variable")
	}
	if stored && name != "main" {
		x.results[name] = nil
	}
	return result, nil
}

func (x *Context) write(c *jinja.Call) (any, error) {
	args, err := c.Unpack("payload")
	if err != nil || x.host.Write == nil {
		return "", err
	}
	return "", x.host.Write(value.Str(args[0]))
}
