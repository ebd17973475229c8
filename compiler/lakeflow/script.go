package lakeflow

import (
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/sparksql"
	"xform/compiler/sqlscan"
)

// script is a SQL file's declarations, with what its SET and USE statements have said so far.
type script struct {
	dialect    sparksql.Dialect
	parameters lookup
	in         Namespace
	// inputs is what the file's queries ask, when they render, for the meaning of a read.
	inputs *Frontend

	datasets []*Dataset
	flows    []*Flow
	messages diag.List
}

func (f *Frontend) parseScript(file *diag.File) *script {
	s := &script{dialect: f.dialect, parameters: lookup{own: parameters{}, project: f.parameters()}, inputs: f, messages: skippedCells(file)}
	// Spark has ANSI mode on. Pipelines written for Databricks count on its being off.
	ansi, set := s.parameters.project[ansiSetting]
	s.setANSI(isTrue(ansi.text) || !set && f.listed[file.Path])
	for _, statement := range statementsOf(file) {
		datasets, flows, messages := len(s.datasets), len(s.flows), len(s.messages)
		text, err := s.parameters.paste(statement)
		newParser(s, text).statement()
		if err != nil {
			s.messages = s.messages[:messages] // they are about text that the user did not write
			s.messages.Add(err)
		}
		broken := s.messages[messages:].Err() != nil
		for _, dataset := range s.datasets[datasets:] {
			dataset.Code, dataset.Broken = statement.Body, broken
		}
		for _, flow := range s.flows[flows:] {
			flow.Broken = broken
		}
	}
	return s
}

// ansiSetting chooses between an error and NULL for a bad cast or a division by zero.
const ansiSetting = "spark.sql.ansi.enabled"

func (s *script) setANSI(on bool) {
	if s.dialect &^= sparksql.ANSI; on {
		s.dialect |= sparksql.ANSI
	}
}

func isTrue(text string) bool { return strings.EqualFold(strings.Trim(text, `'"`), "true") }

func (p *parser) statement() {
	if p.done() {
		return
	}
	if last := p.tokens[len(p.tokens)-1]; last.Unclosed() && !p.sees("set") {
		// The rest is read only for its names.
		p.check(p.text.ErrorAt(last.Start, "this quote is never closed"))
		defer func(kept int) { p.messages = p.messages[:kept] }(len(p.messages))
	}
	switch pos := p.pos(); {
	case p.accept("set catalog"):
		p.in = Namespace{Catalog: p.namespace().String()}
	case p.accept("set"):
		p.set(pos)
	case p.accept("use"):
		p.use()
	case p.accept("create"):
		p.create(pos)
	case p.sees("apply changes"), p.sees("auto cdc"):
		p.flowBody(&Flow{Pos: pos, In: p.in})
	default:
		p.fail(diag.Errorf(pos, "a pipeline cannot run a statement that starts with %s", p.peek().Text).
			WithHint("its files hold CREATE MATERIALIZED VIEW, STREAMING TABLE, VIEW and FLOW, AUTO CDC, SET and USE"))
	}
	p.end()
}

// set takes the value as it stands, quotes included, as Spark does.
func (p *parser) set(pos diag.Pos) {
	key, text, found := strings.Cut(p.text.Body[p.peek().Start:], "=")
	key, text = withoutBackticks(key), withoutBackticks(text)
	if key == "" || strings.ContainsAny(key, " \t\n") {
		p.fail(diag.Errorf(pos, "SET needs a key and a value").WithHint("write SET key = value"))
	}
	for n := 0; p.ahead(n).Kind != sqlscan.End; n++ {
		if p.startsStatement(n) {
			p.at += n
			return
		}
	}
	if p.at = len(p.tokens); found { // without a value, SET only shows one
		p.check(checkSetting(key, strings.Trim(text, `'"`), pos))
		if p.parameters.own[key] = (parameter{text: text}); key == ansiSetting {
			p.setANSI(isTrue(text))
		}
	}
}

func withoutBackticks(text string) string {
	if text = strings.TrimSpace(text); len(text) > 1 && text[0] == '`' && strings.Count(text, "`") == 2 {
		return strings.Trim(text, "`")
	}
	return text
}

// checkSetting refuses the settings of Spark that would change what a query means.
func checkSetting(key, text string, pos diag.Pos) error {
	var allowed []string
	switch key {
	case "spark.sql.session.timeZone":
		allowed = []string{"utc", "etc/utc", "gmt", "z", "+00:00"}
	case ansiSetting:
		if !isTrue(text) && !strings.EqualFold(text, "false") {
			return diag.Errorf(pos, "%s must be true or false, not '%s'", key, text)
		}
	case "spark.sql.caseSensitive", "spark.sql.parser.escapedStringLiterals", "spark.sql.ansi.doubleQuotedIdentifiers":
		allowed = []string{"false"}
	}
	if allowed == nil || slices.Contains(allowed, strings.ToLower(text)) {
		return nil
	}
	return unsupported(pos, key+" = "+text).WithHint("queries run as if it were %s; remove the setting", allowed[0])
}

func (p *parser) use() {
	if p.accept("catalog") {
		p.in = Namespace{Catalog: p.namespace().String()}
		return
	}
	if p.ahead(1).Kind != sqlscan.End && !p.ahead(1).Is(".") {
		p.accept("schema", "database", "namespace")
	}
	switch pos, name := p.pos(), p.namespace(); len(name) {
	case 1:
		p.in.Schema = name[0]
	case 2:
		p.in = Namespace{name[0], name[1]}
	default:
		p.fail(diag.Errorf(pos, "USE takes a schema, or a catalog and a schema"))
	}
}

func (p *parser) namespace() Name {
	if p.peek().Kind == sqlscan.String {
		return Name{p.next().Value()}
	}
	return p.name()
}
