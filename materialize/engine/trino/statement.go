package trino

import (
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/sqlscan"
)

// statement is SQL with what it does, and to which relation.
type statement struct {
	diag.Text
	byUser bool
	verb   string
	// subject is the name of the relation that it writes or defines, if it has one.
	subject []sqlscan.Token
	// before and after are the tokens around the subject.
	before, after []sqlscan.Token
}

func parse(sql diag.Text, byUser bool) statement {
	s := statement{Text: sql, byUser: byUser, verb: sqlscan.Verb(sql.Body)}
	if !s.is("insert", "update", "delete", "merge", "truncate", "create", "drop", "alter") {
		return s
	}
	tokens := slices.Collect(sqlscan.Tokens(sql.Body))
	at := 1
	skip := func(words ...string) (found bool) {
		for i, word := range words {
			if at+i >= len(tokens) || !tokens[at+i].Is(word) {
				return false
			}
		}
		at += len(words)
		return true
	}
	skip("or", "replace")
	skip("materialized")
	if s.verb != "update" && !skip("into") && !skip("from") && !skip("table") && !skip("view") {
		return s
	}
	_ = skip("if", "exists") || skip("if", "not", "exists")
	s.before = tokens[:at]
	for at < len(tokens) && tokens[at].IsName() {
		s.subject = append(s.subject, tokens[at])
		if at++; !skip(".") {
			break
		}
	}
	s.after = tokens[at:]
	return s
}

func (s statement) is(verbs ...string) bool { return slices.Contains(verbs, s.verb) }

// says reports whether a word stands before the subject.
func (s statement) says(word string) bool {
	return slices.ContainsFunc(s.before, func(token sqlscan.Token) bool { return token.Is(word) })
}

// next returns a token after the subject.
func (s statement) next(i int) sqlscan.Token {
	if i < len(s.after) {
		return s.after[i]
	}
	return sqlscan.Token{}
}

func (s statement) onlyReads() bool {
	return s.is("select", "with", "values", "table", "show", "describe", "desc")
}

// changesRows reports a statement that changes the rows of its subject.
func (s statement) changesRows() bool { return s.is("insert", "update", "delete", "merge", "truncate") }

// changesColumns reports a statement that changes the columns of its subject.
func (s statement) changesColumns() bool {
	return s.verb == "alter" && s.next(0).IsAny("add", "drop", "rename", "alter") && s.next(1).Is("column")
}

// changesNames reports a statement that may make a relation exist or cease to.
func (s statement) changesNames() bool {
	return s.is("create", "drop", "call", "execute") || s.verb == "alter" && (s.subject == nil || s.next(0).Is("rename"))
}

// mentions reports whether a name, in lower case, is in the statement, as a name or as a string.
func (s statement) mentions(name string) bool {
	for token := range sqlscan.Tokens(s.Body) {
		if strings.ToLower(token.Value()) == name {
			return true
		}
	}
	return false
}

// writtenNames returns the last names of the relations that the statement may write: none for a
// setting or a grant, and nil if it may write any.
func (s statement) writtenNames() []string {
	switch {
	case s.is("set", "reset", "use", "prepare", "deallocate", "grant", "revoke", "deny", "comment", "analyze", "refresh"),
		s.verb == "explain" && !s.mentions("analyze"), s.verb == "create" && s.subject == nil:
		return []string{}
	case s.subject == nil:
		return nil
	}
	names := []string{strings.ToLower(s.subject[len(s.subject)-1].Value())}
	if s.next(0).Is("rename") {
		names = append(names, strings.ToLower(s.after[len(s.after)-1].Value()))
	}
	return names
}

// definition returns what follows the subject.
func (s statement) definition() diag.Text {
	if len(s.subject) == 0 {
		return diag.Text{}
	}
	return s.Slice(s.subject[len(s.subject)-1].End(), len(s.Body))
}

// viewQuery returns the query of a CREATE VIEW.
func (s statement) viewQuery() diag.Text {
	if i := slices.IndexFunc(s.after, func(token sqlscan.Token) bool { return token.Is("as") }); i >= 0 {
		return s.Slice(s.after[i].End(), len(s.Body))
	}
	return s.definition()
}

// newName returns the name that an ALTER gives its subject, if it does.
func (s statement) newName() []sqlscan.Token {
	if s.verb != "alter" || !s.next(0).Is("rename") || !s.next(1).Is("to") || len(s.after) < 3 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.after[2:]), func(token sqlscan.Token) bool { return !token.IsName() })
}

// whereClause returns the condition of a DELETE, which is empty if it has none.
func (s statement) whereClause() diag.Text {
	if !s.next(0).Is("where") {
		return diag.Text{}
	}
	return s.Slice(s.next(0).End(), len(s.Body))
}
