package sparksql

import (
	"fmt"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/sqlscan"
)

// fragment is a tree of output, so that wrapping copies nothing and a part can be filled in later.
type fragment struct {
	text  string
	parts []*fragment
	place int // the source offset plus one, or 0 for the parent's
	read  int // the index in Query.Reads plus one, for a relation that Render fills in
	size  int

	// What a question about types needs to know.
	standIn    string // the type, if any value of that will do
	names      *expr  // the value for which this is a name
	isWindow   bool
	unresolved bool // a name that no relation has
}

// cat joins strings, fragments and expressions. Lists of them get commas.
func cat(parts ...any) *fragment {
	whole := &fragment{parts: make([]*fragment, 0, len(parts))}
	for _, part := range parts {
		switch part := part.(type) {
		case string:
			whole.add(&fragment{text: part, size: len(part)})
		case *fragment:
			whole.add(part)
		case *expr:
			whole.add(part.sql)
		case []*fragment:
			whole.add(join(part, ", "))
		case []*expr:
			whole.add(join(part, ", "))
		default:
			panic(fmt.Sprintf("sparksql: cannot write a %T", part))
		}
	}
	return whole
}

func join[T any](items []T, separator string) *fragment {
	var parts []any
	for i, item := range items {
		if i > 0 {
			parts = append(parts, separator)
		}
		parts = append(parts, item)
	}
	return cat(parts...)
}

func mapped[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func quote(name string) string { return sqlscan.QuoteName(name) }

func (f *fragment) add(part *fragment) {
	if part != nil {
		f.parts = append(f.parts, part)
		f.size = min(f.size+part.size, maxOutput+1)
	}
}

// set replaces the content of a fragment that is already part of others.
func (f *fragment) set(parts ...any) { f.text, f.parts = "", cat(parts...).parts }

// from marks f as coming from a source offset.
func (f *fragment) from(offset int) *fragment {
	f.place = offset + 1
	return f
}

func (f *fragment) String() string {
	var text strings.Builder
	f.walk(0, nil, func(part string, _ int) { text.WriteString(part) })
	return text.String()
}

// replacer gives the text that stands for a fragment, if that is not its own.
type replacer func(*fragment) (string, bool)

func (f *fragment) walk(place int, replace replacer, visit func(text string, place int)) {
	if f.place > 0 {
		place = f.place
	}
	if replace != nil {
		if text, replaced := replace(f); replaced {
			visit(text, place)
			return
		}
	}
	if len(f.parts) == 0 {
		visit(f.text, place)
	}
	for _, part := range f.parts {
		part.walk(place, replace, visit)
	}
}

func (f *fragment) render(source diag.Text, replace replacer) diag.Text {
	var out diag.Builder
	var run strings.Builder
	current := 1
	flush := func() {
		origin, caller := source.Locate(current - 1)
		out.AppendCalled(diag.Generated(run.String(), origin), caller)
		run.Reset()
	}
	f.walk(1, replace, func(text string, place int) {
		if place != current {
			flush()
			current = place
		}
		run.WriteString(text)
	})
	flush()
	return out.Text()
}
