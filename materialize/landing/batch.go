// Package landing reads folders of CSV, JSON, Parquet and text files, whole or as a stream. It
// surveys the files itself, so that the engine never guesses. The engine then reads large regular
// files in place, and a typed copy of the rest.
package landing

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/storage"
)

// Querier runs one of xform's own statements.
type Querier func(ctx context.Context, statement diag.Text) (*graph.Rows, error)

// batch is files that become one query.
type batch struct {
	*options
	store *storage.Store
	query Querier
	files []*file
	// folder is where the query's files are written, and home where they are when it runs.
	folder, home string
	durable      bool // a later run will trust them

	parts      []*part
	inPlace    []*file // of text, which the engine reads itself
	groups     []*parquetGroup
	found      []field // in the files
	partitions []field
	columns    []field // to read
	warnings   diag.List
}

// survey finds the columns of the files.
func (b *batch) survey(ctx context.Context) error {
	if err := b.chooseFormat(b.files); err != nil {
		return err
	}
	if b.fixedColumns() != nil {
		b.rescued = ""
	}
	locations := make([]string, len(b.files))
	for i, f := range b.files {
		locations[i] = f.location
	}
	paths, err := b.store.Local(ctx, locations)
	if err != nil {
		return diag.Wrap(b.pos, err)
	}
	for i, f := range b.files {
		f.local = paths[i]
	}
	b.partitions = b.partitionColumns(b.files)
	if b.format == parquetFormat {
		return b.surveyParquet(ctx)
	}
	b.parts = splitParts(b.files)
	if err := eachPart(b.parts, func(_ int, p *part) error { return b.options.survey(ctx, p) }); err != nil {
		return err
	}
	var all shape
	for _, p := range b.parts {
		all.merge(&p.shape)
	}
	if b.found = append(b.fixedColumns(), all.inferFields(b.options, b.format)...); len(b.declared) > 0 {
		return nil
	}
	if err := all.checkWidth(); err != nil {
		return diag.Wrap(b.pos, err).WithHint("declare the columns to read with schema")
	}
	if b.mode == permissive && b.rescued == "" && b.format == jsonFormat && slices.ContainsFunc(b.parts, func(p *part) bool { return p.flawed }) {
		b.found = mergedFields([]field{{b.corrupt, simple("VARCHAR")}}, b.found)
	}
	return nil
}

func (b *batch) linked(folder string, index int) string {
	return filepath.Join(b.folder, folder, fmt.Sprintf("%09d", index))
}

// explain names the user's file in place of the link that an error of the engine names.
func (b *batch) explain(err error) error {
	if err == nil {
		return nil
	}
	var all diag.List
	all.Add(err)
	link := regexp.MustCompile("(?:" + regexp.QuoteMeta(b.folder) + "|" + regexp.QuoteMeta(b.home) + `)/(?:parquet|linked)\d*/(\d{9})`)
	found := link.FindStringSubmatch(all[0].Text)
	index := len(b.files)
	if found != nil {
		index, _ = strconv.Atoi(found[1])
	}
	if index >= len(b.files) {
		return err
	}
	f := b.files[index]
	return diag.Errorf(f.start(), "cannot read the file: %s", strings.ReplaceAll(all[0].Text, found[0], path.Base(f.name))).
		WithHint("correct or remove it, or leave it out with pathGlobFilter")
}

// link gives a file a plain name in a folder of the batch, which says where it is among the files.
func (b *batch) link(ctx context.Context, folder string, index int) error {
	f, name := b.files[index], b.linked(folder, index)
	if f.local != f.location {
		return b.store.Upload(ctx, f.local, name)
	}
	err := os.Symlink(f.local, name)
	if errors.Is(err, os.ErrNotExist) {
		err = errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.Symlink(f.local, name))
	}
	return err
}

// pattern returns the literal by which the engine finds all the files in a folder of the batch.
func pattern(root, folder string) string {
	return sqlscan.QuoteString(sqlscan.EscapeGlob(filepath.Join(root, folder)) + "/*")
}

// linkedIndex is the index of a linked file, from its name.
const linkedIndex = "cast(right(" + fileKey + ", 9) as INTEGER) as " + fileKey

// stage writes what the query needs, and returns it.
func (b *batch) stage(ctx context.Context) (string, error) {
	stage := b.stageText
	if b.format == parquetFormat {
		stage = b.stageParquet
	}
	reads, err := stage(ctx)
	if err != nil || len(reads) == 0 {
		return b.emptyQuery(), err
	}
	from := "(" + strings.Join(reads, "\nunion all ") + ") as d"
	list, rescued := make([]string, 0, len(b.columns)), "d."+rescuedKey
	for i, column := range b.columns {
		name := sqlscan.QuoteName(column.name)
		if list = append(list, "d."+name); find(b.partitions, column.name) >= 0 {
			list[i] = fmt.Sprintf("coalesce(f.%s, d.%[1]s) as %[1]s", name)
		}
	}
	if len(b.partitions) > 0 || b.Metadata {
		files, err := b.stageFiles()
		if err != nil {
			return "", err
		}
		from += "\njoin " + files + " as f on f." + fileKey + " = d." + fileKey
	}
	if len(b.partitions) > 0 {
		rescued = fmt.Sprintf("case when f.%s is null then d.%[1]s else cast(json_merge_patch(coalesce(d.%[1]s, '{}'), f.%[1]s) as VARCHAR) end", rescuedKey)
	}
	if b.rescued != "" {
		list = append(list, rescued+" as "+sqlscan.QuoteName(b.rescued))
	}
	if b.Metadata {
		list = append(list, "f._metadata")
	}
	return "(select " + strings.Join(list, ", ") + " from " + from + ")", nil
}

func metadataColumn() field {
	return field{"_metadata", parseType("STRUCT(file_path VARCHAR, file_name VARCHAR, file_size BIGINT, file_modification_time TIMESTAMP)")}
}

// emptyQuery has the columns and no rows. It is "" if nothing tells the columns.
func (b *batch) emptyQuery() string {
	if len(b.columns) == 0 {
		return ""
	}
	columns := slices.Clone(b.columns)
	if b.rescued != "" {
		columns = append(columns, field{b.rescued, simple("VARCHAR")})
	}
	if b.Metadata {
		columns = append(columns, metadataColumn())
	}
	list := make([]string, len(columns))
	for i, column := range columns {
		list[i] = column.null()
	}
	return "(select " + strings.Join(list, ", ") + " where false)"
}

func (f field) null() string { return "cast(null as " + f.sql + ") as " + sqlscan.QuoteName(f.name) }

func columnTypes(columns []field) string {
	list := make([]string, len(columns))
	for i, column := range columns {
		list[i] = sqlscan.QuoteString(column.name) + ": " + sqlscan.QuoteString(column.sql)
	}
	return "columns = {" + strings.Join(list, ", ") + "}, auto_detect = false, hive_partitioning = false"
}

// readJSON returns the call that reads the lines of JSON in a folder of the batch.
func (b *batch) readJSON(folder string, columns []field, longest int, more string) string {
	return fmt.Sprintf("read_json(%s, %s, format = 'newline_delimited', records = true, maximum_object_size = %d%s)",
		pattern(b.home, folder), columnTypes(columns), max(largeFile, 2*longest), more)
}

func bookkeeping() []field {
	return []field{{rescuedKey, simple("VARCHAR")}, {fileKey, simple("INTEGER")}}
}
