package sqlscan

import (
	"strings"

	"xform/compiler/diag"
)

// Split returns the statements of a script, without semicolons and without the comments
// around each. A script of comments alone has none.
func Split(script diag.Text) []diag.Text { return split(script, NewScanner(script.Body)) }

// SplitSpark is Split for Spark SQL.
func SplitSpark(script diag.Text) []diag.Text { return split(script, NewSparkScanner(script.Body)) }

func split(script diag.Text, s Scanner) []diag.Text {
	var statements []diag.Text
	start, end := -1, 0
	for {
		token := s.Next()
		if token.Kind != End && !token.Is(";") {
			if start < 0 {
				start = token.Start
			}
			end = token.End()
			continue
		}
		if start >= 0 {
			statements = append(statements, script.Slice(start, end))
			start = -1
		}
		if token.Kind == End {
			return statements
		}
	}
}

// TrimSemicolons cuts a query at the semicolons that end it, so that it can be nested.
// What remains may end in a line comment.
func TrimSemicolons(query diag.Text) diag.Text {
	if !strings.Contains(query.Body, ";") {
		return query
	}
	cut := -1
	for token := range Tokens(query.Body) {
		if !token.Is(";") {
			cut = -1
		} else if cut < 0 {
			cut = token.Start
		}
	}
	if cut < 0 {
		return query
	}
	return query.Slice(0, cut)
}

// Verb returns a statement's first word in lower case.
func Verb(statement string) string {
	for token := range Tokens(statement) {
		if !token.Is("(") {
			return strings.ToLower(token.Text)
		}
	}
	return ""
}

// CTE is a named query for a WITH clause.
type CTE struct {
	Name  string // as SQL
	Query diag.Text
}

// PrependCTEs puts ctes before the query's own, or gives it a WITH clause.
func PrependCTEs(query diag.Text, ctes []CTE) diag.Text {
	if len(ctes) == 0 {
		return query
	}
	var out diag.Builder
	s := NewScanner(query.Body)
	at, closer := 0, "\n"
	if first := s.Next(); first.Is("with") {
		at, closer = first.End(), ",\n"
		if second := s.Next(); second.Is("recursive") {
			at = second.End()
		}
		out.Append(query.Slice(0, at))
	} else {
		out.Plain("with")
	}
	for i, cte := range ctes {
		if i > 0 {
			out.Plain(",")
		}
		out.Plain(" ", cte.Name, " as (\n")
		out.Append(TrimSemicolons(cte.Query))
		out.Plain("\n)")
	}
	out.Plain(closer)
	if rest := query.Slice(at, len(query.Body)); at == 0 && opensWithNestedWith(query.Body) {
		out.Append(diag.Surround("select * from (\n", TrimSemicolons(rest), "\n)"))
	} else {
		out.Append(rest)
	}
	return out.Text()
}

// opensWithNestedWith reports a query like "(with a as ... select ...)", whose parentheses do
// not keep its WITH clause apart from one put before it.
func opensWithNestedWith(query string) bool { return Verb(query) == "with" }

// Normalize returns sql without comments and layout, so that two spellings of one statement
// compare equal. Strings and letter case are kept: case names the output's columns.
func Normalize(sql string) string {
	var out strings.Builder
	out.Grow(len(sql))
	var last Token
	for token := range Tokens(sql) {
		joined := last.Kind == Symbol && token.Kind == Symbol && last.End() == token.Start && isOperator(last) && isOperator(token)
		if out.Len() > 0 && !joined {
			out.WriteByte(' ')
		}
		if token.Kind == Word && IsReserved(token.Text) && !last.IsAny("as", ".") {
			token.Text = strings.ToLower(token.Text)
		}
		out.WriteString(token.Text)
		last = token
	}
	return out.String()
}

// isOperator reports a character that may be part of a longer operator. A sign is not: "a=-1"
// and "a = -1" are the same, and "->" is told from "- >" by the latter being no SQL.
func isOperator(token Token) bool { return strings.Contains("*/<>=~!@#%^&|?:", token.Text) }
