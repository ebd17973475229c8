package landing

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"xform/compiler/diag"
	"xform/materialize/storage"
)

// file is one file of an input.
type file struct {
	storage.Object
	name       string // below the input's root
	location   string
	local      string
	partitions []partition
	backslash  bool // escapes its quotes

	// The rest is for streams.
	versions []string // its items, if it was read before
	bounded  bool     // what is added after Size is left for a later build
	resumed  bool     // it goes on after the skip records that were read before
	skip     int
}

// partition is a folder named name=value.
type partition struct{ name, value string }

func (f *file) start() diag.Pos { return (&diag.File{Path: f.location}).At(0) }

func (f *file) shownPath() string { return strings.ToValidUTF8(f.location, "\uFFFD") }

// splitPattern returns the folder that a path starts with, and the segments of the pattern below
// it. A name that exists is no pattern, whatever it holds.
func splitPattern(location string) (root string, pattern []string) {
	segments := strings.Split(strings.TrimSuffix(location, "/"), "/")
	for i, segment := range segments {
		if !strings.ContainsAny(segment, `*?[{\`) {
			continue
		}
		if _, err := os.Stat(strings.Join(segments[:i+1], "/")); err != nil {
			return cmp.Or(strings.Join(segments[:i], "/"), "/"), segments[i:]
		}
	}
	return location, nil
}

// isHidden reports whether Spark passes over a name, or it is that of a file still being written.
func isHidden(name string, folder bool) bool {
	if name == "" || name[0] == '.' || name[0] == '_' && !(folder && strings.Contains(name, "=")) {
		return true
	}
	switch path.Ext(name) {
	case "._COPYING_", ".tmp", ".TMP", ".temp", ".part", ".partial", ".filepart", ".crdownload":
		return !folder
	}
	return !folder && (name[len(name)-1] == '~' || strings.HasPrefix(name, "~$") || name == "Thumbs.db" || name == "desktop.ini")
}

// matches reports whether a pattern takes a file or a folder above it.
func matches(pattern, name string) bool {
	return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
}

// list returns an input's root folder and the files below it. Their sizes and times may be left out.
func (o *options) list(ctx context.Context, store *storage.Store, namesOnly bool) (root string, objects []storage.Object, err error) {
	root, segments := splitPattern(o.Path)
	pattern := strings.Join(segments, "/")
	if !doublestar.ValidatePattern(pattern) {
		return "", nil, diag.Errorf(o.pos, "%s is not a valid pattern", o.Path).WithHint(`close each [ and {, or write \ before it`)
	}
	if pattern == "" {
		if one, err := store.Stat(ctx, root); err == nil {
			root, one.Name = path.Split(root)
			return root, []storage.Object{one}, nil
		}
	}
	// Segments can be matched one by one unless ** or braces span them.
	stepwise := !strings.Contains(pattern, "**") && !strings.Contains(pattern, "{")
	timed := !o.modifiedAfter.IsZero() || !o.modifiedBefore.IsZero()
	objects, err = store.List(ctx, root, storage.ListOptions{NamesOnly: namesOnly && !timed, Skip: func(name string, folder bool) bool {
		base := name[strings.LastIndexByte(name, '/')+1:]
		switch depth := strings.Count(name, "/"); {
		case isHidden(base, folder) && (depth >= len(segments) || segments[depth] != base):
			return true
		case folder:
			return stepwise && depth < len(segments) && !doublestar.MatchUnvalidated(segments[depth], base)
		}
		return pattern != "" && !matches(pattern, name) || o.nameFilter != "" && !doublestar.MatchUnvalidated(o.nameFilter, base)
	}})
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil, diag.Errorf(o.pos, "%s does not exist", root).WithHint("create the folder, correct the path, or map it to a folder under mounts: in xform.yml")
	} else if err != nil {
		return "", nil, diag.Wrap(o.pos, err)
	}
	if timed {
		objects = slices.DeleteFunc(objects, func(object storage.Object) bool {
			return !object.Modified.After(o.modifiedAfter) || !o.modifiedBefore.IsZero() && !object.Modified.Before(o.modifiedBefore)
		})
	}
	return root, objects, nil
}

func (o *options) newFile(root string, object storage.Object) *file {
	f := &file{Object: object, name: object.Name, location: storage.Join(root, object.Name), backslash: o.dialect.Backslash}
	unescape := func(text string) string {
		if plain, err := url.PathUnescape(text); err == nil {
			text = plain
		}
		return strings.ToValidUTF8(text, "\uFFFD")
	}
	for folder := range strings.SplitSeq(path.Dir(f.name), "/") {
		name, value, found := strings.Cut(folder, "=")
		if name = unescape(name); !found || name == "" || o.partitions != nil && !slices.Contains(o.partitions, name) {
			continue
		}
		if value == "__HIVE_DEFAULT_PARTITION__" {
			value = ""
		}
		f.partitions = slices.DeleteFunc(f.partitions, func(p partition) bool { return strings.EqualFold(p.name, name) })
		f.partitions = append(f.partitions, partition{name, unescape(value)})
	}
	return f
}

// chooseFormat takes the format from the files' names, unless the input gives it.
func (o *options) chooseFormat(files []*file) error {
	if o.Format != "" {
		return nil
	}
	formats := map[string]string{".csv": csvFormat, ".tsv": csvFormat, ".json": jsonFormat, ".jsonl": jsonFormat, ".ndjson": jsonFormat, ".parquet": parquetFormat, ".txt": textFormat}
	chosen := o.format
	for _, f := range files {
		format := formats[path.Ext(strings.TrimSuffix(strings.ToLower(f.name), compression(f.name)))]
		if format == "" || chosen != "" && format != chosen {
			return diag.Errorf(o.pos, "the files' names do not tell one format: see %s", f.location).
				WithHint("give format => 'csv', 'json' or 'parquet', and leave other files out with pathGlobFilter")
		}
		chosen = format
	}
	o.format = chosen
	return nil
}
