package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// own is the name of xform among the tools.
const own = "xform"

// tool is xform or something that it is compared with.
type tool struct {
	name, program, version string
	// problem says why it cannot run.
	problem string

	// requirements are pip's arguments, executable is what they install, and hint may explain a failure.
	requirements     []string
	executable, hint string
	// packages are those whose versions are reported.
	packages []string
	// driver is a folder in which the tool may find a DuckDB library.
	driver      string
	environment []string
	// activated marks a script that needs its own Python first on the PATH.
	activated bool
	// convert, if set, gives the same models in the tool's own form, and note tells the reader how.
	convert func(*project) *project
	note    string
	// commands holds the tool's spelling of dbt's commands, where it differs.
	commands map[string][]string
	// forgetful marks a tool that runs every node every time, so that its second build does the
	// same work as its third.
	forgetful bool
	// collect, if set, brings what the tool built into the project's database. It is not timed.
	collect func(ctx context.Context, dir string) error
	// replays names the tool whose statements this one sends, in place of running a program.
	replays string
}

func (t *tool) String() string { return t.name }

func (t *tool) form(p *project) *project {
	if t.convert == nil {
		return p
	}
	return t.convert(p)
}

// outcome is how one command went.
type outcome struct {
	printed string
	took    time.Duration
	memory  int64 // peak bytes
}

// do runs the tool's command for a step.
func (t *tool) do(ctx context.Context, s step, dir string) (outcome, error) {
	switch {
	case s.plain != nil:
		return timePlain(ctx, s, dir)
	case t.replays != "":
		return replay(ctx, filepath.Join(dir, "..", t.replays), dir)
	case t.name == own && s.own != nil:
		return t.run(ctx, dir, s.own...)
	case t.commands[s.args[0]] != nil:
		return t.run(ctx, dir, slices.Concat(t.commands[s.args[0]], s.args[1:])...)
	}
	return t.run(ctx, dir, s.args...)
}

// run runs the program with telemetry off and without the user's own settings for any tool.
func (t *tool) run(ctx context.Context, dir string, args ...string) (outcome, error) {
	command := exec.CommandContext(ctx, t.program, args...)
	command.Dir = dir
	command.Env = slices.Concat(
		slices.DeleteFunc(command.Environ(), regexp.MustCompile(`^(DBT|XFORM|SQLMESH|SQLBUILD)_`).MatchString),
		[]string{"DO_NOT_TRACK=1", "DBT_SEND_ANONYMOUS_USAGE_STATS=false", "NO_COLOR=1"}, t.environment)
	if t.activated {
		command.Env = append(command.Env, "PATH="+filepath.Dir(t.program)+string(filepath.ListSeparator)+os.Getenv("PATH"))
	}
	start := time.Now()
	printed, err := command.CombinedOutput()
	done := outcome{took: time.Since(start), printed: strings.TrimSpace(string(printed))}
	if err != nil {
		return outcome{}, &failure{command: filepath.Base(t.program) + " " + args[0], cause: err, printed: done.printed}
	}
	done.memory = peakMemory(command.ProcessState)
	return done, nil
}

// failure is a command that did not succeed.
type failure struct {
	command, printed string
	cause            error
}

func (f *failure) Error() string {
	const shown = 3000
	return fmt.Sprintf("%s: %v\n%s", f.command, f.cause, f.printed[max(0, len(f.printed)-shown):])
}

// oneLine shortens an error for the report: to the first error that a command printed, if any.
func oneLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	if f, ok := errors.AsType[*failure](err); ok {
		if printed := regexp.MustCompile(`(?im)^.*error[:\]\[].*$`).FindString(f.printed); printed != "" {
			line = f.command + ": " + printed
		}
	}
	return strings.TrimSuffix(fmt.Sprintf("%.200s", strings.Join(strings.Fields(line), " ")), ":")
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
