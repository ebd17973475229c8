package landing

import (
	"bytes"
	"cmp"
	"encoding/json"

	"xform/compiler/diag"
	"xform/materialize/seed"
)

type nodeKind uint8

const (
	nullNode    nodeKind = iota
	cellNode             // a CSV cell that is not empty
	surplusNode          // a CSV cell beyond the last column
	bytesNode            // text or bytes that are never NULL
	stringNode           // this and the rest are JSON, whose text is as written
	numberNode
	boolNode
	objectNode
	arrayNode
)

// node is a value in a record. What it holds follows it.
type node struct {
	kind      nodeKind
	size      int // with all that it holds
	key, text []byte
}

// record is one row of a file in any format. It is valid until the next is read.
type record struct {
	nodes []node // an object, or none if the text cannot be split
	// flaw says how the record is malformed, if it is.
	flaw, hint   string
	path         string
	raw          []byte
	line, offset int // where raw starts, and the flaw in raw
}

func (r *record) pos() diag.Pos { return seed.PosIn(r.path, r.raw, max(1, r.line), r.offset) }

func (r *record) refusal(flaw, hint string) error {
	return diag.Errorf(r.pos(), "%s", flaw).WithHint("%s", cmp.Or(hint, "correct the file, or keep such lines with mode => 'PERMISSIVE'"))
}

// value returns a scalar's text, without JSON's quotes and escapes.
func (n *node) value() []byte {
	if n.kind != stringNode {
		return n.text
	}
	return unquote(n.text)
}

func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	_ = json.Unmarshal(quoted, &text) // the parser has checked it
	return []byte(text)
}

const hexDigits = "0123456789ABCDEF"

// appendQuoted appends valid UTF-8 as a JSON string.
func appendQuoted[Text string | []byte](out []byte, text Text) []byte {
	out = append(out, '"')
	start := 0
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			out, start = append(append(out, text[start:i]...), '\\'), i
		case c < ' ':
			out, start = append(append(out, text[start:i]...), '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15]), i+1
		}
	}
	return append(append(out, text[start:]...), '"')
}

// appendKey starts a member of the object that out ends in.
func appendKey[Text string | []byte](out []byte, key Text) []byte {
	return append(appendQuoted(appendComma(out), key), ':')
}

func appendComma(out []byte) []byte {
	if last := out[len(out)-1]; last != '{' && last != '[' {
		return append(out, ',')
	}
	return out
}

// appendJSON appends the value that nodes starts with as compact JSON.
func appendJSON(out []byte, nodes []node) []byte {
	switch n := &nodes[0]; {
	case n.kind == nullNode:
		return append(out, "null"...)
	case n.kind == objectNode:
		out = append(out, '{')
		for at := 1; at < n.size; at += nodes[at].size {
			out = appendJSON(appendKey(out, nodes[at].key), nodes[at:])
		}
		return append(out, '}')
	case n.kind == arrayNode:
		out = append(out, '[')
		for at := 1; at < n.size; at += nodes[at].size {
			out = appendJSON(appendComma(out), nodes[at:])
		}
		return append(out, ']')
	case n.kind == boolNode || n.kind == numberNode && specialNumber(n.text) == "":
		return append(out, n.text...)
	default:
		return appendQuoted(out, n.value())
	}
}
