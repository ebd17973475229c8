// Package sparksql translates Spark's and Databricks' SQL to an engine's. What it accepts has
// Spark's meaning or fails, and needs no macro or setting.
//
// The parser writes SQL as it reads. It does not know the types of columns, so where a type
// decides the meaning, the SQL that it writes asks the engine. Functions, operators and casts are
// defined in the files of library/.
package sparksql

import (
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

	source diag.Text
	sql    *fragment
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

// ParseQuery translates a query.
func ParseQuery(text diag.Text, dialect Dialect) (*Query, error) {
	return parse(text, dialect, func(p *parser) *Query {
		sql := p.query()
		for p.accept(";") {
		}
		p.shortenQualifiers()
		query := &Query{source: text, sql: p.limited(sql)}
		for _, table := range p.tables {
			query.Reads = append(query.Reads, table.Read)
		}
		return query
	})
}

// Render returns the query's SQL. from gives what stands after FROM for a read, without an alias.
func (q *Query) Render(from func(Read) (string, error)) (diag.Text, error) {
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
	return q.sql.render(q.source, relations), nil
}

// Expression translates an expression. It may hold subqueries that read no table.
func Expression(text diag.Text, dialect Dialect) (diag.Text, error) {
	return parse(text, dialect, func(p *parser) diag.Text {
		e := p.value()
		if len(p.tables) > 0 {
			p.fail(p.tables[0].at, "this expression cannot read a table").WithHint("join the table in the query")
			return diag.Text{}
		}
		return p.limited(e.sql).render(text, nil)
	})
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
