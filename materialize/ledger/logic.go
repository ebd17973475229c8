package ledger

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"xform/compiler/sqlscan"
)

// Logic identifies the query that a full refresh of a table would run. It holds hashes, no SQL.
type Logic struct {
	// Code covers the model's source. While it is the same, so is the logic.
	Code string `json:"code"`
	// Inputs holds the variables and clock readings that the query was rendered with.
	Inputs json.RawMessage `json:"inputs,omitempty"`
	// Shape covers the query without its named select items, and Items covers each of those.
	Shape string            `json:"shape"`
	Items map[string]string `json:"items,omitempty"`
}

// Hash returns a short digest of text.
func Hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:10])
}

// LogicOf outlines a query.
func LogicOf(query string) *Logic {
	o := outliner{tokens: slices.Collect(sqlscan.Tokens(sqlscan.Normalize(query))), items: map[string]string{}}
	o.outline()
	return &Logic{Shape: Hash(o.shape.String()), Items: o.items}
}

// Same reports whether two queries differ in nothing but the order of their columns, or, with
// anyColumns, in which columns they have.
func (l *Logic) Same(other *Logic, anyColumns bool) bool {
	if l.Shape != other.Shape {
		return false
	}
	if !anyColumns {
		return maps.Equal(l.Items, other.Items)
	}
	for name, hash := range l.Items {
		if changed, kept := other.Items[name]; kept && changed != hash {
			return false
		}
	}
	return true
}

type outliner struct {
	tokens  []sqlscan.Token
	shape   strings.Builder
	items   map[string]string
	selects int
}

func (o *outliner) outline() {
	// Where columns are matched or counted by position, their order is part of the logic.
	positional := false
	for i, token := range o.tokens[:max(0, len(o.tokens)-2)] {
		positional = positional || token.Is("union") || token.Is("intersect") || token.Is("except") ||
			o.tokens[i+1].Is("by") && o.tokens[i+2].Kind == sqlscan.Number
	}
	givesRows := []bool{true} // for each open bracket: a select in it gives a table, not a value
	for i := 0; i < len(o.tokens); i++ {
		token, depth := o.tokens[i], len(givesRows)-1
		o.shape.WriteString(folded(token) + " ")
		switch {
		case token.Nesting() > 0:
			givesRows = append(givesRows, givesRows[depth] && (i == 0 || isOneOf(o.tokens[i-1], "as", "materialized", "from", "join", "(", "union", "all")))
		case token.Nesting() < 0 && depth > 0:
			givesRows = givesRows[:depth]
		case token.Is("select") && givesRows[depth]:
			i = o.selectList(i+1, positional) - 1
		}
	}
}

// selectList records the items from start on, and returns the index after them.
func (o *outliner) selectList(start int, positional bool) int {
	o.selects++
	if start < len(o.tokens) && o.tokens[start].Is("distinct") {
		o.shape.WriteString("distinct ")
		start++
	}
	depth, place := 0, 0
	for i := start; ; i++ {
		ends := i == len(o.tokens)
		if !ends {
			token := o.tokens[i]
			depth += token.Nesting()
			ends = depth < 0 || depth == 0 && !isOneOf(o.tokens[i-1], "distinct", "within", "as", ".") &&
				isOneOf(token, "from", "where", "group", "having", "order", "limit", "union", "intersect", "except", "qualify", "window")
		}
		if ends || depth == 0 && o.tokens[i].Is(",") {
			place++
			o.item(o.tokens[start:i], place, positional)
			start = i + 1
		}
		if ends {
			return i
		}
	}
}

func (o *outliner) item(tokens []sqlscan.Token, place int, positional bool) {
	if len(tokens) == 0 {
		return
	}
	var text strings.Builder
	for _, token := range tokens {
		text.WriteString(folded(token) + " ")
	}
	last := tokens[len(tokens)-1]
	named := last.IsName() && !tokens[0].Is("on") && (len(tokens) == 1 || isOneOf(tokens[len(tokens)-2], "as", ".", ")", "end"))
	key := strconv.Itoa(o.selects) + ":" + folded(last)
	if positional {
		key = strconv.Itoa(o.selects) + "#" + strconv.Itoa(place)
	}
	if _, taken := o.items[key]; taken || !named && !positional {
		o.shape.WriteString(text.String() + ", ")
		return
	}
	o.items[key] = Hash(text.String())
}

// folded ignores the case of names, as the engines do.
func folded(token sqlscan.Token) string {
	if token.Kind == sqlscan.Word {
		return strings.ToLower(token.Text)
	}
	return token.Text
}

func isOneOf(token sqlscan.Token, texts ...string) bool { return slices.ContainsFunc(texts, token.Is) }
