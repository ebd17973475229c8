package deps

import (
	"bytes"
	"crypto/sha1"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"xform/compiler/diag"
	"xform/compiler/project"
	"xform/compiler/value"
)

const lockFile = "package-lock.yml"

// listHash is dbt's sha1_hash, which tells whether a lock was made from this list.
func listHash(listed []*spec) string {
	lines := make([]string, len(listed))
	for i, s := range listed {
		fields := value.NewDict(string(s.source), s.location, "unrendered", s.written.Value())
		if name := s.get("name"); !name.IsNull() {
			fields.Set("name", name.Value())
		}
		switch s.source {
		case fromHub:
			fields.Update(value.NewDict("version", s.get("version").Value(), "install_prerelease", value.Truthy(s.option("install_prerelease"))))
		case fromGit:
			fields.Update(value.NewDict("revision", s.get("revision").Value(), "subdirectory", s.get("subdirectory").Value(),
				"warn-unpinned", s.option("warn_unpinned")))
		}
		lines[i], _ = value.Dumps(fields, value.DumpOptions{SortKeys: true}) // read has checked the keys and values
	}
	slices.Sort(lines)
	return fmt.Sprintf("%x", sha1.Sum([]byte(strings.Join(lines, "\n"))))
}

// lockedLocation is a package's location as its list spells it, templates and all, less secrets.
func (in *installer) lockedLocation(s *spec) string {
	if s.source == fromHub || s.source == fromLocal && in.redactor.Redact(s.location) == s.location {
		return s.location
	}
	return in.redactor.Redact(s.written.Get(string(s.source)).Text())
}

// readLock returns the locked packages, or nil if versions have to be chosen.
func (in *installer) readLock(listed []*spec) ([]*spec, error) {
	root := in.project.Root
	if in.options.Upgrade || !root.Has(lockFile) {
		return nil, nil
	}
	lock, err := root.ReadPrivateYAML(lockFile)
	if err != nil {
		return nil, diag.Wrap(diag.Pos{}, firstMessage(err)).WithHint("`xform deps --upgrade` writes this file anew")
	}
	if lock.Get("sha1_hash").Text() != listHash(listed) || lock.Get("packages") == nil {
		return nil, nil
	}
	locked, err := in.readSpecs(lock.Get("packages").Items, lockFile)
	if err != nil {
		return nil, err
	}
	for _, s := range locked {
		if !strings.Contains(s.location, project.Mask) {
			continue
		}
		// A credential written out in a URL is only in the list that the entry came from.
		i := slices.IndexFunc(listed, func(origin *spec) bool { return in.lockedLocation(origin) == s.written.Get(string(s.source)).Text() })
		if i < 0 {
			return nil, nil
		}
		s.location = listed[i].location
	}
	return locked, nil
}

func firstMessage(err error) error {
	var messages diag.List
	messages.Add(err)
	return messages[0]
}

func (in *installer) writeLock(packages []*pinned, listed []*spec) error {
	entries := []map[string]string{}
	for _, pkg := range packages {
		entry := map[string]string{string(pkg.source): in.lockedLocation(pkg.spec), "name": pkg.name}
		switch pkg.source {
		case fromHub:
			entry["version"] = pkg.version
		case fromGit:
			entry["revision"] = pkg.version
		}
		if pkg.subdirectory != "" {
			entry["subdirectory"] = pkg.subdirectory
		}
		entries = append(entries, entry)
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(map[string]any{"packages": entries, "sha1_hash": listHash(listed)}); err != nil {
		return err
	}
	file := filepath.Join(in.project.Dir, lockFile)
	draft := filepath.Join(in.project.Dir, "."+lockFile+".new")
	if err := os.WriteFile(draft, text.Bytes(), 0o666); err != nil {
		return err
	}
	if err := os.Rename(draft, file); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	in.logf("Wrote %s", lockFile)
	return nil
}
