package dbt

import (
	"maps"
	"slices"
	"strings"

	"xform/compiler/dbt/adapter"
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/jinja/pylib"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

// testArguments is the global that holds a generic test's rendered arguments.
const testArguments = "_dbt_generic_test_kwargs"

func (t *genericTest) macroName() string {
	return strings.TrimPrefix(t.namespace+".test_"+t.name, ".")
}

// call returns the test as a template.
func (t *genericTest) call() string { return "{{ " + t.macroName() + "(**" + testArguments + ") }}" }

// rawCode returns the test as dbt writes it in the manifest.
func (t *genericTest) rawCode() string {
	var pairs []string
	for _, s := range t.settings {
		text := value.Str(s.value)
		if _, isText := s.value.(string); isText {
			text = `"` + strings.ReplaceAll(text, `"`, `\"`) + `"`
		}
		pairs = append(pairs, s.key+"="+text)
	}
	if len(pairs) == 0 {
		return t.call()
	}
	return t.call() + "{{ config(" + strings.Join(pairs, ",") + ") }}"
}

func (t *genericTest) argument(key string) *yamldoc.Node {
	for _, entry := range slices.Backward(t.written) {
		if entry.Key == key {
			return entry.Value
		}
	}
	return nil
}

// isCall reports whether an argument is a bare call of one of the functions, which needs no braces.
func isCall(text string, functions ...string) bool {
	text = strings.TrimSpace(text)
	name, rest, _ := strings.Cut(text, "(")
	return len(rest) > 1 && strings.HasSuffix(rest, ")") && !strings.Contains(rest, "\n") && slices.Contains(functions, strings.TrimSpace(name))
}

// asTemplate returns the template that an argument stands for, and false for plain text.
func asTemplate(text string) (string, bool) {
	if isCall(text, "env_var", "ref", "var", "source", "doc") {
		return "{{ " + text + " }}", true
	}
	return text, jinja.HasTags(text)
}

func (x *rendering) renderTest() (diag.Text, error) {
	r := x.node
	if x.f.testMacro(r) == nil {
		if x.discovers {
			r.references = append(r.references, r.test.subject)
			return diag.Text{}, nil
		}
		return diag.Text{}, x.f.missingTest(r)
	}
	args := value.NewDictSized(r.test.args.Len())
	for key, v := range r.test.args.All() {
		if key != "column_name" {
			var err error
			if v, err = x.renderArgument(v, r.test.argument(value.Str(key))); err != nil {
				return diag.Text{}, err
			}
		}
		args.Set(key, v)
	}
	x.hold(testArguments, args)
	template, err := jinja.ParseAt(r.test.call(), r.Pos)
	if err != nil {
		return diag.Text{}, err
	}
	return x.render(template)
}

// renderArgument returns a copy of an argument with the templates in it rendered.
func (x *rendering) renderArgument(v any, written *yamldoc.Node) (_ any, err error) {
	switch v := v.(type) {
	case string:
		source, isTemplate := asTemplate(v)
		if !isTemplate {
			return strings.TrimSuffix(v, "\n"), nil // as Jinja would
		}
		pos := x.node.Pos
		if written != nil {
			pos = written.Pos()
		}
		template, err := jinja.ParseAt(source, pos)
		if err != nil {
			return nil, err
		}
		return template.RenderNative(x.globals(), x.options())
	case *value.List:
		items := make([]any, len(v.Items))
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = x.renderArgument(v.Items[i], written)
		}
		return value.NewList(items...), err
	case *value.Dict:
		entries := value.NewDictSized(v.Len())
		for key, item := range v.All() {
			if item, err = x.renderArgument(item, written); err != nil {
				return nil, err
			}
			entries.Set(key, item)
		}
		return entries, nil
	}
	return pylib.WithDates(v), nil
}

func (f *Frontend) testMacro(r *resource) *macro {
	if r.test.namespace == "" {
		return f.findMacro(r.bundle, "test_"+r.test.name)
	}
	if b := f.named[r.test.namespace]; b != nil {
		return b.macros["test_"+r.test.name]
	}
	return nil
}

