package sparksql

import (
	"slices"
	"strings"

	"xform/compiler/sqlscan"
)

// call is a use of a function or an operator.
type call struct {
	name string
	args []*expr
	at   int

	distinct    bool
	ignoreNulls bool
	order       *fragment // WITHIN GROUP
	filter      *expr
	window      *fragment
}

// call reads from the parenthesis after a function's name.
func (p *parser) call(at int, parts []string) *expr {
	c := &call{name: strings.ToLower(parts[len(parts)-1]), at: at}
	aggregates := p.library().isAggregate(c.name)
	s := p.scope
	defer func(sorting, having bool) { s.sorting, s.having = sorting, having }(s.sorting, s.having)
	s.sorting, s.having = s.sorting && !aggregates, s.having && !aggregates

	p.expect("(")
	if c.name == "cast" || c.name == "try_cast" {
		e := p.value()
		p.expect("as")
		target := p.dataType()
		p.expect(")")
		return p.namedCast(at, e, target, c.name == "try_cast")
	}
	if !p.keywordArguments(c) && !p.sees(")") {
		c.distinct = p.acceptOne("distinct", "all") == "distinct"
		for more := true; more; more = p.accept(",") {
			c.args = append(c.args, p.argument(c)...)
		}
	}
	p.nullTreatment(c)
	p.expect(")")
	p.callClauses(c)
	if aggregates && s.filter != nil && p.expanding == nil {
		if c.filter == nil {
			c.filter = boolean(true).labelled()
		}
		c.filter = derive(at, boolKind, cat(s.filter, " AND ", c.filter), c.filter.label)
	}

	switch {
	case p.expanding != nil:
		return p.invoke(c)
	case slices.Contains(generatorNames(), c.name):
		p.fail(at, "%s must be a whole item of a select list", c.name).WithHint("give it a name in a subquery or a LATERAL VIEW")
		return null()
	case len(parts) > 1 || !isFunction(c.name):
		return p.foreignCall(c, parts)
	}
	label := c.label()
	e := p.invoke(c).labelled(label)
	if isTypeFunction(c.name) && len(c.args) == 1 {
		e.field = c.args[0].field
	}
	return e
}

// argument reads the next argument of a call, which gives several if it is a star.
func (p *parser) argument(c *call) []*expr {
	if p.seesLambda() {
		return []*expr{p.lambda(p.lambdaTypes(c))}
	}
	if p.peek(1).Is("=") && p.peek(2).Is(">") {
		p.stop(p.offset(), "named arguments are not supported here; give them in order")
	}
	if c.name == "count" && !c.distinct && p.accept("*") {
		return []*expr{{sql: cat("*"), label: cat("*"), kind: starKind}}
	}
	if star := p.star(); star != nil && p.typing != nil {
		return star.expansion
	} else if p.outline.needsTypes = p.outline.needsTypes || star != nil; star != nil && c.name == "struct" {
		return []*expr{star}
	} else if star != nil { // until the columns are known
		p.needsDuckDB(star.at, "* as an argument")
		return []*expr{derive(star.at, unknownKind, cat("*COLUMNS(", star, ")"), star.label)}
	}
	e := p.value()
	if p.accept("as") {
		e = e.as(p.name())
	}
	return []*expr{e}
}

// keywordArguments reads the arguments that words divide, and reports whether it read them all.
func (p *parser) keywordArguments(c *call) bool {
	switch c.name {
	case "extract":
		if p.peek(1).Is("from") {
			c.args = []*expr{text(p.take().Value())}
			p.next++
		}
	case "timestampadd", "timestampdiff", "dateadd", "date_add", "datediff", "date_diff", "timediff":
		if p.peek(0).Kind == sqlscan.Word && p.peek(1).Is(",") && p.countArguments() == 3 {
			c.args = []*expr{text(p.take().Text)}
			p.next++
		}
	case "trim":
		return p.trimArguments(c)
	case "position":
		c.args = []*expr{p.comparison()}
		return p.acceptOne("in", ",") == ""
	case "substring", "substr", "overlay":
		c.args = []*expr{p.value()}
		for p.acceptOne("placing", "from", "for", ",") != "" {
			c.args = append(c.args, p.value())
		}
		return true
	}
	return false
}

func (p *parser) countArguments() int {
	count := 1
	for i, end := p.next, p.closers[p.next-1]; i < end; i++ {
		if p.token(i).Is("(") {
			i = p.closers[i]
		} else if p.token(i).Is(",") {
			count++
		}
	}
	return count
}

