package dataform

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/dop251/goja"

	"xform/compiler/diag"
	"xform/compiler/value"
)

// maxLogged bounds the console messages that are shown.
const maxLogged = 100

// installNode adds the little of Node that Dataform's sandbox has.
func (e *evaluator) installNode() {
	global, console := e.vm.GlobalObject(), e.vm.NewObject()
	for _, level := range []string{"log", "info", "warn", "error", "debug"} {
		e.set(console, level, e.log)
	}
	e.set(global, "console", console)
	e.set(global, "global", global)
	e.set(global, "process", e.toScript(value.NewDict("env", value.NewDict(), "argv", value.NewList(), "platform", "linux")))
	e.modules[builtinModule("path")] = e.pathModule()

	// The runtime has these, but ignores the locale and so gives other text than Node.
	for class, methods := range map[string][]string{"Number": {"toLocaleString"}, "Date": {"toLocaleString", "toLocaleDateString", "toLocaleTimeString"}} {
		for _, method := range methods {
			e.set(e.prototype(class), method, func(goja.FunctionCall) goja.Value {
				e.fail(diag.Errorf(diag.Pos{}, "%s() is not supported, as scripts have no locales", method).WithHint("use toISOString() or toFixed(), or format the value in SQL"))
				return nil
			})
		}
	}

	e.guardAllocations()
}

func (e *evaluator) class(name string) *goja.Object { return e.vm.Get(name).ToObject(e.vm) }

func (e *evaluator) prototype(class string) *goja.Object {
	return e.class(class).Get("prototype").ToObject(e.vm)
}

// log shows a console message as a warning, for standard output may be taken by JSON.
func (e *evaluator) log(call goja.FunctionCall) goja.Value {
	if e.logged++; e.logged > maxLogged {
		return goja.Undefined()
	}
	texts := make([]string, len(call.Arguments))
	for i, argument := range call.Arguments {
		texts[i] = e.text(argument)
		if object, ok := argument.(*goja.Object); ok && object.ClassName() != "Error" {
			if json, err := object.MarshalJSON(); err == nil {
				texts[i] = string(json)
			}
		}
	}
	message := diag.Warnf(diag.Pos{}, "console: %s", strings.Join(texts, " "))
	message.Event = "ScriptConsole"
	e.complain(message)
	return goja.Undefined()
}

func (e *evaluator) pathModule() *goja.Object {
	resolve := func(parts ...string) string {
		full := filepath.ToSlash(e.project.Dir)
		for _, part := range parts {
			if path.IsAbs(part) {
				full = "/"
			}
			full = path.Join(full, part)
		}
		return full
	}
	module := e.vm.NewObject()
	for name, member := range map[string]any{
		"sep": "/", "delimiter": ":", "posix": module,
		"isAbsolute": path.IsAbs, "resolve": resolve, "join": joinPath, "normalize": joinPath,
		"dirname": dirName, "extname": extName, "basename": baseName,
		"relative": func(from, to string) string {
			if relative, _ := filepath.Rel(resolve(from), resolve(to)); relative != "." {
				return filepath.ToSlash(relative)
			}
			return ""
		},
		"parse": func(name string) goja.Value {
			root, dir := name[:len(name)-len(strings.TrimPrefix(name, "/"))], ""
			if strings.Contains(strings.TrimRight(name, "/"), "/") {
				dir = dirName(name)
			}
			return e.toScript(value.NewDict("root", root, "dir", dir, "base", baseName(name, ""), "ext", extName(name), "name", baseName(name, extName(name))))
		},
		"format": func(parts map[string]string) string {
			if parts["base"] == "" {
				parts["base"] = parts["name"] + parts["ext"]
			}
			if parts["dir"] == "" || parts["dir"] == parts["root"] {
				return parts["root"] + parts["base"]
			}
			return parts["dir"] + "/" + parts["base"]
		},
	} {
		e.set(module, name, member)
	}
	return module
}

func joinPath(parts ...string) string {
	clean := path.Clean(path.Join(parts...))
	if strings.HasSuffix(strings.Join(parts, ""), "/") && clean != "/" {
		return clean + "/"
	}
	return clean
}

func dirName(name string) string {
	dir, _ := path.Split(strings.TrimRight(name, "/"))
	switch {
	case len(dir) > 1:
		return dir[:len(dir)-1]
	case path.IsAbs(name):
		return "/"
	}
	return "."
}

func baseName(name, ending string) string {
	_, base := path.Split(strings.TrimRight(name, "/"))
	if base == ending {
		return base
	}
	return strings.TrimSuffix(base, ending)
}

func extName(name string) string { return path.Ext(strings.TrimLeft(baseName(name, ""), ".")) }
