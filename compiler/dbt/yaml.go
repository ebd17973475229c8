package dbt

import (
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/jinja"
	"xform/compiler/project"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

// renderNode renders every string in a YAML value. On an error the value stays as it is.
func (f *Frontend) renderNode(node *yamldoc.Node, g jinja.Globals) *yamldoc.Node {
	if !needsRendering(node) {
		return node
	}
	rendered, err := project.RenderNode(node, g)
	if f.report(err) {
		return node
	}
	return rendered
}

// needsRendering reports whether rendering changes a YAML value: it holds a template, a date,
// which becomes text, or a text that loses its last line end.
func needsRendering(node *yamldoc.Node) bool {
	if node == nil {
		return false
	}
	switch scalar := node.Scalar.(type) {
	case string:
		return jinja.HasTags(scalar) || strings.HasSuffix(scalar, "\n")
	case yamldoc.Timestamp:
		return true
	}
	return slices.ContainsFunc(node.Items, needsRendering) ||
		slices.ContainsFunc(node.Entries, func(entry yamldoc.Entry) bool { return needsRendering(entry.Value) })
}

func oneOrMany(node *yamldoc.Node) []*yamldoc.Node {
	switch {
	case node.IsNull():
		return nil
	case node.Kind == yamldoc.List:
		return node.Items
	}
	return []*yamldoc.Node{node}
}

// expect reports a value that is neither null nor of the kind, and returns whether it is of the kind.
func (f *Frontend) expect(node *yamldoc.Node, kind yamldoc.Kind, what string) bool {
	if node.IsNull() {
		return false
	}
	if node.Kind != kind {
		wanted := [...]string{yamldoc.Scalar: "text", yamldoc.List: "a list", yamldoc.Mapping: "a mapping"}[kind]
		hint := [...]string{
			yamldoc.Scalar:  "put quotes around text that starts with { or [, or that holds \": \"",
			yamldoc.List:    "start each item with \"- \"",
			yamldoc.Mapping: "write it as key: value, and check the indentation",
		}[kind]
		f.report(diag.Errorf(node.Pos(), "%s must be %s", what, wanted).WithHint("%s", hint))
	}
	return node.Kind == kind
}

func (f *Frontend) text(node *yamldoc.Node, what string) string {
	f.expect(node, yamldoc.Scalar, what)
	return node.Text()
}

// texts reads a list of strings, or one alone.
func (f *Frontend) texts(node *yamldoc.Node, what string) (texts []string) {
	for _, item := range oneOrMany(node) {
		texts = append(texts, f.text(item, "each of "+what))
	}
	return texts
}

func (f *Frontend) list(node *yamldoc.Node, what string) []*yamldoc.Node {
	if !f.expect(node, yamldoc.List, what) {
		return nil
	}
	return node.Items
}

func (f *Frontend) mappings(node *yamldoc.Node, what string) (items []*yamldoc.Node) {
	for _, item := range f.list(node, what) {
		if item.Kind == yamldoc.Mapping || f.expect(item, yamldoc.Mapping, "each of "+what) {
			items = append(items, item)
		}
	}
	return items
}

// dict returns a mapping's value, and nil for anything else.
func (f *Frontend) dict(node *yamldoc.Node, what string) *value.Dict {
	if !f.expect(node, yamldoc.Mapping, what) {
		return nil
	}
	return node.Value().(*value.Dict)
}

// required returns a mapping's text under key, and reports its absence.
func (f *Frontend) required(node *yamldoc.Node, key string) string {
	if node.Get(key).IsNull() {
		message := diag.Errorf(node.Pos(), "this entry has no %s", key).WithHint("add `%s: ...`, or check the indentation", key)
		f.report(message)
	}
	return f.text(node.Get(key), key)
}

// checkKeys warns of keys that look like misspellings. Others are left alone, as tools add their own.
func (f *Frontend) checkKeys(node *yamldoc.Node, known ...string) {
	for _, entry := range node.Fields() {
		if slices.Contains(known, entry.Key) {
			continue
		}
		if meant := diag.Closest(entry.Key, known); meant != "" {
			f.warn("CustomKeyInObjectDeprecation", diag.Errorf(entry.Pos(), "the key '%s' is not known, so it has no effect", entry.Key).
				WithHint("did you mean '%s'?", meant))
		}
	}
}

// pick returns the values of those keys that a mapping has.
func pick(node *yamldoc.Node, keys ...string) *value.Dict {
	picked := value.NewDict()
	for _, key := range keys {
		if v := node.Get(key); !v.IsNull() {
			picked.Set(key, v.Value())
		}
	}
	return picked
}

func dictAt(dict *value.Dict, key string) *value.Dict {
	inner, _ := value.AsDict(dict.At(key))
	return inner
}

// textOf is value.Str, but None is no text.
func textOf(v any) string {
	if v == nil {
		return ""
	}
	return value.Str(v)
}

// orNone is the reverse of textOf.
func orNone(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// listOf returns the items of a list, none for None, and any other value alone.
func listOf(v any) []any {
	if items, ok := value.AsSlice(v); ok || v == nil {
		return items
	}
	return []any{v}
}

func textsOf(v any) (texts []string) {
	for _, item := range listOf(v) {
		texts = append(texts, value.Str(item))
	}
	return texts
}

func sortedSet(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}

func appendNew[T comparable](items []T, more ...T) []T {
	for _, item := range more {
		if !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}
