package pylib

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2/v2"

	"xform/compiler/jinja"
	"xform/compiler/value"
)

const (
	// MatchTimeout is how long the search for one match of a regular expression may take.
	MatchTimeout = time.Second
	// MaxPatternBytes is the length of a regular expression.
	MaxPatternBytes = 100_000

	// stepTime turns the time of a search, which its input does not bound, into steps.
	stepTime     = 20 * time.Nanosecond
	compileSteps = 2000
)

func regexMember(name string) any {
	switch name {
	case "I", "IGNORECASE":
		return flagIgnoreCase
	case "L", "LOCALE":
		return flagLocale
	case "M", "MULTILINE":
		return flagMultiline
	case "S", "DOTALL":
		return flagDotAll
	case "U", "UNICODE":
		return flagUnicode
	case "X", "VERBOSE":
		return flagVerbose
	case "A", "ASCII":
		return flagASCII
	case "NOFLAG":
		return 0
	case "escape":
		return builtin(escapeRegex)
	case "purge":
		return constantMethod(nil)
	case "compile":
		return builtin(func(a jinja.Args) any {
			a = a.Accept("pattern", "flags?")
			return compile(a, a.IntOr(1, 0))
		})
	}
	run, params := regexOperation(name)
	if run == nil {
		return nil
	}
	// A function of the module is a pattern's method with the pattern before and the flags after.
	return builtin(func(a jinja.Args) any {
		a = a.Accept(slices.Concat([]string{"pattern"}, params, []string{"flags?"})...)
		p := compile(a, a.IntOr(len(params)+1, 0))
		a.Positional = a.Positional[1:min(len(a.Positional), len(params)+1)]
		return run(p, a)
	})
}

func regexOperation(name string) (run func(*pattern, jinja.Args) any, params []string) {
	first := func(anchor anchoring) func(*pattern, jinja.Args) any {
		return func(p *pattern, a jinja.Args) any {
			if matches := p.find(a, 0, anchor, 1); len(matches) > 0 {
				return matches[0]
			}
			return nil
		}
	}
	switch name {
	case "search":
		return first(anywhere), []string{"string"}
	case "match":
		return first(atStart), []string{"string"}
	case "fullmatch":
		return first(wholly), []string{"string"}
	case "findall":
		return (*pattern).findAll, []string{"string"}
	case "finditer":
		return (*pattern).findIter, []string{"string"}
	case "split":
		return (*pattern).split, []string{"string", "maxsplit?"}
	case "sub":
		return func(p *pattern, a jinja.Args) any { return p.substitute(a)[0] }, []string{"repl", "string", "count?"}
	case "subn":
		return func(p *pattern, a jinja.Args) any { return p.substitute(a) }, []string{"repl", "string", "count?"}
	}
	return nil, nil
}

type anchoring int

const (
	anywhere anchoring = iota
	atStart
	wholly
)

type patternKey struct {
	source string
	flags  int
}

// pattern is re.Pattern.
type pattern struct {
	patternKey
	groups  int
	names   *value.Dict
	engines [3]func() (*regexp2.Regexp, error) // by anchoring, each compiled when first used
}

func compile(a jinja.Args, flags int) *pattern {
	if p, ok := a.At(0).(*pattern); ok {
		return p
	}
	key := patternKey{a.Str(0), flags}
	if len(key.source) > MaxPatternBytes {
		jinja.Raise("the regular expression is longer than the limit of %d bytes", MaxPatternBytes)
	}
	return a.Memo(key, func() any {
		a.Spend(compileSteps + 50*len(key.source))
		return newPattern(key)
	}).(*pattern)
}

func newPattern(key patternKey) *pattern {
	t := translate(key.source, key.flags)
	p := &pattern{patternKey: patternKey{key.source, t.flags}, groups: t.groups, names: t.names}
	options := regexp2.None
	for flag, option := range map[int]regexp2.RegexOptions{
		flagIgnoreCase: regexp2.IgnoreCase, flagMultiline: regexp2.Multiline,
		flagDotAll: regexp2.Singleline, flagVerbose: regexp2.IgnorePatternWhitespace,
	} {
		if t.flags&flag != 0 {
			options |= option
		}
	}
	source := t.out.String()
	for anchor, anchored := range [...]string{source, `\G(?:` + source + `)`, `\G(?:` + source + `)\z`} {
		p.engines[anchor] = sync.OnceValues(func() (*regexp2.Regexp, error) {
			engine, err := regexp2.Compile(anchored, options)
			if err == nil {
				engine.MatchTimeout = MatchTimeout
			}
			return engine, err
		})
	}
	p.engine(anywhere)
	return p
}

func (p *pattern) engine(anchor anchoring) *regexp2.Regexp {
	engine, err := p.engines[anchor]()
	if err != nil {
		reason, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "error parsing regexp: "), " in `")
		jinja.Raise("%s is not a valid regular expression: %s", value.Repr(p.source), reason)
	}
	return engine
}

