package report

import (
	"cmp"
	"os"
	"strings"
	"time"

	"xform/compiler/graph"
	"xform/compiler/value"
)

// asJSON spells a line as one of dbt's structured events.
func (r *Reporter) asJSON(l line) string {
	data := value.NewDict()
	if l.node == nil {
		data.Set("msg", l.text)
	} else {
		data.Set("node_info", nodeInfo(l.node, l.result))
	}
	if result := l.result; result != nil {
		data.Set("status", string(result.Status))
		data.Set("execution_time", result.Finished.Sub(result.Started).Seconds())
		if result.Failures != nil {
			data.Set("num_failures", *result.Failures)
		}
	}
	event := cmp.Or(l.event, "Note")
	info := value.NewDict("category", "", "code", eventCode(event), "extra", value.NewDict(), "invocation_id", r.Invocation,
		"level", l.level.String(), "msg", strings.TrimPrefix(l.text, "\n"), "name", event, "pid", os.Getpid(), "thread", "MainThread", "ts", stamp(time.Now()))
	return string(value.AppendJSON(nil, value.NewDict("data", data, "info", info)))
}

func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02T15:04:05.000000Z")
}

func nodeInfo(node *graph.Node, result *graph.Result) *value.Dict {
	status := "started"
	if result == nil {
		result = &graph.Result{}
	} else {
		status = string(result.Status)
	}
	relation := value.NewDict("database", node.Relation.Database, "schema", node.Relation.Schema, "alias", node.Relation.Name, "relation_name", node.Relation.SQL())
	return value.NewDict("unique_id", node.ID, "node_name", node.Name, "node_path", node.Path, "resource_type", string(node.Kind),
		"materialized", cmp.Or(string(node.Config.Materialized), string(node.Kind)), "node_status", status, "node_relation", relation,
		"node_started_at", stamp(result.Started), "node_finished_at", stamp(result.Finished), "meta", cmp.Or[any](node.Settings.At("meta"), value.NewDict()))
}

func eventCode(event string) string {
	return map[string]string{
		"LogStartLine": "Q011", "LogModelResult": "Q012", "LogTestResult": "Q007", "LogSnapshotResult": "Q015", "LogSeedResult": "Q016",
		"LogFreshnessResult": "Q018", "NodeFinished": "Q025", "LogHookEndLine": "Q033", "SkippingDetails": "Q034",
		"JinjaLogInfo": "I062", "JinjaLogDebug": "I063", "MainEncounteredError": "Z002", "RunResultWarning": "Z021",
		"StatsLine": "Z023", "RunResultError": "Z024", "Note": "Z050", "PrintEvent": "Z052",
	}[event]
}
