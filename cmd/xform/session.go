package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/urfave/cli/v2"

	"xform/cmd/internal/report"
	"xform/compiler"
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/value"
	"xform/materialize"
	"xform/materialize/engine"
)

// session is one run of a command.
type session struct {
	ctx      context.Context
	command  command
	args     arguments
	given    map[string]bool // the keys that the command line or the environment set
	argument string
	report   *report.Reporter
	timeout  *time.Timer // of --timeout

	invocation project.Invocation
	project    *project.Project
	program    *compiler.Program
	// opening is the database being opened ahead of its use.
	opening     sync.WaitGroup
	stopOpening func()
	encoded     map[*graph.Node][]byte // entries of the manifest
	database    engine.Engine
	ending      bool // the process ends after the step that it is at
	earlier     earlier
	supervision *supervision // nil unless another xform started this one
}

func execute(ctx context.Context, c command, parsed *cli.Context) int {
	s := &session{ctx: ctx, command: c, args: arguments{value.NewDict()}, given: map[string]bool{}, argument: parsed.Args().First()}
	err := s.readFlags(parsed)
	s.invocation = project.Invocation{ID: uuid.NewString(), Started: time.Now(), Args: s.args.Dict}
	s.become(c)
	s.report = s.newReporter()
	defer s.report.Close()
	s.configureReport()
	if err == nil {
		err = s.withTimeout(s.work())
	}
	s.program.Close()
	if closeErr := s.closeDatabase(); err == nil {
		err = closeErr
	}
	code, reported := errors.AsType[exitCode](err)
	switch {
	case err == nil || reported:
		return int(code)
	case errors.Is(err, errFailed):
		return exitFailed
	case ctx.Err() != nil:
		s.report.Fatal(context.Cause(ctx))
		return exitBroken
	case s.project == nil:
		s.report.Fatal(err)
		return exitBroken
	}
	if s.report.Fatal(s.project.RedactError(err)); s.isDataform() {
		return exitFailed // as Dataform's CLI does
	}
	return exitBroken
}

// become makes the session that of c, as templates and artifacts see it.
func (s *session) become(c command) {
	_, s.invocation.Command = c.words()
	s.command = c
	s.args.Set("which", s.invocation.Command)
	s.args.Set("invocation_command", "xform "+strings.Join(os.Args[1:], " "))
}

func (s *session) readFlags(parsed *cli.Context) error {
	for _, f := range s.command.allFlags() {
		v, set, err := f.read(parsed)
		if err != nil {
			return err
		}
		if s.given[f.argumentKey()] = set; !set {
			v = f.defaultValue()
		}
		s.args.Set(f.argumentKey(), v)
	}
	if s.args.At("threads") != nil && s.args.number("threads") < 1 {
		return errors.New("--threads must be at least 1")
	}
	return nil
}

