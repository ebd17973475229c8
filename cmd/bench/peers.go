package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// tool is a program that is ready to be timed.
type tool struct {
	name, program, version string
	peer                   peer
}

// peer is a tool from PyPI that xform is compared with.
type peer struct {
	name, program string
	requirements  []string
	// packages are those whose versions are reported.
	packages []string
	// existing returns the installation that a flag names, if any.
	existing func(options) string
	// convert, if set, gives the same models in the peer's own form.
	convert func(*project) *project
	// args, if set, gives the peer's command for a step, or nil if it has none.
	args func(step) []string
}

func (p peer) String() string { return p.name }

func peers() []peer {
	return []peer{{
		name: "dbt", program: "dbt",
		requirements: []string{"dbt-core~=1.11.0", "dbt-duckdb"},
		packages:     []string{"dbt-core", "dbt-duckdb", "duckdb"},
		existing:     func(o options) string { return o.dbt },
	}}
}

// setUp returns xform and then the chosen peers.
func setUp(ctx context.Context, o options) ([]tool, error) {
	chosen, err := choose(peers(), o.peers)
	if err != nil {
		return nil, err
	}
	xform, err := locate(o.xform)
	if err != nil {
		return nil, err
	}
	version, err := output(ctx, "", xform, "--version")
	if err != nil {
		return nil, err
	}
	tools := []tool{{name: "xform", program: xform, version: version}}
	for _, p := range chosen {
		t, err := p.setUp(ctx, o)
		if err != nil {
			return nil, fmt.Errorf("setting up %s: %w", p.name, err)
		}
		tools = append(tools, t)
	}
	return tools, nil
}

func locate(program string) (string, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return "", err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

func (p peer) setUp(ctx context.Context, o options) (t tool, err error) {
	t = tool{name: p.name, peer: p}
	if p.existing != nil && p.existing(o) != "" {
		t.program, err = locate(p.existing(o))
	} else {
		t.program, err = p.install(ctx, filepath.Join(o.dir, "peers", p.name))
	}
	if err != nil {
		return t, err
	}
	// `dbt --version` would go online to look for a newer one.
	const script = "import importlib.metadata as m, sys; print(', '.join(p + ' ' + m.version(p) for p in sys.argv[1:]))"
	python := filepath.Join(filepath.Dir(t.program), "python3")
	t.version, err = output(ctx, "", python, append([]string{"-c", script}, p.packages...)...)
	return t, err
}

// install makes a virtual environment. With everything in place pip has nothing to fetch.
func (p peer) install(ctx context.Context, dir string) (string, error) {
	progress("installing %s into %s", strings.Join(p.requirements, " "), dir)
	if _, err := output(ctx, "", "python3", "-m", "venv", dir); err != nil {
		return "", err
	}
	args := append([]string{"install", "--quiet", "--disable-pip-version-check"}, p.requirements...)
	_, err := output(ctx, "", filepath.Join(dir, "bin", "pip"), args...)
	return filepath.Join(dir, "bin", p.program), err
}

// time runs the tool's command for a step in dir, and returns 0 if it has none.
func (t tool) time(ctx context.Context, s step, dir string) (time.Duration, error) {
	args := s.args
	if t.peer.args != nil {
		args = t.peer.args(s)
	}
	var took time.Duration
	for i := 0; i <= s.warmUps && args != nil; i++ {
		start := time.Now()
		if _, err := output(ctx, dir, t.program, args...); err != nil {
			return 0, err
		}
		took = time.Since(start)
	}
	return took, nil
}

// output runs a program with telemetry off and without the user's own dbt settings.
func output(ctx context.Context, dir, program string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, program, args...)
	command.Dir = dir
	command.Env = slices.DeleteFunc(command.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "DBT_") || strings.HasPrefix(entry, "XFORM_")
	})
	command.Env = append(command.Env, "DO_NOT_TRACK=1", "DBT_SEND_ANONYMOUS_USAGE_STATS=false")
	printed, err := command.CombinedOutput()
	if err != nil {
		const shown = 3000
		return "", fmt.Errorf("%s: %w\n%s", command, err, printed[max(0, len(printed)-shown):])
	}
	return strings.TrimSpace(string(printed)), nil
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
