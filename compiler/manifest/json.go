package manifest

import (
	"time"

	"xform/compiler/value"
)

// appendComma separates an item from the one before it, if there is one.
func appendComma(buf []byte) []byte {
	if last := len(buf) - 1; last >= 0 && buf[last] != '{' && buf[last] != '[' {
		return append(buf, ',')
	}
	return buf
}

func appendKey(buf []byte, key string) []byte {
	return append(value.AppendJSONString(appendComma(buf), key), ':')
}

func appendOptional(buf []byte, text string) []byte {
	if text == "" {
		return append(buf, "null"...)
	}
	return value.AppendJSONString(buf, text)
}

func appendTexts(buf []byte, texts []string) []byte {
	buf = append(buf, '[')
	for _, text := range texts {
		buf = value.AppendJSONString(appendComma(buf), text)
	}
	return append(buf, ']')
}

func appendAsList(buf []byte, given any, _ *entry) []byte {
	return value.AppendJSON(buf, value.Tuple(asList(given)))
}

// asList takes a value that stands alone for a list of one.
func asList(v any) []any {
	if items, ok := value.AsSlice(v); ok {
		return items
	}
	return []any{v}
}

func asDict(v any) *value.Dict {
	dict, _ := value.AsDict(v)
	return dict
}

func optional(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// timestamp returns a time as dbt writes it, and nil for the zero time.
func timestamp(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t.UTC().Format("2006-01-02T15:04:05.000000Z")
}

// zoned returns a time as Python prints one that knows its zone.
func zoned(t time.Time) string {
	if t.Nanosecond() < int(time.Microsecond) {
		return t.UTC().Format("2006-01-02T15:04:05-07:00")
	}
	return t.UTC().Format("2006-01-02T15:04:05.000000-07:00")
}
