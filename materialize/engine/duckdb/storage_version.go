package duckdb

import (
	"fmt"
	"regexp"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/sqlscan"
)

// explainStorageVersion names the setting that lets a file hold a newer type, and moves the
// message to where the SQL names that type.
func explainStorageVersion(message *diag.Message, sql diag.Text) {
	needed := regexp.MustCompile(`(?:prior to|requires?[^(]*?) (v\d+\.\d+\.\d+)`).FindStringSubmatch(message.Text)
	if needed == nil {
		return
	}
	message.Hint = fmt.Sprintf("cast the column to another type, such as JSON; or set `config_options: {storage_compatibility_version: %s}` in the profile's "+
		"target before the file is made. To upgrade this one, `ATTACH 'file' (STORAGE_VERSION '%[1]s')` in DuckDB and create a table in it. "+
		"Older programs then cannot open it", needed[1])
	_, problem, _ := strings.Cut(message.Text, ": ")
	kind, _, _ := strings.Cut(problem, " ")
	for token := range sqlscan.Tokens(sql.Body) {
		if token.Is(strings.ToLower(kind)) && !message.Pos.Known() {
			message.Pos = sql.ErrorAt(token.Start, "").Pos
		}
	}
}