func (p *pattern) TypeName() string { return "re.Pattern" }

func (p *pattern) String() string { return "re.compile(" + value.Repr(p.source) + ")" }

func (p *pattern) HashKey() any { return p.patternKey }

func (p *pattern) Attr(name string) (any, bool) {
	switch name {
	case "pattern":
		return p.source, true
	case "flags":
		if p.flags&flagASCII != 0 {
			return p.flags, true
		}
		return p.flags | flagUnicode, true
	case "groups":
		return p.groups, true
	case "groupindex":
		return p.names.Copy(), true
	}
	run, params := regexOperation(name)
	if len(params) == 1 {
		params = append(params, "pos?", "endpos?")
	}
	return builtin(func(a jinja.Args) any { return run(p, a.Accept(params...)) }), run != nil
}

func (p *pattern) groupNumber(group any) int {
	if number, ok := p.names.Get(group); ok {
		return number.(int)
	}
	number, ok := value.AsInt(group)
	if !ok || number < 0 || number > p.groups {
		jinja.Raise("the regular expression has no group %s", value.Repr(group))
	}
	return number
}

// find searches the argument at index, between the optional bounds that follow it.
// A limit of 0 means every match.
func (p *pattern) find(a jinja.Args, index int, anchor anchoring, limit int) (matches []*match) {
	text := []rune(a.Str(index))
	a.Spend(20 + len(text)/2)
	start, end := max(0, min(a.IntOr(index+1, 0), len(text))), max(0, min(a.IntOr(index+2, len(text)), len(text)))
	if start > end || limit < 0 {
		return nil
	}
	engine, since := p.engine(anchor), time.Now()
	pay := func() {
		// Short searches count as a fixed amount, so that a busy machine does not change what renders.
		if elapsed := time.Since(since); elapsed > time.Millisecond {
			a.Spend(int(elapsed / stepTime))
		}
		a.Spend(20 + p.groups)
		since = time.Now()
	}
	err := engine.FindRunesMatches(text[:end], start, func(view regexp2.MatchView) bool {
		m := &match{pattern: p, text: text, spans: make([][2]int, p.groups+1)}
		for group := range m.spans {
			m.spans[group] = [2]int{-1, -1}
			if at, length, ok := view.GroupRange(group); ok {
				m.spans[group] = [2]int{at, at + length}
			}
		}
		matches = append(matches, m)
		pay()
		jinja.CheckItems(len(matches))
		return len(matches) != limit
	})
	if err != nil {
		jinja.Raise("the regular expression %s takes too long; look for a repetition inside a repetition", value.Repr(p.source))
	}
	pay()
	return matches
}

// findIn is find for an operation whose arguments after the text are not bounds.
func (p *pattern) findIn(a jinja.Args, index int) []*match {
	limit := a.IntOr(index+1, 0)
	a.Positional = a.Positional[:index+1]
	return p.find(a, index, anywhere, limit)
}

func (p *pattern) findAll(a jinja.Args) any {
	results := value.NewList()
	for _, m := range p.find(a, 0, anywhere, 0) {
		if p.groups > 1 {
			results.Items = append(results.Items, m.groups(""))
		} else {
			results.Items = append(results.Items, m.group(p.groups, ""))
		}
	}
	return results
}

func (p *pattern) findIter(a jinja.Args) any {
	var matches value.Tuple
	for _, m := range p.find(a, 0, anywhere, 0) {
		matches = append(matches, m)
	}
	return jinja.NewIterator("callable_iterator", a.Iterate(matches))
}

func (p *pattern) split(a jinja.Args) any {
	text, done, parts := []rune(a.Str(0)), 0, value.NewList()
	for _, m := range p.findIn(a, 0) {
		parts.Items = append(append(parts.Items, string(text[done:m.spans[0][0]])), m.groups(nil)...)
		done = m.spans[0][1]
	}
	parts.Items = append(parts.Items, string(text[done:]))
	return parts
}

// substitute returns the new text and the number of replacements.
func (p *pattern) substitute(a jinja.Args) value.Tuple {
	replace := func(m *match) string { return value.Str(a.Call(a.At(0), m)) }
	if !jinja.IsCallable(a.At(0)) {
		replace = p.parseReplacement(a.Str(0)).expand
	}
	matches := p.findIn(a, 1)
	if len(matches) == 0 {
		return value.Tuple{a.Str(1), 0}
	}
	var out strings.Builder
	text, done := matches[0].text, 0
	for _, m := range matches {
		out.WriteString(string(text[done:m.spans[0][0]]))
		out.WriteString(replace(m))
		jinja.CheckText(out.Len())
		done = m.spans[0][1]
	}
	a.Spend(out.Len() / 8)
	return value.Tuple{out.String() + string(text[done:]), len(matches)}
}
