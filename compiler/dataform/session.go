package dataform

import (
	"math/rand/v2"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"xform/compiler/diag"
	"xform/compiler/value"
)

// session is one run of a project's scripts. Once it ends, nothing changes it.
type session struct {
	settings
	actions []*action
	byID    map[string]*action
	// bySpelling finds an action by its name in backticks.
	bySpelling map[string]*action
	errs       diag.List
	reads      reads
}

// reads is what a session's scripts took from outside their files.
type reads struct {
	clock, names bool
	vars         *value.Dict
	// naming holds the files that looked at the naming settings while no action was at hand.
	naming map[string]bool
}

// evaluator is a session in progress.
type evaluator struct {
	*session
	*Frontend
	vm    *goja.Runtime
	watch *watch

	modules  map[string]*goja.Object
	resolved map[[2]string]string // by folder and request
	// broken holds the stems of files that failed to load. What misses them is not reported again.
	broken map[string]bool
	logged int

	builders         map[*goja.Object]*action
	builderPrototype *goja.Object
	context          []goja.Value // ctx, then its functions in the order of contextNames

	byName      map[string][]*action // nil until every action is defined
	standIns    map[string]*action   // for foreign nodes, by ID
	current     *action
	incremental bool
}

func (e *evaluator) run() {
	e.vm.SetMaxCallStackSize(e.limits.calls)
	e.vm.SetParserOptions(parser.WithDisableSourceMaps)
	e.vm.SetTimeSource(func() time.Time {
		e.reads.clock = true
		return e.clock
	})
	random := rand.New(rand.NewPCG(uint64(e.clock.UnixMilli()), 0))
	e.vm.SetRandSource(func() float64 {
		e.reads.clock = true
		return random.Float64()
	})
	e.installNode()
	e.installAPI()

	includes := value.NewDict()
	for _, name := range e.sources.includes {
		includes.Set(stem(name), e.loadTopLevel(name))
	}
	for name, exports := range includes.All() {
		if exports != nil {
			e.set(e.vm.GlobalObject(), name.(string), exports)
		}
	}
	e.installGlobals()
	for _, name := range e.sources.manifests {
		e.attempt(e.sources.script(name).file.At(0), func() { e.loadManifest(name) })
	}
	for _, name := range e.sources.definitions {
		e.loadTopLevel(name)
	}

	e.watch.step.Store(&diag.Pos{})
	e.index()
	for _, a := range e.actions {
		if !e.attempt(a.pos, func() { e.evaluateAction(a) }) {
			a.failed = true
		}
	}
	if !e.watch.stopped() {
		e.link()
	}
	for _, a := range e.actions {
		a.recipe = recipe{} // lets go of the runtime
	}
}

// loadTopLevel runs a file and returns its exports, or nil if it fails.
func (e *evaluator) loadTopLevel(name string) (exports goja.Value) {
	if !e.attempt(e.sources.script(name).file.At(0), func() { exports = e.load(name) }) {
		e.broken[stem(name)] = true
	}
	return exports
}

// evaluateAction runs the functions that give an action's SQL.
func (e *evaluator) evaluateAction(a *action) {
	e.current, e.incremental = a, false
	defer func() { e.current = nil }()
	if a.builtin != nil {
		e.writeBuiltin(a)
		return
	}
	a.full.query = e.apply(a.recipe.query)
	if a.kind == incremental {
		e.incremental = true
		a.next = sql{e.apply(a.recipe.query), e.apply(a.recipe.pre...), e.apply(a.recipe.post...)}
		e.incremental = false
	}
	a.where = joinStatements(e.apply(a.recipe.where))
	a.full.pre, a.full.post = e.apply(a.recipe.pre...), e.apply(a.recipe.post...)
	for i := range a.inputs {
		a.inputs[i].query = joinStatements(e.apply(a.recipe.inputs[i]))
	}
}

// apply returns the statements that SQL, or a function of the context, stands for.
func (e *evaluator) apply(parts ...contextable) (statements []diag.Text) {
	for _, part := range parts {
		switch {
		case part.sqlx != nil:
			statements = append(statements, e.applyBlock(part)...)
		case part.text != nil:
			statements = append(statements, *part.text)
		case part.value != nil:
			result := part.value
			if function, ok := goja.AssertFunction(result); ok {
				result = e.call(function, e.context[0])
			}
			for _, text := range e.statements(result, part.pos) {
				statements = append(statements, diag.Generated(text, part.pos))
			}
		}
	}
	return statements
}

func (e *evaluator) statements(result goja.Value, pos diag.Pos) []string {
	exported := e.export(result)
	texts, ok := asTexts(exported)
	if !ok && exported != nil {
		e.fail(diag.Errorf(pos, "SQL must be a string or a list of strings").WithHint("this gives %s", describe(exported)))
	}
	return texts
}

func (e *evaluator) applyBlock(part contextable) []diag.Text {
	file, b := part.sqlx.file, part.sqlx.blocks[part.block]
	function, _ := goja.AssertFunction(part.value)
	result := e.call(function, append([]goja.Value{e.vm.ToValue(part.block)}, e.context...)...)
	if !isArray(result) {
		e.fail(diag.Errorf(b.pos, "a js block cannot return").WithHint("remove the `return` that stands outside a function"))
	}
	values, used := e.items(result), 0
	statements := make([]diag.Text, len(b.statements))
	for i, statement := range b.statements {
		var out diag.Builder
		for _, p := range statement {
			switch {
			case !p.code:
				out.Copied(file.Text[p.start:p.end], file.At(p.start))
			case used < len(values):
				out.Generated(e.text(values[used]), file.At(p.start-len("${")))
				used++
			}
			e.checkLength(out.Len())
		}
		statements[i] = out.Text()
	}
	return statements
}
