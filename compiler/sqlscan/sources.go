package sqlscan

import (
	"slices"
	"strings"
)

// Source is something that a query reads rows from.
type Source struct {
	// Name holds the unquoted parts of a relation's or a table function's name. It is empty for
	// a file given as a string.
	Name []string
	Call bool
	// Paths holds that string, or a function's first argument if it is a string or a list of them.
	Paths []string
	// Recursive marks a name that may well mean the recursive CTE around it.
	Recursive bool
	Start     int
}

// Sources returns what stands where a query names a table, its own CTEs aside.
func Sources(query string) []Source {
	f := finder{tokens: slices.Collect(Tokens(query)), levels: []level{{}}}
	for ; f.at < len(f.tokens); f.at++ {
		f.step()
	}
	return f.sources
}

// level is the state inside one pair of brackets.
type level struct {
	inFrom    bool // a comma starts another table
	wantTable bool
	// fromIsSyntax is set among the arguments of a function such as extract(year from x).
	fromIsSyntax bool

	inWith, recursive bool
	ctes              []string // those whose bodies have ended
	defining          string
}

type finder struct {
	tokens  []Token
	at      int
	levels  []level
	sources []Source
}

func (f *finder) peek(ahead int) Token {
	if i := f.at + ahead; 0 <= i && i < len(f.tokens) {
		return f.tokens[i]
	}
	return Token{}
}

// IsAny reports whether t is one of the given lower-case keywords or symbols.
func (t Token) IsAny(texts ...string) bool { return slices.ContainsFunc(texts, t.Is) }

func (f *finder) step() {
	token, before, here := f.peek(0), f.peek(-1), &f.levels[len(f.levels)-1]
	switch {
	case token.Nesting() > 0:
		inner := level{inFrom: here.wantTable, wantTable: here.wantTable, fromIsSyntax: before.IsAny("extract", "substring", "trim", "overlay")}
		here.wantTable = false
		f.levels = append(f.levels, inner)
	case token.Nesting() < 0:
		f.leave()
	case token.Is(","):
		here.wantTable = here.inFrom
	case token.Kind == Word && !before.Is(".") && f.keyword(token, before, here):
	case here.inWith && here.defining == "" && token.IsName():
		here.defining = strings.ToLower(token.Value())
	case here.wantTable:
		f.table(here)
	}
}

func (f *finder) leave() {
	if len(f.levels) == 1 {
		return
	}
	f.levels = f.levels[:len(f.levels)-1]
	// A CTE's brackets may also hold its columns or its key, which its body follows.
	if outer := &f.levels[len(f.levels)-1]; outer.inWith && outer.defining != "" && !f.peek(1).IsAny("as", "using") {
		outer.ctes, outer.defining = append(outer.ctes, outer.defining), ""
	}
}

func (f *finder) keyword(token, before Token, here *level) bool {
	switch word := strings.ToLower(token.Text); word {
	case "with":
		if before.Kind == End || before.IsAny("(", ";", "as", "union", "all", "intersect", "except") {
			*here = level{inWith: true, ctes: here.ctes}
		}
	case "recursive":
		here.recursive = here.recursive || before.Is("with")
		return before.Is("with")
	case "from":
		if before.Is("distinct") && f.peek(-2).IsAny("is", "not") || here.fromIsSyntax {
			break
		}
		here.inWith, here.inFrom, here.wantTable = false, true, true
	case "join":
		here.inFrom, here.wantTable = true, true
	case "pivot", "unpivot", "pivot_wider", "pivot_longer", "table", "describe", "summarize", "show":
		here.inWith, here.wantTable = false, here.wantTable || !here.inFrom && !before.Is("as")
		here.inFrom = here.inFrom && !here.wantTable
	case "select", "where", "group", "having", "order", "limit", "window", "qualify", "union", "intersect", "except":
		if !before.Is("as") || word == "select" {
			here.inWith, here.inFrom, here.wantTable, here.fromIsSyntax = false, false, false, false
		}
	case "values":
		if !f.peek(1).Is("(") {
			return false
		}
		here.inWith, here.inFrom, here.wantTable = false, here.inFrom && !before.Is("("), false
	case "lateral", "only":
	default:
		return false
	}
	return true
}

func (f *finder) table(here *level) {
	token := f.peek(0)
	if f.peek(1).Is(":") && !f.peek(2).Is(":") {
		f.at++ // an alias before its table
		return
	}
	here.wantTable = false
	source := Source{Start: token.Start}
	if token.Kind == String {
		source.Paths = []string{token.Value()}
	} else if !token.IsName() {
		return
	}
	for token.IsName() {
		source.Name = append(source.Name, token.Value())
		if token = (Token{}); f.peek(1).Is(".") {
			f.at += 2
			token = f.peek(0)
		}
	}
	if source.Call = source.Name != nil && f.peek(1).Is("("); source.Call {
		source.Paths = f.literalPaths()
	} else if len(source.Name) == 1 {
		name := strings.ToLower(source.Name[0])
		for _, outer := range f.levels {
			if slices.Contains(outer.ctes, name) {
				return
			}
			source.Recursive = source.Recursive || outer.recursive && outer.defining == name
		}
	}
	f.sources = append(f.sources, source)
}

// literalPaths reads the first argument of the call whose name is the current token.
func (f *finder) literalPaths() (paths []string) {
	ahead := 2
	if f.peek(ahead).Is("[") {
		for ahead++; f.peek(ahead).Kind == String && f.peek(ahead+1).IsAny(",", "]"); ahead += 2 {
			paths = append(paths, f.peek(ahead).Value())
			if f.peek(ahead + 1).Is("]") {
				ahead++
				break
			}
		}
		if !f.peek(ahead).Is("]") {
			return nil
		}
	} else if f.peek(ahead).Kind == String {
		paths = []string{f.peek(ahead).Value()}
	}
	if !f.peek(ahead+1).IsAny(",", ")") {
		return nil
	}
	return paths
}
