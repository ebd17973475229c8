package report

import (
	"strconv"
	"strings"
	"unicode"

	"xform/compiler/graph"
	"xform/compiler/value"
)

// CSV spells rows with a header line. NULL is an empty field, and an empty text is "".
func CSV(rows *graph.Rows) string {
	fields := make([]string, len(rows.Fields))
	for i, field := range rows.Fields {
		fields[i] = csvField(field.Name, "")
	}
	lines := []string{strings.Join(fields, ",")}
	for _, row := range rows.Values {
		for i, cell := range row {
			fields[i] = csvField(cell, rows.Fields[i].Type)
		}
		lines = append(lines, strings.Join(fields, ","))
	}
	return strings.Join(lines, "\n")
}

func csvField(cell any, sqlType string) string {
	text := graph.CellText(cell, sqlType)
	switch cell.(type) {
	case nil:
		return ""
	case *value.List, *value.Dict:
		text = string(value.AppendJSON(nil, jsonCell(cell, sqlType)))
	case string:
		if isFormula(text) {
			text = "'" + text
		}
	}
	// Some spreadsheets split at semicolons and tabs too.
	if text == "" || strings.ContainsAny(text, "\",;\t\r\n") {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return text
}

// isFormula reports text that a spreadsheet would evaluate. Japanese ones take the wide signs too.
func isFormula(text string) bool {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return false
	}
	text = strings.TrimLeftFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return strings.IndexAny(text, "=+-@＝＋－＠") == 0
}
