package landing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"xform/compiler/diag"
	"xform/compiler/sqlscan"
)

// copier writes encoded records to a file of the batch.
type copier struct {
	encoder
	file    *os.File
	durable bool
	longest int
}

func (b *batch) newCopier(folder string, index int, columns []field) (*copier, error) {
	if err := os.MkdirAll(filepath.Join(b.folder, folder), 0o700); err != nil {
		return nil, err
	}
	file, err := os.Create(b.linked(folder, index))
	return &copier{encoder: encoder{options: b.options, columns: structOf(columns), indexes: map[*dataType]map[string]int{}}, file: file, durable: b.durable}, err
}

func (c *copier) add(r *record, fileIndex int) (err error) {
	before := len(c.out)
	if err := c.encode(r, fileIndex); err != nil {
		return err
	}
	if c.longest = max(c.longest, len(c.out)-before); len(c.out) > 256<<10 {
		_, err = c.file.Write(c.out)
		c.out = c.out[:0]
	}
	return err
}

func (c *copier) close() error {
	_, err := c.file.Write(c.out)
	if c.out, c.rescue = nil, nil; c.durable && err == nil {
		err = c.file.Sync()
	}
	return errors.Join(err, c.file.Close())
}

// stageFiles writes a row for each file, with its partitions' values and its metadata.
func (b *batch) stageFiles() (string, error) {
	columns := slices.DeleteFunc(slices.Clone(b.columns), func(f field) bool { return find(b.partitions, f.name) < 0 })
	if b.Metadata {
		columns = append(columns, metadataColumn())
	}
	c, err := b.newCopier("files", 0, columns)
	if err != nil {
		return "", err
	}
	// A file without a row here would lose its own rows, so a misfit is never dropped.
	strict := *b.options
	strict.mode, c.options = "", &strict
	member := func(name, value string) node { return node{bytesNode, 1, []byte(name), []byte(value)} }
	for i, f := range b.files {
		nodes := []node{{kind: objectNode}}
		for _, p := range f.partitions {
			if p.value != "" {
				nodes = append(nodes, member(p.name, p.value))
			}
		}
		if b.Metadata {
			nodes = append(nodes, node{kind: objectNode, size: 5, key: []byte("_metadata")}, member("file_path", f.shownPath()), member("file_name", path.Base(f.shownPath())),
				member("file_size", strconv.FormatInt(f.Size, 10)), member("file_modification_time", f.Modified.UTC().Format(time.RFC3339Nano)))
		}
		nodes[0].size = len(nodes)
		if err = c.add(&record{nodes: nodes, path: f.location}, i); err != nil {
			break
		}
	}
	return b.readJSON("files", append(columns, bookkeeping()...), c.longest, ""), cmp.Or(err, c.close())
}

// stageText links the files that the engine can read in place, and copies the rows of the others.
func (b *batch) stageText(ctx context.Context) (reads []string, err error) {
	var copied []*part
	longest, folders := 0, map[string]string{}
	for _, p := range b.parts {
		longest = max(longest, p.layout.longest)
	}
	for _, p := range b.parts {
		kind := b.readInPlace(p, "", longest)
		if kind == "" || b.hasGrown(ctx, p.files[0]) {
			copied = append(copied, p)
			continue
		}
		if folders[kind] == "" {
			folders[kind] = "linked" + strconv.Itoa(len(folders))
			reads = append(reads, b.readInPlace(p, folders[kind], longest))
		}
		b.inPlace = append(b.inPlace, p.files[0])
		if err := b.link(ctx, folders[kind], p.first); err != nil {
			return nil, err
		}
	}
	if len(copied) == 0 {
		return reads, nil
	}
	copiers := make([]*copier, len(copied))
	err = eachPart(copied, func(i int, p *part) (err error) {
		if copiers[i], err = b.newCopier("rows", p.first, b.columns); err != nil {
			return err
		}
		r := &reader{options: b.options}
		for at := 0; at < len(p.files) && err == nil; at++ {
			err = r.read(ctx, p.files[at], func(record *record) error { return copiers[i].add(record, p.first+at) })
		}
		return cmp.Or(err, copiers[i].close())
	})
	if err != nil {
		return nil, err
	}
	var example *diag.Message
	longest, flawed := 0, 0
	for _, c := range copiers {
		longest, flawed, example = max(longest, c.longest), flawed+c.flawed, cmp.Or(example, c.example)
	}
	if example != nil {
		b.warnings.Add(example.WithHint("malformed rows: %d, %s", flawed, b.fate()))
	}
	columns := slices.Concat(b.columns, bookkeeping())
	list := make([]string, len(columns))
	for i, column := range columns {
		list[i] = fmt.Sprintf("cast(%s as %s) as %[1]s", sqlscan.QuoteName(column.name), column.sql)
		columns[i].dataType = blobsAsText(column.dataType)
	}
	return append(reads, "select "+strings.Join(list, ", ")+" from "+b.readJSON("rows", columns, longest, "")), nil
}

