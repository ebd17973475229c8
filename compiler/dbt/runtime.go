package dbt

import (
	"os"
	"path/filepath"

	"xform/compiler/jinja"
	"xform/compiler/manifest"
	"xform/compiler/value"
)

// resolver is ref or source. Packages reach the project's settings through its attribute config.
type resolver struct {
	rendering *rendering
	function  jinja.Func
}

// Call implements jinja.Callable.
func (r resolver) Call(c *jinja.Call) (any, error) { return r.function(c) }

// Attr implements value.AttrGetter.
func (r resolver) Attr(name string) (any, bool) {
	if name != "config" {
		return nil, false
	}
	return r.rendering.runtimeConfig(), true
}

// runtimeConfig returns ref.config and adapter.config: the settings of the project and the command.
func (x *rendering) runtimeConfig() any {
	p := x.f.project
	config, dependencies := x.f.packageConfig(x.f.root), value.NewDict()
	for _, b := range x.f.bundles {
		dependencies.Set(b.Name, x.f.packageConfig(b))
	}
	args, _ := x.member("invocation_args_dict")
	config.Update(value.NewDict("dependencies", dependencies, "args", args, "cli_vars", value.DeepCopy(mergeByKey("vars", p.Options.Vars, nil)),
		"profile_name", p.Target.Profile, "target_name", p.Target.Name, "threads", p.Target.Fields.At("threads"), "credentials", x.target(),
		"target_path", p.Relative(p.TargetPath), "packages_install_path", p.Relative(p.PackagesPath)))
	return config
}

func (f *Frontend) packageConfig(b *bundle) *value.Dict {
	quoting := mergeByKey("quoting", value.NewDict("database", true, "schema", true, "identifier", true), b.quoting)
	vars := value.DeepCopy(mergeByKey("vars", f.dict(b.Settings.Get("vars"), "vars"), nil)).(*value.Dict)
	return value.NewDict("project_name", b.Name, "version", orNone(b.Settings.Get("version").Text()), "project_root", b.Dir, "quoting", quoting,
		"vars", recordOf(vars),
		"model_paths", value.Strings(b.ModelPaths), "seed_paths", value.Strings(b.SeedPaths), "test_paths", value.Strings(b.TestPaths),
		"macro_paths", value.Strings(b.MacroPaths), "snapshot_paths", value.Strings(b.SnapshotPaths),
		"analysis_paths", value.Strings(b.AnalysisPaths), "docs_paths", value.Strings(b.DocsPaths))
}

// write keeps the text of write(), or of the statement called main, under target/run.
func (x *rendering) write(text string) error {
	if x.scope == nil {
		return nil
	}
	p, r := x.f.project, x.node
	file := filepath.Join(p.TargetPath, "run", filepath.Clean("/"+manifest.OutputPath(r.Node, r.inner)))
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(p.Redact(text)), 0o666)
}
