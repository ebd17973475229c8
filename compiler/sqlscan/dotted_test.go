package sqlscan

import (
	"strings"
	"testing"
)

func TestDottedNames(t *testing.T) {
	var names []string
	for name := range DottedNames(`from a . "b c".d, e.* /* x.y */ 'p.q' f.`) {
		var parts []string
		for _, token := range name {
			parts = append(parts, token.Value())
		}
		names = append(names, strings.Join(parts, "/"))
	}
	if got, want := strings.Join(names, "|"), "from|a/b c/d|e|f"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
