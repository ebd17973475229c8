package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// key names a measurement.
type key struct{ workload, step, tool string }

// measurement is how a tool did at a step. With a problem it has no time.
type measurement struct {
	size    string
	took    time.Duration
	memory  int64 // peak bytes
	problem string
}

// bench is one run of the workloads.
type bench struct {
	options
	tools []*tool // xform first
	taken map[key]measurement
	// faults holds xform's failures and the results that differ. A peer that cannot run is none.
	faults []error
}

// workspace is one tool's copy of a project.
type workspace struct {
	tool    *tool
	project *project
	dir     string
	// rivals are the peers' copies for the current step, if this one is xform's.
	rivals []*workspace
	// problem says why the copy is no base for further steps.
	problem string
}

// plan returns the wanted steps, and the fresh ones that they start from.
func (w workload) plan(wanted []string) (steps []step) {
	needed := false
	for _, s := range slices.Backward(w.steps) {
		if slices.Contains(wanted, s.name) || s.fresh && needed {
			steps, needed = append(steps, s), !s.fresh
		}
	}
	slices.Reverse(steps)
	return steps
}

// measure runs the steps of a workload. Each tool has its own copy of the project, and they take
// turns at each step, so that a change in the machine's load meets them alike.
func (b *bench) measure(ctx context.Context, w workload) {
	shared := w.generate(b.sizes)
	if shared.serve != nil && len(w.steps) > 0 {
		stop, err := shared.serve(ctx, filepath.Join(b.dir, "servers", w.name))
		defer func() {
			if err := errors.Join(err, stop()); err != nil {
				b.faults = append(b.faults, fmt.Errorf("%s: %w", w.name, err))
			}
		}()
		if err != nil {
			return
		}
	}
	copies := map[*tool]*workspace{}
	for _, s := range w.steps {
		p := shared
		if s.generate != nil {
			p = s.generate(b.sizes)
		}
		var turns []*workspace
		for _, t := range b.tools {
			if t.name != own && !slices.Contains(s.peers, t.name) {
				continue
			}
			if s.fresh || copies[t] == nil {
				copies[t] = &workspace{tool: t, project: t.form(p), dir: filepath.Join(b.dir, "projects", w.name, t.name), problem: t.problem}
			}
			turns = append(turns, copies[t])
		}
		turns[0].rivals = slices.DeleteFunc(slices.Clone(turns[1:]), func(c *workspace) bool { return c.problem != "" })
		b.takeTurns(ctx, w.name, s, turns)
	}
}

// takeTurns times a step with each tool, and compares what the peers built with xform's.
func (b *bench) takeTurns(ctx context.Context, workload string, s step, turns []*workspace) {
	var reference map[string]string
	for _, c := range turns {
		if ctx.Err() != nil {
			return
		}
		k := key{workload, s.name, c.tool.name}
		if c.tool.replays != "" && c.problem == "" && b.taken[key{workload, s.name, c.tool.replays}].took == 0 {
			c.problem = "it needs the log of " + c.tool.replays + "'s build"
		}
		m := measurement{problem: c.problem}
		if c.problem == "" {
			var built map[string]string
			var err error
			m, built, err = b.repeat(ctx, s, c, s.builds && len(turns) > 1)
			fault := c.tool.name == own
			if fault {
				reference = built
			} else if err == nil && reference != nil {
				err, fault = compare(reference, built, c.tool.name), true
			}
			if err != nil {
				progress("%s, %s: %s: %v", workload, s.name, c.tool.name, err)
				if m = (measurement{problem: oneLine(err)}); s.builds || s.prepare != nil {
					c.problem = m.problem
				}
				if fault {
					b.faults = append(b.faults, fmt.Errorf("%s, %s: %s", workload, s.name, m.problem))
				}
			} else {
				progress("  %s, %s: %s took %s", workload, s.name, c.tool.name, formatTime(m.took))
			}
		}
		m.size = c.project.size
		b.taken[k] = m
		for _, t := range targets() {
			if row, known := t.row(b.taken); known && (t.own() == k || t.against == k) {
				progress("%s", tableRow(row))
			}
		}
	}
}

// repeat returns the median of xform's runs, or a peer's one run, and what the first run built.
func (b *bench) repeat(ctx context.Context, s step, c *workspace, describe bool) (m measurement, built map[string]string, err error) {
	runs := 1
	if c.tool.name == own && !s.once {
		runs = b.runs
	}
	if s.warmUp && (b.third || !c.tool.forgetful) {
		if _, err := c.tool.do(ctx, s, c.dir); err != nil {
			return m, nil, err
		}
	}
	times := make([]time.Duration, runs)
	for run := range times {
		done, err := c.run(ctx, s, run)
		if err == nil && c.tool.collect != nil {
			err = c.tool.collect(ctx, c.dir)
		}
		if err == nil && describe && run == 0 && c.project.summarize != nil {
			built, err = c.project.summarize(ctx, c.dir)
		} else if err == nil && describe && run == 0 {
			built, err = summarize(ctx, c.dir, c.project.private)
		}
		if err != nil {
			return m, nil, err
		}
		times[run], m.memory = done.took, max(m.memory, done.memory)
	}
	slices.Sort(times)
	m.took = (times[(runs-1)/2] + times[runs/2]) / 2
	return m, built, nil
}

func (w *workspace) run(ctx context.Context, s step, run int) (done outcome, err error) {
	if s.fresh {
		err = w.project.create(ctx, w.dir)
	}
	if err == nil && s.fresh && w.project.clear != nil {
		err = w.project.clear(ctx, w.dir)
	}
	if err == nil && s.prepare != nil {
		err = s.prepare(ctx, w, run)
	}
	if err == nil {
		unix.Sync() // or the disk would still be busy with what came before
		done, err = w.tool.do(ctx, s, w.dir)
	}
	if err == nil && w.tool.name == own && s.works != anyWork {
		err = s.works.verify(w.dir, done.printed)
	}
	return done, err
}

// verify refuses a time that xform owes to skipping what the step is meant to time.
func (w work) verify(dir, printed string) error {
	var artifact struct{ Results []struct{} }
	if err := readJSON(filepath.Join(dir, "target", "run_results.json"), &artifact); err != nil {
		return err
	}
	skipped := 0
	if match := regexp.MustCompile(`; (\d+) unchanged`).FindStringSubmatch(printed); match != nil {
		skipped, _ = strconv.Atoi(match[1])
	}
	switch nodes := len(artifact.Results); {
	case nodes == 0:
		return errors.New("xform selected nothing")
	case skipped == nodes || w == allWork && skipped > 0:
		return fmt.Errorf("xform skipped %d of %d nodes that the step is meant to time", skipped, nodes)
	}
	return nil
}

func readJSON(file string, into any) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}
