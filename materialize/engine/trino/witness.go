package trino

import (
	"context"
	"path/filepath"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

func (c *conn) Named(ctx context.Context, name []string) ([]graph.Stored, error) {
	if len(name) > 3 {
		return nil, nil
	}
	stored, err := c.lookupPublished(ctx, relationNamed(name))
	if stored == nil {
		return nil, err
	}
	return []graph.Stored{*stored}, nil
}

// ViewSQL cannot vouch for a view that leaves names to the schema in which its maker worked.
func (c *conn) ViewSQL(ctx context.Context, view graph.Relation) (string, error) {
	v, err := c.versionOf(ctx, c.qualified(view), false)
	for _, source := range sqlscan.Sources(v.sql) {
		if !source.Call && !source.Recursive && len(source.Name) < 3 {
			return "", engine.ErrForeign
		}
	}
	return v.sql, err
}

func (c *conn) Settings() string { return c.session.String() }

// Glob is asked only about seeds, which xform reads itself.
func (*conn) Glob(_ context.Context, pattern string) ([]string, error) { return filepath.Glob(pattern) }

// Stamps stand in for the rows, and no function is defined by a query.

func (*conn) Measure(context.Context, graph.Relation) (engine.Size, error) {
	return engine.Size{}, engine.ErrForeign
}

func (*conn) Digest(context.Context, graph.Relation, engine.Size) (string, error) {
	return "", engine.ErrForeign
}

func (*conn) Definitions(context.Context) (map[string]string, error) { return nil, nil }
