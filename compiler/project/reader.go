package project

import (
	"strconv"

	"xform/compiler/diag"
	"xform/compiler/jinja"
	"xform/compiler/yamldoc"
)

// reader takes typed values out of settings and collects what is wrong with them.
type reader struct {
	globals jinja.Globals
	errs    diag.List
}

// noted is a message that the reader has kept, and that can still be added to.
type noted struct{ message *diag.Message }

func (n noted) hint(format string, args ...any) noted {
	return noted{n.message.WithHint(format, args...)}
}

func (n noted) note(pos diag.Pos, text string) noted {
	return noted{n.message.WithNote(pos, "%s", text)}
}

func (n noted) suggest(name string, candidates []string) noted {
	return noted{n.message.WithSuggestion(name, candidates)}
}

func (r *reader) fail(pos diag.Pos, format string, args ...any) noted {
	message := diag.Errorf(pos, format, args...)
	r.errs.Add(message)
	return noted{message}
}

func (r *reader) refuse(pos diag.Pos, feature string) noted {
	return r.fail(pos, "xform does not support %s", feature)
}

// setting returns a package's top-level setting, rendered.
func (r *reader) setting(pkg *Package, key string) *yamldoc.Node {
	node, err := RenderNode(pkg.Settings.Get(key), r.globals)
	r.errs.Add(err)
	return node
}

func (r *reader) is(node *yamldoc.Node, kind yamldoc.Kind, wanted string) bool {
	if !node.IsNull() && node.Kind != kind {
		r.fail(node.Pos(), "expected %s here", wanted).hint("check the indentation, and quote a value that starts with '{{'")
	}
	return !node.IsNull() && node.Kind == kind
}

func (r *reader) text(node *yamldoc.Node) string {
	r.is(node, yamldoc.Scalar, "a single value")
	return node.Text()
}

// texts returns a list of texts, or the one that stands alone, or else the fallback.
func (r *reader) texts(node *yamldoc.Node, fallback ...string) []string {
	if node.IsNull() {
		return fallback
	}
	if node.Kind == yamldoc.Scalar {
		return []string{node.Text()}
	}
	var texts []string
	for _, item := range r.items(node) {
		if text := r.text(item); !item.IsNull() {
			texts = append(texts, text)
		}
	}
	return texts
}

func (r *reader) items(node *yamldoc.Node) []*yamldoc.Node {
	if !r.is(node, yamldoc.List, "a list") {
		return nil
	}
	return node.Items
}

func (r *reader) entries(node *yamldoc.Node) []yamldoc.Entry {
	if !r.is(node, yamldoc.Mapping, "keys with values") {
		return nil
	}
	return node.Entries
}

// required returns the text of a key that a mapping must have.
func (r *reader) required(node *yamldoc.Node, key, owner string) string {
	if node.Get(key).IsNull() {
		r.fail(node.Pos(), "%s needs a '%s'", owner, key)
	}
	return r.text(node.Get(key))
}

func (r *reader) flag(node *yamldoc.Node) bool {
	if node.IsNull() {
		return false
	}
	set, err := strconv.ParseBool(node.Text())
	if err != nil {
		r.fail(node.Pos(), "expected true or false here")
	}
	return set
}

func keys(entries []yamldoc.Entry) []string {
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Key
	}
	return names
}
