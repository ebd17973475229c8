package lakeflow

import (
	"slices"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

func (p *parser) createFlow(pos diag.Pos) {
	flow := &Flow{Pos: pos, In: p.in, Name: p.name().String()}
	if p.accept("comment") {
		p.literal("a comment")
	}
	p.accept("as")
	p.flowBody(flow)
}

// flowBody reads a flow that names its target. ONCE stands before or after INTO.
func (p *parser) flowBody(flow *Flow) {
	isCDC := p.accept("auto cdc", "apply changes")
	if !isCDC && !p.accept("insert") {
		p.expected("INSERT INTO or AUTO CDC INTO")
	}
	flow.Once = p.accept("once")
	p.expect("into")
	if p.ahead(1).IsName() && !p.ahead(1).IsAny("by", "from") && p.accept("once") {
		flow.Once = true
	}
	if flow.Target = p.name(); !p.failed {
		p.flowSource(flow, isCDC)
	}
}

// inlineFlow reads what follows FLOW in the declaration of a streaming table.
func (p *parser) inlineFlow(flow *Flow) {
	isCDC := p.accept("auto cdc")
	if !isCDC && !p.sees("replace") && !p.accept("insert") {
		p.expected("INSERT BY NAME or AUTO CDC")
	}
	flow.Once = p.accept("once")
	p.flowSource(flow, isCDC)
}

func (p *parser) flowSource(flow *Flow, isCDC bool) {
	p.flows = append(p.flows, flow)
	if isCDC {
		p.cdc(flow)
		return
	}
	if !p.sees("replace") {
		p.expect("by name")
	}
	if p.sees("replace") {
		p.refuse("flows that REPLACE rows", "use AUTO CDC, or a materialized view")
	}
	flow.Query = p.query(nil)
}

func (p *parser) cdc(flow *Flow) {
	flow.CDC = &graph.CDC{}
	if p.sees("from snapshot") && p.ahead(2).Is("(") {
		p.refuse("AUTO CDC FROM SNAPSHOT in SQL", "use create_auto_cdc_from_snapshot_flow in Python")
	}
	p.expect("from")
	prefix := "select * from "
	if !flow.Once && !p.sees("(") && !p.sees("stream") && !p.sees("cloud_files") {
		prefix += "stream " // published examples leave it out
	}
	source := p.until("the table of changes", func() bool { return p.sees("keys") })
	p.expect("keys")
	flow.CDC.Keys = p.columnNames()
	p.cdcClauses(flow.CDC)
	if p.end(); p.failed {
		return
	}
	var text diag.Builder
	text.Generated(prefix, positionOf(source, 0))
	text.Append(source)
	flow.Query = p.translate(text.Text())
}

// cdcClauses takes the clauses in any order, each once.
func (p *parser) cdcClauses(cdc *graph.CDC) {
	clauses := []string{"ignore null updates", "apply as delete when", "apply as truncate when", "sequence by",
		"columns to update", "columns", "stored as", "track history on", "system sequence by", "where"}
	expression := func(what string) graph.RowExpression {
		return p.expression(p.until(what, func() bool {
			// A column may be named columns.
			return slices.ContainsFunc(clauses, p.sees) && (!p.sees("columns") || !p.ahead(-1).IsAny(",", "=", "and", "or"))
		}))
	}
	seen := map[string]bool{}
	for at := slices.IndexFunc(clauses, p.sees); at >= 0; at = slices.IndexFunc(clauses, p.sees) {
		clause, pos := clauses[at], p.pos()
		if seen[clause] {
			p.fail(diag.Errorf(pos, "this clause is given twice").WithHint("remove one of the two"))
		}
		seen[clause] = true
		switch p.accept(clause); clause {
		case "ignore null updates":
			if cdc.IgnoreNulls = (&graph.ColumnSet{}); p.accept("on") {
				*cdc.IgnoreNulls = p.columnSet()
			}
		case "apply as delete when":
			cdc.DeleteWhen = expression("a condition")
		case "apply as truncate when":
			cdc.TruncateWhen = expression("a condition")
		case "sequence by":
			cdc.Sequence = expression("an expression")
		case "columns":
			cdc.Columns = p.columnSet()
		case "stored as":
			cdc.History = p.storedAs()
		case "track history on":
			cdc.Track = p.columnSet()
		case "columns to update":
			p.fail(unsupported(pos, "COLUMNS TO UPDATE").WithHint("use IGNORE NULL UPDATES"))
		case "system sequence by":
			p.fail(unsupported(pos, "BITEMPORAL tables").WithHint("use STORED AS SCD TYPE 2"))
		case "where":
			p.fail(unsupported(pos, "WHERE in AUTO CDC").WithHint("filter the changes in a temporary view"))
		}
	}
}

func (p *parser) storedAs() (history bool) {
	if p.sees("bitemporal") || p.sees("scd type bitemporal") {
		p.refuse("BITEMPORAL tables", "use STORED AS SCD TYPE 2")
	}
	p.expect("scd type")
	if text := p.peek().Text; text != "1" && text != "2" {
		p.expected("1 or 2")
	}
	return p.next().Text == "2"
}

func (p *parser) columnSet() (set graph.ColumnSet) {
	if p.accept("*") {
		if set.Except = p.accept("except"); !set.Except {
			return set
		}
	}
	set.Names = p.columnNames()
	return set
}
