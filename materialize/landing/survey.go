package landing

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"

	"xform/materialize/seed"
)

const (
	// largeFile is the size from which the engine reads a regular file faster than a copy is made.
	largeFile = 1 << 20
	// partFiles bounds the small files that are copied into one.
	partFiles = 2000
)

// part is files that are surveyed and staged together: small ones, or one that is large.
type part struct {
	files  []*file
	first  int // the index of files[0] in the batch
	shape  shape
	layout layout // of the last file
	flawed bool
}

func (p *part) isLarge() bool { return p.files[0].Size >= largeFile }

func splitParts(files []*file) (parts []*part) {
	size := int64(0)
	for i, f := range files {
		if last := len(parts) - 1; last < 0 || f.Size >= largeFile || parts[last].isLarge() || size >= 8*largeFile || len(parts[last].files) == partFiles {
			parts, size = append(parts, &part{first: i}), 0
		}
		p := parts[len(parts)-1]
		p.files, size = append(p.files, f), size+f.Size
	}
	return parts
}

// eachPart works on the parts side by side, and returns the error of the first that fails.
func eachPart(parts []*part, work func(int, *part) error) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	failures := make([]error, len(parts))
	for i, p := range parts {
		group.Go(func() error {
			failures[i] = work(i, p)
			return nil
		})
	}
	return cmp.Or(group.Wait(), cmp.Or(failures...))
}

// surveyor returns a reader and a visitor that note in a part what they see.
func (o *options) surveyor(p *part) (*reader, func(*record) error) {
	r := &reader{options: o}
	r.onHeader = func(names []string) {
		for i, name := range names {
			if column := p.shape.member([]byte(name), i); o.isText(name) {
				column.kinds |= textKind // which spares looking at its values
			}
		}
	}
	return r, func(record *record) error {
		if record.flaw != "" {
			r.layout.irregular, p.flawed = true, true
			if record.nodes == nil && (o.mode == "" || o.mode == failFast) {
				return record.refusal(record.flaw, "")
			}
		}
		if record.nodes != nil {
			p.shape.add(o, record.nodes)
		}
		return nil
	}
}

// isText reports whether a column is a string whatever it holds.
func (o *options) isText(name string) bool {
	for _, given := range [][]field{o.hints, o.declared} {
		if at := find(given, name); at >= 0 {
			return given[at].base == "VARCHAR"
		}
	}
	return !o.inferTypes
}

// survey reads the files of a part for their columns, their types and their layout.
func (o *options) survey(ctx context.Context, p *part) error {
	if o.format != csvFormat && o.format != jsonFormat || p.isLarge() && o.surveyInPieces(ctx, p) {
		return nil
	}
	r, visit := o.surveyor(p)
	for _, f := range p.files {
		err := r.read(ctx, f, visit)
		if errors.Is(err, seed.ErrBackslashEscapes) {
			f.backslash = true
			err = r.read(ctx, f, visit)
		}
		if err != nil {
			return err
		}
	}
	p.layout = r.layout
	return nil
}

// surveyInPieces surveys a regular file on every core, or returns false. Pieces start after line
// ends. If one of those is inside a value, the piece before it fails.
func (o *options) surveyInPieces(ctx context.Context, p *part) bool {
	f := p.files[0]
	if f.resumed || compression(f.name) != "" || o.charset != unicode.UTF8 {
		return false
	}
	content, err := os.Open(f.local)
	if err != nil {
		return false
	}
	defer content.Close()
	stop := errors.New("stop")
	head, _ := o.surveyor(p)
	if err := head.read(ctx, f, func(*record) error { return stop }); head.layout.irregular || head.record.flaw != "" || head.layout.longest == 0 || err == nil {
		return false
	}
	pieces := make([]part, min(int64(runtime.GOMAXPROCS(0)), f.Size/largeFile))
	var group sync.WaitGroup
	for i := range pieces {
		group.Go(func() {
			piece := &pieces[i]
			start, end := lineAfter(content, f.Size*int64(i)/int64(len(pieces))), lineAfter(content, f.Size*int64(i+1)/int64(len(pieces)))
			r, visit := o.surveyor(piece)
			r.start(f)
			var text io.Reader = &watched{ctx: ctx, Reader: io.NewSectionReader(content, start, end-start)}
			if i == 0 {
				text, _ = seed.Decode(text, o.charset)
			} else {
				r.layout = head.layout
				r.onHeader(r.layout.names)
			}
			err := r.readText(text, false, func(record *record) error {
				if r.layout.irregular {
					return stop
				}
				return visit(record)
			})
			piece.layout = r.layout
			piece.layout.irregular = piece.layout.irregular || err != nil
		})
	}
	group.Wait()
	if slices.ContainsFunc(pieces, func(piece part) bool {
		return piece.layout.irregular || piece.layout.lineEnd != pieces[0].layout.lineEnd
	}) {
		return false
	}
	p.layout = pieces[0].layout
	for i := range pieces {
		p.shape.merge(&pieces[i].shape)
		p.layout.multiline = p.layout.multiline || pieces[i].layout.multiline
		p.layout.longest = max(p.layout.longest, pieces[i].layout.longest)
	}
	return true
}

// lineAfter returns the start of the first line at or after an offset, or the file's end.
func lineAfter(content io.ReaderAt, offset int64) int64 {
	if offset == 0 {
		return 0
	}
	for rest := bufio.NewReader(io.NewSectionReader(content, offset-1, 1<<62)); ; offset++ {
		if c, err := rest.ReadByte(); err != nil {
			return offset - 1
		} else if c == '\n' {
			return offset
		}
	}
}
