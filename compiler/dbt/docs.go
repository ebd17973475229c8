package dbt

import (
	"maps"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/jinja"
	"xform/compiler/jinja/pylib"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

// docBlock is a {% docs %} block of a Markdown file.
type docBlock struct {
	id       string
	file     *file
	pos      diag.Pos
	contents string
}

func (f *Frontend) addDocs(in *file) {
	for _, block := range in.blocks {
		if first := in.bundle.docs[block.Name]; first != nil {
			f.report(twice("docs blocks", block.Name, block.Pos, first.pos))
			continue
		}
		contents, err := block.Template.Render(dictGlobals{}, jinja.Options{Context: f.ctx})
		f.report(err)
		in.bundle.docs[block.Name] = &docBlock{"doc." + in.bundle.Name + "." + block.Name, in, block.Pos, strings.TrimSpace(contents.Body)}
	}
}

// describe renders a description.
func (f *Frontend) describe(b *bundle, node *yamldoc.Node) string {
	text := f.text(node, "description")
	if !jinja.HasTags(text) {
		return text
	}
	template := f.codeAt(text, node.Pos()).template
	if template == nil {
		return text
	}
	rendered, err := template.Render(propertyGlobals{f, b}, jinja.Options{Context: f.ctx})
	f.report(err)
	return rendered.Body
}

// propertyGlobals are the names that a package's property files can use.
type propertyGlobals struct {
	f      *Frontend
	bundle *bundle
}

// Lookup implements jinja.Globals.
func (g propertyGlobals) Lookup(name string) (any, bool) {
	switch name {
	case "doc":
		return jinja.Func(g.doc), true
	case "var":
		return jinja.Func(g.variable), true
	case "project_name":
		return g.f.root.Name, true
	case "run_started_at":
		return pylib.DateTime(g.f.project.Options.Invocation.Started.UTC(), true), true
	case "flags":
		return g.f.flags.Copy(), true
	}
	return g.f.base.Lookup(name)
}

func (g propertyGlobals) variable(c *jinja.Call) (any, error) {
	args, err := c.Unpack("var_name", "default?")
	if err != nil {
		return nil, err
	}
	if v, ok := g.bundle.vars.Get(args[0]); ok {
		return pylib.WithDates(value.DeepCopy(v)), nil
	}
	if args[1] == jinja.Missing {
		return nil, missingVar(c, g.bundle, value.Str(args[0]))
	}
	return args[1], nil
}

func (g propertyGlobals) doc(c *jinja.Call) (any, error) {
	if len(c.Args) != 1 && len(c.Args) != 2 {
		return nil, diag.Errorf(c.Pos, "doc() takes a name, or a package and a name")
	}
	if block := g.f.findDoc(g.bundle, c.Args); block != nil {
		return block.contents, nil
	}
	var known []string
	for _, b := range g.f.bundles {
		known = slices.AppendSeq(known, maps.Keys(b.docs))
	}
	name := value.Str(c.Args[len(c.Args)-1])
	return nil, diag.Errorf(c.Pos, "there is no docs block named '%s'", name).
		WithHint("define it in a .md file, between {%% docs %s %%} and {%% enddocs %%}", name).WithSuggestion(name, sortedSet(known))
}

// findDoc returns the block that the arguments of doc() name, or nil.
func (f *Frontend) findDoc(from *bundle, args []any) *docBlock {
	for _, b := range slices.Concat([]*bundle{f.root, from}, f.bundles) {
		if len(args) == 1 || len(args) == 2 && args[0] == b.Name {
			if block := b.docs[value.Str(args[len(args)-1])]; block != nil {
				return block
			}
		}
	}
	return nil
}

// docBlocksOf returns the IDs of the blocks that a description names.
func (f *Frontend) docBlocksOf(from *bundle, description *yamldoc.Node) *value.List {
	ids := value.NewList()
	if !jinja.HasTags(description.Text()) {
		return ids
	}
	if template, err := jinja.ParseAt(description.Text(), diag.Pos{}); err == nil {
		for _, call := range template.Calls("doc") {
			if block := f.findDoc(from, call.Args); block != nil {
				ids.Items = append(ids.Items, block.id)
			}
		}
	}
	return ids
}
