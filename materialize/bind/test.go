package bind

import (
	"context"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/testsuite"
)

func (w *work) test(ctx context.Context) error {
	if w.bindsForSure() {
		return nil
	}
	query, err := w.render(ctx, false)
	if err != nil {
		return err
	}
	w.replayHeader(ctx)
	g := guard{work: w}
	if _, err := g.Describe(ctx, query); err != nil || w.Node.Check.FailCalc+w.Node.Check.WarnIf+w.Node.Check.ErrorIf == "" {
		return err
	}
	return testsuite.Judge(ctx, w.conn, withoutRows(query), &graph.Result{Node: w.Node})
}

// bindsForSure reports a common test whose columns exist and whose types agree, which saves
// most of a project's statements. In any doubt DuckDB decides.
func (w *work) bindsForSure() bool {
	check := w.Node.Check
	if !testsuite.Provable(w.Node) || w.Node.Settings.At("where") != nil {
		return false
	}
	typeOf := func(node, column string) string {
		fields := w.items[w.Graph.Node(node)].Fields
		if i := graph.FindField(fields, column); i >= 0 {
			return fields[i].Type
		}
		return ""
	}
	rule := check.Rule
	if len(rule.Columns) == 0 || slices.ContainsFunc(rule.Columns, func(column string) bool { return typeOf(check.Subject, column) == "" }) {
		return false
	}
	switch own := typeOf(check.Subject, rule.Columns[0]); rule.Kind {
	case graph.NotNull, graph.Unique:
		return true
	case graph.Relationship:
		return own == typeOf(rule.Target, rule.Field)
	case graph.AcceptedValues:
		return own == "VARCHAR" && len(rule.Values) > 0 && !slices.ContainsFunc(rule.Values, func(sql string) bool {
			return sql != sqlscan.QuoteString(strings.Trim(sql, "'"))
		})
	}
	return false
}

// unitTest binds a unit test's fixtures and its model. Its verdict is left to `xform test`.
func (w *work) unitTest(ctx context.Context) error {
	if _, err := w.conn.Begin(ctx, graph.Relation{}); err != nil {
		return err
	}
	defer w.conn.Rollback()
	scope, syntax := w.scope(), w.sandbox.memory.Syntax()
	scope.Session = guard{work: w, fixtures: true}
	return testsuite.Unit(ctx, scope, func(name string, query diag.Text) (graph.Relation, error) {
		_, err := w.conn.Run(ctx, syntax.CreateScratch(syntax.Scratch(name), query))
		return syntax.Scratch(name), err
	}, &graph.Result{Node: w.Node})
}
