package delta

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

const (
	filePrefix = "part-xform-"
	fileSize   = "512MB"
	// partitionsPerCopy keeps down the cost of DuckDB's COPY, which grows faster than their number.
	partitionsPerCopy = 1000
	// modelTag, on an add action, names the model that wrote the file.
	modelTag            = "xform.model"
	defaultStatsColumns = 32
)

// fitted returns the query of the batch in the table's columns and types.
func (w *Write) fitted() string {
	return scan{columns: w.next.schema}.selecting(func(f field) string {
		if own := w.batch.field(f.name); own != nil {
			return converter{}.convert("batch."+sqlscan.QuoteName(own.name), own.dataType, f.dataType)
		}
		return null(f.dataType)
	}) + " from " + w.Rows + " as batch"
}

// writeFiles stores the batch in the staging folder, and returns an add action for each file.
func (w *Write) writeFiles(ctx context.Context) ([]*file, error) {
	partitions := w.next.metadata.Partitions
	columns := scan{columns: w.next.schema}.selecting(func(f field) string {
		if slices.ContainsFunc(partitions, func(name string) bool { return strings.EqualFold(name, f.name) }) {
			return partitionSQL(f)
		}
		return sqlscan.QuoteName(f.name)
	})
	query := columns + " from (" + w.fitted() + ")"
	if len(partitions) == 0 || w.Count <= partitionsPerCopy {
		return w.copyRows(ctx, query, 0)
	}
	key := "hash(" + sqlscan.QuoteNames(partitions) + ")"
	counted, err := run(ctx, w.conn, "select approx_count_distinct(%s) from (%s)", key, query)
	if err != nil {
		return nil, err
	}
	distinct, _ := counted[0][0].(int)
	var files []*file
	for i, shares := 0, 1+distinct/partitionsPerCopy; i < shares && err == nil; i++ {
		var more []*file
		more, err = w.copyRows(ctx, fmt.Sprintf("from (%s) where %s %% %d = %d", query, key, shares, i), i)
		files = append(files, more...)
	}
	return files, err
}

// copyRows writes one share of the batch, in a folder of its own.
func (w *Write) copyRows(ctx context.Context, query string, share int) ([]*file, error) {
	partitions, options := w.next.metadata.Partitions, ""
	if len(partitions) > 0 {
		options = ", partition_by (" + sqlscan.QuoteNames(partitions) + ")"
	}
	folder := filepath.Join(w.staging.folder, strconv.Itoa(share))
	rows, err := run(ctx, w.conn, "copy (%s) to %s (format parquet, return_stats, file_size_bytes '%s', filename_pattern '%s{uuid}'%s)",
		query, sqlscan.QuoteString(folder), fileSize, filePrefix, options)
	files, now := make([]*file, 0, len(rows)), time.Now().UnixMilli()
	for _, row := range rows {
		// The columns are: the path, the counts of rows, bytes and footer bytes, statistics, partition values.
		path := graph.CellText(row[0], "")
		count, _ := row[1].(int)
		size, _ := row[2].(int)
		statistics, _ := row[4].(*value.Dict)
		f := &file{
			Path: uriOf(strings.TrimPrefix(path, folder+"/")), Partition: map[string]*string{}, Size: int64(size), Modified: &now,
			DataChange: true, Stats: w.next.stats(count, statistics), Tags: map[string]*string{modelTag: &w.Model}, location: path,
		}
		keys, _ := row[5].(*value.Dict)
		for _, name := range partitions {
			f.Partition[name] = nil
			if text, isText := keys.At(w.next.schema.field(name).name).(string); isText {
				f.Partition[name] = &text
			}
		}
		files = append(files, f)
	}
	return files, err
}

// partitionSQL spells a partition column as the log does.
func partitionSQL(f field) string {
	column := sqlscan.QuoteName(f.name)
	switch f.dataType.name {
	case "timestamp":
		return "strftime(timezone('UTC', " + column + "), '%Y-%m-%dT%H:%M:%S.%fZ')"
	case "float", "double":
		return "replace(replace(cast(" + column + " as varchar), 'inf', 'Infinity'), 'nan', 'NaN')"
	}
	return "cast(" + column + " as varchar)"
}

// stats turns DuckDB's statistics of a file into Delta's. Readers skip files by them, so a bound
// that is in any doubt is left out.
func (s *snapshot) stats(count int, byColumn *value.Dict) string {
	limit, err := strconv.Atoi(s.metadata.Configuration["delta.dataSkippingNumIndexedCols"])
	if err != nil {
		limit = defaultStatsColumns
	}
	least, greatest, nulls := map[string]any{}, map[string]any{}, map[string]any{}
	for _, f := range s.schema.fields {
		found, _ := byColumn.At(sqlscan.QuoteName(f.name)).(*value.Dict)
		if found == nil || f.dataType.plain == "" || len(nulls) == limit {
			continue
		}
		if n, err := strconv.Atoi(value.Str(found.At("null_count"))); err == nil {
			nulls[f.name] = n
		}
		if found.At("has_nan") == "true" || found.At("min_is_exact") != "true" || found.At("max_is_exact") != "true" {
			continue
		}
		low, high := bound(f.dataType, value.Str(found.At("min")), 0), bound(f.dataType, value.Str(found.At("max")), time.Millisecond-1)
		if low != nil && high != nil {
			least[f.name], greatest[f.name] = low, high
		}
	}
	text, _ := json.Marshal(map[string]any{"numRecords": count, "minValues": least, "maxValues": greatest, "nullCount": nulls}) // bound vets numbers
	return string(text)
}

// bound returns a least or a greatest value as JSON holds it, or nil. A time is cut to
// milliseconds after slack is added.
func bound(t *dataType, text string, slack time.Duration) any {
	switch {
	case t.name == "string":
		return text
	case t.name == "date":
		if _, err := time.Parse(time.DateOnly, text); err == nil {
			return text
		}
	case t.name == "timestamp":
		if at, err := time.Parse(time.DateTime+"Z07", text); err == nil && at.Add(slack).Year() < 10000 {
			return at.Add(slack).UTC().Format("2006-01-02T15:04:05.000Z")
		}
	case t.name == "float":
		if number, err := strconv.ParseFloat(text, 32); err == nil && !math.IsInf(number, 0) && !math.IsNaN(number) {
			return number
		}
	case family(t) == "number" && json.Valid([]byte(text)):
		return json.RawMessage(text)
	}
	return nil
}
