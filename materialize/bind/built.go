package bind

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/lineage"
	"xform/compiler/sqlscan"
)

// takeAsBuilt settles a plain model from the columns in Options.Built, and reports whether it
// could. Its query is then only parsed, which is far quicker than binding it.
func (w *work) takeAsBuilt(ctx context.Context) bool {
	config, fields := &w.Node.Config, w.Built[w.Node]
	plain := config.Materialized == graph.View || config.Materialized == graph.Table || config.Materialized == graph.Incremental
	if fields == nil || !w.tracing || !plain || len(config.PreHooks)+len(config.PostHooks) > 0 {
		return false
	}
	w.asBuilt = true
	query, err := w.render(ctx, false)
	_, dynamic := lineage.PinPivots(query)
	if err == nil && !dynamic {
		_, err = w.conn.Run(ctx, diag.Plain(createEmpty(w.standIn, fields)))
	}
	if w.asBuilt = err == nil && !dynamic; w.asBuilt {
		w.Fields = fields
	}
	return w.asBuilt
}

// parseBatch is how many queries one statement parses. Alone, each costs four times as much.
const parseBatch = 100

// parseBuilt gives their trees to the items that were taken as built.
func (b *binder) parseBuilt(ctx context.Context, items []*item) error {
	var all errgroup.Group
	all.SetLimit(runtime.GOMAXPROCS(0))
	for batch := range slices.Chunk(slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return !it.asBuilt }), parseBatch) {
		all.Go(func() error {
			conn, err := b.sandbox.connect(ctx)
			if err != nil {
				return err
			}
			defer b.sandbox.release(conn, false)
			values := make([]string, len(batch))
			for i, it := range batch {
				values[i] = fmt.Sprintf("(%d, %s)", i, sqlscan.QuoteString(it.unparsed))
			}
			rows, err := conn.Run(ctx, diag.Plain("select place, "+serialize("body")+" from (values "+strings.Join(values, ", ")+") as queries (place, body)"))
			if err != nil {
				return err
			}
			for _, row := range rows.Values {
				it := batch[row[0].(int)]
				it.tree, it.parseErr = lineage.Parse(row[1].(string))
			}
			return nil
		})
	}
	return all.Wait()
}
