package dataform

import (
	"path"
	"strings"

	"github.com/dop251/goja"

	"xform/compiler/diag"
	"xform/compiler/value"
)

// coreVersion is the release of Dataform whose behaviour this package follows.
const coreVersion = "3.0.65"

type nativeFunction = func(goja.FunctionCall) goja.Value

// installAPI adds `dataform`, which includes see too.
func (e *evaluator) installAPI() {
	session, core := e.vm.NewObject(), e.vm.NewObject()
	for name, function := range e.functions() {
		e.set(session, name, function)
	}
	e.set(session, "projectConfig", e.projectConfig())
	e.set(session, "resolve", e.resolve)
	e.set(e.vm.GlobalObject(), "dataform", session)
	e.set(core, "session", session)
	e.set(core, "version", coreVersion)
	e.modules[builtinModule("@dataform/core")] = core

	e.builderPrototype = e.vm.NewObject()
	context := e.vm.NewObject()
	for name, setter := range e.setters() {
		e.set(e.builderPrototype, name, func(call goja.FunctionCall) goja.Value {
			this, _ := call.This.(*goja.Object)
			if e.builders[this] == nil {
				e.failf("%s() must be called on an action", name)
			}
			setter(e.builders[this], call)
			return this
		})
		e.set(context, name, func(call goja.FunctionCall) goja.Value {
			setter(e.running(), call)
			return e.vm.ToValue("")
		})
	}
	e.set(e.builderPrototype, "getTarget", func(call goja.FunctionCall) goja.Value {
		a := e.builders[call.This.ToObject(e.vm)]
		if a == nil {
			e.failf("getTarget() must be called on an action")
		}
		e.reads.names = true
		return e.toScript(e.naming.declared(a).json())
	})
	e.context = []goja.Value{context}
	functions := e.contextFunctions()
	for name := range strings.SplitSeq(contextNames, ",") {
		e.set(context, name, functions[name])
		e.context = append(e.context, context.Get(name))
	}
}

// installGlobals comes after the includes, which cannot replace these.
func (e *evaluator) installGlobals() {
	for name, function := range e.functions() {
		e.set(e.vm.GlobalObject(), name, function)
	}
}

func (e *evaluator) functions() map[string]nativeFunction {
	definer := func(k kind) nativeFunction {
		return func(call goja.FunctionCall) goja.Value { return e.defineCalled(k, call.Argument(0), call.Argument(1)) }
	}
	refuser := func(what string) nativeFunction {
		return func(goja.FunctionCall) goja.Value {
			e.fail(unsupported(diag.Pos{}, what))
			return nil
		}
	}
	return map[string]nativeFunction{
		"publish": definer(view), "operate": definer(operations), "assert": definer(assertion), "test": definer(unitTest),
		"declare":     func(call goja.FunctionCall) goja.Value { return e.defineCalled(declaration, nil, call.Argument(0)) },
		"notebook":    refuser("notebooks"),
		"jitData":     refuser("just-in-time actions"),
		"getContents": e.getContents,
	}
}

func (e *evaluator) getContents(call goja.FunctionCall) goja.Value {
	request := e.text(call.Argument(0))
	name := e.findFile(path.Join(path.Dir(e.caller().File.Path), request), "")
	if extension(name) != ".md" {
		e.fail(diag.Errorf(diag.Pos{}, "cannot read '%s'", request).WithHint("getContents() reads a .md file, by its path from the calling file"))
	}
	return e.load(name).ToObject(e.vm).Get("contents")
}

func (e *evaluator) newAction(k kind, pos diag.Pos) *action {
	if e.byName != nil {
		e.fail(diag.Errorf(diag.Pos{}, "an action cannot be defined while a query is evaluated").WithHint("move this call to a .js file in %s/", definitionsFolder))
	}
	return &action{kind: k, pos: pos, configPos: pos, config: value.NewDict()}
}

