package jinja

import (
	"fmt"
	"html"
	"net/url"
	"strings"

	"xform/compiler/value"
)

// markup is a string that is safe as HTML. Adding a plain string to it escapes that string.
type markup string

func (m markup) PlainString() string { return string(m) }

func (m markup) Repr() string { return "Markup(" + value.Repr(string(m)) + ")" }

func (markup) TypeName() string { return "Markup" }

func isMarkup(v any) bool { return is[markup](v) }

func escape(v any) markup {
	if safe, ok := v.(markup); ok {
		return safe
	}
	return markup(html.EscapeString(value.Str(v)))
}

func markupFilter(name string) method {
	switch name {
	case "escape", "e":
		return func(v any, _ Args) any { return escape(v) }
	case "forceescape":
		return func(v any, a Args) any { return escape(a.bare(v)) }
	case "safe":
		return func(v any, a Args) any { return markup(a.bare(v)) }
	case "tojson":
		return filterToJSON
	case "striptags":
		return filterStripTags
	case "urlencode":
		return filterURLEncode
	case "urlize":
		return filterURLize
	case "xmlattr":
		return filterXMLAttributes
	}
	return nil
}

func filterToJSON(v any, a Args) any {
	a = a.Accept("indent?")
	options := value.DumpOptions{SortKeys: true, Pretty: a.At(0) != nil, Indent: textOf(a.At(0))}
	if options.Pretty && !isString(a.At(0)) {
		options.Indent = a.state.repeatText(" ", a.Int(0))
	}
	text, err := value.Dumps(v, options)
	check(err)
	a.Spend(len(text))
	for _, special := range "<>&'" {
		text = a.state.replace(text, string(special), fmt.Sprintf(`\u%04x`, special), -1)
	}
	return markup(text)
}

func withoutSpans(text, opening, closing string) string {
	var out strings.Builder
	for {
		before, inside, _ := strings.Cut(text, opening)
		_, after, closed := strings.Cut(inside, closing)
		if !closed {
			return out.String() + text
		}
		out.WriteString(before)
		text = after
	}
}

func filterStripTags(v any, a Args) any {
	text := withoutSpans(withoutSpans(a.bare(v), "<!--", "-->"), "<", ">")
	return html.UnescapeString(strings.Join(strings.FieldsFunc(text, isSpace), " "))
}

func filterURLEncode(v any, a Args) any {
	s := a.Accept().state
	if isString(v) || !IsIterable(v) {
		return strings.ReplaceAll(strings.ReplaceAll(url.QueryEscape(s.str(v)), "+", "%20"), "%2F", "/")
	}
	if dict, ok := value.AsDict(v); ok {
		v = dictView{dict, viewItems}
	}
	return s.join(s.items(v), "&", func(item any) string {
		pair := s.view(item)
		if len(pair) != 2 {
			a.Reject(item, "pairs of a key and a value")
		}
		return url.QueryEscape(s.str(pair[0])) + "=" + url.QueryEscape(s.str(pair[1]))
	})
}

func filterXMLAttributes(v any, a Args) any {
	var out strings.Builder
	for key, item := range a.Dict(v).All() {
		if item == nil || IsUndefined(item) {
			continue
		}
		if strings.ContainsAny(value.Str(key), " \t\n\r\f\v/>=") {
			Raise("%s cannot be the name of an attribute", value.Repr(key))
		}
		fmt.Fprintf(&out, ` %s="%s"`, escape(key), escape(item))
		CheckText(out.Len())
	}
	if value.Truthy(a.Accept("autospace?").Or(0, true)) {
		return out.String()
	}
	return strings.TrimPrefix(out.String(), " ")
}

// filterURLize links e-mail addresses and the words that start with a scheme or "www.".
func filterURLize(v any, a Args) any {
	a = a.Accept("trim_url_limit?", "nofollow?", "target?", "rel?")
	relations := strings.Fields(a.StrOr(3, "") + " noopener")
	if a.Bool(1) {
		relations = append(relations, "nofollow")
	}
	sortedRelations := a.state.sorted(a.Set(value.Strings(relations)).Items(), plain, false)
	attributes := fmt.Sprintf(` rel="%s"`, escape(a.state.join(sortedRelations, " ", textOf)))
	if a.Bool(2) {
		attributes += fmt.Sprintf(` target="%s"`, escape(a.At(2)))
	}
	var out strings.Builder
	for rest := string(escape(v)); rest != ""; {
		start := strings.TrimLeftFunc(rest, func(r rune) bool { return isSpace(r) || r == '(' })
		end := strings.TrimLeftFunc(start, func(r rune) bool { return !isSpace(r) })
		word := strings.TrimRight(start[:len(start)-len(end)], ".,)")
		out.WriteString(rest[:len(rest)-len(start)])
		out.WriteString(link(word, attributes, a.IntOr(0, len(word))))
		out.WriteString(start[len(word) : len(start)-len(end)])
		CheckText(out.Len())
		rest = end
	}
	return out.String()
}

func link(word, attributes string, limit int) string {
	label := word
	if short := substring(word, 0, limit); short != word {
		label = short + "..."
	}
	user, host, _ := strings.Cut(word, "@")
	switch {
	case strings.HasPrefix(word, "http://") || strings.HasPrefix(word, "https://"):
		return fmt.Sprintf(`<a href="%s"%s>%s</a>`, word, attributes, label)
	case strings.HasPrefix(word, "www."):
		return fmt.Sprintf(`<a href="https://%s"%s>%s</a>`, word, attributes, label)
	case user != "" && strings.Contains(host, ".") && !strings.Contains(word, ":"):
		return fmt.Sprintf(`<a href="mailto:%s">%s</a>`, word, word)
	}
	return word
}