// blobsAsText returns the type to read a copied value as, since only a cast undoes a BLOB's escapes.
func blobsAsText(t *dataType) *dataType {
	switch t.base {
	case "BLOB":
		return simple("VARCHAR")
	case "LIST":
		return listOf(blobsAsText(t.element))
	case "MAP":
		return simple("MAP(" + t.key.sql + ", " + blobsAsText(t.element).sql + ")")
	case "STRUCT":
		fields := slices.Clone(t.fields)
		for i, f := range fields {
			fields[i].dataType = blobsAsText(f.dataType)
		}
		return structOf(fields)
	}
	return t
}

// fate says what has become of malformed rows.
func (b *batch) fate() string {
	switch {
	case b.mode == dropMalformed:
		return "dropped"
	case find(b.columns, b.corrupt) >= 0:
		return "kept in " + b.corrupt
	case b.rescued != "":
		return "kept in " + b.rescued
	}
	return "read with NULL for what does not fit"
}

// readInPlace returns the query that reads a folder of files like a part's, or "" if they need a copy.
func (b *batch) readInPlace(p *part, folder string, longest int) string {
	f, l := p.files[0], p.layout
	if !p.isLarge() || f.resumed || b.fixedColumns() != nil || l.irregular || compression(f.name) != "" || !p.shape.fits(b.options, structOf(b.columns)) {
		return ""
	}
	list := make([]string, len(b.columns))
	for i, column := range b.columns {
		if list[i] = sqlscan.QuoteName(column.name); p.shape.byName[column.name] == nil {
			list[i] = column.null()
		}
	}
	selection := "select " + strings.Join(list, ", ") + ", cast(null as VARCHAR) as " + rescuedKey + ", " + linkedIndex + " from "
	named := ", filename = '" + fileKey + "'"
	if b.format == jsonFormat {
		return selection + b.readJSON(folder, b.columns, longest, named)
	}
	if l.lineEnd == "" || f.backslash || b.trimLeft || b.trimRight || b.dialect.Quote != '"' || len(l.delimiter) > 1 || l.delimiter == " " || b.null != "" && strings.ContainsAny(b.null, l.delimiter+`"`) {
		return ""
	}
	columns := make([]field, len(l.names))
	for i, name := range l.names {
		if columns[i] = (field{name, simple("VARCHAR")}); b.isReserved(columns[i]) {
			return ""
		} else if at := find(b.columns, name); at >= 0 {
			columns[i] = b.columns[at]
		}
	}
	limit := max(2_000_000, longest+2)
	return selection + fmt.Sprintf(`read_csv(%s, %s, header = %t, delim = %s, quote = '"', escape = '"', new_line = '%s', nullstr = ['', %s], max_line_size = %d, buffer_size = %d, parallel = %t%s)`,
		pattern(b.home, folder), columnTypes(columns), l.header != "", sqlscan.QuoteString(l.delimiter), l.lineEnd, sqlscan.QuoteString(b.null), limit, 4*limit, !l.multiline, named)
}
