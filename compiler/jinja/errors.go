package jinja

import (
	"errors"
	"fmt"
	"slices"

	"xform/compiler/diag"
)

// maxNotes is how many calls of a chain an error lists.
const maxNotes = 8

// thrown is the panic that carries an error to the nearest guard.
type thrown struct{ err error }

func throw(err error) { panic(thrown{err}) }

func check(err error) {
	if err != nil {
		throw(err)
	}
}

// Raise ends the render with an error at the expression being evaluated. It is for code that
// only the interpreter calls: a Builtin, an Iterator, or a host object's Attr, Item or Operate.
func Raise(format string, args ...any) { throw(fmt.Errorf(format, args...)) }

// failure is for `panic(failure(...))` where Go must see that the function ends.
func failure(format string, args ...any) thrown { return thrown{fmt.Errorf(format, args...)} }

// problem returns a message that will be placed when it is caught.
func problem(format string, args ...any) *diag.Message {
	return diag.Errorf(diag.Pos{}, format, args...)
}

// returned is a return() on its way to the macro that it ends. Through Go it travels as an error.
type returned struct{ value any }

func (*returned) Error() string { return "return() can only be used inside a macro" }

func (s *state) unwindReturn(v any) {
	s.result, s.returning = v, true
	throw(&returned{v})
}

// guard runs work and returns what it throws. Frames are not popped on the way up,
// so here the stack still shows where it happened.
func (s *state) guard(work func()) (err error) {
	top, depth := s.top, s.depth
	defer func() {
		if caught := recover(); caught != nil {
			err = s.explain(caughtError(caught))
			s.top, s.depth, s.returning = top, depth, false
		}
	}()
	work()
	return nil
}

// internalError is a bug in Go code that a template ran into.
type internalError struct{ panicked any }

func (e internalError) Error() string { return fmt.Sprintf("internal error: %v", e.panicked) }

func caughtError(caught any) error {
	if t, ok := caught.(thrown); ok {
		return t.err
	}
	return internalError{caught}
}

// explain places err in the user's files and adds the chain of macro calls.
func (s *state) explain(err error) *diag.Message {
	message := diag.Message{Text: err.Error(), Gist: "an error in a template", Cause: err}
	var given *diag.Message
	if errors.As(err, &given) {
		if given == s.explained {
			return given
		}
		// A copy, since the same message may be thrown on many goroutines.
		message = *given
		message.Notes, message.Cause = slices.Clone(given.Notes), err
	}
	if place := s.userPos(); !message.Pos.Known() || !message.Pos.InUserFile() && place.InUserFile() {
		message.Pos = place
	}
	message.Notes = append(message.Notes, s.callChain(message.Pos)...)
	s.explained = &message
	return &message
}

func (s *state) callChain(blamed diag.Pos) []diag.Note {
	var notes []diag.Note
	for f := s.top; f != nil; f = f.caller {
		site := f.caller.pos()
		if f.unit.macro == "" || f.inline || !site.InUserFile() {
			continue
		}
		note := diag.Note{Pos: site, Text: fmt.Sprintf("in macro '%s', called", f.unit.macro)}
		if site == blamed {
			if f.pos().InUserFile() {
				continue
			}
			note = diag.Note{Text: fmt.Sprintf("raised inside the built-in macro '%s'", f.unit.macro)}
		}
		if !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	if extra := len(notes) - maxNotes; extra > 0 {
		gap := diag.Note{Text: fmt.Sprintf("through %d more calls", extra+1)}
		notes = slices.Replace(notes, maxNotes/2, maxNotes/2+extra+1, gap)
	}
	return notes
}
