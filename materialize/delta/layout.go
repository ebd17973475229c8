package delta

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/storage"
)

// layout is the columns of a Parquet file. Files that have the same ones share it.
type layout struct {
	columns *dataType
	names   map[string]string // by field ID
}

// footersPerQuery bounds the memory that reading footers takes.
const footersPerQuery = 2000

func pathList(paths []string) string {
	return "[" + joined(paths, func(path string) string { return sqlscan.QuoteString(sqlscan.EscapeGlob(path)) }) + "]"
}

// localFiles returns where DuckDB finds each file.
func (s *snapshot) localFiles(ctx context.Context, files []*file) ([]string, error) {
	store, locations := &s.table.lake.store, make([]string, len(files))
	var err error
	for i := 0; i < len(files) && err == nil; i++ {
		if locations[i] = files[i].location; !storage.IsURL(locations[i]) {
			_, err = store.Stat(ctx, locations[i])
		}
	}
	if err == nil {
		locations, err = store.Local(ctx, locations)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errorf("a data file of version %d of %s is missing: %v", s.version, s.table.Location, err).
			WithHint("it was vacuumed, or the table was copied without it")
	}
	return locations, err
}

// layoutsOf reads the footers of files, each once.
func (l *Lake) layoutsOf(ctx context.Context, conn Runner, paths []string) ([]*layout, error) {
	unread := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		_, known := l.layouts.Load(path)
		return known
	})
	slices.Sort(unread)
	shared := map[string]*layout{}
	for some := range slices.Chunk(slices.Compact(unread), footersPerQuery) {
		rows, err := run(ctx, conn, `select file_name, to_json(list([name, duckdb_type, cast(field_id as varchar)] order by column_id) filter (column_id > 0))
			from parquet_schema(%s) group by file_name`, pathList(some))
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			path, elements := graph.CellText(row[0], ""), graph.CellText(row[1], "")
			if shared[elements] == nil {
				if shared[elements], err = readLayout(ctx, conn, path, elements); err != nil {
					return nil, err
				}
			}
			l.layouts.Store(path, shared[elements])
		}
	}
	layouts := make([]*layout, len(paths))
	for i, path := range paths {
		known, found := l.layouts.Load(path)
		if !found {
			return nil, errorf("DuckDB cannot open %s under that name", path)
		}
		layouts[i] = known.(*layout)
	}
	return layouts, nil
}

// readLayout describes a file. elements is JSON with the name, the type and the ID of each.
func readLayout(ctx context.Context, conn Runner, path, elements string) (*layout, error) {
	var parsed [][3]string
	if err := json.Unmarshal([]byte(elements), &parsed); err != nil {
		return nil, err
	}
	found := &layout{names: map[string]string{}}
	for _, element := range parsed {
		if element[2] != "" {
			found.names[element[2]] = element[0]
		}
	}
	columns, err := describe(ctx, conn, "from read_parquet("+pathList([]string{path})+", hive_partitioning = false)")
	found.columns = structOf(columns)
	return found, err
}

func describe(ctx context.Context, conn Runner, query string) ([]graph.Field, error) {
	rows, err := run(ctx, conn, "describe %s", query)
	columns := make([]graph.Field, len(rows))
	for i, row := range rows {
		columns[i] = graph.Field{Name: graph.CellText(row[0], ""), Type: graph.CellText(row[1], "")}
	}
	return columns, err
}
