package dataform

import (
	"context"
	"errors"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"xform/compiler/diag"
	"xform/compiler/project"
)

const definitionsFolder = "definitions"

// sources holds a project's files, each read and compiled once for all sessions.
type sources struct {
	root        *project.Package
	includes    []string
	manifests   []string // actions.yaml
	definitions []string
	// folders gives the search folder of each definition and manifest.
	folders map[string]string

	scripts sync.Map // *script by path
}

// script is one file, as a program if it holds JavaScript.
type script struct {
	once    sync.Once
	file    *diag.File
	sqlx    *sqlxFile
	code    diag.Text
	program *goja.Program
	errs    diag.List

	linesOnce sync.Once
	lines     []int
	hashOnce  sync.Once
	hash      string
}

func findSources(p *project.Project) (*sources, diag.List) {
	s := &sources{root: p.Root, folders: map[string]string{}}
	folders := p.Root.ModelPaths
	if p.DataformSettings != nil {
		folders = append([]string{definitionsFolder}, folders...)
	}
	var errs diag.List
	entries, err := p.Files(p.Root, folders)
	errs.Add(err)
	for _, entry := range entries {
		native := p.DataformSettings != nil && entry.Folder == definitionsFolder
		switch {
		case entry.Ext == ".sqlx" || native && entry.Ext == ".js":
			s.definitions = append(s.definitions, entry.Path)
		case native && path.Base(entry.Path) == "actions.yaml":
			s.manifests = append(s.manifests, entry.Path)
		case native && path.Base(entry.Path) == "graph.yaml":
			errs.Add(unsupported((&diag.File{Path: entry.Path}).At(0), "property graphs"))
		default:
			continue
		}
		s.folders[entry.Path] = entry.Folder
	}
	if len(s.definitions) == 0 {
		return s, errs
	}
	entries, err = p.Files(p.Root, []string{"includes"})
	errs.Add(err)
	for _, entry := range entries {
		if entry.Ext == ".js" && path.Dir(entry.Path) == "includes" {
			s.includes = append(s.includes, entry.Path)
		}
	}
	return s, errs
}

// prefetch compiles files ahead of the session, which must run them one by one.
func (s *sources) prefetch(ctx context.Context) {
	paths := slices.Concat(s.includes, s.definitions)
	var next atomic.Int64
	for range runtime.GOMAXPROCS(0) {
		go func() {
			for i := int(next.Add(1)) - 1; i < len(paths) && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				s.script(paths[i])
			}
		}()
	}
}

func (s *sources) script(name string) *script {
	held, found := s.scripts.Load(name)
	if !found {
		held, _ = s.scripts.LoadOrStore(name, &script{})
	}
	loaded := held.(*script)
	loaded.once.Do(func() { loaded.load(s.root, name) })
	return loaded
}

const moduleHead = "(function(exports,require,module,__filename,__dirname,$action){"

func (s *script) load(root *project.Package, name string) {
	file, err := root.Read(name)
	if err != nil {
		s.file = &diag.File{Path: name}
		s.errs.Add(err)
		return
	}
	s.file = file
	var code diag.Builder
	code.Generated(moduleHead, file.At(0))
	switch extension(name) {
	case ".sqlx":
		if s.sqlx, s.errs = parseSqlx(file); s.errs.Err() != nil {
			return
		}
		s.sqlx.writeCode(&code)
	case ".js", ".cjs":
		start := 0
		if strings.HasPrefix(file.Text, "#!") {
			start = lineLength(file.Text)
		}
		code.Copied(file.Text[start:], file.At(start))
	default:
		return
	}
	code.Generated("\n})", file.At(len(file.Text)))
	s.code = code.Text()
	s.compile()
}

func (s *script) compile() {
	defer func() {
		if failure := recover(); failure != nil {
			s.errs.Add(diag.Errorf(s.file.At(0), "this JavaScript cannot be compiled: %v", failure))
		}
	}()
	// A source map comment would make the parser read any file on the machine.
	tree, err := goja.Parse(s.file.Path, s.code.Body, parser.WithDisableSourceMaps)
	if err == nil {
		s.program, err = goja.CompileAST(tree, false)
	}
	var syntax *goja.CompilerSyntaxError
	if !errors.As(err, &syntax) {
		s.errs.Add(err)
		return
	}
	pos, _ := s.code.Locate(syntax.Offset)
	message := diag.Errorf(pos, "JavaScript syntax error: %s", syntax.Message)
	if rest := s.file.Text[min(pos.Offset, len(s.file.Text)):]; strings.HasPrefix(rest, "import") || strings.HasPrefix(rest, "export") {
		message.WithHint("scripts are CommonJS modules: use require() and module.exports")
	}
	s.errs.Add(message)
}

// locate turns a line and a byte column of the program into a place in the file.
func (s *script) locate(line, column int) diag.Pos {
	s.linesOnce.Do(func() {
		s.lines = []int{0}
		for i, r := range s.code.Body {
			if r == '\n' || r == '\r' || r == '\u2028' || r == '\u2029' {
				s.lines = append(s.lines, i+len(string(r)))
			}
		}
	})
	pos, _ := s.code.Locate(s.lines[max(0, min(line, len(s.lines))-1)] + column - 1)
	if !pos.Known() {
		return s.file.At(0)
	}
	return pos
}

// contextNames lists the functions that a .sqlx file calls without `ctx.`.
const contextNames = "self,ref,resolve,name,when,incremental,schema,database"

const blocksHead = ",function($block,ctx," + contextNames + "){"

// writeCode writes a call with the config, and with a function that gives the values of one
// block's placeholders. The SQL stays out of it, so nothing needs escaping.
func (f *sqlxFile) writeCode(code *diag.Builder) {
	copySpan := func(s span) { code.Copied(f.file.Text[s.start:s.end], f.file.At(s.start)) }
	code.Generated("$action(", f.file.At(0))
	if f.config.end == 0 {
		code.Plain("{}")
	}
	copySpan(f.config)
	code.Plain(blocksHead)
	for _, js := range f.js {
		copySpan(js)
		code.Generated("\n", f.file.At(js.end))
	}
	for i, b := range f.blocks {
		code.Generated(";if($block==="+strconv.Itoa(i)+")return[", f.file.At(f.lastJSOffset()))
		for _, statement := range b.statements {
			for _, p := range statement {
				if p.code {
					code.Generated("(", f.file.At(p.start))
					copySpan(p.span)
					code.Generated("\n),", f.file.At(p.end))
				}
			}
		}
		code.Plain("]")
	}
	code.Plain("})")
}

// lastJSOffset is where to blame a js block whose last statement is cut short.
func (f *sqlxFile) lastJSOffset() int {
	if len(f.js) == 0 {
		return 0
	}
	return f.js[len(f.js)-1].end
}

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }
