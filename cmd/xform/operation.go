package main

import (
	"errors"

	"xform/compiler/graph"
)

func operationCommand() command {
	return command{
		name: "run-operation", summary: "call a macro", argument: "MACRO", example: "xform run-operation clean_up --args '{days: 7}'",
		flags: append(deferFlags(), flag{name: "args", kind: mapping, usage: "the macro's arguments, as `YAML`"},
			flag{name: "state", kind: text, env: true, usage: "the `folder` of the artifacts to defer to"}),
		run: func(s *session) error {
			s.args.Set("macro", s.argument)
			if err := s.compile(); err != nil {
				return err
			}
			node, err := s.program.DBT.Operation(s.argument, s.args.dict("args"))
			if err != nil {
				return err
			}
			runner, err := s.runner(nil, s.report.ObserveLogs)
			if err != nil {
				return err
			}
			results := []*graph.Result{runner.Operate(s.ctx, node, nil)}
			s.report.Problems(s.program.Graph, results)
			return verdict(results, errors.Join(s.ctx.Err(), s.finishRun(results)))
		},
	}
}
