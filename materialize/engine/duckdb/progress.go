package duckdb

import (
	"context"

	"github.com/duckdb/duckdb-go/v2/mapping"

	"xform/compiler/diag"
	"xform/materialize/engine"
)

// measure has DuckDB keep the progress of the link's statements, if anyone is looking.
// No transaction may be open, for a refusal would spoil it.
func (l *link) measure(ctx context.Context) {
	if l.measured || engine.GaugeIn(ctx) == nil {
		return
	}
	l.measured = true
	// If DuckDB refuses, as under lock_configuration, there is only no bar.
	_ = l.run(ctx, diag.Plain("set enable_progress_bar_print = false; set enable_progress_bar = true"), func(*mapping.Result) {})
}

func (l *link) progress() float64 {
	progress := mapping.QueryProgress(l.handle)
	percentage, _, _ := mapping.QueryProgressTypeMembers(&progress)
	return percentage / 100
}
