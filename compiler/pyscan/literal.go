package pyscan

import (
	"strconv"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/value"
)

// Arguments is what a call is given.
type Arguments struct {
	Positional []any
	Named      *value.Dict
}

// Literals reads the arguments of the call whose bracket is at open. They must be literals.
func Literals(file *diag.File, tokens Tokens, open int) (Arguments, error) {
	p := &parser{Tokens: tokens, at: open + 1}
	arguments := Arguments{Named: value.NewDict()}
	if p.items(")", func() (ok bool) {
		var v any
		if name := p.At(p.at); name.Kind == Name && p.At(p.at+1).Is("=") {
			p.at += 2
			v, ok = p.literal(0)
			arguments.Named.Set(name.Text, v)
			return ok
		}
		v, ok = p.literal(0)
		arguments.Positional = append(arguments.Positional, v)
		return ok
	}) {
		return arguments, nil
	}
	return arguments, diag.Errorf(file.At(p.At(min(p.at, len(tokens)-1)).Start), "this is not a literal")
}

type parser struct {
	Tokens
	at int
}

func (p *parser) take(text string) bool {
	if !p.At(p.at).Is(text) {
		return false
	}
	p.at++
	return true
}

// items reads up to a closing bracket.
func (p *parser) items(closer string, item func() bool) bool {
	for !p.take(closer) {
		if !item() || !p.take(",") && !p.At(p.at).Is(closer) {
			return false
		}
	}
	return true
}

func (p *parser) literal(depth int) (any, bool) {
	switch token := p.At(p.at); {
	case depth > maxNesting:
		return nil, false
	case token.Kind == String:
		return p.text()
	case token.Kind == Number:
		return p.number("")
	case p.take("-") || p.take("+"):
		return p.number(token.Text)
	case p.take("None"):
		return nil, true
	case p.take("True") || p.take("False"):
		return token.Is("True"), true
	case p.take("["):
		return p.sequence("]", depth)
	case p.take("("):
		return p.sequence(")", depth)
	case p.take("{"):
		dict := value.NewDict()
		return dict, p.items("}", func() bool {
			key, ok := p.literal(maxNesting) // only scalars
			if !ok || !p.take(":") {
				return false
			}
			v, ok := p.literal(depth + 1)
			dict.Set(value.Str(key), v)
			return ok
		})
	}
	return nil, false
}

func (p *parser) sequence(closer string, depth int) (any, bool) {
	var items []any
	ok := p.items(closer, func() bool {
		item, ok := p.literal(depth + 1)
		items = append(items, item)
		return ok
	})
	if ok && closer == ")" && len(items) == 1 && !p.At(p.at-2).Is(",") {
		return items[0], true
	}
	return value.NewList(items...), ok
}

func (p *parser) number(sign string) (any, bool) {
	text := sign + p.At(p.at).Text
	if p.At(p.at).Kind != Number {
		return nil, false
	}
	p.at++
	if n, err := strconv.ParseInt(text, 0, 64); err == nil {
		return int(n), true
	}
	n, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	return n, err == nil
}

// text reads neighbouring strings as one.
func (p *parser) text() (any, bool) {
	var out strings.Builder
	for ; p.At(p.at).Kind == String; p.at++ {
		text := p.At(p.at).Text
		prefix, quote := strings.ToLower(text[:quoteOffset(text)]), quoteOf(text)
		if strings.Trim(prefix, "ru") != "" {
			return nil, false
		}
		body := text[len(prefix)+len(quote) : len(text)-len(quote)]
		if prefix != "r" {
			body = unescape(body)
		}
		out.WriteString(body)
	}
	return out.String(), true
}

func unescape(body string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(body, `\`)
		if out.WriteString(before); !found || after == "" {
			return out.String()
		}
		if char, _, tail, err := strconv.UnquoteChar(body[len(before):], after[0]); err == nil {
			out.WriteRune(char)
			body = tail
		} else if after[0] == '\n' {
			body = after[1:]
		} else {
			out.WriteByte('\\')
			body = after
		}
	}
}
