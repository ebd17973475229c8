package dataform

import (
	"github.com/dop251/goja"

	"xform/compiler/diag"
	"xform/compiler/value"
)

// running returns the action whose SQL is being evaluated.
func (e *evaluator) running() *action {
	if e.current == nil {
		e.fail(diag.Errorf(diag.Pos{}, "names are known only once every file has run").WithHint("call this inside a query: ctx => ..."))
	}
	return e.current
}

// contextFunctions returns the functions that contextNames lists.
func (e *evaluator) contextFunctions() map[string]nativeFunction {
	part := func(pick func(target) string) nativeFunction {
		return func(goja.FunctionCall) goja.Value {
			e.reads.names = true
			return e.vm.ToValue(pick(e.running().final))
		}
	}
	return map[string]nativeFunction{
		"self":    func(goja.FunctionCall) goja.Value { return e.vm.ToValue(e.running().spelling) },
		"resolve": e.resolve,
		"ref": func(call goja.FunctionCall) goja.Value {
			r, found := e.named(call)
			if found == nil {
				return e.vm.ToValue("")
			}
			if a := e.running(); a.kind != unitTest {
				a.requests = append(a.requests, dependency{r, found})
			}
			return e.vm.ToValue(found.spelling)
		},
		"name":        part(func(t target) string { return t.name }),
		"schema":      part(func(t target) string { return t.schema }),
		"database":    part(func(t target) string { return e.engineDatabase(t.database) }),
		"incremental": func(goja.FunctionCall) goja.Value { return e.vm.ToValue(e.incremental) },
		"when": func(call goja.FunctionCall) goja.Value {
			switch {
			case call.Argument(0).ToBoolean():
				return call.Argument(1)
			case goja.IsUndefined(call.Argument(2)):
				return e.vm.ToValue("")
			}
			return call.Argument(2)
		},
	}
}

func (e *evaluator) resolve(call goja.FunctionCall) goja.Value {
	r, found := e.named(call)
	if found == nil {
		return e.vm.ToValue("")
	}
	if found.inlined() && e.current.kind != unitTest {
		// Its SQL becomes part of this action's, so what it reads must be built first.
		e.current.requests = append(e.current.requests, dependency{r, found})
	}
	return e.vm.ToValue(found.spelling)
}

// named returns the relation that a call's arguments name, or reports why there is none.
func (e *evaluator) named(call goja.FunctionCall) (reference, *action) {
	a := e.running()
	v := e.export(call.Argument(0))
	if len(call.Arguments) > 1 {
		parts := value.NewList(v)
		for _, argument := range call.Arguments[1:] {
			parts.Items = append(parts.Items, e.export(argument))
		}
		v = parts
	}
	r := e.reference(v)
	found, problem := e.lookup(r.target)
	switch {
	case found == nil:
	case found.kind == operations && !found.flag("hasOutput"):
		problem = diag.Errorf(diag.Pos{}, "'%s' is an operation without output", r.target).WithNote(found.pos, "it is").
			WithHint(`give it a type, such as type: "table", or hasOutput: true; to run after it, list it under dependencies`)
	case found.kind == ephemeral && found.flag("disabled") && !a.flag("disabled"):
		problem = diag.Errorf(diag.Pos{}, "'%s' is ephemeral and disabled, so there is nothing to read", r.target).WithNote(found.pos, "it is")
	default:
		return r, found
	}
	if a.failed = true; problem != nil {
		e.complain(problem)
	}
	return r, nil
}

// projectConfig returns dataform.projectConfig, which notes what is read from it.
func (e *evaluator) projectConfig() *goja.Object {
	config := e.toScript(e.rest).(*goja.Object)
	e.set(config, "vars", e.vm.NewDynamicObject(&scriptVars{e, e.toScript(e.vars).(*goja.Object)}))
	for _, field := range e.naming.fields() {
		get := func(goja.FunctionCall) goja.Value {
			e.noteNamingRead()
			return e.vm.ToValue(*field.text)
		}
		set := func(call goja.FunctionCall) goja.Value {
			*field.text, _ = e.export(call.Argument(0)).(string)
			return goja.Undefined()
		}
		listed := goja.ToFlag(*field.text != "")
		e.errs.Add(config.DefineAccessorProperty(field.key, e.vm.ToValue(get), e.vm.ToValue(set), goja.FLAG_TRUE, listed))
	}
	return config
}

// noteNamingRead records the files that may branch on where the project is built.
func (e *evaluator) noteNamingRead() {
	e.reads.names = true
	readers := e.reads.naming
	if a := e.current; a != nil {
		if a.namingReaders == nil {
			a.namingReaders = map[string]bool{}
		}
		readers = a.namingReaders
	}
	for _, pos := range e.userCalls(e.vm.CaptureCallStack(0, nil)) {
		readers[pos.File.Path] = true
	}
}

// scriptVars is dataform.projectConfig.vars.
type scriptVars struct {
	e      *evaluator
	values *goja.Object
}

func (v *scriptVars) Get(name string) goja.Value {
	if !v.Has(name) {
		return nil
	}
	if err := v.e.brokenVars[name]; err != nil {
		v.e.fail(err)
	}
	return v.values.Get(name)
}

func (v *scriptVars) Has(name string) bool {
	found := v.values.Get(name) != nil
	// A missing variable counts too, for a script may have a default for it.
	if held, set := v.e.vars.Lookup(name); set || !found {
		v.e.reads.vars.Set(name, held)
	}
	return found
}

func (v *scriptVars) Set(name string, to goja.Value) bool { return v.values.Set(name, to) == nil }
func (v *scriptVars) Delete(name string) bool             { return v.values.Delete(name) == nil }
func (v *scriptVars) Keys() []string                      { return v.values.Keys() }
