package python

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"xform/compiler/diag"
	"xform/compiler/project"
)

// Place is a line of Python, as a worker reports it.
type Place struct {
	File         string // absolute
	Line, Column int
	Function     string
}

// Failure is an exception.
type Failure struct {
	Text, Hint string
	// Gist is the part of Text that no row supplied.
	Gist string
	// Transient marks a fault of the network, or a lack of memory.
	Transient bool
	// Stack holds the calls in the user's files, the innermost first.
	Stack []Place
	// Refusal numbers the service's error that became the exception, if one did.
	Refusal int

	cause error
}

// maxCallers is how many calls a message shows beside the innermost.
const maxCallers = 8

// Explain returns a failure as a message at the user's line, or else at fallback.
func (p *Pool) Explain(failure *Failure, fallback diag.Pos) *diag.Message {
	message := &diag.Message{Text: failure.Text, Hint: failure.Hint, Gist: failure.Gist}
	if failure.Transient {
		message.Cause = diag.ErrTransient
	}
	if failure.cause != nil {
		*message = *diag.Wrap(diag.Pos{}, failure.cause)
	}
	for i, place := range failure.Stack[:min(len(failure.Stack), 1+maxCallers)] {
		if pos := p.Locate(place); i == 0 && (!message.Pos.Known() || message.Pos.String() == fallback.String()) {
			message.Pos = pos
		} else if i > 0 || pos.String() != message.Pos.String() {
			message.WithNote(pos, "called from %s", strings.Replace(place.Function, "<module>", "the top level", 1))
		}
	}
	return diag.Wrap(fallback, message)
}

// Locate returns the position of a place.
func (p *Pool) Locate(place Place) diag.Pos {
	if place.File == "" {
		return diag.Pos{}
	}
	file := p.source(place.File)
	pos := file.AtLine(place.Line, 1)
	if place.Column > 0 {
		return pos.Add(place.Column) // Python counts bytes
	}
	rest := file.Text[pos.Offset:]
	return pos.Add(len(rest) - len(strings.TrimLeft(rest, " \t")))
}

// explainDeath ends a worker that gave no result, and says why.
func (p *Pool) explainDeath(ctx context.Context, c *conversation, limit time.Duration) error {
	w := c.worker
	select {
	case <-w.exited:
	case <-time.After(5 * stackWait):
	}
	// What it printed last may say what went wrong.
	select {
	case <-w.drained:
	case <-time.After(stackWait):
	}
	w.kill()
	failure := &Failure{Stack: p.lastStack(w)}
	switch {
	case errors.Is(context.Cause(ctx), errOverLimit):
		failure.Text = fmt.Sprintf("%s was stopped at its time limit of %s", c.job.Name, limit)
		failure.Hint = "raise it with `python: {timeout: 2h}` in xform.yml"
		if c.job.Limit > 0 {
			failure.Hint = "raise the model's `timeout` config"
		}
	case ctx.Err() != nil:
		return ctx.Err()
	default:
		failure.Text = fmt.Sprintf("Python ended while it ran %s (%s)", c.job.Name, w.python.ProcessState)
		failure.Hint = "look for a crash in a native library, a call of os._exit or a lack of memory; the interpreter is " + w.python.Path
		failure.Transient = strings.HasSuffix(failure.Text, "(signal: killed)") // as the system does for lack of memory
	}
	failure.Gist = failure.Text
	return p.Explain(failure, c.job.Pos)
}

// lastStack reads what Python's faulthandler wrote.
func (p *Pool) lastStack(w *worker) (stack []Place) {
	dump, _ := os.ReadFile(w.stackFile) // without it the message is only less exact
	for _, match := range regexp.MustCompile(`(?m)^ +File "(.+)", line (\d+) in (.*)$`).FindAllStringSubmatch(string(dump), -1) {
		if file := match[1]; project.Within(p.project.Dir, file) && !project.Within(p.folder, file) && !strings.Contains(file, "/lib/python") {
			line, _ := strconv.Atoi(match[2])
			stack = append(stack, Place{File: file, Line: line, Function: match[3]})
		}
	}
	return stack
}
