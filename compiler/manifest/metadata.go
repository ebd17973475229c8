package manifest

import (
	"os"
	"slices"
	"strings"
	"time"

	"xform/compiler/project"
	"xform/compiler/value"
)

// The schemas that the artifacts follow.
const (
	ManifestSchema   = "https://schemas.getdbt.com/dbt/manifest/v12.json"
	RunResultsSchema = "https://schemas.getdbt.com/dbt/run-results/v6.json"
	SourcesSchema    = "https://schemas.getdbt.com/dbt/sources/v3.json"
	CatalogSchema    = "https://schemas.getdbt.com/dbt/catalog/v1.json"
)

// AppendMetadata appends the object that every artifact has under `metadata`.
func AppendMetadata(buf []byte, schemaURL string, p *project.Project) []byte {
	return value.AppendJSON(buf, metadata(schemaURL, p))
}

func metadata(schemaURL string, p *project.Project) *value.Dict {
	env := value.NewDict()
	for _, variable := range slices.Sorted(slices.Values(os.Environ())) {
		if custom, ok := strings.CutPrefix(variable, "DBT_ENV_CUSTOM_ENV_"); ok {
			name, text, _ := strings.Cut(custom, "=")
			env.Set(name, text)
		}
	}
	invocation := p.Options.Invocation
	return value.NewDict("dbt_schema_version", schemaURL, "dbt_version", project.DbtVersion, "generated_at", timestamp(time.Now()),
		"invocation_id", optional(invocation.ID), "invocation_started_at", timestamp(invocation.Started), "env", env)
}
