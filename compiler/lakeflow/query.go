package lakeflow

import (
	"context"
	"maps"
	"strconv"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sparksql"
	"xform/compiler/sqlscan"
)

// query reads the rest of the statement as the query of a dataset, or with nil of a flow.
func (p *parser) query(d *Dataset) *Query {
	text := p.until("a query", never)
	if p.end(); p.failed {
		return nil
	}
	query := p.translate(text)
	if query != nil && d != nil && (d.Kind == View || d.Kind == TemporaryView) && len(d.Columns) > 0 && d.Columns[0].Type == "" {
		query.Template = labelled{query.Template, d.Columns}
	}
	return query
}

func (p *parser) translate(text diag.Text) *Query {
	parsed, err := sparksql.ParseQuery(text, p.dialect)
	if p.check(err); err != nil {
		return nil
	}
	query := &Query{Template: sqlTemplate{p.inputs, parsed, p.in}, Code: normalize(text.Body)}
	if p.dialect&sparksql.ANSI != 0 {
		query.Code += " -- ANSI"
	}
	for _, read := range parsed.Reads {
		query.Reads = append(query.Reads, declaredRead(read, p.in))
	}
	return query
}

// normalize returns Spark's SQL without comments and layout.
func normalize(sql string) string {
	var out strings.Builder
	for token := range sqlscan.SparkTokens(sql) {
		if out.WriteByte(' '); token.Kind == sqlscan.String {
			token.Text = strconv.Quote(token.Value())
		}
		out.WriteString(token.Text)
	}
	return out.String()
}

func declaredRead(read sparksql.Read, in Namespace) Read {
	declared := Read{
		Pos: read.Pos, Stream: read.Stream, Table: read.Name, In: in, EventLog: read.Function == "event_log",
		Path: read.Path, Format: read.Format, Reader: graph.SparkRead, Metadata: read.Metadata, Options: map[string]string{},
	}
	if reader := graph.FileReader(read.Function); reader == graph.ReadFiles || reader == graph.AutoLoader {
		declared.Reader = reader
	}
	maps.Copy(declared.Options, read.Options)
	if read.SkipChanges {
		declared.Options[skipChanges] = "true"
	}
	if read.Version != nil {
		declared.Options[versionAsOf] = strconv.Itoa(*read.Version)
	}
	if read.Timestamp != "" {
		declared.Options[timestampAsOf] = read.Timestamp
	}
	return declared
}

// sqlTemplate is a query in Spark's SQL.
type sqlTemplate struct {
	f     *Frontend
	query *sparksql.Query
	in    Namespace
}

func (t sqlTemplate) Render(ctx context.Context, scope *graph.Scope) (diag.Text, error) {
	return scope.Provisional(t.query.Render(func(read sparksql.Read) (string, error) {
		input, err := t.f.Input(declaredRead(read, t.in))
		if err != nil {
			return "", err
		}
		return scope.Read(ctx, input)
	}, scope.Describer(ctx)))
}

// labelled gives a view's columns the names that it lists, by position.
type labelled struct {
	query   graph.Template
	columns []Column
}

func (t labelled) Render(ctx context.Context, scope *graph.Scope) (diag.Text, error) {
	names := make([]string, len(t.columns))
	for i, column := range t.columns {
		names[i] = column.Name
	}
	query, err := t.query.Render(ctx, scope)
	list := sqlscan.QuoteNames(names)
	return diag.Surround("select "+list+" from (\n", query, "\n) as labelled ("+list+")"), err
}
