// Command xform builds and tests SQL models.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/urfave/cli/v2"

	"xform/compiler/diag"
	"xform/materialize"
	"xform/materialize/engine/duckdb"
)

const version = "0.1.0"

// The exit codes are dbt's.
const (
	exitFailed = 1 // a node failed
	exitBroken = 2 // the command could not do its work
)

// errFailed ends a command whose failures have been reported.
var errFailed = errors.New("failed")

// command is one of xform's commands.
type command struct {
	name     string // two words for a subcommand
	aliases  []string
	summary  string
	argument string // the name of its one positional argument, in brackets if optional
	example  string
	flags    []flag
	run      func(*session) error
}

func commands() []command {
	return []command{
		buildCommand(), runCommand(), testCommand(), seedCommand(), snapshotCommand(), retryCommand(),
		compileCommand(), parseCommand(), lsCommand(), showCommand(), operationCommand(), freshnessCommand(), auditCommand(),
		cloneCommand(), diffCommand(), ciCommand(),
		catalogCommand(), serveCommand(), depsCommand(), cleanCommand(), debugCommand(), initCommand(),
		checkCommand(), lineageCommand(), importCommand(), scheduleCommand(), runsCommand(),
		graphCommand(), schemaCommand(), completionCommand(),
	}
}

// heapFloor puts off the first collections, which would take a fifth of a short command's time.
// It is never touched, so it takes no memory itself.
const heapFloor = 32 << 20

func main() {
	floor := make([]byte, heapFloor)
	code := run(os.Args)
	runtime.KeepAlive(floor)
	os.Exit(code)
}

func run(arguments []string) int {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	signal.Ignore(syscall.SIGPIPE, syscall.SIGXFSZ) // the write fails instead, which can be reported
	go func() {
		<-signals
		signal.Stop(signals) // a second one kills, which is safe too
		cancel(materialize.ErrInterrupted)
	}()

	if len(arguments) == 3 && arguments[1] == completeWord {
		printCompletions(ctx, arguments[2])
		return 0
	}
	code, all := 0, commands()
	app := newApp(all, func(c command, parsed *cli.Context) { code = execute(ctx, c, parsed) })
	arguments, err := arrange(all, arguments)
	if err == nil {
		err = app.Run(arguments)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, diag.Wrap(diag.Pos{}, err))
		return exitBroken
	}
	return code
}

func newApp(all []command, action func(command, *cli.Context)) *cli.App {
	usageError := func(_ *cli.Context, err error, _ bool) error { return err }
	app := &cli.App{
		Name: "xform", Usage: "build and test SQL models", Version: version + " (DuckDB " + duckdb.Version() + ")",
		Description:               "Example: xform init shop && cd shop && xform build\n\n`xform COMMAND --help` lists a command's flags.",
		DisableSliceFlagSeparator: true, OnUsageError: usageError, ExitErrHandler: func(*cli.Context, error) {},
	}
	for _, c := range all {
		group, name := c.words()
		parsed := &cli.Command{
			Name: name, Aliases: c.aliases, Usage: c.summary, ArgsUsage: c.argument, Description: "Example: " + c.example,
			OnUsageError: usageError, HideHelpCommand: true,
			Action: func(parsed *cli.Context) error { action(c, parsed); return nil },
		}
		for _, f := range c.allFlags() {
			parsed.Flags = append(parsed.Flags, f.parser())
		}
		switch parent := app.Command(group); {
		case group == "":
			app.Commands = append(app.Commands, parsed)
		case parent == nil:
			app.Commands = append(app.Commands, &cli.Command{
				Name: group, Usage: name + ": " + c.summary, Description: parsed.Description, HideHelpCommand: true, Subcommands: []*cli.Command{parsed},
			})
		default:
			parent.Usage, parent.Subcommands = parent.Usage+"; "+name+": "+c.summary, append(parent.Subcommands, parsed)
			parent.Description += "\n" + parsed.Description
		}
	}
	return app
}
