package sparksql

import (
	"slices"
	"strconv"
	"strings"

	"xform/compiler/sqlscan"
)

const metadataColumn = "_metadata"

// table is a read, and how the query refers to it.
type table struct {
	Read
	at    int
	alias string
}

func (t *table) isFiles() bool { return t.Path != "" && t.Format != "delta" }

func (t *table) answersTo(qualifier string) bool {
	return qualifier == "" || strings.EqualFold(qualifier, t.alias)
}

// qualifies returns how many parts at the start of a name spell the table with its schema, or 0.
func (t *table) qualifies(parts []string) int {
	for n := min(len(t.Name), len(parts)); n > 1; n-- {
		if slices.EqualFunc(parts[:n], t.Name[len(t.Name)-n:], strings.EqualFold) && t.answersTo(parts[n-1]) {
			return n
		}
	}
	return 0
}

// columnName is a reference of three or more parts.
type columnName struct {
	sql   *fragment
	parts []string
}

// shortenQualifiers turns schema.table.column into table.column, since each read has an alias.
func (p *parser) shortenQualifiers() {
	for _, column := range p.qualified {
		for _, t := range p.tables {
			if n := t.qualifies(column.parts[:len(column.parts)-1]); n > 0 {
				column.sql.set(dotted(column.parts[n-1:]))
				break
			}
		}
	}
}

func (p *parser) table() *fragment {
	t, start := &table{}, p.next
	after := p.peek(1)
	t.Stream = p.sees("stream") && (after.Is("(") || after.IsName() && !isOneOf(after, "as", "where", "join"))
	if t.Stream {
		p.next++
	}
	if t.Stream && p.seesSubquery() {
		p.stop(p.offset(), "STREAM reads a table, not a query; write STREAM around the table inside it")
	}
	enclosed := t.Stream && p.accept("(")
	p.tableSource(t)
	if enclosed {
		p.expect(")")
	}
	p.timeTravel(t)
	p.readOptions(t)

	if t.Function == "" && len(t.Name) == 1 {
		if named := p.findCTE(t.Name[0]); named != nil {
			if t.Stream {
				p.fail(t.at, "STREAM reads a table, and %s is a CTE", t.Name[0]).WithHint("write STREAM around the table inside the CTE")
			}
			return p.aliased(rows{cat(quote(t.Name[0])), named.columns}, relationAlias{name: t.Name[0]}).from(t.at)
		}
	}
	if t.alias = p.freshAlias(); t.Function == "" {
		t.alias = t.Name[len(t.Name)-1]
	}
	alias := p.readAlias(relationAlias{name: t.alias})
	p.readOptions(t)
	t.alias, t.Pos = alias.name, p.source.ErrorAt(t.at, "").Pos
	if p.typing == nil {
		p.outline.reads[start] = len(p.tables)
	}
	p.tables, p.scope.tables = append(p.tables, t), append(p.scope.tables, t)
	index := p.outline.reads[start]
	if p.typing != nil {
		columns := inputColumns(p.typing.inputs[index])
		for i, c := range columns {
			columns[i].unlisted = p.typing.reads[index].Metadata && c.name == metadataColumn
		}
		p.addRelation(alias, columns)
	}
	return cat(&fragment{read: index + 1}, alias.sql()).from(t.at)
}

func (p *parser) tableSource(t *table) {
	t.at = p.offset()
	if p.seesClause() && !p.peek(1).Is(".") {
		p.unexpected("a table")
	}
	first := p.peek(0)
	t.Name = p.tableName()
	onlyLastQuoted := first.Kind == sqlscan.Word && p.peek(-1).Kind == sqlscan.QuotedName
	format := strings.ToLower(t.Name[0])
	switch {
	case p.sees("("):
		t.Function, t.Name = strings.ToLower(strings.Join(t.Name, ".")), nil
		p.tableFunction(t)
	case len(t.Name) > 3:
		p.fail(t.at, "a table's name has at most three parts")
	case len(t.Name) != 2 || !strings.ContainsAny(t.Name[1], "/.") && !onlyLastQuoted:
	case slices.Contains([]string{"csv", "json", "parquet", "delta"}, format):
		t.Function, t.Format, t.Path, t.Name = "path", format, t.Name[1], nil
	case slices.Contains([]string{"text", "binaryfile", "orc", "avro", "xml"}, format):
		p.fail(t.at, "the format %s is not supported", t.Name[0]).WithHint("xform reads csv, json, parquet and delta")
	}
}

func (p *parser) tableName() []string {
	if p.sees("identifier", "(") {
		return p.identifierClause()
	}
	return p.dottedName()
}

