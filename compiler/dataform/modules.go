package dataform

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/dop251/goja"

	"xform/compiler/diag"
	"xform/compiler/project"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

// load runs a file as a CommonJS module, once, and returns its exports.
func (e *evaluator) load(name string) goja.Value {
	if module := e.modules[name]; module != nil {
		return module.Get("exports")
	}
	s := e.sources.script(name)
	if s.errs.Err() != nil {
		e.fail(s.errs)
	}
	e.errs = append(e.errs, s.errs...)
	module, exports := e.vm.NewObject(), e.vm.NewObject()
	e.set(module, "exports", exports)
	e.modules[name] = module
	loaded := false
	defer func() {
		if !loaded {
			delete(e.modules, name)
		}
	}()
	if s.program != nil {
		e.runModule(s, module, exports)
	} else {
		e.set(module, "exports", e.toScript(e.readData(s.file)))
	}
	loaded = true
	return module.Get("exports")
}

func (e *evaluator) runModule(s *script, module, exports *goja.Object) {
	wrapper, err := e.vm.RunProgram(s.program)
	if err != nil {
		panic(err)
	}
	function, ok := goja.AssertFunction(wrapper)
	if !ok {
		e.fail(diag.Errorf(s.file.At(0), "JavaScript syntax error: the brackets do not match"))
	}
	name := s.file.Path
	require := func(call goja.FunctionCall) goja.Value { return e.require(path.Dir(name), e.text(call.Argument(0))) }
	define := goja.Undefined()
	if s.sqlx != nil {
		define = e.vm.ToValue(func(call goja.FunctionCall) goja.Value {
			e.defineSqlx(s.sqlx, call.Argument(0), call.Argument(1))
			return goja.Undefined()
		})
	}
	full := path.Join(filepath.ToSlash(e.project.Dir), name)
	_, err = function(exports, exports, e.vm.ToValue(require), module, e.vm.ToValue(full), e.vm.ToValue(path.Dir(full)), define)
	if err != nil {
		panic(err)
	}
}

// readData returns the exports of a file that is not JavaScript.
func (e *evaluator) readData(file *diag.File) any {
	switch extension(file.Path) {
	case ".sql":
		return value.NewDict("query", file.Text)
	case ".md":
		return value.NewDict("contents", file.Text)
	case ".json":
		data, err := value.ParseJSON([]byte(file.Text))
		if err != nil {
			e.failf("%s is not valid JSON: %v", file.Path, err)
		}
		return data
	case ".yaml", ".yml":
		return value.NewDict("asJson", e.readYAML(file).Value())
	}
	e.fail(diag.Errorf(diag.Pos{}, "cannot load %s", file.Path).WithHint("require() reads .js, .cjs, .json, .yaml, .sql, .sqlx and .md files"))
	return nil
}

func (e *evaluator) readYAML(file *diag.File) *yamldoc.Node {
	doc, err := yamldoc.Parse(file)
	if err != nil {
		e.fail(err)
	}
	return doc
}

func (e *evaluator) require(folder, request string) goja.Value {
	if builtin := e.modules[builtinModule(request)]; builtin != nil {
		return builtin
	}
	key := [2]string{folder, request}
	if e.resolved[key] == "" {
		e.resolved[key] = e.resolveModule(folder, request)
	}
	return e.load(e.resolved[key])
}

// builtinModule returns a key that no file has.
func builtinModule(name string) string { return "/" + strings.TrimPrefix(name, "node:") }

// resolveModule finds a module as Node does, and then from the project's folder.
func (e *evaluator) resolveModule(folder, request string) string {
	var candidates []string
	hint := "a path starts at this file (./x) or at the project (includes/x); `npm install` fetches packages; of Node's own modules, only path exists"
	switch first, _, _ := strings.Cut(request, "/"); {
	case path.IsAbs(request):
		candidates = []string{e.project.Relative(filepath.FromSlash(request))}
	case first == "." || first == "..":
		candidates = []string{path.Join(folder, request)}
	default:
		for dir := folder; dir != "." && dir != "/"; dir = path.Dir(dir) {
			candidates = append(candidates, path.Join(dir, "node_modules", request))
		}
		candidates = append(candidates, path.Join("node_modules", request), path.Clean(request))
	}
	for _, candidate := range candidates {
		if !filepath.IsLocal(candidate) {
			e.refuseOutside(request)
		}
		if found := e.findModule(candidate); found != "" {
			return found
		}
	}
	e.fail(diag.Errorf(diag.Pos{}, "cannot find the module '%s'", request).WithHint("%s", hint))
	return ""
}

func (e *evaluator) findModule(name string) string {
	if found := e.findFile(name, "", ".js", ".json", ".cjs", ".sql", ".sqlx", ".yaml", ".yml"); found != "" {
		return found
	}
	if manifest := e.findFile(name, "/package.json"); manifest != "" {
		fields, _ := e.readData(e.sources.script(manifest).file).(*value.Dict)
		for _, entry := range []any{fields.At("exports"), fields.At("main")} {
			if main := entryPoint(entry); main != "" {
				if found := e.findFile(path.Join(name, main), "", ".js", ".json", "/index.js"); found != "" {
					return found
				}
			}
		}
	}
	return e.findFile(name, "/index.js", "/index.json")
}

// entryPoint reads a package's `main`, or what its `exports` offers to require().
func entryPoint(entry any) string {
	conditions, nested := entry.(*value.Dict)
	if !nested {
		main, _ := entry.(string)
		return main
	}
	for _, condition := range []string{".", "require", "default"} {
		if main := entryPoint(conditions.At(condition)); main != "" {
			return main
		}
	}
	return ""
}

// findFile returns the real path of the first file that exists, from the project's folder.
func (e *evaluator) findFile(name string, endings ...string) string {
	for _, ending := range endings {
		candidate := path.Clean(name + ending)
		if !filepath.IsLocal(candidate) {
			e.refuseOutside(name)
		}
		full := filepath.Join(e.project.Dir, candidate)
		if info, err := os.Stat(full); err != nil || !info.Mode().IsRegular() {
			continue
		}
		root, _ := filepath.EvalSymlinks(e.project.Dir)
		real, err := filepath.EvalSymlinks(full)
		if err != nil || !project.Within(root, real) {
			e.refuseOutside(candidate)
		}
		relative, _ := filepath.Rel(root, real)
		return filepath.ToSlash(relative)
	}
	return ""
}

func (e *evaluator) refuseOutside(name string) {
	e.fail(diag.Errorf(diag.Pos{}, "'%s' is outside the project", name).WithHint("scripts read only the project's own files; copy it in"))
}
