package ledger

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"xform/compiler/sqlscan"
)

// Logic identifies the query that a full refresh of a table would run. It holds no SQL: only
// hashes, and what is needed to render changed code as the recorded code was rendered.
type Logic struct {
	// Code covers the model's source. While it is the same, so is the logic.
	Code string `json:"code,omitempty"`
	// Inputs holds the variables and clock readings that the query was rendered with.
	Inputs json.RawMessage `json:"inputs,omitempty"`
	// Answers holds what the database told the template.
	Answers Answers `json:"answers,omitempty"`

	// Shape covers the query without its select items, and is empty if it could not be rendered.
	Shape string `json:"shape"`
	// Items covers each select item, under its SELECT's number and its name: "2:total".
	Items map[string]string `json:"items,omitempty"`
	// Dropped holds former Items whose values the table still has.
	Dropped map[string]string `json:"dropped,omitempty"`
	// Inlined holds the logic of each ephemeral model in the query, by name.
	Inlined map[string]*Logic `json:"inlined,omitempty"`
}

// Hash returns a short digest of text.
func Hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:10])
}

// LogicOf outlines a query. inlined gives, by the name of its CTE, the quoted name that stands
// for each ephemeral model, so that the query's own outline is as if they were tables.
func LogicOf(query string, inlined map[string]string) *Logic {
	tokens, ctes := splitInlined(slices.Collect(sqlscan.Tokens(query)), inlined)
	logic, mode := outline(tokens, strictness{})
	for name, body := range ctes {
		if logic.Inlined == nil {
			logic.Inlined = map[string]*Logic{}
		}
		logic.Inlined[name], _ = outline(body, mode)
	}
	return logic
}

// splitInlined takes the ephemeral models' CTEs, which open the query, out of it.
func splitInlined(tokens []sqlscan.Token, inlined map[string]string) (own []sqlscan.Token, ctes map[string][]sqlscan.Token) {
	isInlined := map[int]bool{}
	for i, token := range tokens {
		if name, ok := inlined[token.Text]; ok {
			tokens[i], isInlined[i] = sqlscan.Token{Kind: sqlscan.QuotedName, Text: name}, true
		}
	}
	opening := 1
	if at(tokens, 1).Is("recursive") {
		opening = 2
	}
	ctes = map[string][]sqlscan.Token{}
	i := opening
	for at(tokens, 0).Is("with") && isInlined[i] && at(tokens, i+2).Is("(") {
		end := closing(tokens, i+2)
		ctes[tokens[i].Value()] = tokens[i+3 : end]
		if !at(tokens, end+1).Is(",") {
			return tokens[min(end+1, len(tokens)):], ctes
		}
		i = end + 2
	}
	if len(ctes) == 0 {
		return tokens, nil
	}
	return slices.Concat(tokens[:opening], tokens[i:]), ctes
}

// Same reports whether next differs in nothing but the order of its columns, or, with
// anyColumns, in which columns it has. Like a stored parent, an ephemeral one may always gain
// and lose columns.
func (l *Logic) Same(next *Logic, anyColumns bool) bool {
	for name, parent := range l.Inlined {
		if now := next.Inlined[name]; now != nil && !parent.Same(now, true) {
			return false
		}
	}
	if l.Shape != next.Shape || !anyColumns {
		return l.Shape == next.Shape && maps.Equal(l.Items, next.Items)
	}
	gone, came := l.changes(next)
	for name, hashes := range came {
		// A column that goes from one place and comes back in another is not new.
		if earlier := gone[name]; earlier != nil && slices.ContainsFunc(hashes, func(hash string) bool { return !slices.Contains(earlier, hash) }) {
			return false
		}
	}
	return true
}

// changes lists, by column name, the definitions that only l has and those that only next has.
func (l *Logic) changes(next *Logic) (gone, came map[string][]string) {
	gone, came = map[string][]string{}, map[string][]string{}
	note := func(items, others map[string]string, defined, hidden map[string][]string) {
		for key, hash := range items {
			_, name, _ := strings.Cut(key, ":")
			switch {
			case others[key] == hash:
			case hash == excluded:
				hidden[name] = append(hidden[name], hash)
			default:
				defined[name] = append(defined[name], hash)
			}
		}
	}
	note(l.Items, next.Items, gone, came)
	note(next.Items, l.Items, came, gone)
	note(l.Dropped, nil, gone, map[string][]string{})
	for key, hash := range next.Items {
		// Two places that swap their definitions of one name both change.
		if earlier, kept := l.Items[key]; kept && earlier != hash {
			_, name, _ := strings.Cut(key, ":")
			gone[name], came[name] = append(gone[name], earlier), append(came[name], "changed")
		}
	}
	return gone, came
}

// Remember keeps the items of an earlier logic that l lacks, so that a column cannot be removed
// and later come back with another meaning.
func (l *Logic) Remember(earlier *Logic) {
	l.Dropped = map[string]string{}
	maps.Copy(l.Dropped, earlier.Dropped)
	maps.Copy(l.Dropped, earlier.Items)
	maps.DeleteFunc(l.Dropped, func(key, _ string) bool { return l.Items[key] != "" })
}