// defineCalled defines an action for publish() and its like, and returns its builder.
func (e *evaluator) defineCalled(k kind, name, queryOrConfig goja.Value) goja.Value {
	a := e.newAction(k, e.caller())
	a.configPos = e.here()
	if name != nil {
		e.setKey(a, "name", e.export(name))
	}
	if object, ok := queryOrConfig.(*goja.Object); ok && !isFunction(object) && !isArray(object) {
		config := e.export(object).(*value.Dict)
		if k != view {
			config.Delete("type")
		}
		e.configure(a, config)
	} else if queryOrConfig.ToBoolean() {
		a.recipe.query = contextable{pos: a.configPos, value: queryOrConfig}
	}
	e.actions = append(e.actions, a)
	builder := e.vm.CreateObject(e.builderPrototype)
	e.builders[builder] = a
	return builder
}

func (e *evaluator) defineSqlx(file *sqlxFile, configValue, blocks goja.Value) {
	a := e.newAction(0, file.file.At(file.config.start))
	config, _ := e.export(configValue).(*value.Dict)
	a.config.Set("name", stem(file.file.Path))
	if name := config.At("type"); name != nil {
		e.setKind(a, name)
	}
	if e.inherit(a, config); a.kind == 0 {
		a.kind = operations
	}
	e.configure(a, config)
	for i, b := range file.blocks {
		part := contextable{pos: b.pos, value: blocks, sqlx: file, block: i}
		single := true
		switch b.name {
		case "":
			a.recipe.query, single = part, a.kind != operations
		case "pre_operations":
			a.recipe.pre, single = []contextable{part}, false
		case "post_operations":
			a.recipe.post, single = []contextable{part}, false
		case "incremental_where":
			a.recipe.where = part
		case "input":
			a.addInput(e.reference(value.Strings(b.label)), part)
		}
		if single && b.separator.Known() {
			e.errs.Add(diag.Errorf(b.separator, "--- starts a second statement where only one may stand").
				WithHint("only operations, pre_operations and post_operations hold several; for a comment, write --"))
		}
	}
	e.actions = append(e.actions, a)
}

func (a *action) addInput(r reference, query contextable) {
	a.inputs = append(a.inputs, input{reference: r, pos: query.pos})
	a.recipe.inputs = append(a.recipe.inputs, query)
}

// setters returns the chained methods of a builder. A context has them too.
func (e *evaluator) setters() map[string]func(*action, goja.FunctionCall) {
	given := func(call goja.FunctionCall, i int) contextable {
		return contextable{pos: e.here(), value: call.Argument(i)}
	}
	query := func(a *action, call goja.FunctionCall) { a.recipe.query = given(call, 0) }
	setters := map[string]func(*action, goja.FunctionCall){
		"query": query, "queries": query, "expect": query,
		"where":   func(a *action, call goja.FunctionCall) { a.recipe.where = given(call, 0) },
		"preOps":  func(a *action, call goja.FunctionCall) { a.recipe.pre = append(a.recipe.pre, given(call, 0)) },
		"postOps": func(a *action, call goja.FunctionCall) { a.recipe.post = append(a.recipe.post, given(call, 0)) },
		"input": func(a *action, call goja.FunctionCall) {
			a.addInput(e.reference(e.export(call.Argument(0))), given(call, 1))
		},
		"type": func(a *action, call goja.FunctionCall) { e.setKind(a, e.export(call.Argument(0))) },
		"config": func(a *action, call goja.FunctionCall) {
			a.configPos = e.here()
			e.configure(a, e.object(a, "config", e.export(call.Argument(0))))
		},
		"jitCode": func(*action, goja.FunctionCall) { e.fail(unsupported(diag.Pos{}, "just-in-time actions")) },
	}
	for _, key := range []string{"disabled", "protected", "hermetic", "hasOutput", "materialized", "dependOnDependencyAssertions",
		"uniqueKey", "dependencies", "tags", "description", "columns", "database", "schema", "dataset", "assertions",
		"bigquery", "redshift", "snowflake", "sqldatawarehouse", "presto"} {
		setters[key] = func(a *action, call goja.FunctionCall) {
			v := e.export(call.Argument(0))
			if v == nil && (key == "disabled" || key == "protected") {
				v = true
			}
			if v != nil {
				a.configPos = e.here()
				e.setKey(a, key, v)
			}
		}
	}
	setters["setDependOnDependencyAssertions"] = setters["dependOnDependencyAssertions"]
	return setters
}
