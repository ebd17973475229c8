package lakeflow

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/python"
	"xform/compiler/sparksql"
)

// pythonDeclaration is a dataset or a flow as a worker reports it. Its SQL is Spark's.
type pythonDeclaration struct {
	Key, File   string
	Kind        string // "flow", "table" if its function tells, or a Kind's name
	Name        Name   // of a flow, its target's
	In          Namespace
	At          python.Place
	HasFunction bool
	Code        string

	Comment, Location, Schema string
	Properties                map[string]string
	PartitionBy, ClusterBy    []string
	Private                   bool
	Expectations              []struct {
		Name, SQL string
		Action    graph.ExpectAction
		At        python.Place
	}

	Flow      string
	Once      bool
	Snapshots string // what gives them: "table" or "function"
	CDC       *struct {
		Keys                               []string
		Sequence, DeleteWhen, TruncateWhen string
		IgnoreNulls                        *graph.ColumnSet
		Columns, Track                     graph.ColumnSet
		History                            bool
	}
}

// declare adds a declaration, and returns those of the tables that its function writes.
func (p *pythonFiles) declare(ctx context.Context, d pythonDeclaration, settings []string) []pythonDeclaration {
	pos := p.workers.Locate(d.At)
	template := &pythonQuery{pythonFiles: p, key: d.Key, name: d.Name.String(), pos: pos, printed: firstTime(nil)}
	if p.files[d.At.File] == nil {
		pos = p.files[d.File].At(0) // a node belongs to the pipeline's file, and not to a module that that calls
	}
	var errs diag.List
	traced := declarations{Partial: true}
	if d.HasFunction && d.Snapshots != "function" {
		printed, err := p.inspect(ctx, "trace", map[string]any{"key": d.Key}, template.pos, &traced)
		if errs.Add(err); !traced.Partial {
			template.printed = firstTime(printed)
		}
	}
	var query *Query
	if d.HasFunction {
		query = &Query{Template: template, Partial: traced.Partial, Code: p.code(d.File, slices.Concat(settings, traced.Settings))}
		if traced.PassesRows != nil {
			query.PassesRows = cmp.Or(p.workers.Locate(*traced.PassesRows), pos)
		}
		for _, read := range traced.Reads {
			query.Reads = append(query.Reads, p.read(read))
		}
	}
	if d.Kind == "flow" {
		flow := &Flow{Name: d.Flow, Target: d.Name, In: d.In, Pos: pos, Once: d.Once, Query: query}
		errs.Add(p.addCDC(flow, d, template))
		flow.Broken = p.report(errs.Err())
		p.Add(nil, []*Flow{flow})
		return traced.Declarations
	}
	dataset := &Dataset{
		Name: d.Name, In: d.In, Pos: pos, Private: d.Private, Comment: d.Comment, Properties: d.Properties,
		PartitionBy: d.PartitionBy, ClusterBy: d.ClusterBy, Location: d.Location, Code: d.Code, Query: query,
	}
	switch {
	case d.Kind == TemporaryView.String():
		dataset.Kind = TemporaryView
	case d.Kind == StreamingTable.String() || d.Kind == "table" && traced.Streams:
		dataset.Kind = StreamingTable
	default:
		template.batch = true
	}
	errs.Add(p.addRules(dataset, d, template.pos))
	dataset.Broken = p.report(errs.Err())
	if dataset.Kind == StreamingTable && dataset.Location != "" && len(d.Name) > 0 {
		p.addCopy(dataset)
	}
	p.Add([]*Dataset{dataset}, nil)
	return traced.Declarations
}

// addCopy moves a streaming table's location to a materialized view of its rows.
func (p *pythonFiles) addCopy(stream *Dataset) {
	read := Read{Pos: stream.Pos, Table: stream.Name, In: stream.In}
	copied := &Dataset{
		Name: append(slices.Clone(stream.Name[:len(stream.Name)-1]), stream.Name.last()+"_delta"), In: stream.In, Pos: stream.Pos,
		Private: true, Location: stream.Location, PartitionBy: stream.PartitionBy,
		Query: &Query{Reads: []Read{read}, Template: graph.TemplateFunc(func(ctx context.Context, scope *graph.Scope) (diag.Text, error) {
			input, err := p.Input(read)
			if err != nil {
				return diag.Text{}, err
			}
			return diag.Generated("select * from "+scope.Ref(input.Node).SQL, stream.Pos), nil
		})},
	}
	stream.Location = ""
	p.Add([]*Dataset{copied}, nil)
}

// addRules gives a dataset its columns and its expectations.
func (p *pythonFiles) addRules(dataset *Dataset, d pythonDeclaration, pos diag.Pos) error {
	s := &script{dialect: p.dialect}
	if strings.TrimSpace(d.Schema) != "" {
		columns := newParser(s, diag.Surround("(", quoted(d.Schema, pos), "\n)"))
		columns.items(dataset)
		columns.end()
	}
	for _, rule := range d.Expectations {
		pos := p.workers.Locate(rule.At)
		condition, err := sparksql.Expression(quoted(rule.SQL, pos), p.dialect)
		s.messages.Add(err)
		dataset.Expectations = append(dataset.Expectations, graph.Expectation{Name: rule.Name, Condition: condition, Action: rule.Action, Pos: pos})
	}
	return s.messages.Err()
}

func (p *pythonFiles) addCDC(flow *Flow, d pythonDeclaration, template *pythonQuery) error {
	if d.CDC == nil {
		return nil
	}
	var errs diag.List
	expression := func(sql string) (translated graph.RowExpression) {
		if sql != "" {
			var err error
			translated, err = sparksql.Expression(quoted(sql, template.pos), p.dialect)
			errs.Add(err)
		}
		return translated
	}
	c := d.CDC
	flow.CDC = &graph.CDC{
		Keys: c.Keys, Sequence: expression(c.Sequence), DeleteWhen: expression(c.DeleteWhen), TruncateWhen: expression(c.TruncateWhen),
		IgnoreNulls: c.IgnoreNulls, Columns: c.Columns, History: c.History, Track: c.Track,
	}
	switch d.Snapshots {
	case "table":
		flow.CDC.Snapshots, flow.Query.Template = tableSnapshots{template, p.project.Options.Invocation.Started}, nil
	case "function":
		flow.CDC.Snapshots, flow.Query.Template = template, nil
	}
	return errs.Err()
}

// quoted returns SQL that the code at pos gave, placed in its string if the file has it as it is.
func quoted(sql string, pos diag.Pos) diag.Text {
	if pos.Known() {
		rest := pos.File.Text[min(pos.Offset, len(pos.File.Text)):]
		if at := strings.Index(rest, sql); at > 0 && strings.ContainsRune(`"'`, rune(rest[at-1])) {
			return diag.Copied(sql, pos.Add(at))
		}
	}
	return diag.Generated(sql, pos)
}
