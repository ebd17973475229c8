package sparksql

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxRepeated is how much SQL the repeats of an argument may add before it is given a name.
const maxRepeated = 600

// apply translates a call that has only arguments.
func (p *parser) apply(at int, name string, args ...*expr) *expr {
	return p.invoke(&call{name: name, args: args, at: at})
}

func (p *parser) invoke(c *call) *expr {
	if p.typing == nil {
		p.noteOperands(c.args...)
	}
	c.args = mapped(c.args, p.settled)
	if translate := typedTranslator(c.name); translate != nil && p.typing != nil && !slices.ContainsFunc(c.args, (*expr).isNoValue) {
		if e := translate(p, c); e != nil {
			return e
		}
	}
	if translate := builtIn(c.name); translate != nil {
		if e := translate(p, c); e != nil {
			return e
		}
	}
	return p.fromLibrary(c)
}

// noteOperands notes whether exact types may change what is done with the values.
func (p *parser) noteOperands(values ...*expr) {
	p.outline.needsTypes = p.outline.needsTypes || slices.ContainsFunc(values, func(e *expr) bool { return e.kind != starKind })
}

func (e *expr) isNoValue() bool { return e.lambda != nil || e.kind == starKind }

func (p *parser) fromLibrary(c *call) *expr {
	forms := p.library()[c.name]
	if c.window != nil {
		forms = slices.Concat(p.library()[c.name+windowSuffix], forms)
	}
	for _, d := range forms {
		if d.accepts(c.args) {
			return p.expand(c, d)
		}
	}
	return p.refuse(c, forms)
}

func (p *parser) refuse(c *call, forms []definition) *expr {
	name := c.name
	if p.expanding != nil {
		name = p.expanding.name
	}
	name = strings.ReplaceAll(strings.TrimPrefix(name, "_"), "_cast_", "cast to ")
	switch {
	case p.dialect == Trino && slices.ContainsFunc(duckDBLibrary()[c.name], func(d definition) bool { return d.accepts(c.args) }):
		p.needsDuckDB(c.at, "this use of "+name)
	case forms != nil && !slices.ContainsFunc(forms, func(d definition) bool { return d.takes(len(c.args)) }):
		p.fail(c.at, "%s is not supported with %d argument(s)", name, len(c.args))
	default:
		p.fail(c.at, "%s is not supported with these arguments", name).WithHint("a unit, a mode or a flag must be a constant that Spark knows; see docs/spark-sql.md")
	}
	return null()
}

func (d definition) takes(count int) bool {
	return count == len(d.parameters) || d.variadic && count > len(d.parameters)
}

func (d definition) parameter(i int) string { return d.parameters[min(i, len(d.parameters)-1)] }

func (d definition) accepts(args []*expr) bool {
	if !d.takes(len(args)) {
		return false
	}
	for i, arg := range args {
		guard, _, guarded := strings.Cut(d.parameter(i), "!")
		if guarded && !arg.matches(guard) || !guarded && arg.isNoValue() {
			return false
		}
	}
	return true
}

// matches reports whether e is known to be one of the kinds or constants that | divides.
func (e *expr) matches(guard string) bool {
	for choice := range strings.SplitSeq(guard, "|") {
		value, quoted := strings.CutPrefix(choice, "'")
		switch {
		case quoted:
			if e.constant && strings.EqualFold(e.value, strings.TrimSuffix(value, "'")) {
				return true
			}
		case choice == "positive":
			if n, err := strconv.ParseFloat(e.value, 64); e.kind.numeric() && err == nil && n > 0 {
				return true
			}
		case choice == "iso":
			if e.constant && isPlainTime(e.value) {
				return true
			}
		case choice == "constant" && e.constant, choice == string(e.kind):
			return true
		}
	}
	return false
}

// expand writes a call by one of its definitions.
func (p *parser) expand(given *call, d definition) *expr {
	c := *given
	c.args = slices.Clone(c.args)
	for i, arg := range c.args {
		parameter := d.parameter(i)
		if conversion := parameter[strings.IndexByte(parameter, '!')+1:]; conversion != "any" && conversion != "" {
			c.args[i] = p.apply(max(arg.at, c.at), "_"+conversion, arg)
		}
	}
	if !d.inSpark {
		p.checkClauses(&c, d)
	}
	if d.body == "$1" && d.result == "$1" {
		return c.args[0]
	}
	operands := slices.Clone(c.args)
	names, values := p.nameRepeated(&c, d)
	var e *expr
	if d.inSpark {
		p.checkClauses(&c, definition{})
		outer, sorting := p.expanding, p.scope.sorting
		inner := c
		if outer != nil {
			inner.name = outer.name
		}
		p.expanding, p.scope.sorting = &inner, false
		body := within(p, d.body, c.at, p.value)
		p.expanding, p.scope.sorting = outer, sorting
		e = derive(c.at, body.kind, body.sql, body.label, append(operands, body)...)
		e.constant, e.value, e.typ = body.constant, body.value, body.typ
	} else {
		e = derive(c.at, d.resultKind(c.args), p.fill(&c, d.body), cat(c.name), operands...)
		if e.typ = d.integerType(); c.name == "_let" {
			e.kind, e.typ = c.args[1].lambda.body.kind, c.args[1].lambda.body.typ
		}
		e.aggregate = e.aggregate || d.isAggregate() && c.window == nil
		e.volatile = e.volatile || strings.Contains(d.body, "random()") || strings.Contains(d.body, "uuid()")
	}
	if names != nil {
		e.sql = cat("invoke(lambda ", names, ": ", e, ", ", values, ")").from(c.at)
	}
	return e
}

