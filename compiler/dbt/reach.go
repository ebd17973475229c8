package dbt

import (
	"maps"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

// reach is what a piece of code can use, whichever branches it takes.
type reach struct {
	macros      []*macro
	vars        []string
	environment []string
	// anyVar is set if the name of a variable is computed.
	anyVar bool
	// readsProperties is set if the code may look at its node's meta, tags, columns or description.
	readsProperties bool
	// graphParts holds the parts of `graph` that the code may read, or "" for all of them.
	graphParts []string
	// readsCode is set if it may look at a node's SQL.
	readsCode bool
}

// mentioner is a template or a macro.
type mentioner interface {
	Names() []string
	Calls(name string) []*jinja.Call
}

type macroInBundle struct {
	macro *macro
	from  *bundle
}

// reachOfMacro returns what a macro uses directly when a node of the given package calls it.
func (f *Frontend) reachOfMacro(from *bundle, m *macro) *reach {
	key := macroInBundle{m, from}
	if known, ok := f.reachable.Load(key); ok {
		return known.(*reach)
	}
	direct := &reach{}
	f.addReach(direct, from, m.Macro, m.Source)
	f.reachable.Store(key, direct)
	return direct
}

// reachOfNode returns what a node's code, arguments and hooks use directly.
func (f *Frontend) reachOfNode(r *resource) *reach {
	direct := &reach{}
	for _, c := range append([]*code{r.code}, r.hooks...) {
		if c != nil && c.template != nil {
			f.addReach(direct, r.bundle, c.template, c.source)
		}
	}
	if r.test != nil {
		direct.add(f.testMacro(r), f.findMacro(r.bundle, "get_where_subquery"), f.findMacro(r.bundle, r.test.subject.function()))
		for key, v := range r.test.args.All() {
			if key != "model" {
				f.addReachOfValue(direct, r.bundle, v)
			}
		}
	}
	if custom, ok := r.Config.Materializer.(*materializer); ok {
		direct.add(custom.macro)
	}
	if own, ok := r.Config.Incremental.Writer.(*batchWriter); ok {
		direct.add(own.macro)
	}
	return direct
}

func (direct *reach) add(macros ...*macro) {
	for _, m := range macros {
		if m != nil {
			direct.macros = append(direct.macros, m)
		}
	}
}

// addReachOfValue covers the templates in an argument, a variable or a string that is rendered later.
func (f *Frontend) addReachOfValue(into *reach, from *bundle, v any) {
	switch v := v.(type) {
	case string:
		if source, isTemplate := asTemplate(v); isTemplate {
			if template, err := jinja.ParseAt(source, diag.Pos{}); err == nil {
				f.addReach(into, from, template, source)
			}
		}
	case *value.List:
		for _, item := range v.Items {
			f.addReachOfValue(into, from, item)
		}
	case *value.Dict:
		for _, item := range v.All() {
			f.addReachOfValue(into, from, item)
		}
	}
}

func (f *Frontend) addReach(into *reach, from *bundle, code mentioner, source string) {
	names := code.Names()
	for _, name := range names {
		pkg, member, qualified := strings.Cut(name, ".")
		switch b := f.named[pkg]; {
		case name == "context":
			into.anyVar = true
			f.addAll(into, "")
		case name == "var" || name == "builtins.var" || name == "var.has_var":
			into.vars = append(into.vars, literalNames(code.Calls(name), &into.anyVar)...)
		case name == "env_var" || name == "builtins.env_var":
			into.environment = append(into.environment, literalNames(code.Calls(name), new(bool))...)
		case pkg == "model" || pkg == "config":
			into.readsProperties = into.readsProperties || mentionsProperties(name, source)
		case pkg == "graph" && b == nil:
			if qualified || usesWhole(names, source, pkg) {
				part, _, _ := strings.Cut(member, ".")
				into.graphParts = append(into.graphParts, part)
			}
		case name == "adapter.dispatch":
			f.addDispatched(into, from, code.Calls(name))
		case b != nil && qualified:
			into.add(b.macros[member])
		case b != nil && b != f.builtin && usesWhole(names, source, pkg):
			into.add(sortedMacros(b)...)
		}
		if !qualified {
			into.add(f.findMacro(from, name))
		}
	}
	into.readsCode = into.readsCode || strings.Contains(source, "raw_code") || strings.Contains(source, "checksum")
	for _, literal := range templateLiterals(source) {
		f.addReachOfValue(into, from, literal)
	}
	into.macros = distinct(into.macros)
}

// mentionsProperties reports whether a use of `model` or `config` may read what describes the node.
func mentionsProperties(name, source string) bool {
	if !strings.Contains(name, ".") && !strings.Contains(source, name+"[") {
		return false
	}
	return slices.ContainsFunc([]string{"meta", "tags", "columns", "description"}, func(key string) bool {
		return strings.Contains(source, "."+key) || strings.Contains(source, "'"+key+"'") || strings.Contains(source, `"`+key+`"`)
	})
}

// usesWhole reports whether code may pick any macro of a package, and not only by its name.
func usesWhole(names []string, source, pkg string) bool {
	byName := slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, pkg+".") })
	return !byName || slices.Contains(names, pkg+".get") || strings.Contains(source, pkg+"[")
}