func (s *session) withTimeout(run func(*session) error) error {
	ctx, cancel := context.WithCancelCause(s.ctx)
	defer cancel(nil)
	s.ctx = ctx
	for _, name := range []string{"timeout", "execution-timeout"} {
		limit := s.args.text(flag{name: name}.argumentKey())
		if limit == "" || s.supervises() {
			continue
		}
		duration, err := parseTimeout(name, limit)
		if err != nil {
			return err
		}
		timer := time.AfterFunc(duration, func() { cancel(errors.New("stopped by --" + name)) })
		if name == "timeout" {
			s.timeout = timer
		}
	}
	err := run(s)
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func parseTimeout(flagName, limit string) (time.Duration, error) {
	duration, err := time.ParseDuration(limit)
	if err != nil {
		return 0, fmt.Errorf("--%s must be a duration such as 90s or 10m, not '%s'", flagName, limit)
	}
	return duration, nil
}

func (s *session) configureReport() {
	levels := map[string]report.Level{"debug": report.Debug, "info": report.Info, "warn": report.Warn, "error": report.Error, "none": report.Output}
	r := s.report
	r.Level, r.JSON, r.NoPrint = levels[cmp.Or(s.args.text("log_level"), "info")], s.args.text("log_format") == "json", s.args.At("print") == false
	if s.args.on("debug") {
		r.Level = report.Debug
	} else if s.args.on("quiet") {
		r.Level = max(r.Level, report.Error)
	}
	r.Color = s.args.on("use_colors") || !s.given["use_colors"] && os.Getenv("NO_COLOR") == "" && isCapableTerminal()
	r.Why = s.args.on("why")
	r.Silenced = func(event string) bool { return s.warningListed(event, "silence") }
}

func (s *session) isDataform() bool { return s.project.DataformSettings != nil }

// readProject reads the project's settings, and unless settingsOnly its profile and packages.
func (s *session) readProject(settingsOnly bool) (*project.Project, error) {
	dir := cmp.Or(s.args.text("project_dir"), ".")
	if s.command.argument == folderArgument && s.argument != "" {
		if info, err := os.Stat(s.argument); err != nil || !info.IsDir() {
			return nil, diag.Errorf(diag.Pos{}, "there is no folder '%s'", s.argument).WithHint("to choose nodes, write --select %s", s.argument)
		}
		dir = s.argument
	}
	a := s.args
	return project.Load(project.Options{
		Dir: dir, ProfilesDir: a.text("profiles_dir"), Profile: a.text("profile"), Target: a.text("target"), TargetPath: a.text("target_path"),
		Threads: a.number("threads"), Vars: a.dict("vars"), Invocation: s.invocation, Outside: outside{s}, SettingsOnly: settingsOnly,
		Dataform: project.DataformOverrides{
			DefaultDatabase: a.text("default_database"), DefaultSchema: a.text("default_schema"), AssertionSchema: a.text("assertion_schema"),
			DefaultLocation: a.text("default_location"), DatabaseSuffix: a.text("database_suffix"), SchemaSuffix: a.text("schema_suffix"),
			TablePrefix: a.text("table_prefix"), DisableAssertions: a.on("disable_assertions"),
		},
	})
}

// load makes the project the session's, and takes on its flags.
func (s *session) load(settingsOnly bool) (err error) {
	if s.project, err = s.readProject(settingsOnly); err != nil {
		return err
	}
	for key, setting := range s.project.Flags.All() {
		if key := value.Str(key); !s.given[key] {
			s.args.Set(key, setting)
			s.given[key] = true
		}
	}
	s.report.Redact = s.project.Redact
	s.configureReport()
	return s.warn(s.project.Warnings...)
}

// folderArgument is the project's folder, which Dataform's commands take as their argument.
const folderArgument = "[FOLDER]"

// compile loads and compiles the project.
func (s *session) compile() (err error) {
	if s.project == nil {
		if err := s.load(false); err != nil {
			return err
		}
	}
	s.program.Close()
	s.program, err = compiler.Compile(s.ctx, s.project)
	if s.timeout != nil && s.isDataform() {
		s.timeout.Stop() // there it limits only compiling
	}
	var all diag.List
	all.Add(err)
	all.Add(s.warn(s.program.Warnings...))
	return all.Err()
}

// warn reports warnings, and returns those that the flags make errors.
func (s *session) warn(warnings ...*diag.Message) error {
	var errs diag.List
	for _, warning := range warnings {
		if s.escalates(warning.Event) {
			errs.Add(warning.AsError())
		} else {
			s.report.Warning(warning)
		}
	}
	return errs.Err()
}

func (s *session) escalates(event string) bool {
	if s.warningListed(event, "silence", "warn", "exclude") {
		return false
	}
	return s.args.on("warn_error") || s.warningListed(event, "error", "include")
}

func (s *session) warningListed(event string, lists ...string) bool {
	return slices.ContainsFunc(lists, func(list string) bool {
		return slices.ContainsFunc(words(s.args.dict("warn_error_options").At(list)), func(name string) bool {
			return name == event || name == "all" || name == "*" || name == "Deprecations" && strings.HasSuffix(event, "Deprecation")
		})
	})
}

// engine returns the target's engine. Relative paths in SQL start at the working directory, as
// in dbt, except that from one of the project's subfolders they start at the project.
func (s *session) engine() (engine.Engine, error) {
	if s.database != nil {
		return s.database, nil
	}
	here, err := os.Getwd()
	if err == nil && project.Within(s.project.Dir, here) {
		err = os.Chdir(s.project.Dir)
	}
	if err == nil {
		_, err = s.deferral() // it adds to what the target attaches
	}
	s.database = materialize.Open(s.project.Target)
	return s.database, err
}

func (s *session) connect() (engine.Conn, error) {
	database, err := s.engine()
	if err != nil {
		return nil, err
	}
	return database.Connect(s.ctx)
}

func (s *session) closeDatabase() error {
	if s.stopOpening != nil {
		s.stopOpening()
		s.opening.Wait()
	}
	database := s.database
	if s.database = nil; database == nil {
		return nil
	}
	if s.ending {
		return database.Leave()
	}
	return database.Close()
}
