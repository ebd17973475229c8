package deps

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"xform/compiler/diag"
	"xform/compiler/project"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

// source is where a package comes from, spelled as its key in packages.yml.
type source string

const (
	fromHub     source = "package"
	fromGit     source = "git"
	fromLocal   source = "local"
	fromTarball source = "tarball"
)

// spec is one entry of a list of packages.
type spec struct {
	source   source
	location string // a name on the hub, a URL or a path
	// written is the entry as it stands in its file, and rendered after its Jinja has run.
	written, rendered *yamldoc.Node
	wantedBy          string

	versions     []string
	allowed      versionRange
	revision     string
	subdirectory string
}

func (s *spec) get(key string) *yamldoc.Node { return s.rendered.Get(key) }

func (s *spec) errorf(format string, args ...any) *diag.Message {
	return diag.Errorf(s.written.Pos(), format, args...)
}

// label names the package without the parts of a URL that may hold credentials.
func (s *spec) label() string {
	label := s.location
	if scheme, rest, isURL := strings.Cut(label, "://"); isURL {
		rest, _, _ = strings.Cut(rest[strings.LastIndexByte(rest, '@')+1:], "?")
		label = scheme + "://" + rest
	}
	if s.subdirectory != "" {
		label += " (" + s.subdirectory + ")"
	}
	return label
}

// listedBy returns the packages that pkg lists.
func (in *installer) listedBy(pkg *project.Package) ([]*spec, error) {
	entries, err := pkg.Dependencies()
	if err != nil {
		return nil, err
	}
	return in.readSpecs(entries, pkg.Name)
}

func (in *installer) readSpecs(entries []*yamldoc.Node, wantedBy string) (specs []*spec, err error) {
	var errs diag.List
	for _, entry := range entries {
		s := &spec{written: entry, wantedBy: wantedBy}
		if s.rendered, err = in.project.RenderPrivate(entry); err == nil {
			err = s.read()
		}
		errs.Add(err)
		in.redactor.Secrets = append(in.redactor.Secrets, project.EmbeddedSecrets(s.location)...)
		specs = append(specs, s)
	}
	return specs, errs.Err()
}

func (s *spec) read() error {
	if s.get("private") != nil {
		return s.errorf("xform does not support 'private' packages").WithHint("name the repository under 'git'")
	}
	for _, candidate := range []source{fromHub, fromGit, fromLocal, fromTarball} {
		if s.location = s.get(string(candidate)).Text(); s.location != "" {
			s.source = candidate
			break
		}
	}
	if s.location == "" {
		return s.errorf("a package needs a value for 'package', 'git', 'local' or 'tarball'")
	}
	known := append([]string{string(s.source), "name"}, map[source][]string{
		fromHub: {"version", "install_prerelease", "install-prerelease"},
		fromGit: {"revision", "subdirectory", "warn-unpinned", "warn_unpinned"},
	}[s.source]...)
	for _, entry := range s.rendered.Entries {
		if !slices.Contains(known, entry.Key) && !entry.Value.IsNull() {
			return diag.Errorf(entry.Pos(), "'%s' does not go with '%s'", entry.Key, s.source).
				WithHint("the keys are: %s", strings.Join(known, ", ")).WithSuggestion(entry.Key, known)
		}
	}
	switch s.source {
	case fromHub:
		return s.readHub()
	case fromGit:
		return s.readGit()
	case fromTarball:
		if !isFolderName(s.get("name").Text()) {
			return s.errorf("a tarball needs a 'name' for its folder, of letters, digits, '_' and '-'")
		}
	}
	return nil
}

func (s *spec) readHub() (err error) {
	if owner, name, _ := strings.Cut(s.location, "/"); !isFolderName(owner) || !isFolderName(name) {
		return s.errorf("'%s' is not the name of a package on the hub", s.label()).WithHint("write it as owner/name, such as dbt-labs/dbt_utils")
	}
	version := s.get("version")
	if version.IsNull() || !value.Truthy(version.Value()) {
		return s.errorf("%s needs a 'version'", s.location).WithHint(`add one, such as 1.3.0 or [">=1.3.0", "<2.0.0"]`)
	}
	for _, item := range version.Items {
		s.versions = append(s.versions, item.Text())
	}
	if s.versions == nil {
		s.versions = []string{version.Text()}
	}
	if s.allowed, err = parseRange(s.versions); err != nil {
		return diag.Wrap(version.Pos(), err).WithHint(`write three numbers, such as 1.3.0 or [">=1.3.0", "<2.0.0"]`)
	}
	return nil
}

func (s *spec) readGit() error {
	s.revision, s.subdirectory = s.get("revision").Text(), s.get("subdirectory").Text()
	if strings.IndexAny(s.revision, "-+") == 0 || strings.ContainsAny(s.revision, ":*^ \n") {
		return diag.Errorf(s.get("revision").Pos(), "'%s' is not a branch, a tag or a commit", s.revision)
	}
	if s.subdirectory != "" && !filepath.IsLocal(s.subdirectory) {
		return diag.Errorf(s.get("subdirectory").Pos(), "'subdirectory' must be a folder inside the repository")
	}
	return nil
}

// option returns a value whose key may be spelled with '-' or '_'.
func (s *spec) option(key string) any {
	if node := s.get(key); node != nil {
		return node.Value()
	}
	return s.get(strings.ReplaceAll(key, "_", "-")).Value()
}

// isFolderName reports a name that is one visible folder on every system.
func isFolderName(name string) bool {
	return name != "" && name[0] != '.' && !strings.HasPrefix(name, "__") && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.", r)
	})
}
