package yamldoc

import (
	"errors"
	"io"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"xform/compiler/diag"
)

// MaxNodes bounds a document after its aliases are expanded.
const MaxNodes = 5_000_000

// Parse reads a file of one YAML document. An empty file gives a nil node.
func Parse(file *diag.File) (*Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(file.Text))
	source := newSource(file)
	var root *Node
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, source.syntaxError(err)
		}
		c := converter{source: source}
		node := c.convert(document.Content[0])
		switch {
		case len(c.errs) > 0:
			return nil, c.errs
		case node.IsNull():
		case root != nil:
			return nil, diag.Errorf(node.Pos(), "a second YAML document starts here").
				WithHint("remove the '---' above it, or move it to a file of its own")
		default:
			root = node
		}
	}
}

type converter struct {
	source   *source
	errs     diag.List
	anchored map[*yaml.Node]anchor
	count    int
}

type anchor struct {
	node *Node
	size int
}

func (c *converter) place(y *yaml.Node) place { return place{c.source, y.Line, y.Column} }

func (c *converter) fail(y *yaml.Node, format string, args ...any) {
	c.errs.Add(diag.Errorf(c.place(y).pos(), format, args...))
}

func (c *converter) convert(y *yaml.Node) *Node {
	if y.Kind == yaml.AliasNode {
		return c.alias(y)
	}
	node, before := &Node{place: c.place(y)}, c.count
	c.count++
	switch y.Kind {
	case yaml.SequenceNode:
		node.Kind, node.Items = List, make([]*Node, len(y.Content))
		for i, item := range y.Content {
			node.Items[i] = c.convert(item)
		}
	case yaml.MappingNode:
		node.Kind, node.Entries = Mapping, c.entries(y)
	default:
		node.Scalar = scalar(y)
	}
	if y.Anchor != "" {
		if c.anchored == nil {
			c.anchored = map[*yaml.Node]anchor{}
		}
		c.anchored[y] = anchor{node, c.count - before}
	}
	return node
}

func (c *converter) alias(y *yaml.Node) *Node {
	target, done := c.anchored[y.Alias]
	switch {
	case len(c.errs) > 0:
	case !done:
		c.fail(y, "the alias *%s is inside its own anchor", y.Value)
	case c.count+target.size > MaxNodes:
		c.fail(y, "aliases expand this file to more than %d values", MaxNodes)
	default:
		c.count += target.size
		return target.node
	}
	return &Node{Kind: Mapping}
}

func (c *converter) entries(y *yaml.Node) []Entry {
	entries := make([]Entry, 0, len(y.Content)/2)
	var merged []Entry
	seen := make(map[string]int, len(y.Content)/2)
	for i := 0; i < len(y.Content); i += 2 {
		key, node := y.Content[i], c.convert(y.Content[i+1])
		if key.Tag == "!!merge" {
			merged = append(c.mergedEntries(key, node), merged...)
			continue
		}
		typed := c.convert(key)
		if typed.Kind != Scalar {
			c.errs.Add(diag.Errorf(c.place(key).pos(), "a mapping key must be a plain value").WithHint("put quotes around a value that starts with '{{'"))
			continue
		}
		entry := Entry{Key: key.Value, Value: node, key: typed.Scalar, place: c.place(key)}
		if key.Kind == yaml.AliasNode {
			entry.Key = typed.Text()
		}
		if first, doubled := seen[entry.Key]; doubled {
			entries[first].Value = c.doubled(entries[first], entry)
			continue
		}
		seen[entry.Key] = len(entries)
		entries = append(entries, entry)
	}
	if merged == nil {
		return entries
	}
	// As in PyYAML: merged keys come first, and a later entry replaces an earlier one's value.
	var all []Entry
	clear(seen)
	for _, entry := range append(merged, entries...) {
		if at, ok := seen[entry.Key]; ok {
			all[at] = entry
			continue
		}
		seen[entry.Key] = len(all)
		all = append(all, entry)
	}
	return all
}

// mergedEntries returns what a "<<" key brings in, weakest first.
func (c *converter) mergedEntries(key *yaml.Node, node *Node) []Entry {
	sources := []*Node{node}
	if node.Kind == List {
		sources = node.Items
	}
	var entries []Entry
	for _, source := range slices.Backward(sources) {
		if source.Kind != Mapping {
			c.fail(key, "'<<' takes a mapping or a list of mappings")
		}
		entries = append(entries, source.Entries...)
	}
	return entries
}

// doubled settles a key that a mapping has twice. dbt keeps the last value, and so does xform,
// except where that would hide checks: those lists are joined.
func (c *converter) doubled(first, second Entry) *Node {
	if !holdsChecks(first.Key, first.Value) {
		return second.Value
	}
	if second.Value.IsNull() {
		return first.Value
	}
	if first.Value.Kind == List && second.Value.Kind == List {
		return &Node{Kind: List, Items: slices.Concat(first.Value.Items, second.Value.Items), place: first.Value.place}
	}
	c.errs = append(c.errs, diag.Errorf(second.Pos(), "the key '%s' appears twice, which would hide the tests under the first", second.Key).
		WithNote(first.Pos(), "the first is").WithHint("join the two"))
	return second.Value
}

func holdsChecks(key string, node *Node) bool {
	if node.Kind != List {
		return false
	}
	if key == "tests" || key == "data_tests" || key == "unit_tests" || key == "constraints" {
		return true
	}
	return slices.ContainsFunc(node.Items, func(item *Node) bool {
		return slices.ContainsFunc(item.Entries, func(e Entry) bool { return holdsChecks(e.Key, e.Value) })
	})
}
