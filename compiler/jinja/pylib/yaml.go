package pylib

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"xform/compiler/diag"
	"xform/compiler/jinja"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

func fromYAML(a jinja.Args) any {
	a = a.Accept("value", "default?")
	text, ok := value.AsString(a.At(0))
	if !ok {
		return a.At(1)
	}
	a.Spend(1000 + 20*len(text))
	node, err := yamldoc.Parse(&diag.File{Path: "fromyaml", Text: text})
	if err != nil {
		return a.At(1)
	}
	return WithDates(node.Value())
}

// WithDates returns a value from yamldoc with its timestamps made Python's dates and datetimes.
// Lists and dicts are changed in place.
func WithDates(v any) any {
	switch v := v.(type) {
	case yamldoc.Timestamp:
		if v.DateOnly {
			return Date(v.Time)
		}
		return DateTime(v.Time, v.Zoned)
	case *value.List:
		for i, item := range v.Items {
			v.Items[i] = WithDates(item)
		}
	case *value.Dict:
		for key, item := range v.All() {
			v.Set(key, WithDates(item))
		}
	}
	return v
}

const (
	yamlWidth    = 80
	maxYAMLDepth = 200
)

// yamlWriter lays a value out as PyYAML's safe_dump does, but repeats what that gives an anchor.
type yamlWriter struct {
	out       []byte
	lineStart int
	sortKeys  bool
	failed    bool
}

func toYAML(a jinja.Args) any {
	a = a.Accept("value", "default?", "sort_keys?")
	w := yamlWriter{sortKeys: a.Bool(2)}
	w.node(a.At(0), 0, false)
	if a.Spend(4 * len(w.out)); w.failed {
		return a.At(1)
	}
	if _, isSequence := value.AsSlice(a.At(0)); !isSequence && !isMapping(a.At(0)) && w.out[0] != '\'' && w.out[0] != '"' {
		w.write("\n...") // a plain scalar needs an end marker
	}
	return string(w.out) + "\n"
}

func isMapping(v any) bool {
	_, ok := value.AsDict(v)
	return ok
}

func (w *yamlWriter) write(text string) {
	w.out = append(w.out, text...)
	jinja.CheckText(len(w.out))
}

func (w *yamlWriter) column() int { return len(w.out) - w.lineStart }

func (w *yamlWriter) newline(indent int) {
	w.write("\n")
	w.lineStart = len(w.out)
	w.write(strings.Repeat(" ", indent))
}

// node writes v, whose further lines start at indent. After a key, a collection starts on a new line.
func (w *yamlWriter) node(v any, indent int, afterKey bool) {
	items, isSequence := value.AsSlice(v)
	dict, isDict := value.AsDict(v)
	switch {
	case w.failed || indent > 2*maxYAMLDepth:
		w.failed = true
	case len(items) > 0:
		if afterKey {
			indent -= 2 // dashes line up with the key
		}
		for i, item := range items {
			if i > 0 || afterKey {
				w.newline(indent)
			}
			w.write("- ")
			w.node(item, indent+2, false)
		}
	case dict.Len() > 0:
		w.mapping(dict, indent, afterKey)
	case afterKey:
		w.write(" ")
		w.node(v, indent, false)
	case isSequence:
		w.write("[]")
	case isDict:
		w.write("{}")
	default:
		w.scalar(v, max(indent, 2), true)
	}
}

func (w *yamlWriter) mapping(dict *value.Dict, indent int, afterKey bool) {
	keys := dict.Keys()
	if w.sortKeys {
		if sorted, err := value.SortedKeys(dict); err == nil {
			keys = sorted
		}
	}
	for i, key := range keys {
		if i > 0 || afterKey {
			w.newline(indent)
		}
		w.scalar(key, indent+2, false)
		w.write(":")
		item, _ := dict.Get(key)
		w.node(item, indent+2, true)
	}
}

func (w *yamlWriter) scalar(v any, indent int, fold bool) {
	switch v := v.(type) {
	case nil, bool, int:
		w.out = value.AppendJSON(w.out, v)
	case float64:
		text := value.FormatFloat(v)
		if !strings.Contains(text, ".") {
			text = strings.NewReplacer("e", ".0e", "inf", ".inf", "nan", ".nan").Replace(text)
		}
		w.write(text)
	case string:
		w.text(v, indent, fold)
	case moment, yamldoc.Timestamp:
		w.write(value.Str(v))
	default:
		_, isInteger := value.AsBigInt(v)
		w.failed = w.failed || !isInteger
		w.write(value.Str(v))
	}
}

