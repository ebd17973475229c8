package main

import (
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"time"

	"xform/compiler/graph"
	"xform/compiler/manifest"
)

func freshnessCommand() command {
	return command{
		name: "source freshness", summary: "check how old the sources' newest rows are", example: "xform source freshness --select source:shop",
		flags: selectionFlags(append(unattendedFlags(), flag{name: "output", aliases: []string{"o"}, kind: text, usage: "the `file` for the results, in place of target/sources.json"})...),
		run:   freshness,
	}
}

func freshness(s *session) error {
	sources, err := s.compileAndSelect(graph.Source)
	if err != nil {
		return err
	}
	output := s.args.text("output")
	if output != "" {
		if output, err = filepath.Abs(output); err != nil {
			return err
		}
	}
	sources = slices.DeleteFunc(sources, func(source *graph.Node) bool {
		return source.Freshness == nil || source.Freshness.WarnAfter.Period == "" && source.Freshness.ErrorAfter.Period == ""
	})
	var results []*graph.Result
	if len(sources) == 0 {
		err = s.nothingSelected()
	} else {
		runner, err := s.runner(sources, s.report.Observe)
		if err != nil {
			return err
		}
		runner.Recording = s.recording()
		if results, err = runner.Freshness(s.ctx); err != nil {
			return err
		}
	}
	checks := slices.DeleteFunc(slices.Clone(results), func(r *graph.Result) bool { return r.Node.Kind != graph.Source || r.Status == graph.Skipped })
	return s.conclude(results, errors.Join(err, s.writeManifest(nil), s.writeArtifact(cmp.Or(output, "sources.json"), func(w io.Writer) error {
		return manifest.WriteSources(w, s.project, checks, time.Since(s.invocation.Started))
	})))
}
