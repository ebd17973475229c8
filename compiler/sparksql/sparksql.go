// Package sparksql translates Spark's and Databricks' SQL to an engine's. What it accepts has
// Spark's meaning or fails, and needs no macro or setting.
//
// The parser writes SQL as it reads, and reads a text twice. The first reading needs no database:
// it finds errors and tables, and gives the SQL for Trino. For DuckDB the second knows the columns
// of those tables, and so gives each operation Spark's conversions and result type. Functions,
// operators and casts are defined in the files of library/.
package sparksql

import (
	"slices"
	"sync/atomic"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// Dialect is the SQL to write.
type Dialect uint8

// The dialects.
const (
	DuckDB Dialect = iota
	Trino
)

// ANSI is added to a dialect, as in DuckDB|ANSI, for spark.sql.ansi.enabled. With it a zero
// divisor and text that does not convert are errors, and without it they give NULL.
const ANSI Dialect = 1 << 7

// Query is a translated query that waits for what it reads.
type Query struct {
	// Reads holds every table and table function read, in order, without the names of CTEs.
	Reads []Read

	translation
	last atomic.Pointer[reading]
}

// Read is one thing that a query reads.
type Read struct {
	// Name is a table's name as written, LIVE included. For event_log it is the argument of TABLE.
	Name []string
	// Function is read_files, cloud_files, event_log, "path" for csv.`path` and the like, or empty.
	Function     string
	Path, Format string
	// Options holds the constant options under lower-case names, without the format.
	Options map[string]string

	Stream      bool
	SkipChanges bool
	// Metadata asks the reader of files for the column _metadata, which the query's stars leave out.
	Metadata bool

	Version   *int   // VERSION AS OF
	Timestamp string // TIMESTAMP AS OF
	Pos       diag.Pos
}

// ParseQuery reads a query, and finds the errors that do not depend on types.
func ParseQuery(text diag.Text, dialect Dialect) (*Query, error) {
	return parse(text, dialect, func(p *parser) *Query {
		query := &Query{translation: p.translation(p.wholeQuery())}
		for _, table := range p.tables {
			query.Reads = append(query.Reads, table.Read)
		}
		return query
	})
}

func (p *parser) wholeQuery() *fragment {
	sql := p.query(nil).sql
	for p.accept(";") {
	}
	p.shortenQualifiers()
	return p.limited(sql)
}

// Render returns the query's SQL. from gives what stands after FROM for a read, without an alias.
// If describe rejects a read or the query, its error comes with provisional SQL, which is fit to
// be shown and not to be run.
func (q *Query) Render(from func(Read) (string, error), describe graph.Describe) (diag.Text, error) {
	var problems diag.List
	relations := make([]string, len(q.Reads))
	for i, read := range q.Reads {
		var err error
		relations[i], err = from(read)
		problems.Add(err)
	}
	if err := problems.Err(); err != nil {
		return diag.Text{}, err
	}
	fill := func(f *fragment) (string, bool) {
		if f.read == 0 {
			return "", false
		}
		return relations[f.read-1], true
	}
	if !q.needsTypes() {
		return q.sql.render(q.source, fill), nil
	}
	if last := q.last.Load(); last.holds(relations, describe) {
		return last.sql, nil
	}
	this := &reading{relations: relations}
	describe = this.noting(describe)
	provisional := func() diag.Text { return diag.Surround(provisionalNote, q.sql.render(q.source, fill), "") }
	types := &typing{describe: describe, reads: q.Reads, inputs: make([][]graph.Field, len(q.Reads))}
	for i, relation := range relations {
		if same := slices.Index(relations, relation); same < i {
			types.inputs[i] = types.inputs[same]
			continue
		}
		var err error
		if types.inputs[i], err = describe(diag.Generated("SELECT * FROM "+relation+" AS input", q.Reads[i].Pos)); err != nil {
			return provisional(), err
		}
	}
	sql, err := q.withTypes(types, (*parser).wholeQuery, fill)
	if err == nil && types.unresolved > 0 {
		if _, err = describe(sql); err != nil {
			return provisional(), err
		}
		return diag.Text{}, q.source.ErrorAt(types.unresolved-1, "the type of this name is not known").WithHint("select it in a subquery first")
	}
	if this.sql = sql; err == nil {
		q.last.Store(this)
	}
	return sql, err
}

const provisionalNote = "-- Provisional: the types of the inputs are not known before they are built.\n"

// translation is a text as it reads without types.
type translation struct {
	source  diag.Text
	dialect Dialect
	sql     *fragment
	outline *outline
}

func (p *parser) translation(sql *fragment) translation {
	t := translation{source: p.source, dialect: p.dialect, sql: sql, outline: p.outline}
	if p.ansi {
		t.dialect |= ANSI
	}
	return t
}

func (t translation) needsTypes() bool { return t.outline.needsTypes && t.dialect&^ANSI == DuckDB }

// withTypes reads the text again.
func (t translation) withTypes(types *typing, read func(*parser) *fragment, fill replacer) (diag.Text, error) {
	return parse(t.source, t.dialect, func(p *parser) diag.Text {
		*p.outline, p.typing, types.answers = *t.outline, types, map[string]*dataType{}
		return read(p).render(t.source, fill)
	})
}

// Expression translates an expression over a row. It may hold subqueries that read no table.
func Expression(text diag.Text, dialect Dialect) (graph.RowExpression, error) {
	t, err := parse(text, dialect, func(p *parser) translation {
		e := p.value()
		if len(p.tables) > 0 {
			p.fail(p.tables[0].at, "this expression cannot read a table").WithHint("join the table in the query")
		}
		return p.translation(p.limited(e.sql))
	})
	if err != nil {
		return graph.RowExpression{}, err
	}
	e := graph.RowExpression{Text: t.sql.render(text, nil)}
	if t.needsTypes() {
		e.ForTypes = t.over
	}
	return e, nil
}

// over implements graph.RowExpression.ForTypes.
func (t translation) over(table string, fields []graph.Field, describe graph.Describe) (diag.Text, error) {
	types := &typing{describe: describe}
	return t.withTypes(types, func(p *parser) *fragment {
		p.addRelation(relationAlias{name: table}, inputColumns(fields))
		return p.limited(p.value().stored().sql)
	}, nil)
}

// Type translates a type, such as ARRAY<STRING>.
func Type(text diag.Text, dialect Dialect) (string, error) {
	return parse(text, dialect, func(p *parser) string { return p.dataType().sql })
}

// Schema translates a list of columns, such as "id INT, tags ARRAY<STRING>", or a STRUCT type.
func Schema(text diag.Text, dialect Dialect) ([]graph.Field, error) {
	return parse(text, dialect, func(p *parser) []graph.Field {
		schema := p.schema()
		if schema.kind != structKind {
			p.stop(0, "expected columns, such as `id INT, name STRING`")
		}
		var fields []graph.Field
		for _, f := range schema.fields {
			fields = append(fields, graph.Field{Name: f.name, Type: f.sql})
		}
		return fields
	})
}