// readsAsOtherType matches the plain scalars that YAML 1.1 does not take for strings.
var readsAsOtherType = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:` +
		`[-+]?(?:0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*(?::[0-5]?[0-9])*)` +
		`|(?:[-+]?[0-9][0-9_]*\.|\.[0-9])[0-9_]*(?:[eE][-+][0-9]+)?` +
		`|[-+]?[0-9][0-9_]*(?::[0-5]?[0-9])+\.[0-9_]*` +
		`|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)` +
		`|\d{4}-\d\d-\d\d|\d{4}-\d\d?-\d\d?(?:[Tt]| +)\d\d?:\d\d:\d\d(?:\.\d*)?(?: *(?:Z|[-+]\d\d?(?::\d\d)?))?` +
		`)$`)
})

func canBePlain(text string) bool {
	const reserved = "~ = << null Null NULL true True TRUE false False FALSE yes Yes YES no No NO on On ON off Off OFF"
	padded := text + " "
	switch {
	case text == "" || text[0] == ' ' || text[len(text)-1] == ' ' || strings.Contains(text, "\n"),
		strings.IndexByte("#,[]{}&*!|>'\"%@`", text[0]) >= 0,
		strings.HasPrefix(padded, "- ") || strings.HasPrefix(padded, "? "),
		strings.HasPrefix(text, "---") || strings.HasPrefix(text, "..."),
		strings.Contains(padded, ": ") || strings.Contains(text, " #"),
		slices.Contains(strings.Fields(reserved), text):
		return false
	}
	return text[0] > '9' || !readsAsOtherType().MatchString(text)
}

func (w *yamlWriter) text(text string, indent int, fold bool) {
	special := strings.ContainsFunc(text, func(r rune) bool { return r > '~' || r < ' ' && (r != '\n' || !fold) })
	switch {
	case special || strings.Contains(text, " \n") || strings.Contains(text, "\n "):
		w.doubleQuoted([]rune(text), indent, fold)
	case canBePlain(text):
		w.folded(text, indent, fold)
	default:
		w.write("'")
		w.folded(strings.ReplaceAll(text, "'", "''"), indent, fold)
		w.write("'")
	}
}

// folded breaks a line that has grown too long at its next single space.
func (w *yamlWriter) folded(text string, indent int, fold bool) {
	for i := range len(text) {
		inner := i > 0 && i < len(text)-1
		switch c := text[i]; {
		case c == '\n':
			if w.write("\n"); i == len(text)-1 || text[i+1] != '\n' {
				w.newline(indent)
			}
		case c == ' ' && fold && inner && w.column() > yamlWidth && text[i-1] != ' ' && text[i+1] != ' ':
			w.newline(indent)
		default:
			w.out = append(w.out, c)
		}
	}
}

func (w *yamlWriter) doubleQuoted(text []rune, indent int, fold bool) {
	breakBefore := func(next, slack int) {
		if !fold || w.column() <= yamlWidth+slack {
			return
		}
		w.write(`\`)
		if w.newline(indent); text[next] == ' ' {
			w.write(`\`)
		}
	}
	w.write(`"`)
	afterEscape := false
	for i, r := range text {
		inner := i > 0 && i < len(text)-1
		escaped := yamlEscape(r)
		if escaped == "" && inner && (r == ' ' || afterEscape) {
			breakBefore(i, 0)
		}
		if afterEscape = escaped != ""; !afterEscape {
			w.out = append(w.out, byte(r))
		} else if w.write(escaped); inner {
			breakBefore(i+1, 1)
		}
	}
	w.write(`"`)
}

// yamlEscape returns "" for a character that stands for itself between double quotes.
func yamlEscape(r rune) string {
	const named = "\x00\a\b\t\n\v\f\r\x1b\"\\\u0085\u00a0\u2028\u2029"
	switch i := strings.IndexRune(named, r); {
	case i >= 0:
		return `\` + string(`0abtnvfre"\N_LP`[utf8.RuneCountInString(named[:i])])
	case r >= ' ' && r <= '~':
		return ""
	case r <= 0xff:
		return fmt.Sprintf(`\x%02X`, r)
	case r <= 0xffff:
		return fmt.Sprintf(`\u%04X`, r)
	}
	return fmt.Sprintf(`\U%08X`, r)
}
