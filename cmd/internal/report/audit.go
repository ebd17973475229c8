package report

import (
	"strings"

	"xform/compiler/graph"
	"xform/materialize"
)

// Audit shows how an incremental table compares with its full refresh.
func (r *Reporter) Audit(audit materialize.Audit) {
	words := DiffWords{Before: "stored", After: "rebuilt", Removed: "extra", Added: "missing"}
	level, text := Info, r.badge(audit.Status)+" "+label(audit.Node)
	switch d := audit.Difference; {
	case audit.Status == graph.Skipped:
		text += ": " + audit.Message
	case audit.Status == graph.Pass:
		text += ": no drift in " + Count(d.RowsBefore, "row")
	case audit.Status == graph.Fail:
		details := Diff(d, words)
		if len(audit.Caveats) > 0 {
			details += "\n\nnote: " + strings.Join(audit.Caveats, ", and ") + ", which may explain the difference"
		}
		level = Error
		text += ": " + DiffSummary(d, words) + "\n" + strings.ReplaceAll(indent(details), "\n    \n", "\n\n") + "\n"
	}
	r.write(line{level: level, event: "LogAuditResult", text: text, node: audit.Node, result: audit.Result})
}
