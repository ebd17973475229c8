package lakeflow

import (
	"regexp"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/sqlscan"
)

// isPipelineSQL tells a pipeline's file from a dbt model. For nearly every model the first token
// settles it.
func isPipelineSQL(file *diag.File) bool {
	scanner := sqlscan.NewSparkScanner(file.Text)
	first := scanner.Next()
	notebook := isNotebook(file.Text)
	if !notebook && !first.IsAny("create", "apply", "auto", "set", "use") {
		return false
	}
	for token := range sqlscan.SparkTokens(file.Text) {
		if rest := file.Text[token.Start:]; strings.HasPrefix(rest, "{{") || strings.HasPrefix(rest, "{%") {
			return notebook
		}
	}
	onlySettings := true
	for _, statement := range statementsOf(file) {
		scanner := sqlscan.NewSparkScanner(statement.Body)
		verb := scanner.Next()
		onlySettings = onlySettings && verb.IsAny("set", "use")
		if verb.IsAny("apply", "auto") || verb.Is("create") && namesPipelineObject(&scanner) {
			return true
		}
	}
	return onlySettings
}

// namesPipelineObject looks at the words after CREATE, and lets a misspelt one pass.
func namesPipelineObject(scanner *sqlscan.Scanner) bool {
	for range 5 {
		switch token := scanner.Next(); {
		case token.IsAny("refresh", "streaming", "live", "materialized", "view", "flow", "private"):
			return true
		case token.Kind != sqlscan.Word || token.IsAny("table", "macro", "function", "as"):
			return false
		}
	}
	return false
}

// isPipelinePython leaves out dbt's Python models, which may import another library named dlt.
func isPipelinePython(code string) bool {
	if !strings.Contains(code, "dlt") && !strings.Contains(code, "pipelines") {
		return false
	}
	imports := regexp.MustCompile(`(?m)^\s*(import\s+([\w. ]+,\s*)*(dlt|pyspark\.pipelines)\b|from\s+(dlt|pyspark\.pipelines)\s+import\b|from\s+pyspark\s+import\s+(\([^)]*|.*)\bpipelines\b)`)
	return imports.MatchString(code) && !regexp.MustCompile(`(?m)^def\s+model\s*\(\s*dbt\b`).MatchString(code)
}
