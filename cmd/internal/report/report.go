// Package report shows a command's events to people and to programs.
package report

import (
	"bytes"
	"io"
	"os"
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
	// DataOnly keeps Out for what the command was asked for, and sends other lines to Err.
	DataOnly bool
	// Terminal is Out, if progress may be drawn on it.
	Terminal *os.File
	// Where holds the flags that chose the project and the target.
	Where []string
	// Locate respells a path in the project so that it opens from the working directory. It may be nil.
	Locate func(path string) string
	// Redact masks secrets. It may be nil.
	Redact func(string) string
	// Silenced reports whether the warning of that name is hidden. It may be nil.
	Silenced func(event string) bool
}

// Reporter writes lines as text or as dbt's JSON events. It is safe for concurrent use.
type Reporter struct {
	Options

	mu      sync.Mutex
	held    bytes.Buffer
	board   *board
	drawn   bool // the board is on the terminal
	pending *time.Timer
	running map[*graph.Node]*time.Timer
}

// flushDelay batches the lines of a fast build, where a write each would cost more than the work.
const flushDelay = 50 * time.Millisecond

// New returns a reporter, which must be closed.
func New(options Options) *Reporter {
	return &Reporter{Options: options, running: map[*graph.Node]*time.Timer{}}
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
	} else if r.DataOnly && l.level != Output {
		l.stderr = true
	}
	text = r.redact(text) + "\n"
	r.mu.Lock()
	defer r.mu.Unlock()
	// A reader that has gone away is no reason to stop a build, so write errors are dropped.
	if l.stderr {
		r.send("")
		_, _ = io.WriteString(r.Err, text)
		return
	}
	r.held.WriteString(text)
	if r.pending == nil {
		r.pending = time.AfterFunc(flushDelay, r.Flush)
	}
}

// Flush writes what is held back.
func (r *Reporter) Flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.flush()
	r.pending = nil
}

// Close takes the progress off the terminal, and writes what is held back.
func (r *Reporter) Close() {
	r.endBoard()
	r.Flush()
}

func (r *Reporter) flush() { r.send(r.frame()) }

// send replaces the board with the held lines and a new frame, in one write so that nothing flickers.
func (r *Reporter) send(frame string) {
	text := r.held.String() + frame
	if r.drawn {
		text = eraseBelow + text
	}
	r.held.Reset()
	if r.drawn = frame != ""; text != "" {
		_, _ = io.WriteString(r.Out, text)
	}
}

func (r *Reporter) redact(text string) string {
	if r.Redact == nil {
		return text
	}
	return r.Redact(text)
}

// Print shows what the command was asked for.
func (r *Reporter) Print(text string) { r.write(line{level: Output, event: "PrintEvent", text: text}) }

// Note shows a line about the command's progress.
func (r *Reporter) Note(text string) { r.write(line{level: Info, event: "Note", text: text}) }

// Warning shows a warning.
func (r *Reporter) Warning(warning *diag.Message) {
	if r.Silenced == nil || !r.Silenced(warning.Event) {
		r.write(line{level: Warn, event: warning.Event, text: r.explain(warning), stderr: true})
	}
}

// Fatal shows the error that ended the command.
func (r *Reporter) Fatal(err error) {
	r.endBoard()
	r.write(line{level: Error, event: "MainEncounteredError", text: r.explain(err), stderr: true})
}

// Observe shows an event of a run.
func (r *Reporter) Observe(event materialize.Event) {
	switch {
	case event.Started != nil:
		if !r.track(event) {
			r.started(event.Started)
		}
	case event.Finished != nil:
		r.track(event)
		r.finished(event.Finished)
	default:
		r.ObserveLogs(event)
	}
}

// ObserveLogs shows what templates say, and of the nodes only their progress.
func (r *Reporter) ObserveLogs(event materialize.Event) {
	switch {
	case event.Warning != nil:
		r.Warning(event.Warning)
	case event.Log == nil:
		r.track(event)
	case event.Log.Level == graph.Debug:
		r.write(line{level: Debug, event: "JinjaLogDebug", text: event.Log.Text})
	case event.Log.Level == graph.Info:
		r.write(line{level: Info, event: "JinjaLogInfo", text: event.Log.Text})
	case !r.NoPrint:
		r.write(line{level: Output, event: "PrintEvent", text: event.Log.Text, stderr: r.DataOnly})
	}
}
