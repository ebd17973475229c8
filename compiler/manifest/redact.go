package manifest

import (
	"bytes"
	"encoding/json"
	"strings"

	"xform/compiler/project"
	"xform/compiler/value"
)

// redact masks the secrets in a run of whole JSON tokens. A password may be as short as "test" or
// "1", so it changes only strings, and not those that hold the document together.
func redact(p *project.Project, data []byte) []byte {
	if len(p.Secrets) == 0 {
		return data
	}
	if text := string(data); p.Redact(text) == text {
		return data
	}
	out := make([]byte, 0, len(data))
	var key string
	for {
		start := bytes.IndexByte(data, '"')
		if start < 0 {
			return append(out, data...)
		}
		end := stringEnd(data, start)
		token := data[start:end]
		out, data = append(out, data[:start]...), data[end:]
		text := string(token[1 : len(token)-1])
		if strings.Contains(text, `\`) {
			_ = json.Unmarshal(token, &text) // this package wrote it, so it is valid
		}
		switch {
		case bytes.HasPrefix(data, []byte(":")):
			key, out = text, append(out, token...)
		case isStructural(key):
			out = append(out, token...)
		default:
			out = value.AppendJSONString(out, p.Redact(text))
		}
	}
}

func stringEnd(data []byte, start int) int {
	i := start + 1
	for ; data[i] != '"'; i++ {
		if data[i] == '\\' {
			i++
		}
	}
	return i + 1
}

// isStructural reports the keys whose values are IDs, times or words of dbt's schemas.
func isStructural(key string) bool {
	switch key {
	case "unique_id", "nodes", "macros", "attached_node", "resource_type", "materialized", "status", "which", "access",
		"severity", "on_configuration_change", "period", "format", "type", "language", "dbt_schema_version", "dbt_version",
		"generated_at", "invocation_started_at", "run_started_at", "started_at", "completed_at", "max_loaded_at",
		"snapshotted_at", "successful", "failed", StateKey:
		return true
	}
	return false
}
