package landing

import (
	"cmp"
	"compress/bzip2"
	"compress/zlib"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"xform/compiler/diag"
	"xform/materialize/seed"
)

// reader turns files into records, and keeps its buffers from one to the next.
type reader struct {
	*options
	file     *file
	layout   layout
	record   record
	rows     seed.Rows
	json     jsonRecords
	title    diag.Pos // of a header that may be none
	onHeader func(names []string)
}

// layout is how a text file turned out to be written.
type layout struct {
	names                      []string
	header, delimiter, lineEnd string
	longest                    int
	multiline                  bool // a value holds a line end
	// irregular is set by what the engine cannot read in place.
	irregular bool
}

// compression returns the ending of a compressed file's name, or "".
func compression(name string) string {
	switch ending := strings.ToLower(path.Ext(name)); ending {
	case ".gz", ".gzip", ".bz2", ".zst", ".zstd", ".deflate", ".zip", ".xz", ".lz4", ".snappy", ".7z":
		return ending
	}
	return ""
}

func decompress(content io.Reader, ending string) (io.ReadCloser, error) {
	switch ending {
	case "":
		return io.NopCloser(content), nil
	case ".gz", ".gzip":
		return gzip.NewReader(content)
	case ".bz2":
		return io.NopCloser(bzip2.NewReader(content)), nil
	case ".deflate":
		return zlib.NewReader(content)
	case ".zst", ".zstd":
		decoder, err := zstd.NewReader(content, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return nil, fmt.Errorf("%s files are not supported; use gzip, bzip2 or zstd", ending)
}

// watched stops a read that is cancelled, and keeps an archive that is cut short from looking whole.
type watched struct {
	ctx context.Context
	io.Reader
	err error
}

func (w *watched) Read(into []byte) (count int, err error) {
	if w.err = cmp.Or(w.err, w.ctx.Err()); w.err == nil {
		if count, w.err = w.Reader.Read(into); errors.Is(w.err, io.ErrUnexpectedEOF) {
			w.err = errors.New("it is cut short")
		}
	}
	return count, w.err
}

// read visits the records of a file.
func (r *reader) read(ctx context.Context, f *file, visit func(*record) error) error {
	r.start(f)
	content, err := os.Open(f.local)
	if err == nil {
		defer content.Close()
		unread, visit := f.unread(content, visit)
		err = r.readContent(ctx, unread, visit)
	}
	if _, placed := errors.AsType[*diag.Message](err); err == nil || placed || ctx.Err() != nil || errors.Is(err, seed.ErrBackslashEscapes) {
		return cmp.Or(ctx.Err(), err)
	}
	return diag.Errorf(f.start(), "cannot read the file: %v", err)
}

func (r *reader) start(f *file) {
	r.file, r.layout, r.record = f, layout{delimiter: r.dialect.Delimiter}, record{path: f.location, nodes: r.record.nodes}
	if r.onHeader == nil {
		r.onHeader = func([]string) {}
	}
}

func (r *reader) readContent(ctx context.Context, content io.Reader, visit func(*record) error) error {
	if r.format == binaryFormat {
		return r.readWhole(content, visit)
	}
	plain, err := decompress(content, compression(r.file.name))
	if err != nil {
		return err
	}
	defer plain.Close()
	text, decoded := seed.Decode(&watched{ctx: ctx, Reader: plain}, r.charset)
	err = r.readText(text, decoded, visit)
	r.layout.irregular = r.layout.irregular || decoded
	return err
}

func (r *reader) readText(text io.Reader, decoded bool, visit func(*record) error) error {
	switch {
	case r.format == csvFormat:
		return r.readCSV(text, decoded, visit)
	case r.format == jsonFormat:
		return r.readJSON(text, decoded, visit)
	case r.wholeText:
		return r.readWhole(text, visit)
	}
	return r.readLines(text, decoded, visit)
}

// readWhole visits all of a file as one record.
func (r *reader) readWhole(content io.Reader, visit func(*record) error) error {
	data, err := io.ReadAll(io.LimitReader(content, maxRecordBytes+1))
	if err != nil || len(data) > maxRecordBytes {
		return cmp.Or(err, fmt.Errorf("it is longer than the limit of %d MB", maxRecordBytes>>20))
	}
	member := func(name string, value []byte) node { return node{bytesNode, 1, []byte(name), value} }
	members := []node{member("value", data)}
	if r.format == binaryFormat {
		members = []node{member("path", []byte(r.file.shownPath())), member("modificationTime", r.file.Modified.UTC().AppendFormat(nil, time.RFC3339Nano)),
			member("length", strconv.AppendInt(nil, int64(len(data)), 10)), member("content", data)}
	} else if !utf8.Valid(data) {
		return r.wrongEncoding()
	}
	r.record.nodes = append([]node{{kind: objectNode, size: len(members) + 1}}, members...)
	return visit(&r.record)
}

func (r *reader) wrongEncoding() error {
	return diag.Errorf(r.record.pos(), "this text is not valid %s", cmp.Or(r.dialect.Encoding, "UTF-8")).
		WithHint("save the file as UTF-8, or set the option `encoding`, such as shift_jis or windows-1252")
}
