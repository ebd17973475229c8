package manifest

import (
	"slices"

	"xform/compiler/graph"
	"xform/compiler/value"
)

// entry is the node being written, with what only the whole manifest knows about it.
type entry struct {
	*graph.Node
	details  *value.Dict
	column   *graph.Column // the one being written
	disabled bool
	// strict leaves out the details that dbt's schema has no place for.
	strict bool
	// compiledIn is the folder of compiled files, and empty if the node was not compiled.
	compiledIn, sql string
}

// field is a key of a JSON object. Its value is the given one, or else the derived one, or else
// the fallback. With none of them the key is left out.
type field struct {
	key      string
	derive   func(buf []byte, e *entry) []byte
	fallback string // JSON
	// reshape turns a given value into the form that the schema asks for.
	reshape func(buf []byte, given any, e *entry) []byte
	// alias is another spelling under which the value may be given.
	alias string
	when  func(e *entry) bool
}

// layout is the keys of one kind of object, in order.
type layout struct {
	fields []field
	open   bool // the schema allows other keys
	known  map[string]bool
}

func closed(parts ...[]field) *layout {
	l := &layout{fields: slices.Concat(parts...), known: map[string]bool{}}
	for _, f := range l.fields {
		l.known[f.key] = true
		if f.alias != "" {
			l.known[f.alias] = true
		}
	}
	return l
}

func open(parts ...[]field) *layout {
	l := closed(parts...)
	l.open = true
	return l
}

// constants returns fields from key, JSON, key, JSON...
func constants(pairs ...string) (fields []field) {
	for pair := range slices.Chunk(pairs, 2) {
		fields = append(fields, field{key: pair[0], fallback: pair[1]})
	}
	return fields
}

func nulls(keys ...string) (fields []field) {
	for _, key := range keys {
		fields = append(fields, field{key: key, fallback: "null"})
	}
	return fields
}

// nested returns a field whose value, given or not, has the keys of l.
func nested(key string, l *layout) field {
	return field{
		key:     key,
		derive:  func(buf []byte, e *entry) []byte { return l.append(buf, nil, e) },
		reshape: func(buf []byte, given any, e *entry) []byte { return l.append(buf, asDict(given), e) },
	}
}

func text(key string, get func(e *entry) string) field {
	return field{key: key, derive: func(buf []byte, e *entry) []byte { return value.AppendJSONString(buf, get(e)) }}
}

func textOrNull(key string, get func(e *entry) string) field {
	return field{key: key, derive: func(buf []byte, e *entry) []byte { return appendOptional(buf, get(e)) }}
}

func derived(key string, get func(e *entry) any) field {
	return field{key: key, derive: func(buf []byte, e *entry) []byte { return value.AppendJSON(buf, get(e)) }}
}

func texts(key string, get func(e *entry) []string) field {
	return field{key: key, reshape: appendAsList, derive: func(buf []byte, e *entry) []byte { return appendTexts(buf, get(e)) }}
}

// append writes an object with the values of given laid over the layout's own.
func (l *layout) append(buf []byte, given *value.Dict, e *entry) []byte {
	buf = append(buf, '{')
	unused := given.Len()
	for i := range l.fields {
		f := &l.fields[i]
		var v any
		if unused > 0 {
			var found bool
			if v, found = given.Lookup(f.key); !found && f.alias != "" {
				v, found = given.Lookup(f.alias)
			}
			if found {
				unused--
			}
		}
		buf = f.append(buf, v, e)
	}
	if unused > 0 && (l.open || !e.strict) {
		for key, v := range given.All() {
			if name := value.Str(key); !l.known[name] {
				buf = value.AppendJSON(appendKey(buf, name), v)
			}
		}
	}
	return append(buf, '}')
}

func (f *field) append(buf []byte, given any, e *entry) []byte {
	derives := f.derive != nil && (f.when == nil || f.when(e))
	if given == nil && !derives && f.fallback == "" {
		return buf
	}
	buf = append(append(append(appendComma(buf), '"'), f.key...), '"', ':')
	switch {
	case given != nil && f.reshape != nil:
		return f.reshape(buf, given, e)
	case given != nil:
		return value.AppendJSON(buf, given)
	case derives:
		return f.derive(buf, e)
	}
	return append(buf, f.fallback...)
}
