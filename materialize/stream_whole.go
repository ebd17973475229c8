package materialize

import (
	"context"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
	"xform/materialize/strategy"
)

func withTemplate(node *graph.Node, template graph.Template) *graph.Node {
	copied := *node
	copied.Template = template
	return &copied
}

// Flattened returns a streaming table as a plain one, whose query gives what a full refresh would
// store. Of a flow of snapshots it has the first alone. Any other node is returned as it is.
func Flattened(node *graph.Node, syntax engine.Syntax) *graph.Node {
	if node.Config.Materialized != graph.Streaming {
		return node
	}
	flat := withTemplate(node, graph.TemplateFunc(func(ctx context.Context, scope *graph.Scope) (diag.Text, error) {
		if _, err := methodOf(node); err != nil {
			return diag.Text{}, err
		}
		flows, err := flowRows(ctx, scope, node)
		if err != nil {
			return diag.Text{}, err
		}
		if len(flows)+len(node.Config.Shape) == 0 {
			return diag.Text{}, diag.Errorf(node.Pos, "%s has no columns yet", node.Name).WithHint("declare its columns, or give it a flow that has rows")
		}
		return strategy.Whole(strategy.Job{Node: node, Syntax: syntax}, flows, func(query diag.Text) ([]graph.Field, error) {
			return scope.Session.Describe(ctx, query)
		})
	}))
	flat.Config.Materialized, flat.Config.Stream, flat.Config.Shape, flat.Config.Expectations = graph.Table, nil, nil, nil
	return flat
}

// flowRows renders each flow of a node over the whole of its inputs.
func flowRows(ctx context.Context, scope *graph.Scope, node *graph.Node) (all []strategy.FlowRows, err error) {
	for _, flow := range node.Config.Stream.Flows {
		rows := strategy.FlowRows{Flow: flow}
		if flow.Template != nil {
			rows.Query, err = scope.Compile(ctx, withTemplate(node, flow.Template))
		} else {
			rows.Query, rows.Version, err = snapshotAfter(ctx, scope, node, flow, nil)
		}
		if err != nil {
			return nil, err
		}
		if rows.Query = sqlscan.TrimSemicolons(rows.Query); flow.Template != nil || rows.Version != nil {
			all = append(all, rows)
		}
	}
	return all, nil
}

// flowsSQL returns the queries of a node's flows as a script, for people to read.
func flowsSQL(ctx context.Context, scope *graph.Scope, node *graph.Node) (script string, err error) {
	flows, err := flowRows(ctx, scope, node)
	for _, rows := range flows {
		script += flowHeading(rows.Flow) + rows.Query.Body + "\n;\n"
	}
	return script, err
}
