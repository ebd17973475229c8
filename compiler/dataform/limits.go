package dataform

import (
	"context"
	"errors"
	"fmt"
	"runtime/metrics"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dop251/goja"

	"xform/compiler/diag"
	"xform/compiler/value"
)

// limits bounds what scripts may use.
type limits struct {
	time   time.Duration // for one file or one action
	memory uint64        // for one session
	calls  int           // deep
	text   int           // bytes of one string or query
}

func defaultLimits() limits {
	return limits{time: 5 * time.Second, memory: 1 << 30, calls: 5000, text: 64 << 20}
}

const watchInterval = 10 * time.Millisecond

// watch is what a running session shares with the goroutine that enforces its limits.
type watch struct {
	step   atomic.Pointer[diag.Pos]
	reason atomic.Pointer[diag.Message]
}

func (w *watch) stopped() bool { return w.reason.Load() != nil }

// evaluate runs the project's scripts within the limits.
func (f *Frontend) evaluate(ctx context.Context, s settings) *session {
	e := &evaluator{
		Frontend: f, vm: goja.New(), watch: &watch{},
		session: &session{settings: s, reads: reads{vars: value.NewDict(), naming: map[string]bool{}}},
		modules: map[string]*goja.Object{}, resolved: map[[2]string]string{}, broken: map[string]bool{},
		builders: map[*goja.Object]*action{}, standIns: map[string]*action{},
	}
	e.watch.step.Store(&diag.Pos{})
	done := make(chan struct{})
	go func() {
		defer close(done)
		e.run()
	}()
	reason := f.limits.wait(ctx, e.watch, done)
	if reason == nil {
		return e.session
	}
	e.watch.reason.Store(reason)
	e.vm.Interrupt(reason)
	var errs diag.List
	select {
	case <-done:
		errs = e.errs
	case <-time.After(20 * watchInterval):
		// A built-in function, such as a regular expression's, cannot be interrupted.
	}
	if !slices.ContainsFunc(errs, func(m *diag.Message) bool { return m.Text == reason.Text }) {
		errs.Add(diag.Wrap(*e.watch.step.Load(), reason))
	}
	return &session{settings: s, errs: errs}
}

// wait returns nil once done is closed, or else the reason to stop the session. It counts its own
// ticks, so a suspended process loses no time.
func (l limits) wait(ctx context.Context, w *watch, done <-chan struct{}) *diag.Message {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	const hint = "look for a loop that never ends"
	step, spent, baseline := w.step.Load(), time.Duration(0), memoryInUse()
	for {
		select {
		case <-done:
			return nil
		case <-ctx.Done():
			return diag.Wrap(diag.Pos{}, ctx.Err())
		case <-ticker.C:
		}
		if now := w.step.Load(); now != step {
			step, spent = now, 0
		}
		if spent += watchInterval; spent > l.time {
			return diag.Errorf(diag.Pos{}, "this script ran for more than %s", l.time).WithHint(hint)
		}
		if memoryInUse() > baseline+l.memory {
			return diag.Errorf(diag.Pos{}, "the scripts used more than %d MB of memory", l.memory>>20).WithHint(hint)
		}
	}
}

func memoryInUse() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() + samples[1].Value.Uint64()
}

func (e *evaluator) checkLength(length int) {
	if length > e.limits.text || length < 0 {
		e.fail(diag.Errorf(diag.Pos{}, "this text is longer than the limit of %d MB", e.limits.text>>20).WithHint("look for a loop that keeps adding to a string"))
	}
}

// attempt runs one step of the session, reports what it throws, and says whether it ended well.
func (e *evaluator) attempt(pos diag.Pos, step func()) (ok bool) {
	if e.watch.stopped() {
		return false
	}
	e.watch.step.Store(&pos)
	defer func() {
		// What a script cannot catch passes through Try.
		if failure := recover(); failure != nil {
			err, isError := failure.(error)
			if !isError {
				err = fmt.Errorf("%v", failure)
			}
			e.report(pos, err)
		}
	}()
	if thrown := e.vm.Try(step); thrown != nil {
		e.report(pos, thrown)
		return false
	}
	return true
}

// fail throws a message, which a script may catch. One without a place gets the caller's.
func (e *evaluator) fail(err error) { panic(e.vm.NewGoError(err)) }

