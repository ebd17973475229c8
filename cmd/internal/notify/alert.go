// Package notify tells people how a run ended, by webhook and by mail.
package notify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/materialize/history"
)

// Alert is the news of one run. It holds no value from any row.
type Alert struct {
	Occasions     []project.Occasion
	Subject, Body string
}

// The limits keep an alert readable, and within what chat services take.
const (
	maxListed = 10
	maxLine   = 300
)

// About describes a run. name says whose it is, and failedBefore that the one before it failed.
func About(name string, run *history.Run, failedBefore bool) Alert {
	var a Alert
	verb := "succeeded"
	if run.Status == graph.Error {
		a.Occasions, verb = []project.Occasion{project.OnFailure}, "failed"
	} else {
		a.Occasions = []project.Occasion{project.OnSuccess}
		if failedBefore {
			a.Occasions, verb = append(a.Occasions, project.OnRecovery), "recovered"
		}
		if run.Status == graph.Warn {
			a.Occasions, verb = append(a.Occasions, project.OnWarning), verb+" with warnings"
		}
	}
	a.Subject = oneLine("xform: "+name) + " " + verb
	c := run.Counts
	tally := fmt.Sprintf("%d passed, %d warned, %d failed, %d skipped, in %s", c.Passed, c.Warned, c.Failed, c.Skipped, run.Finished.Sub(run.Started).Round(10*time.Millisecond))
	if run.Attempt > 0 {
		tally += fmt.Sprintf(" (attempt %d)", run.Attempt+1)
	}
	lines := append(problems(run), tally+".")
	if run.ID != "" {
		lines = append(lines, fmt.Sprintf("Run %.8s of `xform %s`, started %s.", run.ID, run.Command, run.Started.UTC().Format("2006-01-02 15:04:05 UTC")))
	}
	a.Body = strings.Join(lines, "\n")
	return a
}

// Troubled names what failed or warned in a run, in an order that does not depend on timing.
func Troubled(run *history.Run) (names []string) {
	if run.Summary != "" {
		names = append(names, run.Where+run.Summary)
	}
	for _, node := range run.Nodes {
		if node.Status.Failed() || node.Status == graph.Warn {
			names = append(names, node.ID+" "+string(node.Status))
		}
	}
	slices.Sort(names)
	return names
}

// problems lists what failed, then what warned, a line for each.
func problems(run *history.Run) (lines []string) {
	if run.Summary != "" {
		lines = append(lines, describe("ERROR", run.Fault))
	}
	troubled := slices.DeleteFunc(slices.Clone(run.Nodes), func(n history.Node) bool { return !n.Status.Failed() && n.Status != graph.Warn })
	rank := func(n history.Node) int { return slices.Index([]bool{true, false}, n.Status.Failed()) }
	slices.SortFunc(troubled, func(a, b history.Node) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a.ID, b.ID)) })
	for i, node := range troubled {
		if i == maxListed {
			return append(lines, fmt.Sprintf("and %d more", len(troubled)-i))
		}
		lines = append(lines, describe(fmt.Sprintf("%s %s %s", strings.ToUpper(string(node.Status)), node.Kind, node.Name), node.Fault))
	}
	return lines
}

func describe(what string, fault history.Fault) string {
	if fault.Where != "" {
		what += " at " + fault.Where
	}
	return oneLine(what + ": " + fault.Summary)
}

// oneLine keeps a name from starting a line, or a header, of its own.
func oneLine(text string) string {
	runes := []rune(strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			return ' '
		}
		return r
	}, text))
	if len(runes) > maxLine {
		return string(runes[:maxLine]) + "…"
	}
	return string(runes)
}
