package delta

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/storage"
)

// Function is the table function that reads a Delta table.
const Function = "delta_scan"

const (
	pinsVariable = "xform_delta"
	callHint     = "write delta_scan('path'), with version => 3 or timestamp => '2024-05-01 12:00' for an earlier state"
)

// Call returns the SQL that reads a table after FROM. With plainTimes its timestamps are in UTC
// and have no zone.
func Call(table graph.DeltaTable, plainTimes bool) string {
	arguments := sqlscan.QuoteString(table.Path)
	if table.Version != nil {
		arguments += fmt.Sprint(", version => ", *table.Version)
	}
	if table.Timestamp != "" {
		arguments += ", timestamp => " + sqlscan.QuoteString(table.Timestamp)
	}
	if plainTimes {
		arguments += ", utc => true"
	}
	return Function + "(" + arguments + ")"
}

// call is one call of Function in a statement.
type call struct {
	start, end int
	arguments  string
}

// mentioned is cheap enough to ask of every statement.
func mentioned(sql string) bool {
	const before = len("delta")
	for at := 0; ; at++ {
		next := strings.IndexByte(sql[at:], '_')
		if next < 0 {
			return false
		}
		if at += next; at >= before && at-before+len(Function) <= len(sql) && strings.EqualFold(sql[at-before:][:len(Function)], Function) {
			return true
		}
	}
}

// findCalls returns the calls in order. One that is never closed is left to the engine's parser.
func findCalls(sql string) (calls []call) {
	if !mentioned(sql) {
		return nil
	}
	var last, beforeLast sqlscan.Token
	start, open, depth := 0, 0, 0
	for token := range sqlscan.Tokens(sql) {
		switch {
		case depth > 0:
			if depth += token.Nesting(); depth == 0 {
				calls = append(calls, call{start, token.End(), sql[open:token.Start]})
			}
		case token.Is("(") && last.IsName() && strings.EqualFold(last.Value(), Function) &&
			beforeLast.IsAny("from", "join", ",", "(", ":", "lateral", "using", "pivot", "unpivot", "describe", "summarize"):
			start, open, depth = last.Start, token.End(), 1
		}
		last, beforeLast = token, last
	}
	return calls
}

// Reads reports whether SQL calls Function, and returns the paths that it spells out.
func Reads(sql string) (paths []string, reads bool) {
	calls := findCalls(sql)
	for _, c := range calls {
		if tokens := slices.Collect(sqlscan.Tokens(splitList(c.arguments)[0])); len(tokens) == 1 && tokens[0].Kind == sqlscan.String {
			paths = append(paths, tokens[0].Value())
		}
	}
	return paths, len(calls) > 0
}

// Whole returns the path in SQL that is a call of Function with no other argument.
func Whole(sql string) (path string, ok bool) {
	tokens := slices.Collect(sqlscan.Tokens(sql))
	if len(tokens) != 4 || !tokens[0].Is(Function) || tokens[2].Kind != sqlscan.String {
		return "", false
	}
	return tokens[2].Value(), true
}

// request is a call's arguments.
type request struct {
	table      *Table
	version    int
	plainTimes bool
	zone       string
	// fixed is set where no later commit can change the rows.
	fixed bool
}

func (l *Lake) evaluate(ctx context.Context, conn Runner, c call) (r request, err error) {
	names, expressions, err := c.parse()
	if err != nil {
		return r, err
	}
	rows, err := run(ctx, conn, "select %s", joined(expressions, func(sql string) string { return "cast((" + sql + "\n) as varchar)" }))
	if err != nil {
		return r, err
	}
	given := map[string]string{}
	for i, name := range names {
		if len(rows) != 1 || len(rows[0]) != len(names) || rows[0][i] == nil {
			return r, errorf("the %s of %s is NULL", name, Function)
		}
		given[name] = graph.CellText(rows[0][i], "")
	}
	if r.table, err = l.Open(ctx, given["path"]); err != nil {
		return r, err
	}
	r.version, r.plainTimes, r.zone = r.table.Version, given["utc"] == "true", given["partition_time_zone"]
	version, byVersion := given["version"]
	switch timestamp, byTime := given["timestamp"]; {
	case byVersion && byTime:
		err = errorf("%s takes a version or a timestamp, not both", Function)
	case byVersion:
		if r.version, err = strconv.Atoi(version); err != nil {
			err = errorf("the version '%s' is not a whole number", version)
		}
		r.fixed = true
	case byTime && r.table.Exists():
		if rows, err = run(ctx, conn, "select try_cast(%s as timestamptz)", zonedTime(timestamp, "UTC")); err != nil {
			return r, err
		}
		at, valid := rows[0][0].(time.Time)
		if !valid {
			return r, errorf("'%s' is not a timestamp", timestamp).WithHint(callHint)
		}
		r.version, err = r.table.versionAt(ctx, at)
		r.fixed = r.version < r.table.Version
	}
	return r, err
}

