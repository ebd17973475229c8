package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/manifest"
	"xform/compiler/value"
)

func retryCommand() command {
	return command{
		name: "retry", summary: "run again what failed or was skipped in the last command", example: "xform retry",
		flags: []flag{
			{name: "state", kind: text, env: true, usage: "the `folder` of the run's artifacts"}, fullRefreshFlag(),
			{name: "accept-logic-change", usage: "let incremental models whose logic changed keep their old rows"},
		},
		run: retry,
	}
}

func retry(s *session) error {
	if err := s.load(true); err != nil {
		return err
	}
	past, err := readPastRun(cmp.Or(s.args.text("state"), s.project.TargetPath))
	if err != nil {
		return err
	}
	restart := s.args.on("full_refresh")
	if err := s.adopt(past); err != nil {
		return err
	}
	again, batches := map[string]bool{}, map[string][]graph.Batch{}
	for _, result := range past.Results {
		again[result.ID] = result.Status.Failed() || result.Status == graph.Skipped
		if len(result.Done) > 0 && !restart {
			batches[result.ID] = result.Left
		}
	}
	if s.project = nil; s.command.name == "run-operation" && len(past.Results) > 0 && again[past.Results[0].ID] {
		s.argument = s.args.text("macro")
		return s.command.run(s)
	}
	if err := s.compile(); err != nil {
		return err
	}
	nodes := s.toRunAgain(again)
	if s.command.name == "compile" {
		return s.compileNodes(nodes)
	}
	return s.buildNodes(nodes, batches)
}

// toRunAgain returns the nodes that again, which has every node of a run, marks.
func (s *session) toRunAgain(again map[string]bool) []*graph.Node {
	ran := func(id string) bool { _, ok := again[id]; return ok }
	var nodes []*graph.Node
	for _, node := range s.program.Graph.Nodes {
		// A rebuilt model faces all its tests again, those that passed too.
		guards := node.IsTest() && ran(node.ID) && slices.ContainsFunc(node.DependsOn, func(id string) bool { return again[id] })
		if node.Kind != graph.Operation && node.Kind != graph.Source && (again[node.ID] || guards && s.command.name == "build") {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// adopt takes on an earlier command and its flags, but for those given now.
func (s *session) adopt(past *manifest.PastRun) error {
	all := commands()
	at := slices.IndexFunc(all, func(c command) bool { return c.name == past.Command })
	if at < 0 || !slices.Contains([]string{"build", "run", "test", "seed", "snapshot", "compile", "run-operation"}, past.Command) {
		return fmt.Errorf("the last command was `%s`, which cannot be retried", past.Command)
	}
	for key, setting := range past.Args.All() {
		key := value.Str(key)
		if s.given[key] || strings.HasPrefix(key, "log_") || slices.Contains([]string{"project_dir", "quiet", "use_colors", "debug", "supervised", "schedule_name", "continuous", "watch", "watch_memory", "progress"}, key) {
			continue
		}
		if slices.Contains(past.Masked, key) && key != "invocation_command" {
			return fmt.Errorf("--%s held a secret, which was not recorded; give it again", strings.ReplaceAll(key, "_", "-"))
		}
		s.args.Set(key, setting)
		s.given[key] = true
	}
	s.become(all[at])
	return nil
}
