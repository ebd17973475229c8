package production

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
	"xform/materialize/engine/duckdb"
)

// mirror repeats attached databases as views in memory. A view that spells the name of its
// database, as older ones of dbt do, would otherwise fail or read the wrong one once that has another name.
type mirror struct {
	conn engine.Conn
	// attached and names give, by a database's original name, its name now and its mirror's.
	attached, names map[string]string
	// views holds, under the original names, each view's SQL, and "" for each table.
	views      map[graph.Relation]string
	byName     map[string][]graph.Relation
	done       map[graph.Relation]bool
	statements []diag.Text
}

// mirrorViews returns, by original name, the database to read in place of each attached one.
func mirrorViews(ctx context.Context, into *project.Target, attached map[string]string) (map[string]string, error) {
	renamed := false
	for original, name := range attached {
		renamed = renamed || original != graph.FoldName(name)
	}
	if !renamed {
		return attached, nil
	}
	probe := Viewer(*into)
	database := duckdb.New(probe)
	defer database.Close()
	conn, err := database.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	m := &mirror{conn: conn, attached: attached, names: maps.Clone(attached), done: map[graph.Relation]bool{}}
	if err := m.list(ctx); err != nil || !m.needed() {
		return attached, err
	}
	relations := slices.SortedFunc(maps.Keys(m.views), func(a, b graph.Relation) int { return strings.Compare(a.SQL(), b.SQL()) })
	for _, relation := range relations {
		if m.names[relation.Database] == attached[relation.Database] {
			m.names[relation.Database] = freeName(into, attached[relation.Database]+"_views")
			m.try(ctx, project.Attachment{Name: m.names[relation.Database], Location: ":memory:"}.Statement())
		}
		if schema := (graph.Relation{Database: m.names[relation.Database], Schema: relation.Schema}); !m.done[schema] {
			m.done[schema] = true
			m.try(ctx, diag.Plain("create schema if not exists "+schema.SQL()))
		}
	}
	for _, relation := range relations {
		m.create(ctx, relation)
	}
	into.Setup = append(into.Setup, m.statements...)
	return m.names, ctx.Err()
}

func (m *mirror) list(ctx context.Context) error {
	m.views, m.byName = map[graph.Relation]string{}, map[string][]graph.Relation{}
	for original, name := range m.attached {
		rows, err := m.conn.Run(ctx, diag.Plain(fmt.Sprintf(`select schema_name, table_name, '' from duckdb_tables() where database_name = %s
			union all select schema_name, view_name, sql from duckdb_views() where database_name = %[1]s and not internal`, sqlscan.QuoteString(name))))
		if err != nil {
			return err
		}
		for _, row := range rows.Values {
			key := graph.Relation{Database: original, Schema: graph.CellText(row[0], ""), Name: graph.CellText(row[1], "")}.Key()
			m.views[key], m.byName[key.Name] = graph.CellText(row[2], ""), append(m.byName[key.Name], key)
		}
	}
	return nil
}

func (m *mirror) needed() bool {
	for _, sql := range m.views {
		if m.redirect(sql) != sql {
			return true
		}
	}
	return false
}

// try keeps a statement if it works. A view that cannot be made is one that cannot be read.
func (m *mirror) try(ctx context.Context, statement diag.Text) {
	if _, err := m.conn.Run(ctx, statement); err == nil {
		m.statements = append(m.statements, statement)
	}
}

// create mirrors a relation after all that it may read.
func (m *mirror) create(ctx context.Context, relation graph.Relation) {
	if m.done[relation] {
		return
	}
	m.done[relation] = true
	stored, mirrored := relation, relation
	stored.Database, mirrored.Database = m.attached[relation.Database], m.names[relation.Database]
	definition := "as select * from " + stored.SQL()
	sql := m.views[relation]
	for token := range sqlscan.Tokens(sql) {
		if token.Is("as") || token.Is("(") {
			definition = sql[token.Start:]
			break
		}
	}
	if sql != "" {
		tokens := slices.Collect(sqlscan.Tokens(definition))
		for i, token := range tokens {
			for _, read := range m.byName[graph.FoldName(token.Value())] {
				if i < 2 || !tokens[i-1].Is(".") || slices.Contains([]string{read.Schema, read.Database}, graph.FoldName(tokens[i-2].Value())) {
					m.create(ctx, read)
				}
			}
		}
		definition = m.redirect(definition)
	}
	m.try(ctx, diag.Plain("create view "+mirrored.SQL()+" "+definition))
}

// redirect replaces the original names of databases where they start the name of a relation.
func (m *mirror) redirect(sql string) string {
	var out strings.Builder
	done := 0
	for name := range sqlscan.DottedNames(sql) {
		parts := make([]string, len(name), len(name)+1)
		for i, token := range name {
			parts[i] = graph.FoldName(token.Value())
		}
		replacement, known := m.names[parts[0]]
		if !known || len(parts) < 2 || graph.FoldName(replacement) == parts[0] {
			continue
		}
		has := func(schema, relation string) bool {
			_, found := m.views[graph.Relation{Database: parts[0], Schema: schema, Name: relation}]
			return found
		}
		if len(parts) > 2 && has(parts[1], parts[2]) || has("main", parts[1]) && !has(parts[0], parts[1]) {
			out.WriteString(sql[done:name[0].Start] + sqlscan.QuoteName(replacement))
			done = name[0].End()
		}
	}
	return out.String() + sql[done:]
}
