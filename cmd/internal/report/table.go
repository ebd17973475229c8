package report

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/value"
)

// maxCell is how many characters of a value a table shows.
const maxCell = 80

// Table lays rows out in columns.
func Table(rows *graph.Rows) string {
	lines := make([][]string, 1, len(rows.Values)+1)
	for _, field := range rows.Fields {
		lines[0] = append(lines[0], printable(field.Name))
	}
	for _, row := range rows.Values {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = printable(graph.CellText(cell, rows.Fields[i].Type))
		}
		lines = append(lines, cells)
	}
	widths := make([]int, len(rows.Fields))
	for _, cells := range lines {
		for i, cell := range cells {
			widths[i] = max(widths[i], diag.Width(cell))
		}
	}
	var out strings.Builder
	for n, cells := range lines {
		for i, cell := range cells {
			out.WriteString("| " + cell + strings.Repeat(" ", widths[i]-diag.Width(cell)+1))
		}
		out.WriteString("|\n")
		if n == 0 {
			for _, width := range widths {
				out.WriteString("| " + strings.Repeat("-", width) + " ")
			}
			out.WriteString("|\n")
		}
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// printable is escaped for a value, which it cuts at maxCell characters.
func printable(text string) string {
	shown := 0
	for i := range text {
		if shown++; shown > maxCell {
			return escaped(text[:i]) + "…"
		}
	}
	return escaped(text)
}

// escaped keeps text on one line, and from steering the terminal.
func escaped(text string) string {
	var out []byte
	for _, r := range text {
		switch {
		case r == '\n':
			out = append(out, `\n`...)
		case unicode.IsControl(r):
			out = value.AppendEscape(out, r)
		default:
			out = append(out, string(r)...)
		}
	}
	return string(out)
}

// Records returns rows as a list of objects, for JSON.
func Records(rows *graph.Rows) *value.List {
	records := value.NewList()
	for _, row := range rows.Values {
		record := value.NewDict()
		for i, cell := range row {
			record.Set(rows.Fields[i].Name, jsonCell(cell, rows.Fields[i].Type))
		}
		records.Items = append(records.Items, record)
	}
	return records
}

func jsonCell(cell any, sqlType string) any {
	switch cell := cell.(type) {
	case *value.List:
		items := value.NewList()
		for _, item := range cell.Items {
			items.Items = append(items.Items, jsonCell(item, ""))
		}
		return items
	case *value.Dict:
		members := value.NewDict()
		for key, item := range cell.All() {
			members.Set(key, jsonCell(item, ""))
		}
		return members
	case float64:
		text := graph.CellText(cell, sqlType)
		if math.IsNaN(cell) || math.IsInf(cell, 0) {
			return text // JSON has no such number, and null would say that there is no value
		}
		number, _ := strconv.ParseFloat(text, 64)
		return number
	case time.Time, time.Duration:
		return graph.CellText(cell, sqlType)
	}
	return cell
}