func (p *parser) trimArguments(c *call) bool {
	side := ""
	if !isOneOf(p.peek(1), ")", ",", ".") {
		side = p.acceptOne("both", "leading", "trailing")
	}
	if name := map[string]string{"leading": "ltrim", "trailing": "rtrim"}[side]; name != "" {
		c.name = name
	}
	if p.accept("from") {
		return false
	}
	c.args = []*expr{p.value()}
	return p.acceptOne("from", ",") == ""
}

func (p *parser) nullTreatment(c *call) {
	c.ignoreNulls = p.accept("ignore", "nulls") || c.ignoreNulls
	p.accept("respect", "nulls")
}

func (p *parser) callClauses(c *call) {
	if p.accept("within", "group") {
		p.expect("(", "order", "by")
		if strings.HasPrefix(c.name, "percentile_") || c.name == "mode" {
			c.args = append([]*expr{p.value()}, c.args...)
			c.args = append(c.args, boolean(p.acceptOne("asc", "desc") == "desc"))
		} else {
			c.order = cat(" ORDER BY ", list(p, p.sortKey))
		}
		p.expect(")")
	}
	if p.accept("filter", "(", "where") {
		c.filter = p.value()
		p.expect(")")
	}
	p.nullTreatment(c)
	if p.sees("over") && (p.peek(1).Is("(") || p.peek(1).IsName() && !p.peek(1).Is("from")) {
		p.next++
		c.window = p.window()
	}
}

// label returns the default name of the call's column.
func (c *call) label() *fragment {
	args := labels(c.args)
	switch {
	case c.name == "count" && len(args) == 1 && c.args[0].kind == starKind:
		args = []*fragment{cat("1")}
	case c.name == "round" && len(args) == 1:
		args = append(args, cat("0"))
	case (c.name == "substring" || c.name == "substr") && len(args) == 2:
		args = append(args, cat("2147483647"))
	case c.name == "split" && len(args) == 2:
		args = append(args, cat("-1"))
	case c.name == "regexp_replace" && len(args) == 3:
		args = append(args, cat("1"))
	case c.name == "extract" && len(args) == 2:
		return cat("extract(", args[0], " FROM ", args[1], ")")
	case c.name == "window":
		return cat("window")
	case c.name == "if":
		return cat("(IF(", args, "))")
	}
	name := c.name
	if slices.Contains([]string{"floor", "ceil", "sqrt", "exp", "power", "pow", "log10", "log2", "log"}, name) {
		name = strings.ToUpper(name)
	}
	label := cat(name, "(", c.distinctKeyword(), args, ")")
	if c.filter != nil && c.filter.label.size > 0 {
		label = cat(label, " FILTER (WHERE ", c.filter.label, ")")
	}
	if c.window != nil {
		label = cat(label, " OVER ", c.window)
	}
	return label
}

// foreignCall passes on a function that only the project can have defined.
func (p *parser) foreignCall(c *call, parts []string) *expr {
	switch {
	case isFunction(c.name) && !isEngineFunction(c.name):
	case isSparkFunction(c.name) && len(parts) == 1:
		p.fail(c.at, "the function %s of Spark SQL is not supported", c.name).WithHint("docs/spark-sql.md lists the functions")
	case isEngineFunction(c.name) || p.dialect == Trino && len(parts) == 1:
		p.fail(c.at, "%s is not a function of Spark SQL", strings.Join(parts, ".")).
			WithHint("docs/spark-sql.md lists the functions").WithSuggestion(c.name, functionNames())
	}
	sql := cat(dotted(parts), "(", c.distinctKeyword(), c.args, c.order, ")", c.clauses(nil))
	return derive(c.at, unknownKind, sql, c.label(), c.args...)
}

func (c *call) distinctKeyword() string {
	if c.distinct {
		return "DISTINCT "
	}
	return ""
}

// clauses writes FILTER and OVER. If present is given, rows where it is NULL are left out.
func (c *call) clauses(present *expr) *fragment {
	var conditions []*fragment
	if c.filter != nil {
		conditions = append(conditions, c.filter.sql)
	}
	if present != nil {
		conditions = append(conditions, cat(present, " IS NOT NULL"))
	}
	sql := cat()
	if conditions != nil {
		sql.add(cat(" FILTER (WHERE ", join(conditions, " AND "), ")"))
	}
	if c.window != nil {
		sql.add(cat(" OVER ", c.window))
	}
	return sql
}
