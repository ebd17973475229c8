package materialize

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/ledger"
)

// An input's items are in two side tables, a row for each batch. DuckDB compresses a table's last
// row group again whenever it grows, so new items go to a small table, which is emptied into the
// other once it holds recentItems.
const (
	recentRole  = "items"
	settledRole = "settled"
	recentItems = 2000
)

// AddItems implements feed.Progress.
func (in *streamedInput) AddItems(names []string) { in.items = append(in.items, names...) }

// saveItems stores the items of this batch.
func (in *streamedInput) saveItems(ctx context.Context) error {
	if len(in.items) == 0 {
		return nil
	}
	var names []byte
	for _, name := range in.items {
		names = append(strconv.AppendQuote(names, name), '\n')
	}
	b, recent, rows := in.of, in.sideKey(recentRole), "select "+sqlscan.QuoteString(string(names))+" as names"
	if in.progress.Recent += len(in.items); in.progress.Recent < recentItems {
		_, err := b.appendSide(ctx, recent, diag.Plain(rows))
		return err
	}
	in.progress.Recent = 0
	statements := in.selectItems(recentRole)
	if _, err := b.appendSide(ctx, in.sideKey(settledRole), diag.Plain(strings.Join(append(statements, rows), " union all "))); err != nil || statements == nil {
		return err
	}
	_, err := b.conn.Run(ctx, diag.Plain("delete from "+ledger.SideTable(b.node.Relation, recent).SQL()))
	return err
}

// selectItems returns a query for each of those side tables that exists.
func (in *streamedInput) selectItems(roles ...string) (queries []string) {
	for _, role := range roles {
		if key := in.sideKey(role); slices.Contains(in.of.state.Sides, key) {
			queries = append(queries, "select names from "+ledger.SideTable(in.of.node.Relation, key).SQL())
		}
	}
	return queries
}

// Items implements feed.Progress.
func (in *streamedInput) Items(ctx context.Context) ([]string, error) {
	b, names := in.of, slices.Clone(in.items)
	for _, query := range in.selectItems(settledRole, recentRole) {
		rows, err := b.conn.Run(ctx, diag.Plain(query))
		if err != nil {
			return nil, err
		}
		for _, row := range rows.Values {
			text := graph.CellText(row[0], "")
			names = slices.Grow(names, strings.Count(text, "\n"))
			for line := range strings.Lines(text) {
				name, err := strconv.Unquote(strings.TrimSuffix(line, "\n"))
				if err != nil {
					return nil, b.needsRefresh(in.Pos, "the ledger's list of what the flow %s has read is damaged", b.flow.Name)
				}
				names = append(names, name)
			}
		}
	}
	return names, nil
}
