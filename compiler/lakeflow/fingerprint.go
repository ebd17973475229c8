package lakeflow

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

// fingerprint hashes the code with its parameters pasted in, so variables count through their effect.
func (t *table) fingerprint() graph.Fingerprint {
	var body []any
	if t.Kind != StreamingTable {
		body = append(body, t.Query.code())
	}
	for _, flow := range slices.SortedFunc(slices.Values(t.flows), func(a, b *Flow) int { return strings.Compare(a.Name, b.Name) }) {
		body = append(body, flow.Name, flow.Once, flow.In, flow.Query.code())
		if cdc := flow.CDC; cdc != nil {
			body = append(body, cdc.Keys, cdc.IgnoreNulls, cdc.Columns, cdc.History, cdc.Track,
				sqlscan.Normalize(cdc.Sequence.Body), sqlscan.Normalize(cdc.DeleteWhen.Body), sqlscan.Normalize(cdc.TruncateWhen.Body))
		}
	}
	// The parents count because a name may come to mean another node.
	config := []any{t.Kind, t.Properties, t.PartitionBy, t.ClusterBy, t.Location, t.folder.At("full_refresh"), t.node.DependsOn}
	for _, c := range t.Columns {
		config = append(config, c.Name, c.Type, c.NotNull, sqlscan.Normalize(c.Generated.Body))
	}
	for _, e := range t.node.Config.Expectations {
		config = append(config, e.Name, e.Action, sqlscan.Normalize(e.Condition.Body))
	}
	return graph.Fingerprint{Body: hash(body...), Config: hash(config...), Relation: hash(t.Name.bare(), t.In, t.Private, value.Str(t.folder.At("schema")))}
}

func (q *Query) code() string {
	if q == nil {
		return ""
	}
	return q.Code
}

// hash takes plain values and pointers to them, which JSON spells in one way.
func hash(parts ...any) string {
	encoded, _ := json.Marshal(parts) // none of them can fail
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:16])
}

// details gives the dataset's own statement as its code, for a file may hold many.
func (t *table) details() *value.Dict {
	language := "sql"
	if isPython(t.Pos.File) {
		language = "python"
	}
	sum := sha256.Sum256([]byte(t.Code))
	return value.NewDict("raw_code", t.Code, "language", language, "checksum", value.NewDict("name", "sha256", "checksum", hex.EncodeToString(sum[:])))
}
