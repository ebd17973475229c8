package main

import (
	"cmp"
	"slices"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/selector"
	"xform/materialize"
)

func acceptAlertsFlag() flag {
	return flag{name: "accept-alerts", usage: "only warn where a quality alert would fail"}
}

// alerts returns the project's quality alerts by the nodes that they watch.
func (s *session) alerts() (materialize.Alerts, error) {
	watched := materialize.Alerts{}
	var errs diag.List
	for _, alert := range s.project.Alerts {
		selection, err := selector.Select(s.program.Graph, selector.Request{
			Select: alert.Select, Indirect: "empty", Root: s.project.Root.Name, Dir: s.project.Dir, WorkDir: s.project.Dir,
		})
		if err != nil {
			var unplaced diag.List
			unplaced.Add(err)
			errs.Add(diag.Wrap(alert.Pos, unplaced[0]))
			continue
		}
		if warning := unwatchable(alert, selection.Nodes); warning != nil {
			errs.Add(s.warn(warning))
		}
		if s.args.on("accept_alerts") {
			for _, threshold := range []*project.Threshold{&alert.FailureRate, &alert.RowChange, &alert.Freshness} {
				*threshold = project.Threshold{Warn: cmp.Or(threshold.Warn, threshold.Fail)}
			}
		}
		for _, node := range selection.Nodes {
			watched[node] = append(watched[node], alert)
		}
	}
	return watched, errs.Err()
}

// unwatchable warns of an alert that could never fire, which would be trusted in vain.
func unwatchable(alert project.Alert, nodes []*graph.Node) *diag.Message {
	var expectations []string
	for _, node := range nodes {
		for _, expectation := range node.Config.Expectations {
			expectations = append(expectations, expectation.Name)
		}
	}
	switch {
	case alert.RowChange.Set() && !slices.ContainsFunc(nodes, func(n *graph.Node) bool { return n.Builds() && n.Writes() }):
		return diag.Warnf(alert.Pos, "this alert selects no model, seed or snapshot whose rows it could count").WithHint("try its selector with `xform ls`")
	case alert.Freshness.Set() && !slices.ContainsFunc(nodes, func(n *graph.Node) bool { return n.Kind == graph.Source }):
		return diag.Warnf(alert.Pos, "this alert selects no source whose freshness it could check").WithHint("select one as source:NAME.TABLE")
	case alert.FailureRate.Set() && len(expectations) == 0:
		return diag.Warnf(alert.Pos, "this alert selects nothing that has expectations").WithHint("try its selector with `xform ls`")
	case alert.Expectation != "" && !slices.Contains(expectations, alert.Expectation):
		return diag.Warnf(alert.Pos, "nothing that this alert selects has the expectation '%s'", alert.Expectation).WithSuggestion(alert.Expectation, expectations)
	}
	return nil
}
