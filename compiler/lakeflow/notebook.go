package lakeflow

import (
	"strings"

	"xform/compiler/diag"
	"xform/compiler/sqlscan"
)

// isNotebook reports whether the text is a Databricks notebook, exported as source.
func isNotebook(text string) bool {
	return strings.HasPrefix(strings.TrimLeft(text, " \t\n"), "-- Databricks notebook source")
}

// statementsOf splits a file at its semicolons and at the ends of a notebook's cells.
func statementsOf(file *diag.File) (statements []diag.Text) {
	start, offset := 0, 0
	cut := func() {
		statements = append(statements, sqlscan.SplitSpark(diag.Copied(file.Text[start:offset], file.At(start)))...)
		start = offset
	}
	for line := range strings.Lines(file.Text) {
		if strings.TrimSpace(line) == "-- COMMAND ----------" {
			cut()
		}
		offset += len(line)
	}
	cut()
	return statements
}

// skippedCells warns of the cells in another language. A pipeline passes over them on Databricks too.
func skippedCells(file *diag.File) (warnings diag.List) {
	offset, cellStart := 0, true
	for line := range strings.Lines(file.Text) {
		magic, isMagic := strings.CutPrefix(line, "-- MAGIC")
		switch words := strings.Fields(magic); {
		case strings.HasPrefix(line, "-- COMMAND -"):
			cellStart = true
		case isMagic && cellStart && len(words) > 0:
			if cellStart = false; strings.HasPrefix(words[0], "%") && !strings.HasPrefix(words[0], "%md") {
				warning := diag.Warnf(file.At(offset), "this %s cell is not run", words[0]).WithHint("a pipeline runs only the SQL cells of a SQL notebook")
				warning.Event = "NotebookCellSkipped"
				warnings.Add(warning)
			}
		}
		offset += len(line)
	}
	return warnings
}
