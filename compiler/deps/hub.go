package deps

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"xform/compiler/project"
	"xform/compiler/value"
)

const (
	defaultHub   = "https://hub.getdbt.com/"
	maxHubAnswer = 64 << 20
)

// hubPackage is the hub's answer about one package.
type hubPackage struct {
	Name, Namespace                 string
	RedirectName, RedirectNamespace string
	Versions                        map[string]*release
}

type release struct {
	Name       string
	Packages   json.RawMessage
	Downloads  struct{ Tarball string }
	RequireDbt any `json:"require_dbt_version"` // a range, or a list of them

	spelled string
	version bound
}

func (in *installer) askHub(name string, answer any) error {
	base := cmp.Or(os.Getenv("DBT_PACKAGE_HUB_URL"), defaultHub)
	in.redactor.Secrets = append(in.redactor.Secrets, project.EmbeddedSecrets(base)...)
	return in.get(strings.TrimSuffix(base, "/")+"/api/v1/"+name+".json", func(body io.Reader) error {
		if err := json.NewDecoder(io.LimitReader(body, maxHubAnswer)).Decode(answer); err != nil {
			return fmt.Errorf("the answer is not what a package hub gives: %w", err)
		}
		return nil
	})
}

// lookUp returns the hub's entry for s. A renamed package keeps its old versions under its old name.
func (in *installer) lookUp(s *spec) (*hubPackage, error) {
	if entry := in.hub[s.location]; entry != nil {
		return entry, nil
	}
	entry := &hubPackage{}
	err := in.askHub(s.location, entry)
	if err == nil && entry.RedirectName+entry.RedirectNamespace != "" {
		renamed := cmp.Or(entry.RedirectNamespace, entry.Namespace) + "/" + cmp.Or(entry.RedirectName, entry.Name)
		in.logf("warning: %s is now called %s; newer versions are only there", s.location, renamed)
		if len(entry.Versions) == 0 {
			err = in.askHub(renamed, entry)
		}
	}
	if errors.Is(err, errNotFound) {
		var index []string
		_ = in.askHub("index", &index) // it only serves the suggestion
		return nil, s.errorf("the hub has no package %s", s.location).WithSuggestion(s.location, index)
	}
	if err != nil {
		return nil, s.errorf("cannot look up %s on the hub: %v", s.location, err).WithHint("check the network and DBT_PACKAGE_HUB_URL")
	}
	in.hub[s.location] = entry
	return entry, nil
}

// releases returns the package's versions, newest first.
func (h *hubPackage) releases() (releases []*release) {
	for spelled, r := range h.Versions {
		if version, ok := parseBound(spelled); ok && r != nil {
			r.spelled, r.version = spelled, version
			releases = append(releases, r)
		}
	}
	slices.SortFunc(releases, func(a, b *release) int {
		return cmp.Or(semver.Compare(b.version.version, a.version.version), strings.Compare(b.spelled, a.spelled))
	})
	return releases
}

// suitsDbt reports whether dbt, at the version that xform stands in for, would take the release.
func (r *release) suitsDbt() bool {
	var texts []string
	if text, ok := r.RequireDbt.(string); ok {
		texts = []string{text}
	}
	items, _ := r.RequireDbt.([]any)
	for _, item := range items {
		texts = append(texts, fmt.Sprint(item))
	}
	required, _ := parseRange(texts) // a range that cannot be read rules nothing out
	return required.allows("v" + project.DbtVersion)
}

func (in *installer) pinHub(w *wanted, transitive bool) ([]*spec, error) {
	s := w.specs[0]
	entry, err := in.lookUp(s)
	if err != nil {
		return nil, err
	}
	r, err := choose(entry.releases(), w.specs)
	if err != nil || w.pinned != nil && w.pinned.version == r.spelled {
		return nil, err
	}
	w.pinned = &pinned{spec: s, name: r.Name, version: r.spelled, tarball: r.Downloads.Tarball}
	if !isFolderName(r.Name) || r.Downloads.Tarball == "" {
		return nil, s.errorf("the hub gives no usable name or no download for %s %s", s.location, r.spelled)
	}
	if !transitive || len(r.Packages) == 0 {
		return nil, nil
	}
	needs, err := value.ParseJSON(r.Packages)
	if err != nil {
		return nil, s.errorf("the hub's list of what %s needs cannot be read: %v", s.location, err)
	}
	return in.readSpecs(s.written.With(needs).Items, s.location+" "+r.spelled)
}

// choose returns the newest release that all specs allow, preferring those that suit dbt.
func choose(releases []*release, specs []*spec) (*release, error) {
	var allowed versionRange
	prereleases := false
	for _, s := range specs {
		allowed = append(allowed, s.allowed...)
		prereleases = prereleases || value.Truthy(s.option("install_prerelease")) || slices.ContainsFunc(s.allowed, bound.isPrerelease)
	}
	fitting := slices.DeleteFunc(slices.Clone(releases), func(r *release) bool {
		return !allowed.allows(r.version.version) || r.version.isPrerelease() && !prereleases
	})
	if len(fitting) > 0 {
		return fitting[max(0, slices.IndexFunc(fitting, (*release).suitsDbt))], nil
	}
	var requests, newest []string
	for _, s := range specs {
		requests = append(requests, s.wantedBy+" wants "+strings.Join(s.versions, ", "))
	}
	for _, r := range releases[:min(len(releases), 8)] {
		newest = append(newest, r.spelled)
	}
	return nil, specs[0].errorf("no version of %s fits: %s", specs[0].location, strings.Join(requests, "; ")).
		WithHint("the newest on the hub are: %s", cmp.Or(strings.Join(newest, ", "), "none"))
}
