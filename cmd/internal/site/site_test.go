package site

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/materialize/history"
)

// checkInert fails unless each tag is one of Markdown's, with only harmless attributes.
func checkInert(t interface{ Fatalf(string, ...any) }, text string) {
	allowed := regexp.MustCompile(`</?(?:p|em|strong|del|code|pre|h[1-6]|ul|ol|li|blockquote|hr|br|table|thead|tbody|tr|th|td|a)` +
		`(?: (?:align|start|class)="[^"<>]*"| href="(?i:https?:|mailto:|#)[^"<>]*")*>`)
	if rendered := newMarkdown().render(text); strings.Contains(allowed.ReplaceAllString(rendered, ""), "<") {
		t.Fatalf("%q gives %q", text, rendered)
	}
}

func TestMarkdownIsInert(t *testing.T) {
	pieces := []string{
		"<script>", "</script>", "<img src=x onerror=a>", "<!--", "<", ">", "[", "![", "a", "](", ")", "]: ", "javascript:", "JaVa&#115;cript&colon;", "java\tscript:",
		"data:text/html,", "vbscript:", "//host", "https://a", `"`, " ", "\n", "\n\n", "```", "`", "*", "|", "|-|", `\`,
	}
	rapid.Check(t, func(t *rapid.T) {
		checkInert(t, strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 20).Draw(t, "pieces"), ""))
	})
	for _, address := range []string{"javascript:a", "JaVa&#115;cript&colon;a", "<java\tscript:a>", "data:text/html,a", "//host/a"} {
		checkInert(t, "[a]("+address+") ![a]("+address+") <"+address+">")
	}
	if got, want := newMarkdown().render("An `id` of array<int>, **kept**"), "<p>An <code>id</code> of array&lt;int&gt;, <strong>kept</strong></p>"; got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzMarkdown(f *testing.F) {
	f.Add("[a](https://b \"c\") <d> ![e](javascript:f)\n\n|g|\n|:-|\n")
	f.Fuzz(func(t *testing.T, text string) { checkInert(t, text) })
}

func TestSecrets(t *testing.T) {
	for name, value := range map[string]string{"SHOP_TOKEN": "it's-1", "REGION_NAME": "far-north", "SORT_KEY": "order_id", "SCHEMA": "analytics", "SHORT": "from"} {
		t.Setenv(name, value)
	}
	g, _ := graph.New(graph.Parts{Nodes: []*graph.Node{{ID: "a", Relation: graph.Relation{Schema: "analytics"}}}})
	s := findSecrets(&project.Project{Dir: "/shop", Secrets: []string{"hunter2"}}, g)
	for text, want := range map[string]string{
		"select 'it''s-1', 'hunter2', 'far-north' from analytics.a": "select '*****', '*****', '*****' from analytics.a",
		"create secret (type s3, key_id 'AKIA1', secret 'abcd')":    "create secret (type s3, key_id '*****', secret '*****')",
		"attach 'host=a password=abcd'":                             "attach 'host=a password=*****'",
		"read_csv('https://a/b.csv?sig=abcd&x=1')":                  "read_csv('https://a/b.csv?sig=*****&x=1')",
		"where token = 'word' and a.key = b.key":                    "where token = 'word' and a.key = b.key",
	} {
		if got := s.maskRendered(nil, text); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	if got := s.mask("order by order_id"); got != "order by order_id" {
		t.Errorf("a sort key is no credential: %s", got)
	}
}

func TestRuns(t *testing.T) {
	model := func(id string, parents ...string) *graph.Node {
		return &graph.Node{ID: id, Name: id, Kind: graph.Model, DependsOn: parents, Relation: graph.Relation{Name: id}}
	}
	nodes := []*graph.Node{model("a"), model("slow"), model("inlined", "a"), model("b", "inlined"), model("old"), {ID: "test", Kind: graph.Test}}
	nodes[3].Config = graph.Config{Materialized: graph.Table, Expectations: []graph.Expectation{{Name: "paid"}}}
	g, err := graph.New(graph.Parts{Nodes: nodes})
	if err != nil {
		t.Fatal(err)
	}
	at := func(seconds int64) time.Time { return time.Unix(1e9+seconds, 0) }
	ran := func(id string, from, to int64, tallies ...graph.Tally) history.Node {
		return history.Node{ID: id, Status: graph.Success, Started: at(from), Finished: at(to), Tallies: tallies}
	}
	page := Build(Input{Project: &project.Project{Root: &project.Package{}}, Graph: g, Log: []*history.Run{
		{ID: "2", Started: at(10), Nodes: []history.Node{ran("a", 11, 14), ran("slow", 11, 16), ran("b", 14, 17, graph.Tally{Name: "paid", Passed: 8, Failed: 2}), ran("gone", 11, 99)}},
		{ID: "1", Started: at(0), Nodes: []history.Node{ran("old", 0, 1), ran("b", 0, 1, graph.Tally{Name: "paid", Passed: 5}), {ID: "test", Status: graph.Fail}}},
	}})
	if want := []span{{0, 0, 3000, true}, {1, 0, 5000, false}, {3, 3000, 3000, true}}; !slices.Equal(page.Timeline, want) {
		t.Errorf("the timeline is %v", page.Timeline)
	}
	if !page.Nodes[4].Last.Earlier || page.Nodes[0].Last.Earlier || page.Nodes[5].Last != nil {
		t.Error("an earlier run counts as the last")
	}
	b := page.Nodes[3]
	if e, c := b.Expectations[0], b.Charts[1]; *e.Passed != 8 || e.Failed != 2 || !slices.Equal(c.Values, []float64{5, 8}) || !slices.Equal(c.Failed, []float64{0, 2}) {
		t.Errorf("%+v, %+v", e, c)
	}
	// The page's policy refuses inline styles, and its script counts the bars.
	if plot := page.Plots[b.Charts[1].Plot]; strings.Contains(plot, "style=") || strings.Count(plot, `"first"`) != minBars || strings.Count(plot, `"second"`) != minBars {
		t.Errorf("the plot is %s", plot)
	}
}
