package strategy

import (
	"fmt"
	"slices"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
	"xform/materialize/engine"
)

// keyParts splits keys given as "a, b" at their commas, unless the whole is a column's name.
func keyParts(keys []string, fields []graph.Field) []string {
	var parts []string
	for _, key := range keys {
		depth, start := 0, 0
		if graph.FindField(fields, key) < 0 {
			for token := range sqlscan.Tokens(key) {
				depth += token.Nesting()
				if depth == 0 && token.Is(",") {
					parts, start = append(parts, strings.TrimSpace(key[start:token.Start])), token.End()
				}
			}
		}
		parts = append(parts, strings.TrimSpace(key[start:]))
	}
	return parts
}

// qualify returns a column's name or an expression as SQL over the table called alias.
func qualify(expression, alias string, fields []graph.Field) string {
	if i := graph.FindField(fields, expression); i >= 0 {
		return alias + "." + quoted(fields[i])
	}
	var out strings.Builder
	tokens, done := slices.Collect(sqlscan.Tokens(expression)), 0
	for i, token := range tokens {
		if !token.IsName() || graph.FindField(fields, token.Value()) < 0 || token.Kind == sqlscan.Word && sqlscan.IsReserved(token.Text) {
			continue
		}
		// A function, a type, a member or a unit may share a column's name.
		if i > 0 && (tokens[i-1].Is(".") || tokens[i-1].Is(":") || tokens[i-1].Is("as") || tokens[i-1].Kind == sqlscan.Number) {
			continue
		}
		if i+1 < len(tokens) && (tokens[i+1].Is("(") || tokens[i+1].Is("from") || tokens[i+1].Kind == sqlscan.String) {
			continue
		}
		out.WriteString(expression[done:token.Start] + alias + ".")
		done = token.Start
	}
	return "(" + out.String() + expression[done:] + "\n)"
}

// key is the columns or expressions by which the rows of two tables are matched.
type key struct {
	parts  []string
	fields []graph.Field
	// nullable marks the parts that may be NULL. The others are compared with "=", which lets
	// the engine skip the stored rows outside the batch's range.
	nullable []bool
	syntax   engine.Syntax // needed only for nullable parts
}

// newKey returns a key whose parts may all be NULL.
func (j Job) newKey(parts []string, fields []graph.Field) key {
	parts = keyParts(parts, fields)
	return key{parts: parts, fields: fields, nullable: slices.Repeat([]bool{true}, len(parts)), syntax: j.Syntax}
}

func (k key) over(alias string) string {
	return list(k.parts, ", ", func(part string) string { return qualify(part, alias, k.fields) })
}

func (k key) match(left, right string) string {
	return k.matchTo(left, func(i int) string { return qualify(k.parts[i], right, k.fields) })
}

func (k key) matchTo(left string, right func(part int) string) string {
	conditions := make([]string, len(k.parts))
	for i, part := range k.parts {
		own, sqlType := qualify(part, left, k.fields), ""
		if at := graph.FindField(k.fields, unquoted(part)); at >= 0 {
			sqlType = k.fields[at].Type
		}
		if conditions[i] = own + " = " + right(i); k.nullable[i] {
			conditions[i] = k.syntax.Same(own, right(i), sqlType)
		}
	}
	return strings.Join(conditions, " and ")
}

// columns selects the key of each of rows, under the names that a Part gives its keys.
func (k key) columns(alias, rows string) string {
	columns := make([]string, len(k.parts))
	for i, part := range k.parts {
		columns[i] = qualify(part, alias, k.fields) + " as " + engine.KeyColumn(i)
	}
	return fmt.Sprintf("select %s from %s as %s", strings.Join(columns, ", "), rows, alias)
}

// part is the stored rows, called alias, whose key one of rows has.
func (k key) part(alias, rows string) engine.Part {
	return engine.Part{Alias: alias, Keys: k.columns("r", rows), Width: len(k.parts),
		Match: k.matchTo(alias, func(i int) string { return engine.KeysAlias + "." + engine.KeyColumn(i) })}
}

// findNulls learns which parts are NULL somewhere in rows.
func (k key) findNulls(rows string, then func(key) Plan) Plan {
	counts := list(k.parts, ", ", func(part string) string { return "count(*) > count(" + qualify(part, "r", k.fields) + ")" })
	return ask(fmt.Sprintf("select %s from %s as r", counts, rows), func(result *graph.Rows) (Plan, error) {
		k.nullable = make([]bool, len(k.parts))
		for i, cell := range result.Values[0] {
			k.nullable[i] = cell == true
		}
		return then(k), nil
	})
}

// refuseDoubled fails if two of rows have the same key.
func (j Job) refuseDoubled(k key, rows, hint string) Plan {
	over := k.over("r")
	doubled := fmt.Sprintf("select %s, count(*) from %s as r group by %s having count(*) > 1 order by %s limit 3", over, rows, over, over)
	return ask(doubled, func(result *graph.Rows) (Plan, error) {
		if len(result.Values) == 0 {
			return nil, nil
		}
		return nil, j.errorf("the unique key of %s is doubled: %s", j.Node.Name, list(result.Values, "; ", func(row []any) string {
			return fmt.Sprintf("%s has %v rows", showKey(k.parts, row), row[len(k.parts)])
		})).WithHint("%s", hint)
	})
}

func showKey(parts []string, row []any) string {
	shown := make([]string, len(parts))
	for i, part := range parts {
		text := graph.CellText(row[i], "")
		if plain, ok := value.AsString(row[i]); ok {
			text = sqlscan.QuoteString(plain)
		}
		shown[i] = part + " = " + text
	}
	return strings.Join(shown, ", ")
}
