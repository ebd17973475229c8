package landing

import (
	"bytes"
	"context"
	"errors"
	"hash/crc64"
	"io"
	"os"
	"strconv"

	"xform/compiler/diag"
	"xform/materialize/engine"
	"xform/materialize/seed"
	"xform/materialize/storage"
)

// printedBytes is how much of each end of a file its print covers.
const printedBytes = 4 << 10

// canGrow reports whether records can be added to the end of the file.
func (o *options) canGrow(f *file) bool {
	return !storage.IsURL(f.location) && (o.format == csvFormat || o.format == jsonFormat || o.format == textFormat && !o.wholeText)
}

// printOf returns a checksum by which the first size bytes of a file are known again, or "".
func printOf(path string, size int64) string {
	content, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer content.Close()
	ends := make([]byte, min(size, 2*printedBytes))
	head, tail := ends[:min(size, printedBytes)], ends[min(size, printedBytes):]
	_, err = content.ReadAt(head, 0)
	if _, later := content.ReadAt(tail, size-int64(len(tail))); err != nil || later != nil {
		return ""
	}
	return strconv.FormatUint(crc64.Checksum(ends, crc64.MakeTable(crc64.ECMA)), 36)
}

// resume has f give only the records that were added since it was read, as the item describes it.
// It sets f.resumed if those that were read then still stand at its start, and returns the place
// of the last one if that has grown.
func (o *options) resume(ctx context.Context, f *file, read item) (cut diag.Pos, _ error) {
	if !o.canGrow(f) || read.size >= f.Size || read.print == "" || read.print != printOf(f.location, read.size) {
		return cut, nil
	}
	f.local = f.location
	before := *f
	before.Size = read.size
	var count int
	var last []byte
	note := func(r *record) error {
		count, last = count+1, append(last[:0], bytes.TrimRight(r.raw, "\r\n")...)
		return nil
	}
	old := &reader{options: o}
	err := old.read(ctx, &before, note)
	if errors.Is(err, seed.ErrBackslashEscapes) {
		count, before.backslash, f.backslash = 0, true, true
		err = old.read(ctx, &before, note)
	}
	if f.skip = count; err != nil || count == 0 {
		f.resumed = err == nil
		return cut, ctx.Err()
	}
	// The last record may have been cut short, and stored so.
	stop, from := errors.New("stop"), *f
	from.skip--
	_ = (&reader{options: o}).read(ctx, &from, func(r *record) error { // any other error leaves f as rewritten
		raw := bytes.TrimRight(r.raw, "\r\n")
		if f.resumed = bytes.HasPrefix(raw, last); len(raw) > len(last) {
			cut = r.pos()
		}
		return stop
	})
	return cut, ctx.Err()
}

// unread narrows a file to the bytes that progress will record, and to the records that it lacks.
func (f *file) unread(content io.Reader, visit func(*record) error) (io.Reader, func(*record) error) {
	if f.bounded {
		content = io.LimitReader(content, f.Size)
	}
	if f.skip == 0 {
		return content, visit
	}
	passed := 0
	return content, func(r *record) error {
		if passed < f.skip {
			passed++
			return nil
		}
		return visit(r)
	}
}

// hasGrown reports whether a stream's file has another size than progress will record.
func (b *batch) hasGrown(ctx context.Context, f *file) bool {
	if !f.bounded {
		return false
	}
	now, err := b.store.Stat(ctx, f.location)
	return err == nil && now.Size != f.Size
}

// confirm fails if a file has changed while the engine read it in place, since nothing tells
// how far the engine got.
func (b *batch) confirm(ctx context.Context) error {
	for _, f := range b.inPlace {
		if b.hasGrown(ctx, f) {
			changed := diag.Errorf(b.pos, "%s changed while it was read", f.location).WithHint("build again; none of its rows were kept")
			changed.Cause = engine.ErrTransient
			return changed
		}
	}
	return nil
}
