package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"xform/cmd/internal/report"
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/state"
	"xform/compiler/value"
)

// The limits keep a report within the 65,536 characters of a comment on GitHub.
const (
	maxSection = 9000 // bytes of each list, and twice that of the failures
	maxText    = 200  // characters of a name or a value
	maxMessage = 2000 // characters of an error
)

// page is a report under way. All text from the project or the data goes into code spans or
// fenced blocks, where it cannot be markup, a link or a mention.
type page struct {
	*Review
	out strings.Builder
}

// Markdown returns the report for a pull request.
func (r *Review) Markdown() string {
	p := &page{Review: r}
	p.verdict()
	p.failures()
	p.changes()
	p.increments()
	p.affected()
	p.diffs()
	return p.out.String()
}

// code returns text as a code span.
func (p *page) code(text string) string {
	text = visible(p.Redact(text), maxText, false)
	if strings.TrimSpace(text) == "" {
		text = "'" + text + "'"
	}
	fence := longerFence(text, 1)
	if strings.ContainsAny(text[:1]+text[len(text)-1:], "` ") {
		text = " " + text + " "
	}
	return fence + text + fence
}

func (p *page) block(text string) string {
	text = visible(text, maxMessage, true)
	fence := longerFence(text, 3)
	return fence + "text\n" + text + "\n" + fence + "\n"
}

func longerFence(text string, least int) string {
	fence := strings.Repeat("`", least)
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence
}

// visible cuts text at limit characters, and spells out those that would not show.
func visible(text string, limit int, lines bool) string {
	var out []byte
	for _, r := range text {
		switch limit--; {
		case limit < 0:
			return string(out) + "…"
		case r == '\n' && !lines:
			out = append(out, `\n`...)
		case r != '\n' && r != '\t' && unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			out = value.AppendEscape(out, r)
		default:
			out = append(out, string(r)...)
		}
	}
	return string(out)
}

