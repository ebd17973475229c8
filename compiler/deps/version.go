package deps

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/mod/semver"
)

// bound is one condition on a version, such as ">=1.2.0".
type bound struct {
	operator string
	version  string // in the form that package semver reads
}

// dbt, unlike semantic versioning, allows 1.0.0b1 for 1.0.0-b1.
var boundForm = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*([<>]=?|=)?\s*(\d+\.\d+\.\d+)-?([0-9A-Za-z.-]*)(\+[0-9A-Za-z.-]*)?\s*$`)
})

func parseBound(text string) (bound, bool) {
	match := boundForm().FindStringSubmatch(text)
	if match == nil {
		return bound{}, false
	}
	b := bound{operator: match[1], version: "v" + match[2]}
	if match[3] != "" {
		b.version += "-" + match[3]
	}
	return b, semver.IsValid(b.version)
}

// versionRange is met by the versions that meet all its bounds.
type versionRange []bound

func parseRange(texts []string) (r versionRange, err error) {
	for _, text := range texts {
		for part := range strings.SplitSeq(text, ",") {
			b, ok := parseBound(part)
			if !ok {
				return nil, fmt.Errorf("'%s' is not a version", strings.TrimSpace(part))
			}
			r = append(r, b)
		}
	}
	return r, nil
}

func (r versionRange) allows(version string) bool {
	for _, b := range r {
		if !b.allows(version) {
			return false
		}
	}
	return true
}

func (b bound) allows(version string) bool {
	order := semver.Compare(version, b.version)
	switch b.operator {
	case ">":
		return order > 0
	case ">=":
		return order >= 0
	case "<":
		// "<2.0.0" keeps out 2.0.0-rc1 too.
		return order < 0 && !strings.HasPrefix(version, b.version+"-")
	case "<=":
		return order <= 0
	}
	return order == 0
}

func (b bound) isPrerelease() bool { return semver.Prerelease(b.version) != "" }
