package project

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"xform/compiler/diag"
)

// mount makes the paths under from mean those under to, which is a folder or an s3:// URL.
type mount struct{ from, to string }

func (p *Project) readMounts(r *reader) {
	var mounts []mount
	for _, entry := range r.entries(r.setting(p.Root, "mounts")) {
		from, _ := plainPath(entry.Key)
		to, err := p.DataPath(r.text(entry.Value))
		switch {
		case entry.Value.Text() == "":
			r.fail(entry.Pos(), "the mount '%s' needs a folder or an s3:// URL", entry.Key)
		case err != nil:
			r.errs.Add(diag.Wrap(entry.Value.Pos(), err))
		case !path.IsAbs(from) && urlScheme(from) == "":
			r.fail(entry.Pos(), "the mount '%s' is neither an absolute path nor a URL", entry.Key).hint("write it as the code does, such as /mnt/raw")
		case slices.ContainsFunc(mounts, func(m mount) bool { return m.from == from }):
			r.fail(entry.Pos(), "%s is mounted twice", from).hint("remove one of the two")
		default:
			mounts = append(mounts, mount{from, to})
		}
	}
	slices.SortStableFunc(mounts, func(a, b mount) int { return cmp.Compare(len(b.from), len(a.from)) })
	p.mounts = mounts
}

// DataPath turns the path of data, as the project's code spells it, into an absolute path or an
// s3:// URL, with no slash at its end. The longest mount that fits applies, a relative path starts
// at the project's folder, and a pattern stays as it is. The error has no position.
func (p *Project) DataPath(spelled string) (string, error) {
	location, onDBFS := plainPath(spelled)
	for _, m := range p.mounts {
		if rest, under := strings.CutPrefix(location+"/", strings.TrimSuffix(m.from, "/")+"/"); under {
			joined, _ := plainPath(m.to + "/" + rest)
			return joined, nil
		}
	}
	var message *diag.Message
	switch kind := urlScheme(location); {
	case spelled == "":
		return "", diag.Errorf(diag.Pos{}, "the path is empty")
	case onDBFS:
		message = diag.Errorf(diag.Pos{}, "no mount holds %s", spelled)
	case kind == "":
		return Absolute(p.Dir, expandHome(filepath.FromSlash(location))), nil
	case kind == "s3":
		return location, nil
	default:
		message = diag.Errorf(diag.Pos{}, "xform does not support %s:// URLs%s", kind, cloudOf(kind))
	}
	return "", message.WithHint("map it to a folder or an s3:// URL under mounts: in %s", xformFile)
}

// plainPath returns the one spelling of a path or a URL, and whether it names Databricks' files.
func plainPath(spelled string) (location string, onDBFS bool) {
	_, rest, _ := strings.Cut(spelled, ":")
	switch kind := scheme(spelled); {
	case kind == "dbfs":
		return path.Clean("/" + rest), true
	case kind == "file":
		return path.Clean(strings.TrimPrefix(rest, "//localhost")), false
	case urlScheme(spelled) != "":
		if kind == "s3a" || kind == "s3n" {
			kind = "s3"
		}
		return kind + "://" + path.Clean(strings.TrimPrefix(rest, "//")), false
	}
	if rest, found := strings.CutPrefix(spelled, "/dbfs/"); found {
		return path.Clean("/" + rest), true
	}
	return path.Clean(spelled), false
}

// urlScheme is scheme, but takes "logs:2024/a.csv" for a file's path.
func urlScheme(location string) string {
	if kind := scheme(location); strings.HasPrefix(location[len(kind):], "://") {
		return kind
	}
	return ""
}

func cloudOf(scheme string) string {
	switch scheme {
	case "abfs", "abfss", "wasb", "wasbs", "adl", "az":
		return " (Azure Storage)"
	case "gs", "gcs":
		return " (Google Cloud Storage)"
	}
	return ""
}
