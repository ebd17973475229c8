package jinja

import (
	"strings"
	"testing"
)

func TestSuggestedNamesExist(t *testing.T) {
	for name := range strings.FieldsSeq(filterNames) {
		if filterNamed(name) == nil {
			t.Errorf("no filter %s", name)
		}
	}
	for name := range strings.FieldsSeq(testNames) {
		if testNamed(name) == nil {
			t.Errorf("no test %s", name)
		}
	}
}