func (p *parser) checkClauses(c *call, d definition) {
	refuse := func(used bool, clause string, allowed bool) {
		if used && !allowed {
			p.fail(c.at, "%s does not take %s", c.name, clause)
		}
	}
	refuse(c.distinct, "DISTINCT", strings.Contains(d.body, "$D") || strings.Contains(d.body, "DISTINCT"))
	refuse(c.ignoreNulls, "IGNORE NULLS", strings.Contains(d.body, "$N"))
	refuse(c.order != nil, "WITHIN GROUP", strings.Contains(d.body, "$O"))
	refuse(c.filter != nil, "FILTER", d.isAggregate())
	refuse(c.window != nil, "OVER", d.isAggregate())
}

// nameRepeated replaces the arguments with a lambda's parameters if the body would repeat one
// that is large, or that changes each time it is evaluated, or would try one.
func (p *parser) nameRepeated(c *call, d definition) (names, values []*fragment) {
	needed := false
	for i, arg := range c.args {
		if arg.isNoValue() || d.isAggregate() || d.variadic {
			return nil, nil
		}
		marker := "$" + strconv.Itoa(i+1)
		repeats := strings.Count(d.body, marker) - 1
		if p.dialect == Trino { // typeof evaluates nothing, so it may repeat a random argument
			repeats -= strings.Count(d.body, "typeof("+marker+")")
		}
		if repeats > 0 && !arg.constant && (arg.volatile || p.dialect == DuckDB && (arg.costly || repeats*arg.sql.size > maxRepeated)) {
			needed = true
		}
		// TRY must not hide the errors of an argument, and takes no aggregate.
		tries := (strings.Contains(d.body, "_try(") || strings.Contains(d.body, "_unless_invalid(")) && c.name[0] != '_'
		needed = needed || tries && p.typing != nil && !arg.constant && !arg.plain
	}
	if !needed {
		return nil, nil
	}
	p.needsDuckDB(c.at, "a random argument of "+strings.TrimPrefix(c.name, "_"))
	for i, arg := range c.args {
		if !arg.constant && arg.kind != nullKind {
			name := cat("_", strings.Map(letterOnly, c.name), strconv.Itoa(i))
			names, values = append(names, name), append(values, arg.sql)
			c.args[i] = &expr{sql: cat(name), label: arg.label, kind: arg.kind, at: arg.at, typ: arg.typ}
			c.args[i].sql.names = arg
		}
	}
	return names, values
}

func (d definition) resultKind(args []*expr) kind {
	switch {
	case d.result == "$*":
		return commonKind(args)
	case strings.HasPrefix(d.result, "$"):
		return commonKind(args[d.result[1]-'1':][:1])
	}
	return kind(d.result)
}

// fill writes the body of a definition.
func (p *parser) fill(c *call, body string) *fragment {
	// A lambda's parameters are named by its depth, so that one inside another can read both.
	body = strings.ReplaceAll(body, "#", "_"+strconv.Itoa(len(p.lambdas)))
	var parts []any
	for {
		i := strings.IndexByte(body, '$')
		if i < 0 {
			return cat(append(parts, body)...)
		}
		parts = append(parts, body[:i])
		marker := body[i+1]
		body = body[i+2:]
		switch marker {
		case '*':
			parts = append(parts, c.args)
		case '{':
			var separator string
			separator, body, _ = strings.Cut(body, "}")
			parts = append(parts, join(c.args, separator))
		case 'D':
			parts = append(parts, c.distinctKeyword())
		case 'N':
			if c.ignoreNulls {
				parts = append(parts, " IGNORE NULLS")
			}
		case 'O':
			parts = append(parts, c.order)
		case 'W':
			parts = append(parts, c.clauses(nil))
		case 'V':
			parts = append(parts, c.clauses(c.args[0]))
		case '$':
			parts = append(parts, "$")
		default:
			arg := c.args[marker-'1']
			if arg.lambda != nil {
				var values string
				values, body, _ = strings.Cut(body[1:], "}")
				for i, value := range strings.Split(values, "; ") {
					arg.lambda.parameters[i].set(value)
				}
			}
			parts = append(parts, arg)
		}
	}
}

func letterOnly(r rune) rune {
	if r < 'a' || r > 'z' {
		return -1
	}
	return r
}

func isPlainTime(text string) bool {
	_, notDate := time.Parse(time.DateOnly, text)
	_, notTime := time.Parse(time.DateTime, text)
	return notDate == nil || notTime == nil
}
