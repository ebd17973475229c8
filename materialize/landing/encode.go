package landing

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// The members that an encoded row has beside its columns.
const (
	fileKey    = "_xform_file"
	rescuedKey = "_xform_rescued"
)

// encoder writes records as lines of JSON in which every value is of its column's type, so that
// the engine has nothing to guess and nothing to refuse.
type encoder struct {
	*options
	columns *dataType
	indexes map[*dataType]map[string]int

	out     []byte
	rescue  []byte // an open JSON object of what fits no column
	trail   [][]byte
	misfit  string // the first value that is not of its type
	flawed  int
	example *diag.Message // of the flawed records
}

// encode appends a record's line to out, unless it is dropped.
func (e *encoder) encode(r *record, fileIndex int) error {
	start := len(e.out)
	e.out, e.rescue, e.misfit = append(e.out, '{'), append(e.rescue[:0], '{'), ""
	if r.nodes != nil {
		e.members(e.columns, r.nodes)
	}
	flaw, hint := r.flaw, r.hint
	if flaw == "" && e.misfit != "" && e.rescued == "" {
		flaw, hint = e.misfit, "correct the value or the type, or keep such values with the option rescuedDataColumn"
	}
	if flaw != "" {
		if e.mode == failFast || e.mode == "" && (e.rescued == "" || r.nodes == nil) {
			return r.refusal(flaw, hint)
		}
		if e.flawed++; e.example == nil {
			e.example = diag.Warnf(r.pos(), "%s", flaw)
		}
		if e.mode == dropMalformed {
			e.out = e.out[:start]
			return nil
		}
		raw := bytes.ToValidUTF8(r.raw, []byte("\uFFFD"))
		if at := find(e.columns.fields, e.corrupt); at >= 0 {
			e.out = appendQuoted(appendKey(e.out, e.columns.fields[at].name), raw)
		} else {
			e.rescue = appendQuoted(appendKey(e.rescue, e.corrupt), raw)
		}
	}
	if len(e.rescue) > 1 && e.rescued != "" {
		e.rescue = append(appendQuoted(appendKey(e.rescue, "_file_path"), strings.ToValidUTF8(r.path, "\uFFFD")), '}')
		e.out = appendQuoted(appendKey(e.out, rescuedKey), e.rescue)
	}
	e.out = append(strconv.AppendInt(appendKey(e.out, fileKey), int64(fileIndex), 10), '}', '\n')
	return nil
}

// index returns the place of a struct's member, or -1. It is likely to be at position.
func (e *encoder) index(t *dataType, name []byte, position int) int {
	if position < len(t.fields) && t.fields[position].name == string(name) {
		return position
	}
	byName := e.indexes[t]
	if byName == nil {
		byName = map[string]int{}
		for i, f := range t.fields {
			if byName[f.name] = i; e.caseless {
				byName[graph.FoldName(f.name)] = i
			}
		}
		e.indexes[t] = byName
	}
	at, found := byName[string(name)]
	if !found && e.caseless {
		at, found = byName[graph.FoldName(string(name))]
	}
	if !found {
		return -1
	}
	return at
}

// members appends those of an object that a struct has, and rescues the others.
func (e *encoder) members(t *dataType, nodes []node) {
	taken := make([]bool, len(t.fields))
	for at, position := 1, 0; at < nodes[0].size; at, position = at+nodes[at].size, position+1 {
		member := &nodes[at]
		if member.kind == nullNode {
			continue
		}
		e.trail = append(e.trail, member.key)
		switch i := e.index(t, member.key, position); {
		case i < 0 || member.kind == surplusNode:
			e.keep(nodes[at:])
		case taken[i]:
			e.misfit = fmt.Sprintf("the record has %s twice", bytes.Join(e.trail, []byte(".")))
			e.keep(nodes[at:])
		default:
			taken[i], e.out = true, appendKey(e.out, t.fields[i].name)
			e.value(t.fields[i].dataType, nodes[at:])
		}
		e.trail = e.trail[:len(e.trail)-1]
	}
}

// keep rescues a value under its path, such as user.phones.0.
func (e *encoder) keep(nodes []node) {
	if e.rescued != "" {
		e.rescue = appendJSON(appendKey(e.rescue, bytes.Join(e.trail, []byte("."))), nodes)
	}
}

// value appends a value as a type, or else NULL.
func (e *encoder) value(t *dataType, nodes []node) {
	n := &nodes[0]
	switch {
	case n.kind == nullNode:
		e.out = append(e.out, "null"...)
	case t.base == "JSON" || t.base == "VARIANT":
		e.out = appendJSON(e.out, nodes)
	case n.kind >= objectNode && t.base == "VARCHAR":
		e.out = appendQuoted(e.out, appendJSON(nil, nodes))
	case n.kind == objectNode && t.base == "STRUCT":
		e.out = append(e.out, '{')
		e.members(t, nodes)
		e.out = append(e.out, '}')
	case n.kind == objectNode && t.base == "MAP" && e.keysFit(t.key, nodes), n.kind == arrayNode && t.base == "LIST":
		e.elements(t, nodes)
	default:
		if n.kind < objectNode {
			if out, ok := e.appendScalar(e.out, t, n.kind, n.value()); ok {
				e.out = out
				return
			}
		}
		if e.out = append(e.out, "null"...); e.misfit == "" && e.rescued == "" {
			e.misfit = fmt.Sprintf("column %s: %.60s cannot be read as %s", bytes.Join(e.trail, []byte(".")), appendJSON(nil, nodes), t.sql)
		}
		e.keep(nodes)
	}
}

