package seed

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"xform/compiler/diag"
)

// class is the kind of value that every cell of a column so far has been.
type class uint8

const (
	missing class = iota
	numeric
	boolean
	date
	timestamp    // 2024-01-31 12:00:00
	isoTimestamp // 2024-01-31T12:00:00Z; dbt reads a mix of the two as text
	textual
)

// column gathers what a column's cells say about its type.
type column struct {
	name     string
	declared string
	class    class
	numbers  numbers
	zones    zones
	// untidy is set by padding, or by a spelling of null that DuckDB is not told about.
	untidy bool
	// nullWord gives the place of the first "null" or "Null".
	nullWord func() diag.Pos

	// These are known once the type is settled.
	isText bool
	// expands is true if exponents are written out, which DuckDB's casts to exact types need.
	expands bool
}

func newColumn(name, declared string) column {
	c := column{name: name, declared: strings.TrimSpace(declared)}
	if c.declared != "" {
		c.class = textual // there is nothing to infer
	}
	return c
}

func isNullWord(text []byte) bool {
	return len(text) == 4 && text[0]|0x20 == 'n' && bytes.EqualFold(text, []byte("null"))
}

// observe takes in a cell that is not empty, which is cell i of the reader's row.
func (c *column) observe(text []byte, r *reader, i int) {
	if first, last := text[0], text[len(text)-1]; first <= ' ' || last <= ' ' || first >= utf8.RuneSelf || last >= utf8.RuneSelf {
		trimmed := bytes.TrimSpace(text)
		c.untidy = c.untidy || len(trimmed) < len(text)
		if len(trimmed) == 0 || isNullWord(trimmed) {
			return
		}
		text = trimmed
	}
	switch {
	case isNullWord(text):
		c.observeNull(string(text), r, i)
	case c.class == missing:
		for c.class = numeric; !c.accepts(text); {
			c.class++
		}
	case c.class != textual && !c.accepts(text):
		c.class = textual
	}
}

func (c *column) observeNull(word string, r *reader, i int) {
	switch {
	case word == "NULL":
	case word != "null" && word != "Null":
		c.untidy = true
	case c.nullWord == nil:
		// A position holds a byte for each line above it, so it is made only if it is shown.
		row, line, offset := slices.Clone(r.row), r.line, r.cells[i].start
		c.nullWord = func() diag.Pos { return r.posIn(row, line, offset) }
	}
}

func (c *column) accepts(text []byte) bool {
	switch c.class {
	case numeric:
		return c.numbers.add(text)
	case boolean:
		return len(text) == 4 && bytes.EqualFold(text, []byte("true")) || len(text) == 5 && bytes.EqualFold(text, []byte("false"))
	case date:
		rest, ok := cutDate(text)
		return ok && len(rest) == 0
	case timestamp:
		return isTimestamp(text)
	case isoTimestamp:
		return c.zones.add(text)
	default:
		return true
	}
}

func (c *column) mayGroupThousands() bool {
	return c.class == numeric && c.numbers.grouped && !c.numbers.ungrouped
}

func (c *column) keepsNullWord() bool { return c.isText && c.nullWord != nil }

// settle returns the column's type once every cell has been observed.
func (c *column) settle() string {
	sqlType := c.declared
	if sqlType == "" {
		sqlType = c.inferred()
		c.expands = c.class == numeric && c.numbers.exponent && sqlType != "DOUBLE"
	}
	name, size, _ := strings.Cut(strings.ToLower(sqlType), "(")
	words := strings.Fields(name)
	c.isText = len(words) > 0 && !strings.ContainsRune(name+size, '[') &&
		slices.Contains([]string{"varchar", "text", "string", "char", "character", "bpchar", "nvarchar", "nchar"}, words[0])
	return sqlType
}

func (c *column) inferred() string {
	switch c.class {
	case missing:
		return "INTEGER"
	case numeric:
		return c.numbers.sqlType()
	case boolean:
		return "BOOLEAN"
	case date:
		return "DATE"
	case timestamp:
		return "TIMESTAMP"
	case isoTimestamp:
		return c.zones.sqlType()
	default:
		return "VARCHAR"
	}
}
