package project

import (
	"strconv"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/yamldoc"
)

// Alert is one entry under alerts: thresholds for the nodes that Select chooses.
type Alert struct {
	Select []string
	// Expectation is the one whose FailureRate is watched; empty for each.
	Expectation string
	// FailureRate and RowChange are fractions, and Freshness is in seconds.
	FailureRate, RowChange, Freshness Threshold
	// LoadedAt is the column that Freshness reads, where the source names none.
	LoadedAt string
	Pos      diag.Pos
}

// Threshold is the levels above which a figure warns and fails. Either may be nil.
type Threshold struct{ Warn, Fail *float64 }

// Set reports whether the threshold has a level.
func (t Threshold) Set() bool { return t.Warn != nil || t.Fail != nil }

func (p *Project) readAlerts(r *reader) {
	for _, item := range r.items(r.setting(p.Root, "alerts")) {
		if !r.is(item, yamldoc.Mapping, "an alert with select and a threshold") {
			continue
		}
		r.only(item, "select", "expectation", "failure_rate", "row_change", "freshness", "loaded_at_field")
		alert := Alert{
			Select: r.texts(item.Get("select")), Expectation: r.text(item.Get("expectation")), LoadedAt: r.text(item.Get("loaded_at_field")), Pos: item.Pos(),
			FailureRate: r.threshold(item.Get("failure_rate"), r.percentage), RowChange: r.threshold(item.Get("row_change"), r.percentage),
			Freshness: r.threshold(item.Get("freshness"), func(node *yamldoc.Node) float64 { return r.duration(node, 0).Seconds() }),
		}
		switch {
		case len(alert.Select) == 0:
			r.fail(item.Pos(), "an alert needs a 'select'")
		case alert.Expectation != "" && !alert.FailureRate.Set():
			r.fail(item.Pos(), "an alert on an expectation needs a 'failure_rate'")
		case !alert.FailureRate.Set() && !alert.RowChange.Set() && !alert.Freshness.Set():
			r.fail(item.Pos(), "an alert needs a 'failure_rate', a 'row_change' or a 'freshness'").hint("such as row_change: {warn: 20%%, fail: 50%%}")
		}
		p.Alerts = append(p.Alerts, alert)
	}
}

func (r *reader) threshold(node *yamldoc.Node, read func(*yamldoc.Node) float64) (t Threshold) {
	if !r.is(node, yamldoc.Mapping, "the keys warn and fail") {
		return t
	}
	r.only(node, "warn", "fail")
	if level := node.Get("warn"); !level.IsNull() {
		t.Warn = new(read(level))
	}
	if level := node.Get("fail"); !level.IsNull() {
		t.Fail = new(read(level))
	}
	return t
}

// percentage demands the sign, since a bare 1 or 0.5 could be meant either way.
func (r *reader) percentage(node *yamldoc.Node) float64 {
	digits, signed := strings.CutSuffix(r.text(node), "%")
	number, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if err != nil || !(number >= 0) || !signed && number != 0 {
		r.fail(node.Pos(), "expected a percentage here, such as 5%% or 0.1%%")
	}
	return number / 100
}
