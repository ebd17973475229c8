package landing

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// parquetGroup is Parquet files of one schema, linked in one folder.
type parquetGroup struct {
	folder string
	files  []int
	fields []field
}

// surveyParquet sorts the files by schema.
func (b *batch) surveyParquet(ctx context.Context) error {
	if len(b.files) == 0 {
		return nil
	}
	for i := range b.files {
		if !endsAsParquet(b.files[i].local) {
			return diag.Errorf(b.files[i].start(), "this is not a whole Parquet file").WithHint("correct or remove it, or leave it out with pathGlobFilter")
		}
		if err := b.link(ctx, "parquet", i); err != nil {
			return err
		}
	}
	schemas, err := b.parquetSchemas(ctx)
	if err != nil {
		return b.explain(err)
	}
	// Spark has no unsigned types, and its TIMESTAMP is a TIMESTAMP that holds UTC.
	sparkTypes := map[string]string{"UTINYINT": "SMALLINT", "USMALLINT": "INTEGER", "UINTEGER": "BIGINT", "UBIGINT": "DECIMAL(20,0)", "TIMESTAMPTZ": "TIMESTAMP"}
	groups := map[any]*parquetGroup{}
	for _, row := range schemas.Values {
		group, index := groups[row[1]], row[0].(int)
		if group == nil {
			group = &parquetGroup{folder: "parquet" + strconv.Itoa(len(groups))}
			groups[row[1]], b.groups = group, append(b.groups, group)
			if err := os.Mkdir(filepath.Join(b.folder, group.folder), 0o700); err != nil {
				return err
			}
		}
		group.files = append(group.files, index)
		if err := os.Rename(b.linked("parquet", index), b.linked(group.folder, index)); err != nil {
			return err
		}
	}
	for _, group := range b.groups {
		described, err := b.query(ctx, diag.Plain("select column_name, column_type from (describe from "+readParquet(b.linked(group.folder, group.files[0]))+")"))
		if err != nil {
			return b.explain(err)
		}
		var fields []graph.Field
		for _, row := range described.Values {
			fields = append(fields, graph.Field{Name: row[0].(string), Type: row[1].(string)})
		}
		group.fields = parseFields(fields)
		found := slices.Clone(group.fields)
		for i, f := range found {
			if usual := sparkTypes[f.base]; usual != "" {
				found[i].dataType = parseType(usual)
			}
		}
		b.found = mergedFields(b.found, found)
	}
	for i, f := range b.found {
		if f.base == `"NULL"` {
			b.found[i].dataType = simple("VARCHAR")
		}
	}
	return nil
}

// parquetSchemas gives each file's index, and a value that only files of its schema share.
func (b *batch) parquetSchemas(ctx context.Context) (*graph.Rows, error) {
	if len(b.files) == 1 {
		return &graph.Rows{Values: [][]any{{0, nil}}}, nil
	}
	return b.query(ctx, diag.Plain(`select cast(right(file_name, 9) as INTEGER), md5(string_agg(to_json([name, type, type_length, repetition_type,
		cast(num_children as VARCHAR), converted_type, cast(scale as VARCHAR), cast(precision as VARCHAR), logical_type]), '' order by column_id))
		from parquet_schema(`+pattern(b.folder, "parquet")+`) group by 1 order by 1`))
}

// endsAsParquet spares the engine an error that would end its transaction. A file that cannot be
// opened is for the engine to report.
func endsAsParquet(path string) bool {
	content, err := os.Open(path)
	if err != nil {
		return true
	}
	defer content.Close()
	var mark [4]byte
	if _, err := content.Seek(-4, io.SeekEnd); err == nil {
		_, _ = content.Read(mark[:]) // a failure leaves no mark
	}
	return string(mark[:]) == "PAR1"
}

func readParquet(path string) string {
	return "read_parquet(" + sqlscan.QuoteString(sqlscan.EscapeGlob(path)) + ", hive_partitioning = false)"
}

