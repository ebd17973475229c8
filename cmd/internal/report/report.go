// Package report shows a command's events to people and to programs.
package report

import (
	"bufio"
	"io"
	"sync"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize"
)

// Level is how much a line matters.
type Level int

// The levels. Output is what the command was asked for, and is always shown.
const (
	Debug Level = iota
	Info
	Warn
	Error
	Output
)

func (l Level) String() string { return [...]string{"debug", "info", "warn", "error", "info"}[l] }

// Options says how to report.
type Options struct {
	Out, Err   io.Writer
	Level      Level // the least that is shown
	JSON       bool
	Color      bool
	NoPrint    bool // hide what templates print()
	Why        bool // say why each node ran
	Invocation string
	// Redact masks secrets. It may be nil.
	Redact func(string) string
	// Silenced reports whether the warning of that name is hidden. It may be nil.
	Silenced func(event string) bool
}

// Reporter writes lines as text or as dbt's JSON events. It is safe for concurrent use.
type Reporter struct {
	Options

	mu      sync.Mutex
	out     *bufio.Writer
	pending *time.Timer
	running map[*graph.Node]*time.Timer
}

// flushDelay batches the lines of a fast build, where a write each would cost more than the work.
const flushDelay = 50 * time.Millisecond

// New returns a reporter, which must be flushed.
func New(options Options) *Reporter {
	return &Reporter{Options: options, out: bufio.NewWriterSize(options.Out, 1<<16), running: map[*graph.Node]*time.Timer{}}
}

// line is one event.
type line struct {
	level  Level
	event  string // dbt's name for it
	text   string
	stderr bool
	node   *graph.Node
	result *graph.Result
}

func (r *Reporter) write(l line) {
	if l.level < r.Level {
		return
	}
	text := l.text
	if r.JSON {
		text, l.stderr = r.asJSON(l), false
	}
	if r.Redact != nil {
		text = r.Redact(text)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	// A reader that has gone away is no reason to stop a build, so write errors are dropped.
	if l.stderr {
		_ = r.out.Flush()
		_, _ = io.WriteString(r.Err, text+"\n")
		return
	}
	_, _ = r.out.WriteString(text)
	_ = r.out.WriteByte('\n')
	if r.pending == nil {
		r.pending = time.AfterFunc(flushDelay, r.Flush)
	}
}

// Flush writes what is held back.
func (r *Reporter) Flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.out.Flush()
	r.pending = nil
}

// Print shows what the command was asked for.
func (r *Reporter) Print(text string) { r.write(line{level: Output, event: "PrintEvent", text: text}) }

// Note shows a line about the command's progress.
func (r *Reporter) Note(text string) { r.write(line{level: Info, event: "Note", text: text}) }

// Warning shows a warning.
func (r *Reporter) Warning(warning *diag.Message) {
	if r.Silenced == nil || !r.Silenced(warning.Event) {
		r.write(line{level: Warn, event: warning.Event, text: warning.Error(), stderr: true})
	}
}

// Fatal shows the error that ended the command.
func (r *Reporter) Fatal(err error) {
	var messages diag.List
	messages.Add(err)
	r.write(line{level: Error, event: "MainEncounteredError", text: messages.Error(), stderr: true})
}

// Observe shows an event of a run.
func (r *Reporter) Observe(event materialize.Event) {
	switch {
	case event.Started != nil:
		r.started(event.Started)
	case event.Finished != nil:
		r.finished(event.Finished)
	default:
		r.ObserveLogs(event)
	}
}

// ObserveLogs shows what templates say, and nothing of the nodes.
func (r *Reporter) ObserveLogs(event materialize.Event) {
	switch {
	case event.Warning != nil:
		r.Warning(event.Warning)
	case event.Log == nil:
	case event.Log.Level == graph.Debug:
		r.write(line{level: Debug, event: "JinjaLogDebug", text: event.Log.Text})
	case event.Log.Level == graph.Info:
		r.write(line{level: Info, event: "JinjaLogInfo", text: event.Log.Text})
	case !r.NoPrint:
		r.Print(event.Log.Text)
	}
}