// keysFit reports whether an object's names are distinct values of a type.
func (e *encoder) keysFit(t *dataType, nodes []node) bool {
	seen := map[string]bool{"null": true}
	for at := 1; at < nodes[0].size; at += nodes[at].size {
		key, ok := e.appendScalar(nil, t, cellNode, nodes[at].key)
		if !ok || seen[string(key)] {
			return false
		}
		seen[string(key)] = true
	}
	return true
}

// elements appends a list or a map.
func (e *encoder) elements(t *dataType, nodes []node) {
	text := nodes[0].text
	e.out = append(e.out, text[0])
	for at, position := 1, 0; at < nodes[0].size; at, position = at+nodes[at].size, position+1 {
		if t.base == "MAP" {
			e.out, e.trail = appendKey(e.out, nodes[at].key), append(e.trail, nodes[at].key)
		} else {
			e.out, e.trail = appendComma(e.out), append(e.trail, strconv.AppendInt(nil, int64(position), 10))
		}
		e.value(t.element, nodes[at:])
		e.trail = e.trail[:len(e.trail)-1]
	}
	e.out = append(e.out, text[len(text)-1])
}

// appendScalar appends a text as JSON that the engine reads as a type, if it is of that type. As
// in Spark, a JSON string is no integer or boolean.
func (o *options) appendScalar(out []byte, t *dataType, from nodeKind, text []byte) ([]byte, bool) {
	switch t.base {
	case "VARCHAR":
		return appendQuoted(out, text), true
	case "BLOB":
		return appendBlob(out, from, text)
	}
	if text = bytes.TrimSpace(text); len(text) == 0 {
		return append(out, "null"...), true
	}
	switch t.base {
	case "TINYINT", "SMALLINT", "INTEGER", "BIGINT":
		n, err := strconv.ParseInt(string(text), 10, t.bits())
		return strconv.AppendInt(out, n, 10), err == nil && from != stringNode
	case "DOUBLE", "FLOAT":
		if special := specialNumber(text); special != "" {
			return appendQuoted(out, special), true
		}
		kind, _ := classifyNumber(text)
		n, err := strconv.ParseFloat(string(text), 64)
		if !isJSONNumber(text) {
			text = strconv.AppendFloat(nil, n, 'g', -1, 64)
		}
		return append(out, text...), kind != 0 && err == nil && from != stringNode && (t.base == "DOUBLE" || math.Abs(n) <= math.MaxFloat32)
	case "DECIMAL":
		return appendDecimal(out, t, text)
	case "BOOLEAN":
		return strconv.AppendBool(out, text[0]|0x20 == 't'), isBool(text) && from != stringNode
	case "DATE":
		at, kind, ok := o.parseTime(text)
		hour, minute, second := at.Clock()
		return append(at.AppendFormat(append(out, '"'), time.DateOnly), '"'), ok && (kind&dateKind != 0 || hour+minute+second+at.Nanosecond() == 0)
	case "TIMESTAMP", "TIMESTAMPTZ":
		at, _, ok := o.parseTime(text)
		if seconds, err := strconv.ParseInt(string(text), 10, 37); !ok && err == nil && from == numberNode {
			at, ok = time.Unix(seconds, 0), true
		}
		return append(at.UTC().Truncate(time.Microsecond).AppendFormat(append(out, '"'), time.RFC3339Nano), '"'), ok && at.Year() > 0
	}
	return appendQuoted(out, text), t.base != "STRUCT" && t.base != "LIST" && t.base != "MAP"
}

func appendDecimal(out []byte, t *dataType, text []byte) ([]byte, bool) {
	kind, digits := classifyNumber(text)
	if kind != 0 && kind.within(wholeKinds|fractionKind) && digits < t.precision-t.scale {
		return appendQuoted(out, text), true
	}
	if _, exponent, _ := bytes.Cut(bytes.ToLower(text), []byte("e")); kind == 0 || len(exponent) > 4 {
		return out, false
	}
	number, ok := new(big.Rat).SetString(string(text))
	if !ok {
		return out, false
	}
	rounded := number.FloatString(t.scale)
	whole, _, _ := strings.Cut(strings.TrimLeft(rounded, "-0"), ".")
	return appendQuoted(out, rounded), len(whole) <= t.precision-t.scale
}

// appendBlob appends bytes in the engine's escapes. JSON holds them in base 64.
func appendBlob(out []byte, from nodeKind, data []byte) ([]byte, bool) {
	if from == stringNode {
		var err error
		if data, err = base64.StdEncoding.AppendDecode(nil, data); err != nil {
			return out, false
		}
	}
	out = append(slices.Grow(out, len(data)), '"')
	for _, c := range data {
		if c < ' ' || c > '~' || c == '"' || c == '\\' || c == '\'' {
			out = append(out, '\\', '\\', 'x', hexDigits[c>>4], hexDigits[c&15])
		} else {
			out = append(out, c)
		}
	}
	return append(out, '"'), true
}