func (e *evaluator) failf(format string, args ...any) {
	e.fail(diag.Errorf(diag.Pos{}, format, args...))
}

// call runs a function and lets what it throws pass on.
func (e *evaluator) call(function goja.Callable, args ...goja.Value) goja.Value {
	result, err := function(goja.Undefined(), args...)
	if err != nil {
		panic(err)
	}
	return result
}

func (e *evaluator) report(step diag.Pos, err error) {
	var stack []goja.StackFrame
	message := diag.Errorf(diag.Pos{}, "the script failed")
	var interrupted *goja.InterruptedError
	var overflow *goja.StackOverflowError
	var thrown *goja.Exception
	// Unwrapping or printing a thrown value runs its code, which may fail in turn.
	defer func() {
		if recover() != nil {
			e.errs.Add(diag.Wrap(step, message))
		}
	}()
	switch {
	case errors.As(err, &interrupted):
		stack, message = interrupted.Stack(), e.watch.reason.Load()
	case errors.As(err, &overflow):
		stack = overflow.Stack()
		message = diag.Errorf(diag.Pos{}, "functions call each other more than %d deep", e.limits.calls).WithHint("look for a recursion that never ends")
	case errors.As(err, &thrown):
		stack = thrown.Stack()
		var list diag.List
		if errors.As(err, &list) {
			e.errs = append(e.errs, list...)
			return
		}
		if !errors.As(err, &message) {
			message = e.describeThrown(e.text(thrown.Value()))
		}
	default:
		message.Text += ": " + err.Error()
	}
	if message != nil {
		e.errs.Add(e.place(message, stack, step))
	}
}

// describeThrown returns nil for the lack of an include that has its own error.
func (e *evaluator) describeThrown(text string) *diag.Message {
	message := diag.Errorf(diag.Pos{}, "%s", text)
	name, undefined := strings.CutSuffix(strings.TrimPrefix(text, "ReferenceError: "), " is not defined")
	switch inContext := strings.Split(contextNames, ","); {
	case !undefined:
	case e.broken[name]:
		return nil
	case slices.Contains(inContext, name):
		message.WithHint("%s() works in a .sqlx file's SQL and js blocks; elsewhere use ctx.%[1]s()", name)
	case slices.Contains(e.sources.includes, "includes/"+name+".js"):
		message.WithHint(`includes become globals once all have loaded; here use require("includes/%s")`, name)
	default:
		message.WithSuggestion(name, append(e.vm.GlobalObject().Keys(), inContext...))
	}
	return message
}

// place puts a message at the innermost call in the user's own files, and notes the outermost.
func (e *evaluator) place(message *diag.Message, stack []goja.StackFrame, step diag.Pos) *diag.Message {
	if message.Pos.Known() {
		return message
	}
	placed, calls := *message, e.userCalls(stack)
	if len(calls) == 0 || step.Known() && calls[len(calls)-1].File != step.File {
		calls = append(calls, step)
	}
	placed.Pos = calls[0]
	if outermost := calls[len(calls)-1]; outermost.File != placed.Pos.File {
		placed.WithNote(outermost, "called")
	}
	return &placed
}

// userCalls returns the places of a stack's calls outside npm packages, innermost first.
func (e *evaluator) userCalls(stack []goja.StackFrame) (calls []diag.Pos) {
	for _, frame := range stack {
		held, ok := e.sources.scripts.Load(frame.SrcName())
		if ok && !strings.Contains(frame.SrcName(), "node_modules/") {
			position := frame.Position()
			calls = append(calls, held.(*script).locate(position.Line, position.Column))
		}
	}
	return calls
}

// complain reports a mistake at the running call, and lets the script go on.
func (e *evaluator) complain(message *diag.Message) {
	e.errs.Add(e.place(message, e.vm.CaptureCallStack(0, nil), *e.watch.step.Load()))
}

// here returns the running call.
func (e *evaluator) here() diag.Pos {
	return append(e.userCalls(e.vm.CaptureCallStack(0, nil)), *e.watch.step.Load())[0]
}

// caller returns the running call in a definition, or else the outermost one.
func (e *evaluator) caller() diag.Pos {
	pos := *e.watch.step.Load()
	for _, pos = range e.userCalls(e.vm.CaptureCallStack(0, nil)) {
		if e.sources.folders[pos.File.Path] != "" {
			break
		}
	}
	return pos
}
