package diag

import (
	"strings"

	"github.com/xrash/smetrics"
)

// Closest returns the candidate that name is most likely a misspelling of, or "".
func Closest(name string, candidates []string) string {
	name = strings.ToLower(name)
	best, bestDistance := "", max(2, len(name)/3)+1
	for _, candidate := range candidates {
		if gap := len(candidate) - len(name); max(gap, -gap) > bestDistance {
			continue
		}
		distance := smetrics.WagnerFischer(name, strings.ToLower(candidate), 1, 1, 1)
		if distance >= len(name) {
			continue
		}
		if distance < bestDistance || distance == bestDistance && candidate < best {
			best, bestDistance = candidate, distance
		}
	}
	return best
}
