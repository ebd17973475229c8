package delta

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

const defaultCheckpointInterval = 10

// checkpointColumns returns the columns of a checkpoint. Those that xform writes have no
// deletion vectors and no sidecars.
func checkpointColumns(reading bool) []graph.Field {
	const texts = "MAP(VARCHAR, VARCHAR)"
	deletions, sidecar := "", []graph.Field(nil)
	if reading {
		deletions = `, deletionVector STRUCT(storageType VARCHAR, pathOrInlineDv VARCHAR, "offset" INTEGER, sizeInBytes INTEGER, cardinality BIGINT)`
		sidecar = []graph.Field{{Name: "sidecar", Type: "STRUCT(path VARCHAR)"}}
	}
	file := "STRUCT(path VARCHAR, partitionValues " + texts + ", size BIGINT, dataChange BOOLEAN, tags " + texts + deletions
	return append([]graph.Field{
		{Name: "txn", Type: "STRUCT(appId VARCHAR, version BIGINT, lastUpdated BIGINT)"},
		{Name: "add", Type: file + ", modificationTime BIGINT, stats VARCHAR)"},
		{Name: "remove", Type: file + ", deletionTimestamp BIGINT, extendedFileMetadata BOOLEAN)"},
		{Name: "metaData", Type: "STRUCT(id VARCHAR, name VARCHAR, description VARCHAR, format STRUCT(provider VARCHAR, options " + texts +
			"), schemaString VARCHAR, partitionColumns VARCHAR[], configuration " + texts + ", createdTime BIGINT)"},
		{Name: "protocol", Type: "STRUCT(minReaderVersion INTEGER, minWriterVersion INTEGER, readerFeatures VARCHAR[], writerFeatures VARCHAR[])"},
	}, sidecar...)
}

func (t *Table) readCheckpoint(ctx context.Context, conn Runner, version int) (actions []action, err error) {
	var locations []string
	for _, name := range t.checkpoints[version] {
		locations = append(locations, t.logFile(name))
	}
	if name := t.checkpoints[version][0]; strings.HasSuffix(name, ".json") {
		actions, err = t.readActions(ctx, name)
	} else {
		actions, err = t.readParquetActions(ctx, conn, locations)
	}
	var sidecars []string
	for _, next := range actions {
		if next.Sidecar != nil {
			sidecars = append(sidecars, resolve(t.logFile("_sidecars"), next.Sidecar.Path))
		}
	}
	if err != nil || sidecars == nil {
		return actions, err
	}
	more, err := t.readParquetActions(ctx, conn, sidecars)
	return append(actions, more...), err
}

func (t *Table) readParquetActions(ctx context.Context, conn Runner, locations []string) ([]action, error) {
	paths, err := t.lake.store.Local(ctx, locations)
	if err != nil {
		return nil, err
	}
	rows, err := run(ctx, conn, "select to_json(r) from read_parquet(%s, hive_partitioning = false, schema = map{%s}) as r", pathList(paths),
		joined(checkpointColumns(true), func(c graph.Field) string {
			return fmt.Sprintf("'%s': {name: '%[1]s', type: '%s', default_value: null}", c.Name, c.Type)
		}))
	actions := make([]action, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		err = json.Unmarshal([]byte(graph.CellText(rows[i][0], "")), &actions[i])
	}
	if err != nil {
		return nil, diag.Wrap(diag.Pos{}, err).WithNote(diag.Pos{}, "this is in the checkpoint %s", locations[0])
	}
	t.locateFiles(actions)
	return actions, nil
}

// checkpointDue reports whether enough commits have followed the last checkpoint.
func (s *snapshot) checkpointDue() bool {
	interval, err := strconv.Atoi(s.metadata.Configuration["delta.checkpointInterval"])
	if err != nil || interval < 1 {
		interval = defaultCheckpointInterval
	}
	last := 0
	for version := range s.table.checkpoints {
		last = max(last, version)
	}
	return s.version-last >= interval
}

// writeCheckpoint stores the snapshot in the log. It works in folder.
func (s *snapshot) writeCheckpoint(ctx context.Context, conn Runner, folder string) error {
	actions := []action{{Protocol: s.protocol}, {Metadata: s.metadata}}
	for _, app := range slices.Sorted(maps.Keys(s.txns)) {
		actions = append(actions, action{Txn: new(s.txns[app])})
	}
	for _, f := range s.files() {
		actions = append(actions, action{Add: f})
	}
	// Whoever vacuums the table needs the removals, until those expire.
	_, ownRetention := s.metadata.Configuration["delta.deletedFileRetentionDuration"]
	expired := time.Now().AddDate(0, 0, -7).UnixMilli()
	for _, key := range slices.Sorted(maps.Keys(s.removed)) {
		if ownRetention || s.removed[key].Deleted > expired {
			actions = append(actions, action{Remove: s.removed[key]})
		}
	}
	lines, written := filepath.Join(folder, "checkpoint.json"), filepath.Join(folder, "checkpoint.parquet")
	if err := os.WriteFile(lines, formatActions(actions), 0o666); err != nil {
		return err
	}
	if _, err := run(ctx, conn, "copy (from read_json(%s, format = 'newline_delimited', hive_partitioning = false, columns = {%s})) to %s (format parquet)",
		pathList([]string{lines}), joined(checkpointColumns(false), func(c graph.Field) string { return "'" + c.Name + "': '" + c.Type + "'" }),
		sqlscan.QuoteString(written)); err != nil {
		return err
	}
	content, err := os.ReadFile(written)
	if err != nil {
		return err
	}
	store := &s.table.lake.store
	err = store.Create(ctx, s.table.logFile(fmt.Sprintf("%0*d.checkpoint.parquet", versionDigits, s.version)), content)
	if errors.Is(err, fs.ErrExist) {
		return nil // another writer was first
	} else if err != nil {
		return err
	}
	return store.Replace(ctx, s.table.logFile("_last_checkpoint"), fmt.Appendf(nil, `{"version":%d,"size":%d}`, s.version, len(actions)))
}
