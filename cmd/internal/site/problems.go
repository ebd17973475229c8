package site

import (
	"path"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/history"
)

// Problem is an error or a warning, with the lines around it.
type Problem struct {
	Text    string   `json:"text"`
	Hint    string   `json:"hint,omitempty"`
	Notes   []string `json:"notes,omitempty"`
	Warning bool     `json:"warning,omitempty"`
	Node    string   `json:"node,omitempty"`
	Path    string   `json:"path,omitempty"`
	Line    int      `json:"line,omitempty"`
	Column  int      `json:"column,omitempty"`
	Excerpt string   `json:"excerpt,omitempty"`
	First   int      `json:"first,omitempty"` // the number of the excerpt's first line
}

const (
	excerptLines = 2 // on each side
	excerptWidth = 400
)

func (b *builder) addProblems() {
	all, owners := slices.Clone(b.Problems), map[*diag.Message]*graph.Node{}
	for _, result := range b.Compiled {
		var own diag.List
		own.Add(result.Err)
		for _, message := range own {
			if (b.SawRows[result.Node] || isEngines(message.Text)) && !b.Workbench {
				message = &diag.Message{Pos: message.Pos, Text: history.FaultOf(message, b.secrets.mask).Summary}
			}
			all, owners[message] = append(all, message), result.Node
		}
	}
	inFile := map[string][]*graph.Node{}
	for _, node := range b.Graph.Nodes {
		if node.Pos.Known() && isCode(node.Pos.File) && (node.Check == nil || node.Check.Subject == "") {
			inFile[node.Pos.File.Path] = append(inFile[node.Pos.File.Path], node)
		}
	}
	var sorted diag.List
	sorted.Add(all.Err())
	for _, message := range append(sorted, all.Warnings()...) {
		owner := owners[message]
		if message.Pos.Known() && inFile[message.Pos.File.Path] != nil {
			owner = definedAt(inFile[message.Pos.File.Path], message.Pos)
		}
		problem := newProblem(message, func(text string) string { return b.secrets.maskRendered(owner, text) }, b.Workbench)
		if owner != nil {
			problem.Node = owner.ID
		}
		b.site.Problems = append(b.site.Problems, problem)
	}
}

// definedAt returns which of a file's nodes a position belongs to.
func definedAt(nodes []*graph.Node, pos diag.Pos) *graph.Node {
	best := nodes[0]
	for _, node := range nodes {
		if node.Pos.Offset <= pos.Offset && (best.Pos.Offset > pos.Offset || node.Pos.Offset > best.Pos.Offset) {
			best = node
		}
	}
	return best
}

// Problems describes an error for the workbench.
func Problems(err error, mask func(string) string) (problems []Problem) {
	var all diag.List
	all.Add(err)
	for _, message := range all {
		problems = append(problems, newProblem(message, mask, true))
	}
	return problems
}

func newProblem(message *diag.Message, mask func(string) string, anyFile bool) Problem {
	p := Problem{Text: mask(message.Text), Hint: mask(message.Hint), Warning: message.Warning}
	for _, note := range message.Notes {
		if note.Pos.Known() {
			note.Text += " at " + note.Pos.String()
		}
		p.Notes = append(p.Notes, mask(note.Text))
	}
	if !message.Pos.Known() {
		return p
	}
	file := message.Pos.File
	p.Path = file.Path
	if p.Line, p.Column = message.Pos.LineColumn(); anyFile || isCode(file) || path.Ext(file.Path) == ".md" {
		p.First = max(1, p.Line-excerptLines)
		lines := strings.SplitN(file.Text[file.AtLine(p.First, 1).Offset:], "\n", 2*excerptLines+2)
		lines = lines[:min(len(lines), 2*excerptLines+1)]
		for i, line := range lines {
			line = mask(line)
			lines[i] = strings.ToValidUTF8(line[:min(len(line), excerptWidth)], "")
		}
		p.Excerpt = strings.Join(lines, "\n")
	}
	return p
}
