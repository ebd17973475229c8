package lakeflow

import (
	"context"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// tableSnapshots gives one state of a table in each command, with the command's time as its version.
type tableSnapshots struct {
	query   graph.Template
	started time.Time
}

// Next implements graph.Snapshots.
func (s tableSnapshots) Next(ctx context.Context, scope *graph.Scope, last any) (diag.Text, any, error) {
	version := s.started.UTC().Truncate(time.Microsecond)
	if last, isTime := last.(time.Time); isTime && last.Equal(version) {
		return diag.Text{}, nil, nil
	}
	query, err := s.query.Render(ctx, scope)
	return query, version, err
}

// snapshotVersion is a version as it passes to and from a worker. One field is set.
type snapshotVersion struct {
	Number *int    `json:",omitempty"`
	Text   *string `json:",omitempty"`
	Time   string  `json:",omitempty"`
}

const versionLayout = "2006-01-02T15:04:05.000000"

// Next implements graph.Snapshots.
func (q *pythonQuery) Next(ctx context.Context, scope *graph.Scope, last any) (query diag.Text, version any, err error) {
	var given *snapshotVersion
	switch last := last.(type) {
	case int:
		given = &snapshotVersion{Number: &last}
	case string:
		given = &snapshotVersion{Text: &last}
	case time.Time:
		given = &snapshotVersion{Time: last.UTC().Format(versionLayout)}
	}
	var result struct {
		SQL     string
		Version snapshotVersion
	}
	switch err = q.run(ctx, scope, "snapshot", map[string]any{"last": given}, &result); {
	case err != nil:
	case result.Version.Number != nil:
		version = *result.Version.Number
	case result.Version.Text != nil:
		version = *result.Version.Text
	case result.Version.Time != "":
		version, err = time.Parse(versionLayout, result.Version.Time)
	}
	return diag.Generated(result.SQL, q.pos), version, err
}