func sortedMacros(b *bundle) []*macro {
	return slices.SortedFunc(maps.Values(b.macros), func(x, y *macro) int { return strings.Compare(x.name, y.name) })
}

// addAll adds the project's and the packages' macros whose names hold part.
func (f *Frontend) addAll(into *reach, part string) {
	for _, b := range f.bundles {
		into.add(slices.DeleteFunc(sortedMacros(b), func(m *macro) bool { return !strings.Contains(m.name, part) })...)
	}
}

// literalNames returns the first argument of each call, and sets computed if one is no literal or there is no call.
func literalNames(calls []*jinja.Call, computed *bool) (names []string) {
	for _, call := range calls {
		if len(call.Args) > 0 {
			if name, ok := call.Args[0].(string); ok {
				names = append(names, name)
			}
		}
	}
	*computed = *computed || len(names) < len(calls) || len(calls) == 0
	return names
}

func (f *Frontend) addDispatched(into *reach, from *bundle, calls []*jinja.Call) {
	if len(calls) == 0 {
		f.addAll(into, "__")
	}
	for _, call := range calls {
		args, err := call.Unpack("macro_name", "macro_namespace?", "packages?")
		if err != nil {
			continue
		}
		name, named := args[0].(string)
		namespace, isLiteral := args[1].(string)
		if named && (isLiteral || len(call.Args)+call.Kwargs.Len() == 1) {
			m, _ := f.dispatch(from, name, namespace)
			into.add(m)
		} else {
			f.addAll(into, "__"+name)
		}
	}
}

func distinct(macros []*macro) []*macro {
	seen := make(map[*macro]bool, len(macros))
	return slices.DeleteFunc(macros, func(m *macro) bool {
		repeated := seen[m]
		seen[m] = true
		return repeated
	})
}

// closure returns all that a node can use, through macros and through the templates in variables.
func (f *Frontend) closure(r *resource) *reach {
	direct := f.reachOfNode(r)
	// What depends on the target is hashed unrendered, which hides the variables in it.
	for _, s := range r.origins {
		if dependsOnTarget(s.written) {
			f.addReachOfValue(direct, r.bundle, s.unrendered())
		}
	}
	if p := r.properties; r.Kind == graph.Source {
		for _, written := range []*yamldoc.Node{p.source.written.Get("database"), p.source.written.Get("schema"), p.written.Get("identifier"), p.written.Get("external")} {
			if dependsOnTarget(written) {
				f.addReachOfValue(direct, r.bundle, written.Value())
			}
		}
	}
	return f.closureFrom(r, direct)
}

func (f *Frontend) closureFrom(r *resource, direct *reach) *reach {
	all := &reach{environment: slices.Clone(r.environment)}
	seenMacros, seenVars := map[*macro]bool{}, map[string]bool{}
	for queue := []*reach{direct}; len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		all.environment = append(all.environment, next.environment...)
		all.readsProperties = all.readsProperties || next.readsProperties
		all.graphParts, all.readsCode = append(all.graphParts, next.graphParts...), all.readsCode || next.readsCode
		for _, m := range next.macros {
			if !seenMacros[m] {
				seenMacros[m] = true
				all.add(m)
				queue = append(queue, f.reachOfMacro(r.bundle, m))
			}
		}
		vars := next.vars
		if next.anyVar && !all.anyVar {
			all.anyVar, vars = true, slices.Concat(vars, textsOf(value.Tuple(r.bundle.vars.Keys())))
		}
		for _, name := range vars {
			if !seenVars[name] {
				seenVars[name] = true
				all.vars = append(all.vars, name)
				inner := &reach{}
				f.addReachOfValue(inner, r.bundle, r.bundle.vars.At(name))
				queue = append(queue, inner)
			}
		}
	}
	return all
}
