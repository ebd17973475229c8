package graph

import (
	"context"
	"errors"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/sqlscan"
)

// inlining is the CTEs of one query, as far as they have been rendered.
type inlining struct {
	ctes []sqlscan.CTE
	// standIns holds queries with the columns of CTEs, by their place. With them a chain of inlined
	// nodes is bound once, and not once for each link.
	standIns map[int]diag.Text
}

// Describer describes queries, which may read the inlined nodes that the rendering has named.
func (s *Scope) Describer(ctx context.Context) Describe {
	return func(query diag.Text) ([]Field, error) {
		if s.Session == nil {
			return nil, errors.New("this command does not open the database")
		}
		if s.renderInlined == nil {
			return s.Session.Describe(ctx, query)
		}
		in, err := s.renderInlined()
		if err != nil {
			return nil, err
		}
		return in.describe(ctx, s.Session, query, len(in.ctes))
	}
}

// describe takes a query that may read the first count CTEs.
func (in *inlining) describe(ctx context.Context, session Session, query diag.Text, count int) ([]Field, error) {
	var read []sqlscan.CTE
	for i, cte := range in.ctes[:count] {
		if !strings.Contains(query.Body, cte.Name) {
			continue
		}
		if _, known := in.standIns[i]; !known {
			fields, err := in.describe(ctx, session, cte.Query, i)
			if err != nil {
				return nil, err
			}
			nulls := make([]string, len(fields))
			for j, field := range fields {
				nulls[j] = "cast(null as " + field.Type + ") as " + sqlscan.QuoteName(field.Name)
			}
			in.standIns[i] = diag.Plain("select " + strings.Join(nulls, ", "))
		}
		read = append(read, sqlscan.CTE{Name: cte.Name, Query: in.standIns[i]})
	}
	return session.Describe(ctx, sqlscan.PrependCTEs(query, read))
}

// Provisional takes SQL that comes with an error because its inputs could not be described. A
// command that builds nothing may find them missing, and shows that SQL.
func (s *Scope) Provisional(sql diag.Text, err error) (diag.Text, error) {
	if s.Host == nil && sql.Body != "" {
		return sql, nil
	}
	return sql, err
}
