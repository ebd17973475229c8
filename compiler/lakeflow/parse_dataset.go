package lakeflow

import (
	"strings"

	"xform/compiler/diag"
	"xform/compiler/sqlscan"
)

func (p *parser) create(pos diag.Pos) {
	p.accept("or refresh", "or replace")
	if p.accept("flow") {
		p.createFlow(pos)
		return
	}
	d := &Dataset{Pos: pos, In: p.in, Properties: map[string]string{}}
	p.datasetKind(d)
	p.accept("if not exists")
	if d.Name = p.name(); p.failed {
		return
	}
	p.datasets = append(p.datasets, d)
	p.clauses(d)
	switch pos := p.pos(); {
	case p.accept("as"):
		p.clauses(d) // published examples put AS first
		p.accept("as")
		d.Query = p.query(d)
	case d.Kind == StreamingTable && p.accept("flow"):
		p.inlineFlow(&Flow{Target: d.Name, In: d.In, Pos: pos})
	case p.startsQuery(0):
		d.Query = p.query(d)
	case d.Kind != StreamingTable || !p.done():
		p.fail(p.mismatch("AS and a query").WithSuggestion(p.peek().Text, []string{"COMMENT", "TBLPROPERTIES", "PARTITIONED", "CLUSTER", "LOCATION"}))
	}
}

func (p *parser) datasetKind(d *Dataset) {
	var streaming, live, temporary bool
	for more := true; more; {
		switch {
		case p.accept("private"):
			d.Private = true
		case p.accept("temporary", "temp"):
			temporary = true
		case p.accept("streaming", "incremental"):
			streaming = true
		case p.accept("live"):
			live = true
		default:
			more = false
		}
	}
	switch {
	case !streaming && p.accept("materialized view"), live && !streaming && p.accept("table"):
		d.Kind, d.Private = MaterializedView, d.Private || temporary
	case streaming && p.accept("table"):
		d.Kind, d.Private = StreamingTable, d.Private || temporary
	case p.accept("view"):
		if d.Kind = View; temporary || live || streaming {
			d.Kind = TemporaryView
		}
	case p.sees("table"):
		p.refuse("CREATE TABLE in a pipeline", "write CREATE MATERIALIZED VIEW or CREATE STREAMING TABLE")
	case p.sees("function"), p.sees("sink"), p.sees("schema"), p.sees("widget"):
		p.refuse("CREATE "+strings.ToUpper(p.peek().Text)+" in a pipeline", "remove this statement")
	default:
		p.fail(p.mismatch("MATERIALIZED VIEW, STREAMING TABLE, VIEW or FLOW").
			WithSuggestion(p.peek().Text, []string{"MATERIALIZED", "STREAMING", "TEMPORARY", "PRIVATE", "TABLE", "VIEW"}))
	}
}

// startsQuery reports whether a query begins n tokens on, in brackets or not.
func (p *parser) startsQuery(n int) bool {
	for p.ahead(n).Is("(") {
		n++
	}
	return p.ahead(n).IsAny("select", "with", "values", "from", "table")
}

func (p *parser) clauses(d *Dataset) {
	for {
		switch pos := p.pos(); {
		case p.sees("(") && !p.startsQuery(0):
			p.items(d)
		case p.accept("comment"):
			d.Comment = p.literal("a comment")
		case p.accept("tblproperties"):
			p.properties(d)
		case p.accept("partitioned by"):
			d.PartitionBy = p.columnNames()
		case p.accept("cluster by"):
			if !p.accept("auto", "none") {
				d.ClusterBy = p.columnNames()
			}
		case p.accept("using"):
			p.identifier("a format")
		case p.accept("location"):
			d.Location = p.literal("a path")
		case p.sees("with row filter"), p.sees("row filter"):
			p.refuse("ROW FILTER", "filter the rows in a view over this table")
		case p.sees("default collation"):
			p.refuse("DEFAULT COLLATION", "remove the clause")
		case p.accept("refresh policy"):
			p.accept("auto", "incremental strict", "incremental", "full")
			p.warn(pos, "REFRESH POLICY has no effect", "a materialized view is computed whole when its inputs change")
		case p.sees("schedule"), p.sees("trigger on update"):
			p.until("a schedule", func() bool { return p.peek().IsAny("as", "comment", "tblproperties", "partitioned", "cluster", "with") })
			p.warn(pos, "this schedule has no effect", "add it under schedules in xform.yml")
		default:
			return
		}
	}
}

func (p *parser) properties(d *Dataset) {
	p.expect("(")
	for more := true; more && !p.sees(")"); more = p.accept(",") {
		key := p.property("a property's name")
		p.accept("=")
		d.Properties[key] = p.property("a property's value")
	}
	p.expect(")")
}

func (p *parser) property(what string) string {
	switch token := p.peek(); {
	case token.Kind == sqlscan.String || token.Kind == sqlscan.Number:
		return p.next().Value()
	case !token.IsName():
		p.expected(what)
	}
	return p.dotted().String()
}
