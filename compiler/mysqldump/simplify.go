package mysqldump

import (
	"slices"
	"strings"
)

// simplify takes out of a statement about a table what bears on no column, type or key and what
// TiDB's parser may not know: collations, expressions, storage options and partitions.
func simplify(tokens []token) (kept []token) {
	if !tokens[0].conditional {
		tokens = slices.DeleteFunc(tokens, func(t token) bool { return t.conditional })
	}
	at := func(i int) token {
		if i < 0 || i >= len(tokens) {
			return token{}
		}
		return tokens[i]
	}
	creates, depth := tokens[0].is("create"), 0
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		opensItem := at(i-1).is("(", ",", "add", "column", "modify", "change")
		switch {
		case t.is("("):
			depth++
		case t.is(")"):
			if depth--; depth == 0 && creates {
				return append(append(kept, t), tableOptions(tokens[i+1:])...)
			}
		case t.is("spatial") && at(i+1).is("key", "index"), t.is("invisible", "visible") && !opensItem && at(i+1).is(",", ")", "comment"):
			continue
		case t.is("srid") && !opensItem, creates && t.is("collate"):
			i++
			continue
		case creates && t.is("character") && at(i+1).is("set") && !at(i+2).is("binary"):
			i += 2
			continue
		case depth > 0 && t.is("default", "check", "as") && at(i+1).is("("), t.is("default") && at(i+2).is("(") && !at(i+1).is("character", "charset"):
			kept = append(kept, t, token{text: placeholder(t), line: t.line, spaced: true})
			i = closing(tokens, i)
			continue
		case !opensItem && !at(i+1).is("(") && !at(i-1).is("constraint", "references", "table") &&
			(at(i-2).is("(", ",", "add", "column", "modify") || at(i-3).is("change")):
			t.text = knownType(t.text)
		}
		kept = append(kept, t)
	}
	return kept
}

func placeholder(keyword token) string {
	if keyword.is("default") {
		return "0"
	}
	return "(1)"
}

// closing returns the index of the parenthesis that closes the first one after start.
func closing(tokens []token, start int) int {
	depth := 0
	for i := start; i < len(tokens); i++ {
		if tokens[i].is("(") {
			depth++
		} else if tokens[i].is(")") {
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return len(tokens)
}

// tableOptions keeps, of what follows a table's columns, its comment and any query.
func tableOptions(tokens []token) (kept []token) {
	for i, t := range tokens {
		switch {
		case t.is("select", "create"):
			return append(kept, tokens[i:]...)
		case t.is("partition"):
			return kept
		case t.is("comment") && i+1 < len(tokens) && !tokens[i+1].is("="):
			kept = []token{t, tokens[i+1]}
		case t.is("comment") && i+2 < len(tokens):
			kept = tokens[i : i+3 : i+3]
		}
	}
	return kept
}

// knownType replaces the name of a type that TiDB lacks with one that holds its values.
func knownType(name string) string {
	switch strings.ToLower(name) {
	case "geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geometrycollection", "geomcollection":
		return "blob"
	case "uuid", "inet4", "inet6":
		return "text"
	}
	return name
}

// join returns tokens as SQL, each on the line that it had.
func join(tokens []token) string {
	var out strings.Builder
	line := tokens[0].line
	for i, t := range tokens {
		if t.line > line {
			out.WriteString(strings.Repeat("\n", t.line-line) + strings.Repeat(" ", t.indent))
		} else if t.spaced && i > 0 {
			out.WriteByte(' ')
		}
		out.WriteString(t.text)
		line = max(line, t.line) + strings.Count(t.text, "\n")
	}
	return out.String()
}