// parse returns the names of a call's arguments, and the SQL of each.
func (c call) parse() (names, expressions []string, err error) {
	for i, argument := range splitList(c.arguments) {
		name, tokens := "path", slices.Collect(sqlscan.Tokens(argument))
		if i > 0 && len(tokens) > 2 && tokens[0].IsName() && tokens[1].IsAny("=", ":") {
			name, tokens = strings.ToLower(tokens[0].Value()), tokens[2:]
			if tokens[0].IsAny("=", ">") {
				tokens = tokens[1:]
			}
		}
		if len(tokens) == 0 || slices.Contains(names, name) {
			return nil, nil, errorf("%s takes a path, and then each named argument once", Function).WithHint(callHint)
		} else if i > 0 && !slices.Contains([]string{"version", "timestamp", "utc", "partition_time_zone"}, name) {
			return nil, nil, errorf("the argument %s of %s is not supported", name, Function).WithHint(callHint)
		}
		names, expressions = append(names, name), append(expressions, argument[tokens[0].Start:])
	}
	return names, expressions, nil
}

// Expand replaces each call of Function in a statement with a query of the table's files.
func (l *Lake) Expand(ctx context.Context, conn Runner, statement diag.Text) (diag.Text, error) {
	calls := findCalls(statement.Body)
	if calls == nil {
		return statement, nil
	}
	var out diag.Builder
	done, stored := 0, storesQuery(statement.Body)
	for _, c := range calls {
		pos := statement.ErrorAt(c.start, "").Pos
		query, err := l.expand(ctx, conn, c, stored)
		if err != nil {
			return statement, diag.Wrap(pos, err)
		}
		out.Append(statement.Slice(done, c.start))
		out.Generated("("+query+")", pos)
		done = c.end
	}
	out.Append(statement.Slice(done, len(statement.Body)))
	return out.Text(), nil
}

func (l *Lake) expand(ctx context.Context, conn Runner, c call, stored bool) (string, error) {
	r, err := l.evaluate(ctx, conn, c)
	if err != nil {
		return "", err
	}
	s, err := r.table.at(ctx, conn, r.version)
	if err != nil {
		return "", err
	}
	reading := s.scan(r.plainTimes)
	reading.zone = r.zone
	query, err := reading.query(ctx, conn, s.files())
	if stored {
		query = union([]string{reading.guard(r.fixed), query})
	}
	return query, err
}

// storesQuery reports a statement that makes a view or a macro.
func storesQuery(statement string) bool {
	for token := range sqlscan.Tokens(statement) {
		if !token.IsAny("create", "or", "replace", "temp", "temporary", "recursive") {
			return token.IsAny("view", "macro", "function")
		}
	}
	return false
}

// guard returns a query of no rows, which fails once the table has moved on. Each column is the
// error too, so that no filter lets DuckDB leave the query out.
func (s scan) guard(fixed bool) string {
	t := s.table
	current := fmt.Sprintf("contains(getvariable('%s'), '%s')", pinsVariable, t.pin)
	files := "(select 1)"
	if fixed {
		current += " or true"
	} else if !storage.IsURL(t.Location) {
		head := t.logFile(t.head)
		files = "glob(" + pathList([]string{head, t.logFile(commitName(t.Version + 1))}) + ")"
		current += " or list(file) = [" + sqlscan.QuoteString(head) + "]"
	}
	problem := fmt.Sprintf("this view reads version %d of the Delta table %s, which has changed since; `xform run` brings it up to date", s.version, t.Location)
	return fmt.Sprintf("%s from (select %s as is_current, %s as problem from %s) as guard where case when is_current then false else error(guard.problem) end",
		s.selecting(func(f field) string { return "cast(error(guard.problem) as " + f.dataType.sql() + ")" }), current, sqlscan.QuoteString(problem), files)
}

// Current reports whether view, the stored SQL that Expand made of query, reads each table at the
// version that the lake has open.
func (l *Lake) Current(ctx context.Context, conn Runner, query, view string) bool {
	return !slices.ContainsFunc(findCalls(query), func(c call) bool {
		r, err := l.evaluate(ctx, conn, c)
		return err != nil || !r.table.Exists() || !strings.Contains(view, r.table.pin)
	})
}

// Expanded reports whether a view's stored SQL comes from Expand.
func Expanded(view string) bool { return strings.Contains(view, "'"+pinsVariable+"'") }
