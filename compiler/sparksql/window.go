package sparksql

import (
	"strings"
)

func (p *parser) window() *fragment {
	window := p.windowDefinition()
	window.isWindow = true
	return window
}

func (p *parser) windowDefinition() *fragment {
	if !p.accept("(") {
		return cat(quote(p.name()))
	}
	var clauses []*fragment
	if p.peek(0).IsName() && p.peek(1).Is(")") {
		clauses = append(clauses, cat(quote(p.name())))
	}
	if p.accept("partition", "by") || p.accept("distribute", "by") || p.accept("cluster", "by") {
		clauses = append(clauses, cat("PARTITION BY ", list(p, p.value)))
	}
	if p.accept("order", "by") || p.accept("sort", "by") {
		clauses = append(clauses, cat("ORDER BY ", list(p, p.sortKey)))
	}
	if mode := strings.ToUpper(p.acceptOne("rows", "range")); mode != "" {
		if p.accept("between") {
			start := p.frameBound()
			p.expect("and")
			clauses = append(clauses, cat(mode, " BETWEEN ", start, " AND ", p.frameBound()))
		} else {
			clauses = append(clauses, cat(mode, " ", p.frameBound()))
		}
	}
	p.expect(")")
	return cat("(", join(clauses, " "), ")")
}

func (p *parser) frameBound() *fragment {
	if p.accept("current", "row") {
		return cat("CURRENT ROW")
	}
	distance := cat("UNBOUNDED")
	if !p.accept("unbounded") {
		distance = p.comparison().sql
	}
	side := p.acceptOne("preceding", "following")
	if side == "" {
		p.unexpected("PRECEDING or FOLLOWING")
	}
	return cat(distance, " ", strings.ToUpper(side))
}

// timeWindow translates window(time, 'duration'), and makes it what the SELECT's name window means.
func (p *parser) timeWindow(c *call) *expr {
	if len(c.args) != 2 {
		p.fail(c.at, "window takes a time and a duration; sliding windows and offsets are not supported")
		return null()
	}
	duration := p.constantOf(c.args[1], "a window's duration")
	if lower := strings.ToLower(duration); strings.Contains(lower, "month") || strings.Contains(lower, "year") {
		p.fail(c.args[1].at, "a window's duration cannot be in months or years").WithHint("group by date_trunc")
	}
	e := p.apply(c.at, "_window", c.args[0], p.intervalOf(c.args[1].at, strings.Fields(duration)))
	p.scope.timeWindow, p.outline.hasTimeWindow = e, true
	return e
}

// windowUse returns a use of the name window, which a later call of window may define.
func (p *parser) windowUse(e *expr, parts []string) *expr {
	p.scope.windowUses, e.plain = append(p.scope.windowUses, &columnName{e.sql, parts}), false
	t := simpleType("timestamp")
	if len(parts) == 1 {
		t = structType([]field{{"start", *t}, {"end", *t}}, DuckDB)
	}
	return p.variable(e, t)
}

// bindTimeWindow writes the SELECT's window in place of each use of its name.
func (p *parser) bindTimeWindow() {
	if p.scope.timeWindow == nil {
		return
	}
	for _, use := range p.scope.windowUses {
		use.sql.set("(", p.scope.timeWindow, ")")
		for _, name := range use.parts[1:] {
			use.sql.add(cat(".", quote(name)))
		}
	}
}
