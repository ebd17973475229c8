package trino

import (
	"context"
	"slices"
	"strings"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

const (
	scratchPrefix = "__xform_"
	nowWord       = "__xform_now"
)

// redirection says how to point a statement at the drafts.
type redirection struct {
	// subject is the name that the statement writes, and as is what takes its place.
	subject []sqlscan.Token
	as      string
	// unaliased is the draft that an UPDATE or a DELETE writes, which cannot give it an alias.
	unaliased *draft
	// unstaged reads a replacement through its query, which is enough for its columns.
	unstaged bool
	// nameOnly is for statements that take only the names of stored relations.
	nameOnly bool
}

// qualified returns a relation with all three parts, in lower case as Trino has them.
func (c *conn) qualified(r graph.Relation) graph.Relation {
	if r.Database == "" {
		r.Database = c.session.single[catalogHeader]
	}
	if r.Schema == "" {
		r.Schema = c.session.single[schemaHeader]
	}
	return graph.Relation{Database: strings.ToLower(r.Database), Schema: strings.ToLower(r.Schema), Name: strings.ToLower(r.Name)}
}

func relationNamed(parts []string) graph.Relation {
	if len(parts) == 0 || len(parts) > 3 {
		return graph.Relation{}
	}
	parts = append(make([]string, 3-len(parts)), parts...)
	return graph.Relation{Database: parts[0], Schema: parts[1], Name: parts[2]}
}

func (c *conn) relationOf(name []sqlscan.Token) graph.Relation {
	parts := make([]string, len(name))
	for i, token := range name {
		parts[i] = token.Value()
	}
	if relation := relationNamed(parts); relation.Name != "" {
		return c.qualified(relation)
	}
	return graph.Relation{}
}

func (c *conn) draftNamed(name []sqlscan.Token) *draft {
	for _, d := range c.drafts {
		if len(name) > 0 && strings.EqualFold(name[len(name)-1].Value(), d.target.Name) && c.relationOf(name) == d.target {
			return d
		}
	}
	return nil
}

// redirect returns sql with scratch names and the names of drafts replaced by what holds their rows.
func (c *conn) redirect(ctx context.Context, sql diag.Text, how redirection) (diag.Text, error) {
	if !slices.ContainsFunc(c.drafts, (*draft).changed) && !strings.Contains(sql.Body, scratchPrefix) {
		return sql, nil
	}
	tables := map[int]bool{}
	for _, source := range sqlscan.Sources(sql.Body) {
		tables[source.Start] = !source.Call && !source.Recursive
	}
	var out diag.Builder
	done := 0
	for name := range sqlscan.DottedNames(sql.Body) {
		start := name[0].Start
		text, covers, err := c.substitute(ctx, sql.Body, name, tables[start], how)
		if err != nil {
			return sql, err
		}
		if covers > 0 {
			out.Append(sql.Slice(done, start))
			out.Generated(text, sql.ErrorAt(start, "").Pos)
			done = name[covers-1].End()
		}
	}
	out.Append(sql.Slice(done, len(sql.Body)))
	return out.Text(), nil
}

// substitute returns what takes the place of the first parts of a name, and of how many.
func (c *conn) substitute(ctx context.Context, sql string, name []sqlscan.Token, isTable bool, how redirection) (string, int, error) {
	if how.subject != nil && name[0].Start == how.subject[0].Start {
		return how.as, len(name), nil
	}
	if table, isScratch := c.scratch[name[0].Value()]; isScratch {
		return table, 1, nil
	}
	if name[0].Text == nowWord {
		return c.now(), 1, nil
	}
	if d := c.draftNamed(name); d != nil && d.whole != nil && how.nameOnly {
		return d.whole.SQL(), len(name), nil
	} else if d != nil && d.changed() && !how.nameOnly && (isTable || len(name) == 3) {
		rest := sqlscan.NewScanner(sql[name[len(name)-1].End():])
		next := rest.Next()
		if next.Is("for") {
			return "", 0, nil // an earlier version is asked for
		}
		rows, err := c.rowsOf(ctx, d, how.unstaged)
		if hasAlias := next.Is("as") || next.Kind == sqlscan.QuotedName || next.Kind == sqlscan.Word && !sqlscan.IsReserved(next.Text); !hasAlias {
			rows += " as " + sqlscan.QuoteName(d.target.Name)
		}
		return rows, len(name), err
	}
	for parts := min(3, len(name)-1); parts > 0 && !isTable; parts-- {
		// It may be a column, behind the name of its table.
		switch d := c.draftNamed(name[:parts]); {
		case d == nil || !d.changed():
		case d == how.unaliased && (parts > 1 || !strings.Contains(strings.ToLower(sql), "select") || namedOnce(sql, d.target.Name)):
			return how.as, parts, nil
		case parts > 1:
			return sqlscan.QuoteName(d.target.Name), parts, nil
		}
	}
	return "", 0, nil
}

// namedOnce reports that no subquery has a table or an alias of the same name as the statement's subject.
func namedOnce(sql, table string) bool {
	count := 0
	for name := range sqlscan.DottedNames(sql) {
		if strings.EqualFold(name[len(name)-1].Value(), table) {
			count++
		}
	}
	return count == 1
}

// now is the time of the open transaction.
func (c *conn) now() string {
	if c.began.IsZero() {
		c.began = time.Now()
	}
	return c.began.UTC().Format("timestamp '2006-01-02 15:04:05.000 UTC'")
}

// stopClock puts the transaction's time in the place of the clock, so that a condition picks the
// same rows when they are tested and when they are published.
func (c *conn) stopClock(condition string) string {
	local := "at_timezone(" + c.now() + ", current_timezone())"
	values := map[string]string{
		"now": local, "current_timestamp": local, "current_date": "cast(" + local + " as date)", "localtimestamp": "cast(" + local + " as timestamp(3))",
		"current_time": "cast(" + local + " as time(3) with time zone)", "localtime": "cast(" + local + " as time(3))",
	}
	var out strings.Builder
	tokens, done := slices.Collect(sqlscan.Tokens(condition)), 0
	for i, token := range tokens {
		fixed, end := values[strings.ToLower(token.Text)], token.End()
		called := i+2 < len(tokens) && tokens[i+1].Is("(")
		if fixed == "" || i > 0 && tokens[i-1].Is(".") || token.Is("now") && !called || token.Start < done {
			continue
		}
		if closing := slices.IndexFunc(tokens[i:], func(t sqlscan.Token) bool { return t.Is(")") }); called && closing > 0 {
			end = tokens[i+closing].End()
		}
		out.WriteString(condition[done:token.Start] + fixed)
		done = end
	}
	return out.String() + condition[done:]
}
