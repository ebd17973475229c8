package report

import (
	"fmt"
	"strings"

	"xform/compiler/graph"
)

// expectations says how a published node's rows fared, or returns "" if it has no expectations.
func expectations(result *graph.Result) string {
	if len(result.Tallies) == 0 || result.Status.Failed() {
		return ""
	}
	var broken []string
	for _, tally := range result.Tallies {
		if tally.Failed > 0 {
			broken = append(broken, fmt.Sprintf("%s failed on %d of %d (%s)", printable(tally.Name), tally.Failed, tally.Failed+tally.Passed, tally.Action))
		}
	}
	if broken == nil {
		return "; " + Count(len(result.Tallies), "expectation") + " met"
	}
	text := "; " + strings.Join(broken, ", ")
	if result.Dropped > 0 {
		text = fmt.Sprintf(", %d dropped", result.Dropped) + text
	}
	return text
}
