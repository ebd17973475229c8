package project

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"xform/compiler/diag"
	"xform/compiler/yamldoc"
)

// Spark's file for a pipeline, in its two spellings.
const (
	pipelineFile     = "spark-pipeline.yml"
	pipelineLongFile = "spark-pipeline.yaml"
)

// Pipeline is what spark-pipeline.yml says. It is empty without that file.
type Pipeline struct {
	Name            string
	Catalog, Schema string
	Configuration   map[string]*yamldoc.Node

	libraries []*yamldoc.Node
}

func (p *Project) readPipeline(r *reader) {
	names := slices.DeleteFunc([]string{pipelineFile, pipelineLongFile}, func(name string) bool { return !p.Root.Has(name) })
	if len(names) == 0 {
		return
	}
	if len(names) > 1 {
		r.fail(diag.Pos{}, "the project has both %s and %s", pipelineFile, pipelineLongFile).hint("remove one of them")
	}
	spec, err := p.Root.ReadYAML(names[0])
	r.errs.Add(err)
	known := []string{"name", "storage", "catalog", "database", "schema", "configuration", "libraries"}
	for _, entry := range r.entries(spec) {
		if !slices.Contains(known, entry.Key) {
			r.fail(entry.Pos(), "%s has no key '%s'", names[0], entry.Key).hint("the keys are %s", strings.Join(known, ", ")).suggest(entry.Key, known)
		}
	}
	p.Pipeline = Pipeline{
		Name: r.text(spec.Get("name")), Catalog: r.text(spec.Get("catalog")),
		Schema: cmp.Or(r.text(spec.Get("database")), r.text(spec.Get("schema"))), Configuration: map[string]*yamldoc.Node{},
	}
	for _, entry := range r.entries(spec.Get("configuration")) {
		r.text(entry.Value)
		p.Pipeline.Configuration[entry.Key] = entry.Value
	}
	for _, item := range r.items(spec.Get("libraries")) {
		pattern := item.Get("glob").Get("include")
		if pattern.Text() == "" || !doublestar.ValidatePattern(pattern.Text()) {
			r.fail(item.Pos(), "a library needs a path or a pattern").hint("write `- glob: {include: transformations/**}`")
			continue
		}
		p.Pipeline.libraries = append(p.Pipeline.libraries, pattern)
	}
	if p.Root.Name == "" && p.Pipeline.Name != "" {
		p.Root.Name = identifier(p.Pipeline.Name)
	}
}

// Libraries returns the paths of the SQL and Python files that spark-pipeline.yml lists, sorted
// and each once. The list holds errors and warnings.
func (p *Project) Libraries() (paths []string, errs diag.List) {
	for _, library := range p.Pipeline.libraries {
		pattern, before := p.Relative(Absolute(p.Dir, library.Text())), len(paths)
		candidates := []Entry{{Path: pattern}}
		if !p.Root.Has(pattern) {
			folder, _ := doublestar.SplitPattern(pattern)
			entries, err := p.Files(p.Root, []string{folder})
			errs.Add(err)
			candidates = slices.DeleteFunc(entries, func(entry Entry) bool { return !doublestar.MatchUnvalidated(pattern, entry.Path) })
		}
		for _, entry := range candidates {
			if extension := strings.ToLower(path.Ext(entry.Path)); extension == ".sql" || extension == ".py" {
				paths = append(paths, entry.Path)
			}
		}
		if len(paths) == before {
			errs.Add(diag.Warnf(library.Pos(), "no .sql or .py file matches '%s'", library.Text()).WithHint("a whole folder is written as folder/**"))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), errs
}
