package report

import (
	"fmt"
	"strings"

	"xform/compiler/graph"
)

// maxNamed is how many failures the summary names.
const maxNamed = 5

// Verdict opens the summary of a run that failed: what did, what that stopped, and what to do.
// retry says whether `xform retry` would take the run up.
func (r *Reporter) Verdict(results []*graph.Result, retry bool) {
	var causes []string
	held, skipped := 0, 0
	for _, result := range results {
		switch {
		case result.Status == graph.Skipped:
			skipped++
		case !result.Status.Failed():
		case result.Node.Builds() && result.Status == graph.Error && result.Err == nil:
			held++
		default:
			causes = append(causes, printable(r.redact(label(result.Node))))
		}
	}
	if len(causes) == 0 || r.JSON {
		return
	}
	text := "\n" + r.paint("31", "Failed:") + " " + strings.Join(causes[:min(len(causes), maxNamed)], ", ")
	if len(causes) > maxNamed {
		text += fmt.Sprintf(" and %d more", len(causes)-maxNamed)
	}
	var effects []string
	if held > 0 {
		effects = append(effects, Count(held, "node")+" held back")
	}
	if skipped > 0 {
		effects = append(effects, Count(skipped, "node")+" skipped")
	}
	if effects != nil {
		text += " (" + strings.Join(effects, ", ") + ")"
	}
	text += "\nNext:   fix what is described above"
	if retry {
		text += ", then run `xform retry" + r.whereFlags() + "`"
	}
	r.Note(text)
}

// whereFlags returns the flags that a suggested command needs to find the same project and target.
func (r *Reporter) whereFlags() (text string) {
	for _, word := range r.Where {
		text += " " + ShellWord(word)
	}
	return text
}
