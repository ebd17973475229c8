package manifest

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/value"
)

// PastRun is an earlier command, as its run_results.json tells of it.
type PastRun struct {
	Command string      // such as "build"
	Args    *value.Dict // its flags, under dbt's names
	// Masked names the Args that held a secret. They cannot be used again as they stand.
	Masked  []string
	Results []PastResult
}

// PastResult is how one node ended.
type PastResult struct {
	ID         string
	Status     graph.Status
	Done, Left []graph.Batch
}

// ReadRunResults reads a run_results.json that xform or dbt wrote.
func ReadRunResults(r io.Reader) (*PastRun, error) {
	var file struct {
		Metadata struct {
			Schema string `json:"dbt_schema_version"`
		}
		Args    json.RawMessage
		Results []struct {
			ID      string `json:"unique_id"`
			Status  graph.Status
			Batches struct{ Successful, Failed [][2]time.Time } `json:"batch_results"`
		}
	}
	if err := json.NewDecoder(r).Decode(&file); err != nil {
		return nil, fmt.Errorf("run_results.json is damaged: %w", err)
	}
	if !strings.Contains(file.Metadata.Schema, "/run-results/") {
		return nil, fmt.Errorf("run_results.json does not hold the results of a run: its schema is '%s'", file.Metadata.Schema)
	}
	run := &PastRun{Args: value.NewDict()}
	if args, err := value.ParseJSON(file.Args); err == nil {
		run.Args.Update(asDict(args))
	}
	run.Command, _ = run.Args.At("which").(string)
	for name, arg := range run.Args.All() {
		if strings.Contains(value.Str(arg), project.Mask) {
			run.Masked = append(run.Masked, value.Str(name))
		}
	}
	for _, result := range file.Results {
		run.Results = append(run.Results, PastResult{result.ID, result.Status, batches(result.Batches.Successful), batches(result.Batches.Failed)})
	}
	return run, nil
}

func batches(ranges [][2]time.Time) (list []graph.Batch) {
	for _, r := range ranges {
		list = append(list, graph.Batch{Start: r[0].UTC(), End: r[1].UTC()})
	}
	return list
}
