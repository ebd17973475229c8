package review

import (
	"context"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// borrowing runs a statement, and runs it again with the other target's table for each that it
// names without ref or source and that the scratch database lacks.
func borrowing[T any](ctx context.Context, c confinedConn, statement diag.Text, run func(context.Context, diag.Text) (T, error)) (T, error) {
	for statement = c.trial.files.redirectReads(statement); ; {
		result, err := run(ctx, statement)
		if err == nil || len(sqlscan.Split(statement)) != 1 {
			return result, err
		}
		problem, failed := graph.FoldName(diag.Wrap(diag.Pos{}, err).Text), statement.Body
		for _, source := range slices.Backward(sqlscan.Sources(failed)) {
			if source.Call || source.Name == nil || !strings.Contains(problem, "does not exist") ||
				!strings.Contains(problem, graph.FoldName(source.Name[len(source.Name)-1])) {
				continue
			}
			if _, there, found := c.lent(ctx, source.Name); found {
				for name := range sqlscan.DottedNames(failed[source.Start:]) {
					statement = splice(statement, source.Start, source.Start+name[len(name)-1].End(), there.SQL())
					break
				}
			}
		}
		if statement.Body == failed {
			return result, err
		}
	}
}

// copySubject copies the other target's table that a statement writes or exports, if it is not here.
func (c confinedConn) copySubject(ctx context.Context, statement diag.Text) error {
	keywords := []string{"insert", "update", "delete", "merge", "truncate", "copy", "or", "replace", "ignore", "into", "from", "table"}
	if !slices.Contains(keywords[:6], sqlscan.Verb(statement.Body)) {
		return nil
	}
	for tokens := range sqlscan.DottedNames(statement.Body) {
		if tokens[0].IsAny(keywords...) {
			continue
		}
		var name []string
		for _, token := range tokens {
			name = append(name, token.Value())
		}
		here, there, found := c.lent(ctx, name)
		if !found {
			break
		}
		schema := graph.Relation{Database: here.Database, Schema: here.Schema}
		_, err := c.Conn.Query(ctx, diag.Generated("create schema if not exists "+schema.SQL()+
			"; create table if not exists "+here.SQL()+" as from "+there.SQL(), statement.ErrorAt(0, "").Pos))
		return err
	}
	return nil
}

// lent returns the relation that a name means, if only the other target has it.
func (c confinedConn) lent(ctx context.Context, name []string) (here, there graph.Relation, found bool) {
	own, table := c.trial.Target.Database, name[len(name)-1]
	meanings := []graph.Relation{{Database: own, Schema: "main", Name: table}}
	if len(name) == 2 {
		meanings = []graph.Relation{{Database: own, Schema: name[0], Name: table}, {Database: name[0], Schema: "main", Name: table}}
	} else if len(name) > 2 {
		meanings = []graph.Relation{{Database: name[0], Schema: name[1], Name: table}}
	}
	for _, here = range meanings {
		database, known := c.trial.Options.Defer.Databases[here.Key().Database]
		// Production's rows must not pass for those of a node that is on trial.
		if !known || here.Schema == graph.LedgerSchema || c.trial.tried[here.Key()] {
			continue
		}
		if stored, err := c.Lookup(ctx, here); stored != nil || err != nil {
			break
		}
		there = graph.Relation{Database: database.Stored.Database, Schema: here.Schema, Name: table}
		if stored, _ := c.Lookup(ctx, there); stored != nil { // on an error the statement's own stands
			there.Database = database.Read.Database
			return here, there, true
		}
	}
	return here, there, false
}
