package sparksql

import "strings"

// pivot reads PIVOT (aggregates FOR columns IN (values)).
func (p *parser) pivot() *fragment {
	p.scope.pivoting = true
	defer func() { p.scope.pivoting = false }()
	p.needsDuckDB(p.offset(), "PIVOT")
	p.expect("pivot", "(")
	p.scope.joinKeys = nil
	aggregates := list(p, func() *expr {
		counts := p.sees("count", "(")
		e := p.namedValue()
		if counts { // a cell without rows is NULL in Spark
			e.sql = cat("nullif(", e, ", 0)")
		}
		return e
	})
	p.expect("for")
	columns := oneOrBracketed(p, p.quotedName)
	p.expect("in")
	values := bracketed(p, func() *fragment {
		cells := oneOrBracketed(p, p.value)
		name := strings.Join(mapped(cells, func(e *expr) string { return p.constantOf(e, "a value of PIVOT") }), ", ")
		if len(cells) > 1 {
			name = "{" + name + "}"
		}
		if alias := p.alias(); alias != "" {
			name = alias
		}
		return cat("(", cells, ") AS ", quote(name))
	})
	p.expect(")")
	measures := cat(aggregates)
	if len(aggregates) > 1 {
		measures = cat(mapped(aggregates, p.column))
	}
	return cat("\nPIVOT (", measures, " FOR (", columns, ") IN (", values, "))")
}

// unpivot reads UNPIVOT [INCLUDE NULLS] (values FOR name IN (columns)).
func (p *parser) unpivot() *fragment {
	p.needsDuckDB(p.offset(), "UNPIVOT")
	p.expect("unpivot")
	p.scope.joinKeys = nil
	nulls := ""
	if p.accept("include", "nulls") {
		nulls = "INCLUDE NULLS "
	}
	p.accept("exclude", "nulls")
	p.expect("(")
	values := oneOrBracketed(p, p.quotedName)
	p.expect("for")
	name := p.quotedName()
	p.expect("in")
	columns := bracketed(p, func() *fragment {
		set := cat("(", oneOrBracketed(p, p.quotedName), ")")
		if alias := p.alias(); alias != "" {
			return cat(set, " AS ", quote(alias))
		}
		return set
	})
	p.expect(")")
	return cat("\nUNPIVOT ", nulls, "((", values, ") FOR ", name, " IN (", columns, "))")
}

func (p *parser) quotedName() *fragment {
	at := p.offset()
	return cat(dotted(p.dottedName())).from(at)
}

// pivotedAverage keeps avg one aggregate, which is all that DuckDB's PIVOT takes.
func (p *parser) pivotedAverage(c *call) *expr {
	if p.scope.pivoting && p.dialect == DuckDB {
		c.name = "_plain_avg"
	}
	return nil
}