func (f *Frontend) missingTest(r *resource) error {
	var known []string
	for _, b := range f.named {
		for name := range maps.Keys(b.macros) {
			if test, ok := strings.CutPrefix(name, "test_"); ok && b != f.builtin && b != f.root {
				known = append(known, b.Name+"."+test)
			} else if ok {
				known = append(known, test)
			}
		}
	}
	name := strings.TrimPrefix(r.test.namespace+"."+r.test.name, ".")
	return diag.Errorf(r.Pos, "there is no test named '%s'", name).
		WithHint("a package's test needs the package's name before it, and `xform deps` installs packages").WithSuggestion(name, sortedSet(known))
}

// discoverTest finds a generic test's references, and the settings that its macro makes.
func (f *Frontend) discoverTest(r *resource) {
	if m := f.testMacro(r); m != nil {
		r.called = []string{m.id()}
	}
	if f.readRule(r) {
		r.references = append(r.references, r.test.subject)
		if r.Check.Rule.Kind != graph.NotNull && r.Check.Rule.Kind != graph.Unique {
			r.called = append(r.called, f.builtin.macros["get_where_subquery"].id())
		}
		return
	}
	_, err := f.discovery(r).renderTest()
	f.report(err)
}

// readRule gives a use of a built-in test its Rule, and reports whether it could.
func (f *Frontend) readRule(r *resource) bool {
	t := r.test
	column, ok := t.args.At("column_name").(string)
	m := f.testMacro(r)
	if !ok || m == nil || m.bundle != f.builtin {
		return false
	}
	for _, name := range []string{m.name, "get_where_subquery", "ref", "source"} {
		if !f.isStock(r.bundle, name) {
			return false
		}
	}
	rule := &graph.Rule{Columns: []string{column}}
	// Besides its own arguments, each has model and column_name.
	switch own := t.args.Len() - 2; {
	case t.name == "not_null" && own == 0:
		rule.Kind = graph.NotNull
	case t.name == "unique" && own == 0:
		rule.Kind = graph.Unique
	case t.name == "accepted_values" && (own == 1 || own == 2 && t.args.At("quote") != nil):
		rule.Kind = graph.AcceptedValues
		if rule.Values, ok = t.acceptedValues(); !ok {
			return false
		}
	case t.name == "relationships" && own == 2 && isCall(t.argument("to").Text(), "ref", "source") && isPlain(t.args.At("field")):
		rule.Kind, rule.Field = graph.Relationship, value.Str(t.args.At("field"))
		if to, ok := f.readReference(r.bundle, t.argument("to")); ok {
			to.resolved = &rule.Target
			r.references = append(r.references, to)
		}
	default:
		return false
	}
	r.Check.Rule = rule
	return true
}

// isPlain reports whether an argument is text that rendering leaves as it is.
func isPlain(v any) bool {
	text, isText := v.(string)
	_, isTemplate := asTemplate(text)
	return isText && !isTemplate && !strings.HasSuffix(text, "\n")
}

func (t *genericTest) acceptedValues() (literals []string, ok bool) {
	values, ok := t.args.At("values").(*value.List)
	quote, given := t.args.At("quote").(bool)
	if !ok || !given && t.args.At("quote") != nil {
		return nil, false
	}
	for _, v := range values.Items {
		if _, isText := v.(string); isText && !isPlain(v) {
			return nil, false
		}
		if literal, ok := adapter.AcceptedValueSQL(v, quote || !given); ok {
			literals = append(literals, literal)
		}
	}
	return literals, true
}

// attachTest ties a generic test to the node that it is declared on.
func (f *Frontend) attachTest(r *resource) {
	subject, _ := f.index.find(r.test.subject, r.bundle) // link reports the error
	if subject == nil || subject.disabled {
		return
	}
	r.Check.Subject, subject.tests = subject.ID, append(subject.tests, r.test)
	if subject.Kind != graph.Source {
		r.Group = subject.Group
	}
}
