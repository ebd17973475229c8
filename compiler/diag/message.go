package diag

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/width"
)

// Message is an error or a warning for the user.
type Message struct {
	Pos     Pos
	Text    string
	Hint    string // what to do next
	Notes   []Note
	Warning bool
	Event   string // a warning's name in --warn-error-options
	Cause   error
	// Public vouches that Text quotes nothing from a row, so that an alert may carry it.
	Public bool
	// Gist is what an alert may carry otherwise: words that no row supplied, such as the format of Text.
	Gist string
}

// ErrTransient is the Cause of a fault that may pass by itself.
var ErrTransient = errors.New("a fault that may pass")

// Note is a second place that explains a message, such as the call of a failing macro.
type Note struct {
	Pos  Pos
	Text string
}

// Errorf returns an error at pos.
func Errorf(pos Pos, format string, args ...any) *Message {
	return &Message{Pos: pos, Text: fmt.Sprintf(format, args...), Gist: format}
}

// Warnf returns a warning at pos.
func Warnf(pos Pos, format string, args ...any) *Message {
	return &Message{Pos: pos, Text: fmt.Sprintf(format, args...), Gist: format, Warning: true}
}

// Wrap returns err as a message, placed at pos unless it already has a place.
func Wrap(pos Pos, err error) *Message {
	var message *Message
	if !errors.As(err, &message) {
		return &Message{Pos: pos, Text: err.Error(), Cause: err}
	}
	if message.Pos.Known() || !pos.Known() {
		return message
	}
	placed := *message
	placed.Pos = pos
	return &placed
}

// WithHint sets the hint and returns m.
func (m *Message) WithHint(format string, args ...any) *Message {
	m.Hint = fmt.Sprintf(format, args...)
	return m
}

// WithNote adds a note and returns m.
func (m *Message) WithNote(pos Pos, format string, args ...any) *Message {
	m.Notes = append(m.Notes, Note{Pos: pos, Text: fmt.Sprintf(format, args...)})
	return m
}

// WithSuggestion hints at the candidate closest to name, if one is close.
func (m *Message) WithSuggestion(name string, candidates []string) *Message {
	if closest := Closest(name, candidates); closest != "" {
		m.Hint = fmt.Sprintf("did you mean '%s'?", closest)
	}
	return m
}

// AsError returns a copy of a warning that is an error.
func (m *Message) AsError() *Message {
	escalated := *m
	escalated.Warning = false
	return &escalated
}

func (m *Message) Unwrap() error { return m.Cause }

// Error returns the whole message: place, text, source line, caret, notes and hint.
func (m *Message) Error() string {
	var out strings.Builder
	if m.Pos.Known() {
		out.WriteString(m.Pos.String() + ": ")
	}
	if m.Warning {
		out.WriteString("warning: ")
	} else {
		out.WriteString("error: ")
	}
	out.WriteString(m.Text)
	writeExcerpt(&out, m.Pos)
	for _, note := range m.Notes {
		out.WriteString("\n  note: " + note.Text)
		if note.Pos.Known() {
			out.WriteString(" at " + note.Pos.String())
		}
	}
	if m.Hint != "" {
		out.WriteString("\n  hint: " + m.Hint)
	}
	return out.String()
}

// excerptReach is how many characters of a long line are shown on each side of the caret.
const excerptReach = 100

func writeExcerpt(out *strings.Builder, pos Pos) {
	if !pos.Known() || pos.File.Text == "" {
		return
	}
	before, after := pos.split()
	if runes := []rune(before); len(runes) > excerptReach {
		before = "…" + string(runes[len(runes)-excerptReach:])
	}
	if runes := []rune(after); len(runes) > excerptReach {
		after = string(runes[:excerptReach]) + "…"
	}
	before, after = strings.ReplaceAll(before, "\t", "  "), strings.ReplaceAll(after, "\t", "  ")
	line, _ := pos.LineColumn()
	gutter := fmt.Sprintf("%5d", line)
	fmt.Fprintf(out, "\n%s | %s\n%*s | %*s^", gutter, before+after, len(gutter), "", Width(before), "")
}

// Width returns how many terminal cells text takes.
func Width(text string) int {
	cells := 0
	for _, r := range text {
		cells++
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			cells++
		}
	}
	return cells
}

// List is several messages. As an error it prints them all.
type List []*Message

// Add appends err, which may be nil, a message, a list or any other error.
func (l *List) Add(err error) {
	var list List
	joined, isJoined := err.(interface{ Unwrap() []error })
	switch {
	case err == nil:
	case isJoined:
		for _, part := range joined.Unwrap() {
			l.Add(part)
		}
	case errors.As(err, &list):
		*l = append(*l, list...)
	default:
		*l = append(*l, Wrap(Pos{}, err))
	}
}

// Err returns the errors of l, sorted and without repeats, or nil if it has only warnings.
func (l List) Err() error {
	if errs := l.filter(false); len(errs) > 0 {
		return errs
	}
	return nil
}

// Warnings returns the warnings of l, sorted and without repeats.
func (l List) Warnings() List { return l.filter(true) }

func (l List) filter(warning bool) List {
	kept := slices.DeleteFunc(slices.Clone(l), func(m *Message) bool { return m.Warning != warning })
	slices.SortStableFunc(kept, compare)
	return slices.CompactFunc(kept, func(a, b *Message) bool { return compare(a, b) == 0 })
}

func compare(a, b *Message) int {
	path := func(m *Message) string {
		if m.Pos.File == nil {
			return ""
		}
		return m.Pos.File.Path
	}
	return cmp.Or(cmp.Compare(path(a), path(b)), cmp.Compare(a.Pos.Offset, b.Pos.Offset), cmp.Compare(a.Text, b.Text))
}

// Is lets errors.Is find the cause of any of the messages.
func (l List) Is(target error) bool {
	return slices.ContainsFunc(l, func(m *Message) bool { return errors.Is(m, target) })
}

func (l List) Error() string {
	texts := make([]string, len(l))
	for i, m := range l {
		texts[i] = m.Error()
	}
	return strings.Join(texts, "\n\n")
}
