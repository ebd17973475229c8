package main

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"xform/cmd/internal/production"
	"xform/compiler"
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/state"
	"xform/materialize"
)

func deferToFlag() flag {
	return flag{name: "defer-to", kind: text, env: true, usage: "read what this target lacks from the target of this `name`"}
}

func deferFlags() []flag {
	return []flag{
		{name: "defer", env: true, usage: "read what this target lacks from where the state has it"},
		{name: "defer-state", kind: text, env: true, usage: "the `folder` of the artifacts to defer to, if not that of --state"},
		{name: "favor-state", env: true, usage: "defer what is not selected even if this target has it"},
		deferToFlag(),
	}
}

// withoutDeferral is for the commands that read no other target, so that they refuse those flags.
func withoutDeferral(flags []flag) []flag {
	return slices.DeleteFunc(flags, func(f flag) bool {
		return slices.ContainsFunc(deferFlags(), func(deferring flag) bool { return f.name == deferring.name })
	})
}

func cloneCommand() command {
	return command{
		name: "clone", summary: "copy tables from another target", example: "xform clone --defer-to prod --select config.materialized:incremental",
		flags: selectionFlags(flag{name: "full-refresh", aliases: []string{"f"}, env: true, usage: "replace what exists here"}),
		run:   clone,
	}
}

func clone(s *session) error {
	s.args.Set("defer", true)
	nodes, err := s.compileAndSelect(graph.Model, graph.Seed, graph.Snapshot)
	if err != nil {
		return err
	}
	runner, err := s.runner(slices.DeleteFunc(nodes, func(node *graph.Node) bool { return !node.Writes() }), s.report.Observe)
	if err != nil {
		return err
	}
	if len(runner.Selected) == 0 {
		return s.nothingSelected()
	}
	results, err := runner.Clone(s.ctx)
	if len(results) == 0 {
		return err
	}
	return s.conclude(results, errors.Join(err, s.ctx.Err(), s.finishRun(results)))
}

// deferral finds what the flags defer to, and adds its databases to the target. It returns nil
// if they defer nothing.
func (s *session) deferral() (*materialize.Deferral, error) {
	name := s.args.text("defer_to")
	if s.earlier.deferral != nil || s.program == nil || !s.args.on("defer") && (name == "" || s.given["defer"]) {
		return s.earlier.deferral, nil
	}
	s.args.Set("defer", true) // for `retry`, which gives every flag
	folder := cmp.Or(s.stateFolder("defer_state"), s.stateFolder("state"))
	if folder == "" && name == "" {
		return nil, diag.Errorf(diag.Pos{}, "there is nothing to defer to").WithHint("pass --defer-to with a target's name, or --state with a folder of artifacts")
	}
	from, relations, err := s.deferredTarget(name, folder)
	if err != nil {
		return nil, err
	}
	deferral := production.Unchanged(relations)
	if from != nil {
		if deferral, err = production.Attach(s.ctx, &s.project.Target, *from, relations); err != nil {
			return nil, err
		}
	}
	deferral.Favor, s.earlier.deferral = s.args.on("favor_state"), deferral
	return deferral, nil
}

func (s *session) deferredTarget(name, folder string) (*project.Target, map[string]graph.Relation, error) {
	if name != "" && s.args.text("defer_state") == "" {
		other, err := s.compileFor(name)
		if err != nil {
			return nil, nil, err
		}
		return &other.Project.Target, state.Relations(other.Graph), nil
	}
	saved, err := s.savedState(folder)
	if err == nil {
		err = s.unmask(saved, cmp.Or(name, saved.Target))
	}
	if err != nil {
		return nil, nil, err
	}
	if name == "" {
		from, err := production.Find(s.project, saved)
		return from, saved.Relations, err
	}
	other, err := s.loadFor(name)
	if err != nil {
		return nil, nil, err
	}
	return &other.Target, saved.Relations, nil
}

// unmask takes the relations whose saved names hide a secret from the project, compiled for target.
func (s *session) unmask(saved *state.Saved, target string) error {
	var current map[string]graph.Relation
	for id, relation := range saved.Relations {
		if !strings.Contains(relation.SQL(), project.Mask) {
			continue
		}
		if current == nil {
			other, err := s.compileFor(target)
			if err != nil {
				return err
			}
			current = state.Relations(other.Graph)
		}
		if saved.Relations[id] = current[id]; current[id].Name == "" {
			delete(saved.Relations, id)
		}
	}
	return nil
}

// loadFor loads the project for another target, whose secrets the output then hides too.
func (s *session) loadFor(target string) (*project.Project, error) {
	other, err := s.project.ForTarget(target)
	if err == nil {
		redact := s.report.Redact
		s.report.Redact = func(text string) string { return other.Redact(redact(text)) }
	}
	return other, err
}

func (s *session) compileFor(target string) (*compiler.Program, error) {
	other, err := s.loadFor(target)
	if err != nil {
		return nil, err
	}
	return compiler.Compile(s.ctx, other)
}
