package dataform

import (
	"strings"

	"github.com/dop251/goja"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/value"
)

// kind is an action's type. Each is one bit, so that a kind is also a set of them.
type kind uint16

const (
	view kind = 1 << iota
	table
	incremental
	ephemeral
	operations
	assertion
	declaration
	unitTest
	foreignNode // made by another front end

	stored    = view | table | incremental
	datasets  = stored | ephemeral
	runnable  = datasets | operations | assertion
	anyAction = runnable | declaration | unitTest
)

func kindNames() []string {
	return []string{"view", "table", "incremental", "ephemeral", "operations", "assertion", "declaration", "test"}
}

func (k kind) String() string {
	var names []string
	for i, name := range kindNames() {
		if k&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

// target is a name in up to three parts.
type target struct{ database, schema, name string }

func (t target) String() string {
	return strings.TrimLeft(t.database+"."+t.schema+".", ".") + t.name
}

// matches reports whether t, whose empty parts match anything, names full.
func (t target) matches(full target) bool {
	return t.name == full.name && (t.schema == "" || t.schema == full.schema) && (t.database == "" || t.database == full.database)
}

// reference is how a script names an action.
type reference struct {
	target
	// withAssertions overrides dependOnDependencyAssertions.
	withAssertions *bool
}

// dependency is a reference that orders two actions.
type dependency struct {
	reference
	on *action // nil until it is looked up
}

// contextable is SQL as it was given: a script's value, a block of a .sqlx file, or plain text.
type contextable struct {
	pos   diag.Pos
	value goja.Value
	sqlx  *sqlxFile
	block int
	text  *diag.Text
}

// recipe is an action's SQL before it is evaluated.
type recipe struct {
	query, where      contextable
	pre, post, inputs []contextable
}

// sql is an action's statements, for a first or for an incremental build.
type sql struct{ query, pre, post []diag.Text }

// input is a query that stands for a table in a test.
type input struct {
	reference
	pos   diag.Pos
	query diag.Text
	of    *action
}

// action is a table, an operation, an assertion, a declaration or a test.
type action struct {
	kind kind
	pos  diag.Pos
	// configPos is the config block, or the latest call that configured the action.
	configPos diag.Pos
	// config holds checked values under one spelling of each key.
	config       *value.Dict
	columns      []column
	expectations []graph.Expectation
	recipe       recipe
	requests     []dependency
	inputs       []input
	builtin      *builtin
	node         *graph.Node // of a foreignNode
	// namingReaders holds the files that looked at the naming settings for this action.
	namingReaders map[string]bool

	declared, final target
	id, spelling    string
	failed          bool
	full, next      sql
	where           diag.Text
	parents         []*action
	subject         *action // of a unit test
}

func (a *action) text(key string) string {
	v, _ := a.config.Lookup(key)
	text, _ := v.(string)
	return text
}

func (a *action) flag(key string) bool {
	v, _ := a.config.Lookup(key)
	return v == true
}

func (a *action) texts(key string) []string {
	v, _ := a.config.Lookup(key)
	texts, _ := asTexts(v)
	return texts
}

// keyPos returns where a key is set, if it is spelled out in the config, or else where that is.
func (a *action) keyPos(key string) diag.Pos {
	from := a.configPos
	s := jsScanner{text: from.File.Text, at: from.Offset}
	for depth := 0; s.at < min(len(s.text), from.Offset+1<<16); {
		start := s.at
		switch token := s.next(0); token {
		case "":
		case "(", "{":
			depth++
		case ")", "}":
			if depth--; depth <= 0 {
				return from
			}
		default:
			if strings.Trim(token, `"'`) == key && strings.HasPrefix(trimSpace(s.text[s.at:]), ":") {
				return from.File.At(start)
			}
		}
	}
	return from
}

// joinStatements returns statements as one script.
func joinStatements(statements []diag.Text) diag.Text {
	if len(statements) == 1 {
		return statements[0]
	}
	var out diag.Builder
	for i, statement := range statements {
		if i > 0 {
			out.Plain("\n;\n")
		}
		out.Append(statement)
	}
	return out.Text()
}
