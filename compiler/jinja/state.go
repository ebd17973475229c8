package jinja

import (
	"context"
	"unsafe"

	"xform/compiler/diag"
	"xform/compiler/value"
)

// state is what one render shares between its frames. It belongs to one goroutine.
type state struct {
	lenient bool
	context context.Context
	top     *frame
	depth   int

	steps, nextCheck int

	result    any  // of the return() that is under way
	returning bool // that return() unwinds by panic

	native    *nativeOutput
	memos     map[any]any
	explained *diag.Message // the last error that was given its call chain

	captures     [8]diag.Text // the latest outputs that became strings
	captureCount uint
}

func newState(o Options) *state { return &state{lenient: o.Lenient, context: o.Context} }

// frame is one running template, macro or call block.
type frame struct {
	*state
	unit    *unit
	globals Globals
	vars    []any // by slot; nil is unset, so None is stored as none{}
	caller  *frame
	at      int  // the offset of what is being done, for errors
	inline  bool // a call block or a recursive loop, which shares its unit's variables
	out     *diag.Builder
	buffer  diag.Builder
}

type none struct{}

func (s *state) enter(u *unit, g Globals) *frame {
	return s.push(&frame{unit: u, globals: g, vars: make([]any, u.slots)})
}

func (s *state) push(f *frame) *frame {
	s.spend(macroCallSteps + len(f.vars)/4)
	s.descend()
	f.state, f.caller, f.out = s, s.top, &f.buffer
	s.top = f
	return f
}

func (s *state) leave(f *frame) {
	s.top = f.caller
	s.depth--
}

func (f *frame) store(slot int, v any) {
	if v == nil {
		v = none{}
	}
	f.vars[slot] = v
}

// pos returns the place of what the frame is doing. It is safe on nil.
func (f *frame) pos() diag.Pos {
	if f == nil {
		return diag.Pos{}
	}
	return f.unit.pos(f.at)
}

// userPos returns the innermost place in a user's file, or else the innermost of all.
func (s *state) userPos() diag.Pos {
	for f := s.top; f != nil; f = f.caller {
		if pos := f.pos(); pos.InUserFile() {
			return pos
		}
	}
	return s.top.pos()
}

// capture turns output into a string, and remembers its origins in case it is written out soon.
func (s *state) capture(out *diag.Builder) string {
	text := out.Text()
	if text.Body != "" {
		s.captures[s.captureCount%uint(len(s.captures))] = text
		s.captureCount++
	}
	return text.Body
}

// origins returns the captured output that text is, or is a part of. It goes by address, so
// that strings stay plain strings and keep their origins through variables, return() and trim.
func (s *state) origins(text string) (diag.Text, bool) {
	address := func(text string) uintptr { return uintptr(unsafe.Pointer(unsafe.StringData(text))) }
	for i := range min(s.captureCount, uint(len(s.captures))) {
		captured := &s.captures[i]
		start := address(text) - address(captured.Body)
		if start >= uintptr(len(captured.Body)) || int(start)+len(text) > len(captured.Body) {
			continue
		}
		if len(text) == len(captured.Body) {
			return *captured, true
		}
		return captured.Slice(int(start), int(start)+len(text)), true
	}
	return diag.Text{}, false
}

// str is value.Str that pays for printing a container.
func (s *state) str(v any) string {
	if text, ok := v.(string); ok {
		return text
	}
	text := value.Str(v)
	CheckText(len(text))
	s.spend(itemSteps + len(text)/2)
	return text
}

// write appends the value of the expression at offset to the output.
func (f *frame) write(v any, offset int) {
	f.at = offset
	if f.native != nil {
		f.native.observe(f.out, v)
	}
	text := f.str(v)
	if text == "" {
		return
	}
	f.reserve(len(text))
	if captured, ok := f.origins(text); ok {
		f.spend(len(text) / scannedPerStep)
		f.out.AppendCalled(captured, f.unit.pos(offset))
		return
	}
	f.out.Generated(text, f.unit.pos(offset))
}

// writeSteps pays for the memory of a part's origin as well as for the time.
const writeSteps = 25

func (f *frame) reserve(size int) {
	if f.out.Len()+size > MaxTextBytes {
		Raise("the output would be longer than the limit of %d MB", MaxTextBytes>>20)
	}
	f.spend(writeSteps + size/copiedPerStep)
}
