package adapter

import (
	"math"
	"strings"
	"unicode/utf8"

	"xform/compiler/jinja"
	"xform/compiler/value"
)

const ellipsis = "..."

func (t *table) printer(name string) jinja.Builtin {
	return func(a jinja.Args) any {
		var text string
		switch name {
		case "print_csv":
			text = t.csv(a.Accept("delimiter?").StrOr(0, ","))
		case "print_json":
			text = t.json(a.Accept("key?", "newline?", "indent?"))
		case "print_structure":
			text = t.String()
		default:
			a = a.Accept("max_rows?", "max_columns?", "output?", "max_column_width?", "locale?", "max_precision?")
			text = t.markdown(printLimits{limitOf(a, 0, 20), limitOf(a, 1, 6), limitOf(a, 3, 20), limitOf(a, 5, 3)})
		}
		t.print(strings.TrimSuffix(text, "\n"))
		return nil
	}
}

type printLimits struct{ rows, columns, width, places int }

// limitOf reads an argument for which None means no limit.
func limitOf(a jinja.Args, i, fallback int) int {
	if a.Or(i, fallback) == nil {
		return math.MaxInt
	}
	return max(0, a.IntOr(i, fallback))
}

// String describes the columns, as in agate.
func (t *table) String() string {
	cells := make([]value.Tuple, len(t.names))
	for i, name := range t.names {
		cells[i] = value.Tuple{name, string(t.kinds[i])}
	}
	structure := t.derive([]any{"column", "data_type"}, []cellKind{textKind, textKind}, cells)
	return structure.markdown(printLimits{math.MaxInt, math.MaxInt, math.MaxInt, 0})
}

func (t *table) markdown(limits printLimits) string {
	shown := min(t.Len(), limits.rows)
	lines := make([]string, shown+2, shown+3)
	if shown < t.Len() {
		lines = append(lines, "")
	}
	for i := range t.names {
		if i > limits.columns {
			break
		}
		texts := append([]string{value.Str(t.names[i]), ""}, cellTexts(t.cells(i)[:shown], t.kinds[i], limits.places)...)
		width := 0
		for row, text := range texts {
			if i == limits.columns {
				text = ellipsis
			} else if runes := []rune(text); len(runes) > limits.width {
				text = string(runes[:max(0, limits.width-len(ellipsis))]) + ellipsis
			}
			texts[row], width = text, max(width, utf8.RuneCountInString(text))
		}
		texts[1] = strings.Repeat("-", width)
		texts = append(texts, ellipsis)
		for row := range lines {
			padding := strings.Repeat(" ", max(0, width-utf8.RuneCountInString(texts[row])))
			if t.kinds[i] == textKind {
				lines[row] += "| " + texts[row] + padding + " "
			} else {
				lines[row] += "| " + padding + texts[row] + " "
			}
		}
	}
	return strings.Join(lines, "|\n") + "|\n"
}

// cellTexts gives all numbers of a column the same number of places.
func cellTexts(cells []any, kind cellKind, maxPlaces int) []string {
	places, cut := decimalPlaces(cells), ""
	if places > maxPlaces {
		places, cut = maxPlaces, "…"
	}
	texts := make([]string, len(cells))
	for i, cell := range cells {
		if number, ok := value.AsDecimal(cell); ok && kind == numberKind {
			texts[i] = groupThousands(number.Round(places).Fixed()) + cut
		} else {
			texts[i] = textOf(cell)
		}
	}
	return texts
}

// decimalPlaces returns how many digits after the point the most exact of the cells needs.
func decimalPlaces(cells []any) (places int) {
	for _, cell := range cells {
		if number, ok := cell.(value.Decimal); ok {
			_, fraction, _ := strings.Cut(number.Fixed(), ".")
			places = max(places, len(strings.TrimRight(fraction, "0")))
		}
	}
	return places
}

func groupThousands(number string) string {
	whole, _, _ := strings.Cut(number, ".")
	for at := len(whole) - 3; at > 0 && number[at-1] != '-'; at -= 3 {
		number = number[:at] + "," + number[at:]
	}
	return number
}

func (t *table) csv(delimiter string) string {
	var out strings.Builder
	write := func(cells value.Tuple, kinds []cellKind) {
		for i, cell := range cells {
			text := textOf(cell)
			if kinds != nil && kinds[i] != numberKind {
				text = textOf(kinds[i].jsonify(cell))
			}
			if strings.ContainsAny(text, delimiter+"\"\r\n") || text == "" && len(cells) == 1 {
				text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
			}
			if i > 0 {
				out.WriteString(delimiter)
			}
			out.WriteString(text)
		}
		out.WriteByte('\n')
	}
	write(t.names, nil)
	for i := range t.Len() {
		write(t.row(i), t.kinds)
	}
	return out.String()
}

func (t *table) json(a jinja.Args) string {
	indent := max(0, a.IntOr(2, 0))
	jinja.CheckText(indent)
	dump := func(v any) string {
		text, err := value.Dumps(v, value.DumpOptions{Pretty: a.At(2) != nil, Indent: strings.Repeat(" ", indent)})
		if err != nil {
			jinja.Raise("%s", err)
		}
		return text
	}
	objects := make([]any, t.Len())
	for row := range objects {
		object := value.NewDictSized(len(t.names))
		for i, cell := range t.row(row) {
			object.Set(t.names[i], t.kinds[i].jsonify(cell))
		}
		objects[row] = object
	}
	switch {
	case a.At(0) != nil:
		keyed := value.NewDict()
		for row, key := range t.keys(a, a.At(0)) {
			if keyed.Set(value.Str(key), objects[row]); keyed.Len() <= row {
				jinja.Raise("the key %s is not unique", value.Repr(key))
			}
		}
		return dump(keyed)
	case a.Bool(1):
		var out strings.Builder
		for _, object := range objects {
			out.WriteString(dump(object) + "\n")
		}
		return out.String()
	}
	return dump(value.NewList(objects...))
}
