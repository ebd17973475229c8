package site

import (
	"html"
	"net/url"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"

	"xform/compiler/project"
)

// markdown renders descriptions. HTML in them stays text, and a picture becomes a link.
type markdown struct {
	converter goldmark.Markdown
	rendered  map[string]string
}

// maxMarkdown is the length above which a description is shown as it is typed, since deep nesting
// takes more than linear time.
const maxMarkdown = 32 << 10

func newMarkdown() *markdown {
	isHTML := func(p util.PrioritizedValue) bool {
		return p.Value == parser.NewHTMLBlockParser() || p.Value == parser.NewRawHTMLParser()
	}
	return &markdown{rendered: map[string]string{"": ""}, converter: goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(slices.DeleteFunc(parser.DefaultBlockParsers(), isHTML)...),
			parser.WithInlineParsers(slices.DeleteFunc(parser.DefaultInlineParsers(), isHTML)...),
			parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...))),
		goldmark.WithExtensions(extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)), extension.Strikethrough, extension.Linkify),
		goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(links{}, 0))))}
}

func (m *markdown) render(text string) string {
	if _, known := m.rendered[text]; !known {
		var out strings.Builder
		// A mask would otherwise read as emphasis or as a rule.
		if len(text) > maxMarkdown || m.converter.Convert([]byte(strings.ReplaceAll(text, project.Mask, "•••••")), &out) != nil {
			return "<pre>" + html.EscapeString(text) + "</pre>"
		}
		m.rendered[text] = strings.TrimSpace(out.String())
	}
	return m.rendered[text]
}

type links struct{}

// RegisterFuncs implements renderer.NodeRenderer.
func (links) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	for _, kind := range []ast.NodeKind{ast.KindLink, ast.KindImage, ast.KindAutoLink} {
		r.Register(kind, renderLink)
	}
}

func renderLink(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	var address, label string
	switch node := node.(type) {
	case *ast.Link:
		address = string(util.URLEscape(node.Destination, true))
	case *ast.Image:
		address = string(util.URLEscape(node.Destination, true))
	case *ast.AutoLink:
		address, label = string(util.URLEscape(node.URL(source), false)), string(node.Label(source))
	}
	open, end := `<a href="`+html.EscapeString(address)+`">`, "</a>"
	if parsed, err := url.Parse(address); err != nil || !strings.HasPrefix(address, "#") && !slices.Contains([]string{"http", "https", "mailto"}, parsed.Scheme) {
		open, end = "", ""
	}
	if entering {
		end = open + html.EscapeString(label)
	}
	_, err := w.WriteString(end)
	return ast.WalkContinue, err
}