// identifierClause reads IDENTIFIER('name').
func (p *parser) identifierClause() []string {
	p.expect("identifier", "(")
	at, name := p.offset(), p.constant()
	p.expect(")")
	return within(p, name, at, p.dottedName)
}

func (p *parser) tableFunction(t *table) {
	switch t.Function {
	case "read_files", "cloud_files":
		p.fileArguments(t)
	case "event_log":
		p.expect("(")
		if !p.accept("table") {
			if !p.sees(")") {
				p.constant() // a pipeline's id; a project is one pipeline
			}
		} else if p.accept("(") {
			t.Name = p.tableName()
			p.expect(")")
		} else {
			t.Name = p.tableName()
		}
		p.expect(")")
	default:
		message := p.fail(t.at, "the table function %s is not supported", t.Function).
			WithSuggestion(t.Function, []string{"read_files", "cloud_files", "event_log", "range", "explode"})
		if t.Function == "table_changes" {
			message.WithHint("change data feeds are not built; read new rows with STREAM(table)")
		}
		p.next = p.closers[p.next] + 1
	}
}

func (p *parser) fileArguments(t *table) {
	t.Options = map[string]string{}
	t.Stream = t.Stream || t.Function == "cloud_files"
	positional := []string{"path", "format"}
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		at := p.offset()
		switch {
		case p.peek(0).IsName() && isOneOf(p.peek(1), "=", "."):
			key := strings.Join(p.dottedName(), ".")
			if !p.acceptOperator("=>") {
				p.unexpected("=>")
			}
			p.setOption(t, at, key, p.constant())
		case p.accept("map", "("):
			for more := !p.sees(")"); more; more = p.accept(",") {
				at, key := p.offset(), p.constant()
				p.expect(",")
				p.setOption(t, at, key, p.constant())
			}
			p.expect(")")
		case len(positional) == 0:
			p.unexpected("an option, such as header => true")
		default:
			p.setOption(t, at, positional[0], p.constant())
			positional = positional[1:]
		}
	}
	p.expect(")")
	t.Path, t.Format = t.Options["path"], strings.ToLower(t.Options["format"])
	delete(t.Options, "path")
	delete(t.Options, "format")
	if t.Path == "" {
		p.fail(t.at, "%s needs a path", t.Function)
	}
}

func (p *parser) setOption(t *table, at int, key, value string) {
	if _, given := t.Options[strings.ToLower(key)]; given {
		p.fail(at, "the option %s is given twice", key)
	}
	if t.Options == nil {
		t.Options = map[string]string{}
	}
	t.Options[strings.ToLower(key)] = value
}

// constant reads a literal, or strings joined by || or concat, as text.
func (p *parser) constant() string { return p.constantOf(p.value(), "this") }

func (p *parser) constantOf(e *expr, what string) string {
	if !e.constant {
		p.stop(e.at, "%s must be a constant", what)
	}
	return e.value
}

func (p *parser) timeTravel(t *table) {
	if p.sees("for") && p.peek(2).Is("as") {
		p.next++
	}
	switch {
	case p.accept("version", "as", "of"), p.accept("system_version", "as", "of"):
		at := p.offset()
		p.setVersion(t, at, p.constant())
	case p.accept("timestamp", "as", "of"), p.accept("system_time", "as", "of"):
		t.Timestamp = p.constant()
	case p.sees("@") && strings.HasPrefix(strings.ToLower(p.peek(1).Text), "v"):
		at := p.offset()
		p.next++
		p.setVersion(t, at, p.take().Text[1:])
	}
}

func (p *parser) setVersion(t *table, at int, text string) {
	version, err := strconv.Atoi(text)
	if err != nil || version < 0 {
		p.fail(at, "a version is a whole number, not %s", text)
	}
	t.Version = &version
}

// readOptions reads WITH (key [=] value, ...).
func (p *parser) readOptions(t *table) {
	if !p.sees("with", "(") {
		return
	}
	p.next++
	bracketed(p, func() bool {
		var key string
		at, value := p.offset(), "true"
		if p.peek(0).Kind == sqlscan.String {
			key = p.stringValue()
		} else {
			key = strings.Join(p.dottedName(), ".")
		}
		if p.accept("=") || !p.sees(",") && !p.sees(")") {
			value = p.constant()
		}
		switch {
		case strings.EqualFold(key, "skipChangeCommits"):
			t.SkipChanges = strings.EqualFold(value, "true")
		case t.isFiles():
			p.setOption(t, at, key, value)
		default:
			p.fail(at, "the read option %s is not supported", key).WithHint("a table takes only skipChangeCommits")
		}
		return true
	})
}