// stageParquet returns a query for each schema, which casts what it can and rescues the rest.
func (b *batch) stageParquet(context.Context) (reads []string, err error) {
	for _, group := range b.groups {
		list, used := make([]string, len(b.columns)), make([]bool, len(group.fields))
		var rescues []string
		refuses := false
		rescue := func(f field, condition string) {
			rescues = append(rescues, fmt.Sprintf("case when %s then %s || to_json(s.%s) || ',' end",
				condition, sqlscan.QuoteString(string(appendQuoted(nil, f.name))+":"), sqlscan.QuoteName(f.name)))
		}
		for i, column := range b.columns {
			at := find(group.fields, column.name)
			if at < 0 || !b.caseless && group.fields[at].name != column.name {
				list[i] = column.null()
				continue
			}
			value, misfit := castParquet(group.fields[at], column.dataType)
			switch used[at] = true; {
			case misfit == "":
			case b.rescued != "":
				rescue(group.fields[at], misfit)
				value = fmt.Sprintf("case when not (%s) then %s end", misfit, value)
			default:
				refuses = true
				value = fmt.Sprintf("case when %s then error(concat(p.path, %s)) else %s end", misfit,
					sqlscan.QuoteString(": a value of the column "+column.name+" cannot be read as "+column.sql), value)
			}
			list[i] = value + " as " + sqlscan.QuoteName(column.name)
		}
		for at, f := range group.fields {
			if !used[at] && b.rescued != "" {
				rescue(f, "s."+sqlscan.QuoteName(f.name)+" is not null")
			}
		}
		rescued, from := "cast(null as VARCHAR)", fmt.Sprintf("read_parquet(%s, hive_partitioning = false, filename = '%s') as s", pattern(b.home, group.folder), fileKey)
		if len(rescues) > 0 {
			rescued = "'{' || nullif(concat(" + strings.Join(rescues, ", ") + `), '') || '"_file_path":' || to_json(p.path) || '}'`
		}
		if len(rescues) > 0 || refuses {
			paths, err := b.stagePaths(group)
			if err != nil {
				return nil, err
			}
			from += " join " + paths + " as p on p." + fileKey + " = cast(right(s." + fileKey + ", 9) as INTEGER)"
		}
		reads = append(reads, fmt.Sprintf("select %s, %s as %s, cast(right(s.%s, 9) as INTEGER) as %[4]s from %s", strings.Join(list, ", "), rescued, rescuedKey, fileKey, from))
	}
	return reads, nil
}

// castParquet returns a stored column as a type, and the condition under which that loses
// something, which is "" if it cannot.
func castParquet(stored field, to *dataType) (value, misfit string) {
	value = "s." + sqlscan.QuoteName(stored.name)
	switch {
	case stored.sql == to.sql:
		return value, ""
	case stored.base == "TIMESTAMPTZ" && to.base == "TIMESTAMP":
		return "make_timestamp(epoch_us(" + value + "))", ""
	case to.base == "VARCHAR" && (stored.base == "STRUCT" || stored.base == "LIST" || stored.base == "MAP"):
		return "cast(to_json(" + value + ") as VARCHAR)", ""
	case to.base == "VARCHAR" || stored.base == `"NULL"` || stored.bits() > 0 && to.bits() > stored.bits():
		return "cast(" + value + " as " + to.sql + ")", ""
	case !castable(stored.dataType, to):
		return "cast(null as " + to.sql + ")", value + " is not null"
	}
	cast := "try_cast(" + value + " as " + to.sql + ")"
	if to.base == "FLOAT" || to.base == "TIMESTAMP" && stored.base == "TIMESTAMP_NS" { // the type is known to hold fewer digits
		return cast, value + " is not null and " + cast + " is null"
	}
	return cast, "try_cast(" + cast + " as " + stored.sql + ") is distinct from " + value
}

// castable reports whether the engine has a cast between two types, both ways.
func castable(a, b *dataType) bool {
	nested := func(t *dataType) bool { return t.base == "STRUCT" || t.base == "LIST" || t.base == "MAP" }
	switch {
	case !nested(a) && !nested(b):
		return true
	case a.base != b.base:
		return false
	case a.base != "STRUCT":
		return castable(a.element, b.element)
	}
	shared := 0
	for _, f := range a.fields {
		if at := find(b.fields, f.name); at >= 0 {
			if shared++; !castable(f.dataType, b.fields[at].dataType) {
				return false
			}
		}
	}
	return shared > 0
}

// stagePaths writes the path of each file of a group.
func (b *batch) stagePaths(group *parquetGroup) (string, error) {
	columns := []field{{"path", simple("VARCHAR")}}
	c, err := b.newCopier(group.folder+"-paths", 0, columns)
	if err != nil {
		return "", err
	}
	for _, index := range group.files {
		nodes := []node{{kind: objectNode, size: 2}, {bytesNode, 1, []byte("path"), []byte(b.files[index].shownPath())}}
		if err = c.add(&record{nodes: nodes}, index); err != nil {
			break
		}
	}
	return b.readJSON(group.folder+"-paths", append(columns, bookkeeping()...), c.longest, ""), cmp.Or(err, c.close())
}
