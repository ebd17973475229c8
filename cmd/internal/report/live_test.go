package report

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"xform/compiler/diag"
)

func TestALineFitsItsTerminal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringOfN(rapid.RuneFrom([]rune("a_ 売ｱ")), 0, 80, -1).Draw(t, "name")
		widest, cells := diag.Width(name)+rapid.IntRange(0, 40).Draw(t, "wider"), rapid.IntRange(0, 150).Draw(t, "cells")
		age := time.Duration(rapid.IntRange(0, 100000).Draw(t, "seconds")) * time.Second
		if line := activityLine(name, widest, age, rapid.Float64Range(-1, 2).Draw(t, "part"), age, cells); diag.Width(line) > cells {
			t.Fatalf("%q takes more than %d cells", line, cells)
		}
	})
}