func row(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func header(titles ...string) string {
	return row(titles...) + "|" + strings.Repeat(" --- |", len(titles)) + "\n"
}

// limited joins as many items as fit in room, and says how many do not.
func limited(items []string, room int) string {
	var out strings.Builder
	for i, item := range items {
		if out.Len()+len(item) > room {
			fmt.Fprintf(&out, "\n… and %d more.\n", len(items)-i)
			break
		}
		out.WriteString(item)
	}
	return out.String()
}

func (p *page) section(title, opening string, items []string, room int) {
	if len(items) > 0 {
		p.out.WriteString("\n### " + title + "\n\n" + opening + limited(items, room))
	}
}

func (p *page) verdict() {
	verdict := "passed"
	if p.Failed() {
		verdict = "failed"
	}
	fmt.Fprintf(&p.out, "## xform ci: %s\n\n", verdict)
	if p.Graph == nil {
		p.out.WriteString("Nothing was built.\n")
		return
	}
	built, passed, skipped := 0, 0, 0
	for _, result := range p.Results {
		switch {
		case result.Status == graph.Skipped:
			skipped++
		case result.Status == graph.Success && result.Node.Builds():
			built++
		case result.Status == graph.Pass:
			passed++
		}
	}
	since := fmt.Sprintf("since %s (%s)", p.code(p.Base), p.code(p.Commit[:min(len(p.Commit), 7)]))
	if len(p.Changes)+len(p.Removed)+len(p.Results) == 0 {
		fmt.Fprintf(&p.out, "Nothing has changed %s.\n", since)
		return
	}
	fmt.Fprintf(&p.out, "%s changed %s: %d built, %s passed, %d skipped.\n",
		report.Count(len(p.Changes)+len(p.Removed), "node"), since, built, report.Count(passed, "test"), skipped)
	if p.BaseProblem != "" {
		p.out.WriteString("\nThe base cannot be compiled, so every node counts as new.\n\n" + p.block(p.Redact(p.BaseProblem)))
	}
}

func (p *page) failures() {
	var failures, warnings []string
	for _, f := range p.findings() {
		if !f.status.Failed() && f.status != graph.Warn {
			continue
		}
		item := p.code(f.name)
		if f.pos.InUserFile() {
			item += " at " + p.code(p.Prefix+f.pos.String())
		}
		item += "\n\n" + p.block(f.text) + p.rows(f.sample) + "\n"
		if f.status == graph.Warn {
			warnings = append(warnings, item)
		} else {
			failures = append(failures, item)
		}
	}
	p.section("Failures", "", failures, 2*maxSection)
	p.section("Warnings", "", warnings, maxSection/3)
}

func (p *page) rows(rows *graph.Rows) string {
	if rows == nil || len(rows.Values) == 0 {
		return ""
	}
	var titles, lines []string
	for _, field := range rows.Fields {
		titles = append(titles, p.code(field.Name))
	}
	for _, values := range rows.Values {
		cells := make([]string, len(values))
		for i, cell := range values {
			if cells[i] = "NULL"; cell != nil {
				cells[i] = p.code(graph.CellText(cell, rows.Fields[i].Type))
			}
		}
		lines = append(lines, row(cells...))
	}
	return "\n" + header(titles...) + limited(lines, maxSection/2)
}

func (p *page) changes() {
	if p.Graph == nil {
		return
	}
	outcomes := map[*graph.Node]string{}
	for _, result := range p.Results {
		outcomes[result.Node] = string(result.Status)
	}
	for _, increment := range p.Increments {
		if status := increment.status(); status.Failed() {
			outcomes[increment.Node] = string(status)
		}
	}
	kind := func(node *graph.Node) string { return strings.ReplaceAll(string(node.Kind), "_", " ") }
	var changed, tests, downstream []string
	add := func(node *graph.Node, why string) {
		if strings.ContainsFunc(why, func(r rune) bool { return !unicode.IsLetter(r) && r != ' ' && r != ',' }) {
			why = p.code(why)
		}
		if line := row(p.code(name(node)), kind(node), why, outcomes[node]); node.IsTest() {
			tests = append(tests, line)
		} else {
			changed = append(changed, line)
		}
	}
	for _, node := range p.Graph.Nodes {
		if change, modified := p.Changes[node]; modified {
			add(node, change.Why)
		}
	}
	for _, node := range p.Removed {
		add(node, "removed")
	}
	for _, node := range p.Selected {
		if _, modified := p.Changes[node]; !modified && node.Builds() {
			downstream = append(downstream, row(p.code(name(node)), kind(node), outcomes[node]))
		}
	}
	p.section("Changed", header("Node", "Kind", "Why", "Result"), append(changed, tests...), maxSection*2/3)
	p.section("Downstream", header("Node", "Kind", "Result"), downstream, maxSection/3)
}

func (p *page) increments() {
	moved := map[*graph.Node]bool{}
	for _, diff := range p.Diffs {
		// Rows that are only added may just have arrived since production last ran.
		if d := diff.Difference; d != nil {
			moved[diff.Node] = d.Changed+d.Removed+len(d.AddedColumns) > 0 || d.Added > 0 && p.Changes[diff.Node].Aspects&(state.Body|state.Macros|state.Vars) != 0
		}
	}
	var items []string
	for _, increment := range p.Increments {
		over := "its own table"
		if increment.OverProduction {
			over = "a copy of production's table"
		}
		outcome := map[graph.Status]string{graph.Success: "passed", graph.Skipped: "was skipped"}[increment.status()]
		item := fmt.Sprintf("- %s: the incremental run over %s %s.", p.code(name(increment.Node)), over, cmp.Or(outcome, "failed"))
		switch {
		case increment.NeedsRefresh && !refreshes(increment.Node):
			item += " Its logic changed, and its settings keep the rows that the old logic built."
		case increment.NeedsRefresh && !increment.OverProduction:
			item += " Over production's table it fails. Its logic changed, so **production will need a full refresh**."
		case increment.NeedsRefresh:
			item += " Its logic changed, so **production will need a full refresh**."
		case moved[increment.Node]:
			item += " A build from nothing differs from production's table; for its older rows to follow, **production will need a full refresh**."
		}
		items = append(items, item+"\n")
	}
	p.section("Incremental models", "", items, maxSection/3)
}

func (p *page) affected() {
	columns := map[string][]string{}
	for _, ref := range p.Columns {
		columns[ref.Node] = append(columns[ref.Node], p.code(ref.Column))
	}
	var tables, exposures []string
	for _, node := range p.Selected {
		if names := columns[node.ID]; len(names) > 0 {
			const most = 30
			if len(names) > most {
				names = append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
			}
			tables = append(tables, row(p.code(name(node)), strings.Join(names, ", ")))
		}
		if node.Kind == graph.Exposure {
			exposures = append(exposures, "- "+p.code(node.Name)+p.owner(node)+"\n")
		}
	}
	p.section("Affected columns", header("Node", "Columns"), tables, maxSection*2/3)
	p.section("Affected exposures", "", exposures, maxSection/3)
}

func (p *page) owner(exposure *graph.Node) string {
	if exposure.Details == nil {
		return ""
	}
	owner, _ := value.AsDict(exposure.Details().At("owner"))
	for _, key := range []string{"name", "email"} {
		if text, _ := value.AsString(owner.At(key)); text != "" {
			return ", owned by " + p.code(text)
		}
	}
	return ""
}

func (p *page) diffs() {
	var summaries, same, details []string
	for _, diff := range p.Diffs {
		node := p.code(name(diff.Node))
		switch d := diff.Difference; {
		case diff.Err != nil:
			summaries = append(summaries, row(node, "", "", "cannot be compared"))
			details = append(details, "#### "+node+"\n\n"+p.block(p.errorText(diag.Wrap(diag.Pos{}, diff.Err)))+"\n")
		case d == nil:
			summaries = append(summaries, row(node, "", "", "not in production"))
		case d.Same():
			same = append(same, row(node, fmt.Sprint(d.RowsBefore), fmt.Sprint(d.RowsAfter), report.DiffSummary(d, report.ChangeWords())))
		default:
			summaries = append(summaries, row(node, fmt.Sprint(d.RowsBefore), fmt.Sprint(d.RowsAfter), report.DiffSummary(d, report.ChangeWords())))
			details = append(details, "#### "+node+"\n"+p.difference(diff)+"\n")
		}
	}
	p.section("Data, compared with "+p.code(p.Production), header("Node", "Rows before", "Rows after", "Difference"), slices.Concat(summaries, same), maxSection*2/3)
	if len(details) > 0 {
		p.out.WriteString("\n" + limited(details, maxSection*5/3))
	}
}

func (p *page) difference(diff Diff) string {
	d := diff.Difference
	out := "\nIt has no key, so a changed row counts as one removed and one added.\n"
	if len(d.Key) > 0 {
		out = "\nRows are matched by " + p.code(strings.Join(d.Key, ", ")) + ".\n"
	}
	var lines []string
	for _, field := range d.AddedColumns {
		lines = append(lines, row(p.code(field.Name), "added", "", p.code(field.Type)))
	}
	for _, field := range d.RemovedColumns {
		lines = append(lines, row(p.code(field.Name), "removed", p.code(field.Type), ""))
	}
	for _, c := range d.RetypedColumns {
		lines = append(lines, row(p.code(c.Column), "retyped", p.code(c.Before), p.code(c.After)))
	}
	for _, c := range d.ChangedColumns {
		lines = append(lines, row(p.code(c.Column), "changed in "+report.Count(c.Rows, "row"), "", ""))
	}
	for _, sum := range d.Sums {
		if sum.Differs {
			lines = append(lines, row(p.code(sum.Column), "sum", graph.CellText(sum.Before, ""), graph.CellText(sum.After, "")))
		}
	}
	if len(lines) > 0 {
		out += "\n" + header("Column", "Change", "Before", "After") + limited(lines, maxSection/3)
	}
	for i, sample := range []*graph.Rows{d.AddedSample, d.RemovedSample, d.ChangedSample} {
		if sample != nil {
			out += "\n" + [...]string{"Added rows:", "Removed rows:", "Changed values:"}[i] + "\n" + p.rows(sample)
		}
	}
	return out
}
