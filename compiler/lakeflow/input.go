package lakeflow

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sparksql"
	"xform/compiler/sqlscan"
)

// The options that SQL spells as clauses.
const (
	skipChanges   = "skipchangecommits"
	versionAsOf   = "versionasof"
	timestampAsOf = "timestampasof"
)

// options holds the options of a read that nothing has taken yet, under lower-case keys.
type options map[string]string

func (o options) take(key string) string {
	text := o[key]
	delete(o, key)
	return text
}

func (o options) flag(key string) bool { return isTrue(o.take(key)) }

// Input returns what a read means. It serves templates, so it works once the project is compiled,
// for reads that no Query listed too.
func (f *Frontend) Input(read Read) (graph.Input, error) {
	o := options{}
	for _, key := range slices.Sorted(maps.Keys(read.Options)) {
		o[strings.TrimPrefix(strings.ToLower(key), "cloudfiles.")] = read.Options[key]
	}
	input := graph.Input{Pos: read.Pos, Stream: read.Stream, EventLog: read.EventLog, SkipChanges: o.flag(skipChanges)}
	format := strings.ToLower(read.Format)
	if given := strings.ToLower(o.take("format")); format == "" || format == "cloudfiles" {
		format = given
	}
	var err error
	switch {
	case o.flag("readchangefeed") || o.flag("readchangedata"):
		err = unsupported(read.Pos, "change data feeds").WithHint("read the table as a stream, or use AUTO CDC")
	case len(read.Table) > 0:
		input.Node, err = f.node(read, o)
	case read.EventLog:
	case format == "delta":
		input.Delta, err = f.deltaTable(read, o)
	default:
		input.Files, err = f.files(read, format, o)
	}
	if err != nil {
		return input, diag.Wrap(read.Pos, err)
	}
	return input, nil
}

func (f *Frontend) node(read Read, o options) (*graph.Node, error) {
	if o[versionAsOf]+o[timestampAsOf] != "" {
		return nil, unsupported(read.Pos, "time travel in a table that is read by name").WithHint("a Delta table has versions: read it as delta.`path`")
	}
	if err := o.refuseRest(read.Pos); err != nil {
		return nil, err
	}
	node, err := f.names.find(read)
	if node == nil && err == nil {
		node = f.outsideTable(read)
	}
	return node, err
}

// refuseRest refuses the options that a table's reader has left, but for those that only pace a
// stream, and those of files, which Spark passes over too.
func (o options) refuseRest(pos diag.Pos) error {
	for _, key := range slices.Sorted(maps.Keys(o)) {
		if !slices.Contains([]string{"maxfilespertrigger", "maxbytespertrigger", "header", "inferschema", "mergeschema"}, key) && o[key] != "false" {
			return unsupported(pos, "the option '"+key+"' for a table").WithHint("remove it; skipChangeCommits passes over updates and deletes")
		}
	}
	return nil
}

func (f *Frontend) deltaTable(read Read, o options) (*graph.DeltaTable, error) {
	path, err := f.project.DataPath(read.Path)
	if err != nil {
		return nil, err
	}
	table := &graph.DeltaTable{Path: path, Timestamp: o.take(timestampAsOf)}
	if text := o.take(versionAsOf); text != "" {
		version, err := strconv.Atoi(text)
		if err != nil || version < 0 {
			return nil, diag.Errorf(read.Pos, "a version must be a whole number, not '%s'", text)
		}
		table.Version = &version
	}
	return table, o.refuseRest(read.Pos)
}

func (f *Frontend) files(read Read, format string, o options) (files *graph.Files, err error) {
	if !slices.Contains([]string{"", "csv", "json", "parquet", "text", "binaryfile"}, format) {
		return nil, unsupported(read.Pos, "files of the format '"+format+"'").WithHint("the formats are csv, json, parquet, text, binaryFile and delta")
	}
	files = &graph.Files{Format: format, Reader: cmp.Or(read.Reader, graph.SparkRead), Options: o, Metadata: read.Metadata}
	if files.Path, err = f.project.DataPath(read.Path); err != nil {
		return nil, err
	}
	if files.Schema, err = f.fields(o.take("schema"), read.Pos); err != nil {
		return nil, err
	}
	files.Hints, err = f.fields(quotePaths(o.take("schemahints")), read.Pos)
	return files, err
}

// quotePaths makes one name of each path to a nested field, such as user.born.
func quotePaths(hints string) string {
	var out strings.Builder
	tokens, copied := slices.Collect(sqlscan.SparkTokens(hints)), 0
	for at := 0; at < len(tokens); at++ {
		first, path := tokens[at], tokens[at].Value()
		for ; first.IsName() && at+2 < len(tokens) && tokens[at+1].Is(".") && tokens[at+2].IsName(); at += 2 {
			path += "." + tokens[at+2].Value()
		}
		if tokens[at].Start > first.Start {
			out.WriteString(hints[copied:first.Start] + backticked(path))
			copied = tokens[at].End()
		}
	}
	return out.String() + hints[copied:]
}

func backticked(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func (f *Frontend) fields(schema string, pos diag.Pos) ([]graph.Field, error) {
	if strings.TrimSpace(schema) == "" {
		return nil, nil
	}
	return sparksql.Schema(diag.Generated(schema, pos), f.dialect)
}
