package bind

import (
	"context"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/lineage"
)

// takeAsBuilt settles a plain model from the columns in Options.Built, and reports whether it
// could. Its query is then only parsed, which takes a third of the time of binding it.
func (w *work) takeAsBuilt(ctx context.Context) bool {
	config, fields := &w.Node.Config, w.Built[w.Node]
	plain := config.Materialized == graph.View || config.Materialized == graph.Table || config.Materialized == graph.Incremental
	if fields == nil || !w.tracing || !plain || len(config.PreHooks)+len(config.PostHooks) > 0 {
		return false
	}
	query, err := w.render(ctx, false)
	if _, dynamic := lineage.PinPivots(query); err != nil || dynamic {
		return false
	}
	if _, err := w.conn.Run(ctx, diag.Plain(createEmpty(w.standIn, fields))); err != nil {
		return false
	}
	w.Fields = fields
	return true
}
