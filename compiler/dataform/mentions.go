package dataform

import (
	"strings"

	"xform/compiler/diag"
	"xform/compiler/sqlscan"
)

// mention is an action's name, in backticks, in evaluated SQL.
type mention struct {
	span
	action *action
	// quote is the one that opens the string or the quoted name around it, if any.
	quote string
	// qualifies is true before a column or a star; aliased, before an alias.
	qualifies, star, aliased bool
}

// mentions returns the names in sql, outside comments.
func (s *session) mentions(sql string) (found []mention) {
	if !strings.Contains(sql, "`") {
		return nil
	}
	base, scanner := 0, sqlscan.NewScanner(sql)
	for token := scanner.Next(); token.Kind != sqlscan.End; token = scanner.Next() {
		start, end := base+token.Start, base+token.End()
		if token.Kind == sqlscan.String || token.Kind == sqlscan.QuotedName {
			for at := start; at < end; at++ {
				if m, ok := s.mentionAt(sql[:end], at); ok {
					m.quote = sql[end-1 : end]
					found, at = append(found, m), m.end-1
				}
			}
		} else if m, ok := s.mentionAt(sql, start); ok {
			base, scanner = m.end, sqlscan.NewScanner(sql[m.end:])
			ahead := scanner
			next := ahead.Next()
			m.qualifies, m.aliased = next.Is("."), next.Is("as") || isIdentifier(next)
			m.star = m.qualifies && ahead.Next().Is("*")
			found = append(found, m)
		}
	}
	return found
}

func (s *session) mentionAt(sql string, start int) (mention, bool) {
	if sql[start] != '`' {
		return mention{}, false
	}
	end := start + 2 + strings.IndexByte(sql[start+1:], '`')
	a := s.bySpelling[sql[start:end]]
	return mention{span: span{start, end}, action: a}, a != nil
}

// within returns a name as it must be written in the mention's place.
func (m mention) within(name string) string {
	if m.quote == "'" || m.quote == `"` {
		return strings.ReplaceAll(name, m.quote, m.quote+m.quote)
	}
	return name
}

func replaceMentions(text diag.Text, mentions []mention, replacement func(mention) diag.Text) diag.Text {
	if len(mentions) == 0 {
		return text
	}
	var out diag.Builder
	copied := 0
	for _, m := range mentions {
		out.Append(text.Slice(copied, m.start))
		pos, _ := text.Locate(m.start)
		out.AppendCalled(replacement(m), pos)
		copied = m.end
	}
	out.Append(text.Slice(copied, len(text.Body)))
	return out.Text()
}
