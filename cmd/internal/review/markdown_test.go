package review

import (
	"bytes"
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"pgregory.net/rapid"

	"xform/compiler/graph"
)

func plainPage() *page {
	return &page{Review: &Review{Redact: func(text string) string { return text }}}
}

func TestDataStaysText(t *testing.T) {
	pieces := []string{"`", "```", "|", `\`, " ", "\n", "\r", "<b>", "</td>", "[a](b)", "*", "_", "@all", "&amp;", "www.example.com", "x", "\u202e"}
	shape := regexp.MustCompile(`(?s)\A<table>.*<tbody>\n<tr>\n<td><code>([^<]*)</code></td>\n<td><code>end</code></td>\n</tr>\n</tbody>\n</table>\n<pre><code class="language-text">[^<]*</code></pre>\n\z`)
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6).Draw(t, "pieces"), "")
		p := plainPage()
		markdown := p.rows(&graph.Rows{Fields: []graph.Field{{Name: text}, {Name: "b"}}, Values: [][]any{{text, "end"}}}) + "\n" + p.block(text)
		var out bytes.Buffer
		if err := goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(markdown), &out); err != nil {
			t.Fatal(err)
		}
		cell := shape.FindStringSubmatch(out.String())
		if cell == nil || strings.TrimSpace(strings.ReplaceAll(text, "\n", "n")) != "" && html.UnescapeString(cell[1]) != visible(text, maxText, false) && !strings.Contains(text, "\r") {
			t.Fatalf("%q gives\n%s", text, out.String())
		}
	})
}

func TestReportFitsInAComment(t *testing.T) {
	r := plainPage().Review
	r.Graph, r.Rows = &graph.Graph{}, 1000
	long := strings.Repeat("x", 5000)
	sample := &graph.Rows{Fields: []graph.Field{{Name: long}}}
	for range 1000 {
		sample.Values = append(sample.Values, []any{long})
	}
	for i := range 300 {
		node := &graph.Node{Name: long, Kind: graph.Model}
		r.Selected, r.Removed, r.Diffs = append(r.Selected, node), append(r.Removed, node), append(r.Diffs, Diff{Node: node})
		r.Increments = append(r.Increments, &Increment{Node: node})
		r.Results = append(r.Results, &graph.Result{Node: node, Status: []graph.Status{graph.Fail, graph.Warn}[i%2], Message: long, Sample: sample})
	}
	if report := r.Markdown(); len(report) > 65536 || !strings.Contains(report, "… and ") {
		t.Errorf("the report has %d bytes", len(report))
	}
}
