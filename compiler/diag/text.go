package diag

import (
	"sort"
	"strings"
)

// Text is generated text, usually SQL, that knows where each part came from.
type Text struct {
	Body  string
	spans []span
}

// span covers Body from start to the next span's start.
type span struct {
	start  int
	pos    Pos
	copied bool // the text stands at pos as it is, so offsets carry over
	caller Pos  // the outermost template expression that pulled the text in
}

// Plain returns text that came from nowhere in the user's files.
func Plain(body string) Text { return Text{Body: body} }

// Copied returns text that stands at pos as it is.
func Copied(body string, pos Pos) Text {
	return Text{Body: body, spans: []span{{pos: pos, copied: true}}}
}

// Generated returns text that the expression or setting at pos produced.
func Generated(body string, pos Pos) Text { return Text{Body: body, spans: []span{{pos: pos}}} }

// Locate returns where the byte at offset came from. For text that a macro wrote, origin is
// in the macro and caller is the expression that called it; otherwise caller is unknown.
func (t Text) Locate(offset int) (origin, caller Pos) {
	i := t.spanAt(offset)
	if i < 0 {
		return Pos{}, Pos{}
	}
	s := t.spans[i].from(offset)
	return s.pos, s.caller
}

func (t Text) spanAt(offset int) int {
	return sort.Search(len(t.spans), func(i int) bool { return t.spans[i].start > offset }) - 1
}

// from returns the part of s that begins at offset.
func (s span) from(offset int) span {
	if s.copied {
		s.pos = s.pos.Add(offset - s.start)
	}
	s.start = offset
	return s
}

// Slice returns the bytes from start to end with their origins.
func (t Text) Slice(start, end int) Text {
	part := Text{Body: t.Body[start:end]}
	for i := max(0, t.spanAt(start)); i < len(t.spans) && t.spans[i].start < end; i++ {
		s := t.spans[i].from(max(start, t.spans[i].start))
		s.start -= start
		part.spans = append(part.spans, s)
	}
	return part
}

// Builder joins texts and keeps their origins. The zero value is ready.
type Builder struct {
	body  strings.Builder
	spans []span
}

// Plain appends text that came from nowhere in the user's files.
func (b *Builder) Plain(bodies ...string) {
	for _, body := range bodies {
		if last := len(b.spans) - 1; last >= 0 && b.spans[last].pos.Known() && body != "" {
			b.spans = append(b.spans, span{start: b.body.Len()})
		}
		b.body.WriteString(body)
	}
}

// Copied appends text that stands at pos as it is.
func (b *Builder) Copied(body string, pos Pos) { b.add(body, span{pos: pos, copied: true}) }

// Generated appends text that the expression or setting at pos produced.
func (b *Builder) Generated(body string, pos Pos) { b.add(body, span{pos: pos}) }

func (b *Builder) add(body string, s span) {
	if body == "" {
		return
	}
	s.start = b.body.Len()
	b.spans = append(b.spans, s)
	b.body.WriteString(body)
}

// Append appends text with its origins.
func (b *Builder) Append(text Text) { b.AppendCalled(text, Pos{}) }

// AppendCalled appends the output of the macro that the expression at caller called.
func (b *Builder) AppendCalled(text Text, caller Pos) {
	if text.Body == "" {
		return
	}
	base := b.body.Len()
	if len(text.spans) == 0 || text.spans[0].start > 0 {
		b.spans = append(b.spans, span{start: base, pos: caller})
	}
	for _, s := range text.spans {
		s.start += base
		if caller.Known() {
			s.caller = caller
		}
		b.spans = append(b.spans, s)
	}
	b.body.WriteString(text.Body)
}

// Len returns the number of bytes so far.
func (b *Builder) Len() int { return b.body.Len() }

// Text returns what has been appended.
func (b *Builder) Text() Text { return Text{Body: b.body.String(), spans: b.spans} }

// Surround returns text between two plain strings.
func Surround(before string, text Text, after string) Text {
	var b Builder
	b.body.Grow(len(before) + len(text.Body) + len(after))
	b.Plain(before)
	b.Append(text)
	b.Plain(after)
	return b.Text()
}

// ErrorAt returns an error about the byte at offset, placed where the user can mend it. Text
// from nowhere is blamed on the user's text before it, as when a query ends too soon.
func (t Text) ErrorAt(offset int, format string, args ...any) *Message {
	origin, caller := t.Locate(offset)
	for i := t.spanAt(offset); i > 0 && !origin.Known() && !caller.Known(); i-- {
		origin, caller = t.Locate(t.spans[i].start - 1)
	}
	if !caller.InUserFile() {
		if !origin.InUserFile() {
			origin = Pos{}
		}
		return Errorf(origin, format, args...)
	}
	message := Errorf(caller, format, args...)
	if origin.InUserFile() && origin != caller {
		message = message.WithNote(origin, "the SQL comes from a macro")
	}
	return message
}
