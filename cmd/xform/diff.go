package main

import (
	"fmt"
	"slices"
	"strings"

	"xform/cmd/internal/production"
	"xform/cmd/internal/report"
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/state"
	"xform/compiler/value"
	"xform/materialize"
	"xform/testsuite"
)

func diffCommand() command {
	return command{
		name: "diff", summary: "show how models differ between two targets", argument: "[MODEL]", example: "xform diff orders --from prod",
		flags: slices.Concat(withoutDeferral(selectionFlags()), []flag{
			{name: "from", aliases: []string{"base", "defer-to"}, kind: text, usage: "the `name` of the target to compare this one with"},
			{name: "key", kind: list, usage: "the `columns` that identify a row; by default the unique_key, or a column with a unique test"},
			{name: "rows", kind: number, standard: 5, usage: "print `N` rows of each kind of difference (default: 5)"},
			{name: "exit-code", usage: "exit with 1 if there is a difference"},
		}),
		run: diff,
	}
}

func diff(s *session) error {
	if s.args.text("from") == "" {
		return diag.Errorf(diag.Pos{}, "`xform diff` needs --from, the target to compare with").WithHint("for example: %s", s.command.example)
	}
	if s.argument != "" {
		s.args.Set("select", value.Strings(append(s.args.list("select"), s.argument)))
	}
	nodes, err := s.compileAndSelect(graph.Model, graph.Seed, graph.Snapshot)
	if err != nil {
		return err
	}
	if nodes = slices.DeleteFunc(nodes, func(node *graph.Node) bool { return !node.Writes() }); len(nodes) == 0 {
		return diag.Errorf(diag.Pos{}, "nothing to compare: no selected node is stored in a table or a view")
	}
	before, after, err := s.openBothTargets()
	if err != nil {
		return err
	}
	conn, err := s.connect()
	if err != nil {
		return err
	}
	defer conn.Release()
	var problems diag.List
	differs := false
	for _, node := range nodes {
		difference, err := s.compare(conn, node, before, after)
		if problems.Add(err); err != nil {
			continue
		}
		s.report.Print(fmt.Sprintf("%s: %s", node.Name, report.DiffSummary(difference, report.ChangeWords())))
		if !difference.Same() {
			differs = true
			s.report.Print(report.Diff(difference, report.ChangeWords()) + "\n")
		}
	}
	if err := problems.Err(); err != nil || !differs || !s.args.on("exit_code") {
		return err
	}
	return errFailed
}

// openBothTargets replaces the session's target with one that has both sides read-only.
func (s *session) openBothTargets() (before, after *materialize.Deferral, err error) {
	other, err := s.compileFor(s.args.text("from"))
	if err != nil {
		return nil, nil, err
	}
	own := s.project.Target
	if other.Project.Target.Name == own.Name {
		return nil, nil, diag.Errorf(diag.Pos{}, "both sides are the target '%s'", own.Name).WithHint("choose the other side with --target")
	}
	if err := s.closeDatabase(); err != nil {
		return nil, nil, err
	}
	s.project.Target = production.Blank(own)
	if before, err = production.Attach(s.ctx, &s.project.Target, other.Project.Target, state.Relations(other.Graph)); err != nil {
		return nil, nil, err
	}
	after, err = production.Attach(s.ctx, &s.project.Target, own, state.Relations(s.program.Graph))
	return before, after, err
}

func (s *session) compare(conn graph.Session, node *graph.Node, before, after *materialize.Deferral) (*testsuite.Difference, error) {
	var sides [2]string
	for i, side := range []*materialize.Deferral{before, after} {
		there, known := side.Relations[node.ID]
		if !known {
			return nil, diag.Errorf(node.Pos, "%s is not stored in %s", node.Name, side.Origin).WithHint("leave it out with --exclude")
		}
		if stored, err := conn.Lookup(s.ctx, there.Stored); err != nil {
			return nil, err
		} else if stored == nil {
			return nil, diag.Errorf(node.Pos, "%s does not exist in %s", there.Stored, side.Origin).WithHint("build it there, or leave it out with --exclude")
		}
		sides[i] = there.Read.SQL()
	}
	var key []string
	for _, given := range s.args.list("key") {
		if strings.Contains(given, "(") {
			key = append(key, given)
			continue
		}
		for column := range strings.SplitSeq(given, ",") {
			key = append(key, strings.TrimSpace(column))
		}
	}
	chosen := key != nil
	if !chosen {
		key = s.program.Graph.RowKey(node)
	}
	difference, err := testsuite.Diff(s.ctx, conn, sides[0], sides[1], key, s.args.number("rows"))
	if err != nil {
		return nil, diag.Errorf(node.Pos, "cannot compare %s: %s", node.Name, diag.Wrap(diag.Pos{}, err).Text)
	}
	if chosen && difference.Key == nil {
		return nil, diag.Errorf(node.Pos, "%s does not have the key %s in both targets", node.Name, strings.Join(key, ", ")).WithHint("check --key")
	}
	return difference, nil
}
