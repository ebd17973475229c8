package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"
)

// timing is one line of the report.
type timing struct {
	workload, size string
	step           step
	// times holds each run's time by tool, xform first. It is 0 where a peer has no such command.
	times [][]time.Duration
}

func (t timing) median(tool int) time.Duration {
	sorted := slices.Sorted(slices.Values(t.times[tool]))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// measure runs the wanted steps of a workload. Each tool has its own copy of the project, and
// they take turns at each step, so that a change in the machine's load meets them alike.
func measure(ctx context.Context, w workload, wanted []string, tools []tool, o options) ([]timing, error) {
	p := w.generate(o.sizes)
	var timings []timing
	for i, s := range w.steps {
		wantedLater := slices.ContainsFunc(w.steps[i:], func(later step) bool { return slices.Contains(wanted, later.name) })
		if slices.Contains(wanted, s.name) || s.needed && wantedLater {
			timings = append(timings, timing{workload: w.name, size: p.size, step: s, times: make([][]time.Duration, len(tools))})
		}
	}
	copies := make([]workspace, len(tools))
	for i, t := range tools {
		copies[i] = workspace{tool: t, project: p, dir: filepath.Join(o.dir, "projects", w.name, t.name)}
		if t.peer.convert != nil {
			copies[i].project = t.peer.convert(p)
		}
	}
	for range o.runs {
		for _, c := range copies {
			if err := c.project.create(c.dir); err != nil {
				return nil, err
			}
		}
		for i, t := range timings {
			if err := t.take(ctx, copies); err != nil {
				return timings[:i], fmt.Errorf("%s: %w", t.step.name, err)
			}
		}
	}
	return timings, nil
}

// workspace is one tool's copy of a project.
type workspace struct {
	tool    tool
	project *project
	dir     string
}

// take runs the step once with each tool, and compares what the peers built with xform's.
func (t timing) take(ctx context.Context, copies []workspace) error {
	var own map[string]string
	for i, c := range copies {
		if t.step.prepare != nil {
			if err := t.step.prepare(ctx, c.project, c.dir); err != nil {
				return err
			}
		}
		took, err := c.tool.time(ctx, t.step, c.dir)
		if err != nil {
			return err
		}
		t.times[i] = append(t.times[i], took)
		progress("%s, %s: %s took %s", t.workload, t.step.name, c.tool.name, formatTime(took))
		if !t.step.builds || took == 0 || len(copies) == 1 {
			continue
		}
		built, err := summarize(ctx, c.dir)
		if err != nil {
			return err
		}
		if i == 0 {
			own = built
		} else if err := compare(own, built, c.tool.name); err != nil {
			return err
		}
	}
	return nil
}
