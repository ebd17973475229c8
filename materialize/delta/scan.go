package delta

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"xform/compiler/sqlscan"
)

// scan is the reading of some of a table's files.
type scan struct {
	*snapshot
	columns *dataType // as the query gives them
	// zone is that of the program that wrote timestamp partitions without one. The log does not record it.
	zone string
}

// scan returns a scan. With plainTimes its timestamps are in UTC and have no zone.
func (s *snapshot) scan(plainTimes bool) scan {
	if plainTimes {
		return scan{snapshot: s, columns: s.schema.withLeaves(withoutZone)}
	}
	return scan{snapshot: s, columns: asWritten(s.schema, false)}
}

// zonelessKey, in a column's metadata, says that a model gave its timestamps without a zone.
// Were they read back with one, they would compare wrongly with the model's outside UTC.
const zonelessKey = "xform.zoneless"

func asWritten(t *dataType, zoneless bool) *dataType {
	if t == nil || t.plain != "" && !zoneless {
		return t
	} else if t.plain != "" {
		return withoutZone(t)
	}
	out := &dataType{name: t.name, key: asWritten(t.key, zoneless), item: asWritten(t.item, zoneless)}
	for _, f := range t.fields {
		f.dataType = asWritten(f.dataType, f.metadata[zonelessKey] == true)
		out.fields = append(out.fields, f)
	}
	return out
}

func withoutZone(t *dataType) *dataType {
	if t.plain == zoned {
		return &dataType{name: t.name, plain: "TIMESTAMP"}
	}
	return t
}

func (s scan) noRows() string {
	return s.selecting(func(f field) string { return null(f.dataType) }) + " where false"
}

// group is files that one call of read_parquet reads.
type group struct {
	*layout
	files []*file
	paths []string
}

// query returns the query of the rows in files.
func (s scan) query(ctx context.Context, conn Runner, files []*file) (string, error) {
	if len(files) == 0 {
		return s.noRows(), nil
	}
	paths, err := s.localFiles(ctx, files)
	if err != nil {
		return "", err
	}
	layouts, err := s.table.lake.layoutsOf(ctx, conn, paths)
	if err != nil {
		return "", err
	}
	var groups []*group
	byLayout := map[*layout]*group{}
	for i, layout := range layouts {
		g := byLayout[layout]
		if g == nil {
			g = &group{layout: layout}
			byLayout[layout], groups = g, append(groups, g)
		}
		g.files, g.paths = append(g.files, files[i]), append(g.paths, paths[i])
	}
	queries := make([]string, len(groups))
	for i, g := range groups {
		if queries[i], err = s.groupQuery(ctx, g); err != nil {
			return "", err
		}
	}
	return union(queries), nil
}

// union joins queries in a balanced tree, since DuckDB limits the depth.
func union(queries []string) string {
	if half := len(queries) / 2; half > 0 {
		return "(" + union(queries[:half]) + ") union all (" + union(queries[half:]) + ")"
	}
	return queries[0]
}

func (s scan) selecting(value func(field) string) string {
	return "select " + joined(s.columns.fields, func(f field) string { return value(f) + " as " + sqlscan.QuoteName(f.name) })
}

func (s scan) groupQuery(ctx context.Context, g *group) (string, error) {
	var c converter
	switch s.mapping() {
	case "name":
		c.source = s.physicalName
	case "id":
		if len(g.names) == 0 {
			return "", errorf("%s maps its columns by ID, but %s has no IDs", s.table.Location, g.files[0].location)
		}
		c.source = func(f field) string { return g.names[fmt.Sprint(f.metadata["delta.columnMapping.id"])] }
	}
	// Under other names, no column hides file_index or file_row_number.
	aliases := make([]string, len(g.columns.fields))
	for i := range aliases {
		aliases[i] = fmt.Sprint("c", i)
	}
	query := s.selecting(func(f field) string {
		if slices.ContainsFunc(s.metadata.Partitions, func(name string) bool { return strings.EqualFold(name, f.name) }) {
			return s.partitionValue(f, g.files)
		} else if i := c.member(g.columns, f); i >= 0 {
			return c.convert("f."+aliases[i], g.columns.fields[i].dataType, f.dataType)
		}
		return null(f.dataType)
	}) + " from read_parquet(" + pathList(g.paths) + ", hive_partitioning = false) as f(" + strings.Join(aliases, ", ") + ")"
	if !slices.ContainsFunc(g.files, func(f *file) bool { return f.Deletions != nil }) {
		return query, nil
	}
	vectors := make([]string, len(g.files))
	for i, f := range g.files {
		var err error
		if vectors[i], err = s.table.deletedBits(ctx, f); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%s where get_bit(%s, cast(least(f.file_row_number, bit_length(%[2]s) - 1) as integer)) = 0",
		query, ofFile("["+strings.Join(vectors, ", ")+"]")), nil
}

// ofFile picks from a list the item of the file that a row is in.
func ofFile(list string) string {
	return "list_extract(" + list + ", cast(f.file_index as bigint) + 1)"
}

func (s *snapshot) physicalName(f field) string {
	if name, mapped := f.metadata["delta.columnMapping.physicalName"].(string); mapped && s.mapping() != "" {
		return name
	}
	return f.name
}

// partitionValue returns a partition column, whose values are in the log.
func (s scan) partitionValue(column field, files []*file) string {
	name, t := s.physicalName(column), column.dataType
	return ofFile("cast([" + joined(files, func(f *file) string {
		text := partitionText(f, name)
		switch {
		case text == "":
			return "null"
		case t.name == "binary":
			return fmt.Sprintf("from_hex('%x')", text)
		case t.name == "timestamp":
			return converter{}.convert("cast("+zonedTime(text, cmp.Or(s.zone, "UTC"))+" as timestamptz)", primitive(t.name), t)
		}
		return strings.ReplaceAll(sqlscan.QuoteString(text), "\x00", "' || chr(0) || '")
	}) + "] as " + t.sql() + "[])")
}

func partitionText(f *file, column string) string {
	for name, text := range f.Partition {
		if text != nil && strings.EqualFold(name, column) {
			return *text
		}
	}
	return ""
}

// zonedTime returns the literal of a time, in zone unless it has an offset.
func zonedTime(text, zone string) string {
	if !strings.Contains(text, ":") {
		text += " 00:00:00"
	}
	if _, clock, _ := strings.Cut(text, ":"); strings.Trim(clock, "0123456789:. ") == "" {
		text = strings.TrimSpace(text) + " " + zone
	}
	return sqlscan.QuoteString(text)
}
