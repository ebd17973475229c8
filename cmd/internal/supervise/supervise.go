// Package supervise runs an xform command in a process of its own, so that whatever becomes of
// it can be retried and reported, and all that it held is freed.
package supervise

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"xform/compiler/graph"
	"xform/compiler/tempdir"
	"xform/materialize/history"
)

// Flag names the journal to which a supervised command adds its attempt, and from which it learns
// what the earlier ones settled. Such a command stops when its standard input closes.
const Flag = "supervised"

// Job is a command and how often to try it.
type Job struct {
	Arguments []string
	Retries   int
	// Wait comes before the first retry.
	Wait time.Duration
	// Retrying is told of each failure that will be tried again.
	Retrying func(failed *history.Run, wait time.Duration)
}

// Outcome is how a job's last attempt ended.
type Outcome struct {
	*history.Run
	ExitCode int
	// Crashed marks a process that ended without a word of its own.
	Crashed bool
}

const (
	maxWait = 10 * time.Minute
	// stopGrace is how long a stopped command has to roll back, after which a kill is as safe.
	stopGrace  = 30 * time.Second
	signalLag  = 500 * time.Millisecond
	exitBroken = 2
)

// Run tries the job until it ends without a fault that may pass, its retries are used up, or ctx ends.
func (j Job) Run(ctx context.Context) Outcome {
	folder, err := tempdir.Make("run")
	if err != nil {
		return broken(&history.Run{Started: time.Now()}, err.Error(), false)
	}
	defer func() { _ = folder.Remove() }() // a later process tries again
	for retry := 0; ; retry++ {
		outcome := j.attempt(ctx, filepath.Join(folder.Path, "journal"))
		if outcome.Attempt = retry; retry == j.Retries || !mayPass(outcome.Run) || ctx.Err() != nil {
			return outcome
		}
		wait := Backoff(j.Wait, retry)
		j.Retrying(outcome.Run, wait)
		if Sleep(ctx, wait); ctx.Err() != nil {
			outcome.Status = history.Interrupted
			return outcome
		}
	}
}

// Backoff returns the wait that follows so many earlier ones: each is double the last, up to a limit.
func Backoff(first time.Duration, earlier int) time.Duration {
	wait := first
	for ; earlier > 0 && wait < maxWait; earlier-- {
		wait = min(2*wait, maxWait)
	}
	return wait
}

// Sleep returns after the given time, or once ctx ends.
func Sleep(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

func mayPass(run *history.Run) bool {
	return run.Status == graph.Error && (run.Transient || slices.ContainsFunc(run.Nodes, func(n history.Node) bool { return n.Transient }))
}

func (j Job) attempt(ctx context.Context, journal string) Outcome {
	run := &history.Run{Started: time.Now()}
	earlier, _ := history.ReadJournal(journal)
	ended, err := j.execute(ctx, journal)
	concluded := false
	if runs, _ := history.ReadJournal(journal); len(runs) > len(earlier) {
		run, concluded = &runs[len(runs)-1].Run, runs[len(runs)-1].Running == nil
	}
	if concluded && run.Status == history.Interrupted {
		// A signal to the whole group may reach the command first.
		if Sleep(ctx, signalLag); ctx.Err() == nil {
			return broken(run, "a signal stopped xform before its work was done", false)
		}
	}
	switch {
	case concluded && ended.Exited():
		return Outcome{Run: run, ExitCode: ended.ExitCode()}
	case ctx.Err() != nil:
		run.Status = history.Interrupted
		return Outcome{Run: run, ExitCode: exitBroken}
	case ended == nil:
		return broken(run, "cannot start xform: "+err.Error(), true)
	}
	// The system kills for lack of memory.
	status, _ := ended.Sys().(syscall.WaitStatus)
	return broken(run, fmt.Sprintf("xform ended before its work did (%s)", ended), status.Signaled() && status.Signal() == syscall.SIGKILL)
}

func broken(run *history.Run, message string, transient bool) Outcome {
	run.Fault = history.Fault{Message: message, Summary: message, Transient: transient}
	run.End(time.Now(), false)
	return Outcome{Run: run, ExitCode: exitBroken, Crashed: true}
}

func (j Job) execute(ctx context.Context, journal string) (*os.ProcessState, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, self, append(slices.Clone(j.Arguments), "--"+Flag+"="+journal)...)
	command.Args[0] = os.Args[0]
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	// Closing the pipe stops the command, and this process's death closes it too.
	lifeline, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	command.Cancel, command.WaitDelay = lifeline.Close, stopGrace
	err = command.Run()
	return command.ProcessState, err
}
