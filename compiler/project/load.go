package project

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"xform/compiler/diag"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

// The files that mark a project's folder.
const (
	dbtFile          = "dbt_project.yml"
	xformFile        = "xform.yml"
	dataformFile     = "workflow_settings.yaml"
	dataformJSONFile = "dataform.json"
)

// Load finds the project at or above options.Dir and reads its settings, its profile and its
// installed packages. Its errors show no secret.
func Load(options Options) (*Project, error) {
	p := &Project{Options: options, Secrets: namedSecrets(options.Vars), Flags: value.NewDict()}
	if err := p.load(); err != nil {
		return nil, p.RedactError(err)
	}
	return p, nil
}

func (p *Project) load() error {
	cwd, err := os.Getwd()
	if err != nil {
		return err
	}
	if p.Dir, err = Find(Absolute(cwd, p.Options.Dir)); err != nil {
		return err
	}
	p.WorkDir = cwd
	if Within(RealPath(p.Dir), RealPath(cwd)) {
		p.WorkDir = p.Dir
	}
	if p.Root, err = p.ReadPackage(p.Dir); err != nil {
		return err
	}
	var r reader
	p.readPipeline(&r)
	p.Root.Name = cmp.Or(p.Root.Name, identifier(filepath.Base(p.Dir)))
	r.checkSettingKeys(p.Root.Settings)
	r.errs.Add(p.readDataformSettings())
	if !p.Options.SettingsOnly {
		p.readTarget(&r, cwd)
	}
	if err := r.errs.Err(); err != nil {
		return err // the other settings may need `target`
	}
	r.globals = p.Base()
	r.readPaths(p.Root)
	p.readOutputSettings(&r)
	p.readRetention(&r)
	p.readAlerts(&r)
	if !p.Options.SettingsOnly {
		p.readCatalogs(&r)
		p.readPython(&r)
		p.readMounts(&r)
		p.readInstalled(&r)
	}
	p.Warnings = r.errs.Warnings()
	return r.errs.Err()
}

// Find returns the folder of the project at or above start, which is absolute.
func Find(start string) (string, error) {
	if info, err := os.Stat(start); err != nil || !info.IsDir() {
		return "", diag.Errorf(diag.Pos{}, "there is no folder %s", start).WithHint("check --project-dir")
	}
	for dir := start; ; dir = filepath.Dir(dir) {
		if slices.ContainsFunc([]string{dbtFile, xformFile, dataformFile, dataformJSONFile, pipelineFile, pipelineLongFile}, (&Package{Dir: dir}).Has) {
			return dir, nil
		}
		if dir == filepath.Dir(dir) {
			return "", diag.Errorf(diag.Pos{}, "no project found in %s or above it", start).
				WithHint("a project has %s, %s, %s or %s; pass --project-dir, or start one with `xform init NAME`", xformFile, dbtFile, dataformFile, pipelineFile)
		}
	}
}

func (p *Project) readDataformSettings() (err error) {
	for _, name := range []string{dataformFile, dataformJSONFile} {
		if p.Root.Has(name) {
			p.DataformSettings, err = p.Root.Read(name)
			return err
		}
	}
	return nil
}

func (p *Project) readOutputSettings(r *reader) {
	targetPath := cmp.Or(p.Options.TargetPath, r.text(r.setting(p.Root, "target-path")), "target")
	p.TargetPath = Absolute(p.Dir, targetPath)
	p.PackagesPath = Absolute(p.Dir, cmp.Or(r.text(r.setting(p.Root, "packages-install-path")), "dbt_packages"))
	p.CleanTargets = r.texts(r.setting(p.Root, "clean-targets"), targetPath)
	p.setFlags(r, r.setting(p.Root, "flags"))
}

func (p *Project) setFlags(r *reader, block *yamldoc.Node) {
	for _, entry := range r.entries(block) {
		p.Flags.Set(entry.Key, entry.Value.Value())
	}
}

// Absolute returns path cleaned, and below base if it is relative.
func Absolute(base, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

// RealPath returns path without symbolic links, or as it is if it does not exist.
func RealPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// Within reports whether path is dir or lies below it, by their spelling alone.
func Within(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// Relative returns an absolute path as messages spell it: from the project's folder, with
// forward slashes.
func (p *Project) Relative(path string) string {
	if relative, err := filepath.Rel(p.Dir, path); err == nil {
		path = relative
	}
	return filepath.ToSlash(path)
}
