package selector_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/selector"
	"xform/compiler/yamldoc"
)

func FuzzSelect(f *testing.F) {
	for _, text := range []string{"2+orders+1,tag:n* @source:erp.raw", "config.meta.owner:Ann", "stg_[!a-z]? models/**/*.sql", definitions} {
		f.Add(text)
	}
	g, dir := shop(f), f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		if file, err := yamldoc.Parse(&diag.File{Path: "selectors.yml", Text: text}); err == nil {
			answer(g, selector.Request{Selector: "nested", Definitions: file, Dir: dir})
		}
		selection, err := selector.Select(g, selector.Request{Select: []string{text}, Exclude: []string{text}, Dir: dir})
		if err == nil && len(selection.Nodes) > 0 {
			t.Fatalf("excluding what is selected leaves %s", selection.Nodes[0].ID)
		}
	})
}

func TestUpstreamMirrorsDownstream(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		var nodes []*graph.Node
		for i := range rapid.IntRange(2, 10).Draw(rt, "size") {
			node := newNode(graph.Model, fmt.Sprintf("models/m%d.sql", i))
			for _, parent := range nodes {
				if rapid.Bool().Draw(rt, "edge") {
					node.DependsOn = append(node.DependsOn, parent.ID)
				}
			}
			nodes = append(nodes, node)
		}
		g, err := graph.New(graph.Parts{Nodes: nodes})
		if err != nil {
			rt.Fatal(err)
		}
		a, b := rapid.SampledFrom(nodes).Draw(rt, "a").ID, rapid.SampledFrom(nodes).Draw(rt, "b").ID
		depth := rapid.SampledFrom([]string{"", "1", "2"}).Draw(rt, "depth")
		selects := func(text, id string) bool {
			return slices.Contains(strings.Fields(answer(g, selector.Request{Select: []string{text}})), id)
		}
		if selects(a+"+"+depth, b) != selects(depth+"+"+b, a) {
			rt.Fatalf("%s+%s and %s+%s disagree", a, depth, depth, b)
		}
	})
}

// BenchmarkSelect works on chains 2,000 deep, where each model has a test.
func BenchmarkSelect(b *testing.B) {
	for _, size := range []int{5_000, 50_000} {
		var nodes []*graph.Node
		var names []string
		for i := range size / 2 {
			model := newNode(graph.Model, fmt.Sprintf("models/g%d/m%d.sql", i%20, i))
			if i%2000 > 0 {
				model.DependsOn = []string{names[i-1]}
			}
			names = append(names, model.ID)
			nodes = append(nodes, model, newNode(graph.Test, fmt.Sprintf("tests/t%d.sql", i), model.ID))
		}
		g, err := graph.New(graph.Parts{Nodes: nodes})
		if err != nil {
			b.Fatal(err)
		}
		for name, texts := range map[string][]string{"all": nil, "one": {"m7"}, "walk": {"@g3"}, "every name": names} {
			b.Run(fmt.Sprint(name, " of ", size), func(b *testing.B) {
				for b.Loop() {
					if _, err := selector.Select(g, selector.Request{Select: texts, Indirect: "buildable"}); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
