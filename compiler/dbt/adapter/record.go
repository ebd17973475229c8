package adapter

import (
	"strings"

	"xform/compiler/jinja"
	"xform/compiler/value"
)

// record is a Python object that is little more than its fields.
type record struct {
	class  string
	fields *value.Dict
	text   string // how it prints, if not as a dataclass
}

func newRecord(class string, pairs ...any) *record {
	return &record{class: class, fields: value.NewDict(pairs...)}
}

func (r *record) TypeName() string { return r.class }

func (r *record) Attr(name string) (any, bool) {
	if name == "to_dict" {
		return constant(r.fields.Copy()), true
	}
	return r.fields.Lookup(name)
}

func (r *record) Item(key any) (any, bool) { return r.fields.Get(key) }

func (r *record) Equal(other any) bool {
	o, ok := other.(*record)
	return ok && r.class == o.class && value.Equal(r.fields, o.fields)
}

func (r *record) String() string {
	if r.text != "" {
		return r.text
	}
	var fields []string
	for name, field := range r.fields.All() {
		fields = append(fields, value.Str(name)+"="+value.Repr(field))
	}
	return r.class + "(" + strings.Join(fields, ", ") + ")"
}

// constant returns a function that gives result whatever its arguments.
func constant(result any) jinja.Builtin { return func(jinja.Args) any { return result } }

// absent reports whether an argument is None, undefined or left out.
func absent(v any) bool { return v == nil || v == jinja.Missing || jinja.IsUndefined(v) }

// textOf returns an argument as text, which is empty if it is absent.
func textOf(v any) string {
	if absent(v) {
		return ""
	}
	return value.Str(v)
}

func textsOf(items []any) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = value.Str(item)
	}
	return texts
}

// orNone is the reverse of textOf.
func orNone(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// member returns object[name] or object.name, or nil.
func member(object any, name string) any {
	if getter, ok := object.(value.ItemGetter); ok {
		if found, ok := getter.Item(name); ok {
			return found
		}
	}
	if getter, ok := object.(value.AttrGetter); ok {
		if found, ok := getter.Attr(name); ok {
			return found
		}
	}
	dict, _ := value.AsDict(object)
	return dict.At(name)
}
