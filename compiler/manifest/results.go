package manifest

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/value"
)

// WriteRunResults writes run_results.json.
func WriteRunResults(w io.Writer, p *project.Project, results []*graph.Result, elapsed time.Duration) error {
	args := value.NewDict("which", p.Options.Invocation.Command)
	args.Update(p.Options.Invocation.Args)
	head := value.NewDict("metadata", metadata(RunResultsSchema, p), "args", args, "elapsed_time", elapsed.Seconds())
	return writeResults(w, p, head, results, runResult)
}

// WriteSources writes sources.json from the results of freshness checks.
func WriteSources(w io.Writer, p *project.Project, results []*graph.Result, elapsed time.Duration) error {
	checked := slices.DeleteFunc(slices.Clone(results), func(r *graph.Result) bool {
		return r.Node.Kind != graph.Source || r.Status == graph.Skipped
	})
	return writeResults(w, p, value.NewDict("metadata", metadata(SourcesSchema, p), "elapsed_time", elapsed.Seconds()), checked, freshnessResult)
}

func writeResults(w io.Writer, p *project.Project, head *value.Dict, results []*graph.Result, encode func([]byte, *graph.Result) []byte) error {
	opening := redact(p, value.AppendJSON(nil, head))
	pieces := []piece{constant(string(opening[:len(opening)-1]) + `,"results":[`)}
	return stream(w, slices.Concat(pieces, chunks(p, results, func(buf []byte, r *graph.Result) []byte {
		return encode(appendComma(buf), r)
	}), []piece{constant("]}\n")}))
}

// appendFields appends key, value, key, value... to an open object.
func appendFields(buf []byte, pairs ...any) []byte {
	for pair := range slices.Chunk(pairs, 2) {
		buf = value.AppendJSON(appendKey(buf, pair[0].(string)), pair[1])
	}
	return buf
}

func runResult(buf []byte, r *graph.Result) []byte {
	var failures, compiled, batches any
	if r.Failures != nil {
		failures = *r.Failures
	}
	if r.Node.Kind != graph.Seed {
		compiled = r.SQL != ""
	}
	if len(r.Done)+len(r.Left) > 0 {
		batches = value.NewDict("successful", batchList(r.Done), "failed", batchList(r.Left))
	}
	buf = appendFields(append(buf, '{'), "unique_id", r.Node.ID, "status", string(r.Status), "message", optional(message(r)),
		"failures", failures, "compiled", compiled, "compiled_code", optional(r.SQL),
		"relation_name", optional(relationName(r.Node)), "batch_results", batches)
	return append(appendExecution(buf, r), '}')
}

func message(r *graph.Result) string {
	if r.Err == nil {
		return r.Message
	}
	if text := r.Err.Error(); r.Message == "" || strings.Contains(text, r.Message) {
		return text
	}
	return r.Message + "\n" + r.Err.Error()
}

func batchList(batches []graph.Batch) (list value.Tuple) {
	for _, batch := range batches {
		list = append(list, value.Tuple{zoned(batch.Start), zoned(batch.End)})
	}
	return list
}

func appendExecution(buf []byte, r *graph.Result) []byte {
	seconds := 0.0
	buf = append(appendKey(buf, "timing"), '[')
	if !r.Started.IsZero() && !r.Finished.IsZero() {
		seconds = r.Finished.Sub(r.Started).Seconds()
		rendered := timestamp(cmp.Or(r.Rendered, r.Started))
		buf = appendFields(append(buf, '{'), "name", "compile", "started_at", timestamp(r.Started), "completed_at", rendered)
		buf = appendFields(append(buf, "},{"...), "name", "execute", "started_at", rendered, "completed_at", timestamp(r.Finished))
		buf = append(buf, '}')
	}
	buf = appendFields(append(buf, ']'), "thread_id", "Thread-"+strconv.Itoa(r.Worker+1)+" (worker)", "execution_time", seconds)
	buf = append(appendKey(buf, "adapter_response"), '{')
	if r.Err == nil && r.Status != graph.Skipped {
		buf = appendFields(buf, "_message", "OK")
	}
	if r.RowsAffected != nil {
		buf = appendFields(buf, "rows_affected", *r.RowsAffected)
	}
	return append(buf, '}')
}

func freshnessResult(buf []byte, r *graph.Result) []byte {
	buf = appendFields(append(buf, '{'), "unique_id", r.Node.ID)
	if r.Status == graph.RuntimeError || r.CheckedAt.IsZero() {
		return append(appendFields(buf, "error", optional(message(r)), "status", string(graph.RuntimeError)), '}')
	}
	status := r.Status
	if status.Failed() {
		status = graph.Error
	}
	// A source without rows was loaded in the year 1, which a Duration cannot span.
	age := float64(r.CheckedAt.UnixMicro()-r.LoadedAt.UnixMicro()) / 1e6
	buf = appendFields(buf, "max_loaded_at", zoned(r.LoadedAt), "snapshotted_at", zoned(r.CheckedAt),
		"max_loaded_at_time_ago_in_s", age, "status", string(status), "criteria", criteria(r.Node.Freshness))
	return append(appendExecution(buf, r), '}')
}
