package project

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/yamldoc"
)

const profilesFile = "profiles.yml"

// readTarget fills in Target from the project's profile, or with a file in the project.
func (p *Project) readTarget(r *reader, cwd string) {
	r.globals = p.Base()
	named := r.setting(p.Root, "profile")
	p.Target = Target{Name: p.Options.Target, Profile: cmp.Or(p.Options.Profile, r.text(named)), Type: "duckdb"}
	if r.errs.Err() != nil {
		return
	}
	profile := p.findProfile(r, cwd, named.Pos())
	if r.errs.Err() != nil {
		return
	}
	if profile == nil {
		p.defaultTarget(r)
	} else if output := p.chooseOutput(r, profile); output != nil {
		p.readOutput(r, output)
	}
}

// findProfiles returns the folder of the profiles.yml that applies, and whether that file serves
// all the user's projects.
func (p *Project) findProfiles(cwd string) (folder *Package, shared bool) {
	dirs := []string{cwd, p.Dir}
	if p.Options.ProfilesDir != "" {
		dirs = []string{Absolute(cwd, expandHome(p.Options.ProfilesDir))}
	} else if home, err := os.UserHomeDir(); err == nil {
		dirs = append(dirs, filepath.Join(home, ".dbt"))
	}
	for i, dir := range dirs {
		folder = &Package{Dir: dir, Prefix: filepath.ToSlash(dir) + "/"}
		if Within(p.Dir, dir) {
			folder.Prefix = strings.TrimPrefix(p.Relative(dir)+"/", "./")
		}
		if folder.Has(profilesFile) {
			return folder, i == 2
		}
	}
	return nil, false
}

// findProfile returns the project's entry in profiles.yml, or nil if it does without one.
func (p *Project) findProfile(r *reader, cwd string, namedAt diag.Pos) *yamldoc.Node {
	name := p.Target.Profile
	folder, shared := p.findProfiles(cwd)
	switch {
	case name == "" && folder != nil && folder.Dir == p.Dir:
		r.errs.Add(diag.Warnf(diag.Pos{}, "%s has no effect, because the project names no profile", profilesFile).
			WithHint("add `profile: NAME` to the project's settings"))
		return nil
	case name == "":
		return nil
	case folder == nil && p.Options.ProfilesDir != "":
		r.fail(diag.Pos{}, "there is no %s in %s", profilesFile, p.Options.ProfilesDir).hint("check --profiles-dir and DBT_PROFILES_DIR")
		return nil
	case folder == nil && p.Options.Profile != "":
		r.fail(diag.Pos{}, "there is no %s to hold the profile '%s'", profilesFile, name).hint("pass --profiles-dir, or leave out --profile")
		return nil
	case folder == nil:
		return nil
	}
	document, err := folder.ReadPrivateYAML(profilesFile)
	r.errs.Add(err)
	names := keys(r.entries(document))
	if name != "config" && document.Get("config").Get("outputs") == nil {
		p.setFlags(r, document.Get("config")) // their place in older projects
	}
	if profile := document.Get(name); profile != nil || err != nil {
		return profile
	}
	if p.Options.Profile != "" {
		namedAt = diag.Pos{}
	}
	missing := r.fail(namedAt, "%s has no profile '%s'", folder.Prefix+profilesFile, name).
		hint("it has: %s", cmp.Or(strings.Join(names, ", "), "none")).suggest(name, names)
	if shared && p.Options.Profile == "" {
		missing.message.Warning = true
		missing.message.Text += ", so xform uses " + p.defaultDatabase() + ".duckdb in the project"
	}
	return nil
}

// chooseOutput returns the chosen target, rendered. The others may use variables that are not set.
func (p *Project) chooseOutput(r *reader, profile *yamldoc.Node) *yamldoc.Node {
	var chosenAt diag.Pos
	if p.Target.Name == "" {
		chosen, err := p.RenderPrivate(profile.Get("target"))
		if err != nil {
			r.errs.Add(err)
			return nil
		}
		p.Target.Name, chosenAt = cmp.Or(r.text(chosen), "default"), cmp.Or(chosen, profile).Pos()
	}
	outputs := r.entries(profile.Get("outputs"))
	p.TargetNames = keys(outputs)
	if len(outputs) == 0 {
		r.fail(profile.Pos(), "the profile '%s' has no 'outputs'", p.Target.Profile).hint("add one, such as `outputs: {dev: {type: duckdb, path: dev.duckdb}}`")
		return nil
	}
	for _, entry := range outputs {
		if entry.Key != p.Target.Name {
			continue
		}
		p.Target.Pos = entry.Pos()
		output, err := p.RenderPrivate(entry.Value)
		p.collectSecrets(output)
		if err != nil {
			r.errs.Add(err)
			return nil
		}
		return output
	}
	r.fail(chosenAt, "the profile '%s' has no target '%s'", p.Target.Profile, p.Target.Name).
		hint("it has: %s", strings.Join(keys(outputs), ", ")).suggest(p.Target.Name, keys(outputs))
	return nil
}

// defaultDatabase is the project's name, unless DuckDB keeps that for itself or Dataform's default
// schema has it, which would make every `schema.table` ambiguous.
func (p *Project) defaultDatabase() string {
	var schema string
	if p.DataformSettings != nil {
		settings, _ := yamldoc.Parse(p.DataformSettings) // Dataform's front end reports its faults
		schema = cmp.Or(settings.Get("defaultDataset").Text(), settings.Get("defaultSchema").Text())
	}
	if isReservedDatabase(p.Root.Name) || strings.EqualFold(p.Root.Name, schema) {
		return p.Root.Name + "_db"
	}
	return p.Root.Name
}

func (p *Project) defaultTarget(r *reader) {
	t := &p.Target
	if t.Name = cmp.Or(t.Name, "dev"); t.Name != "dev" {
		r.fail(diag.Pos{}, "there is no target '%s': without a profile the only target is 'dev'", t.Name).
			hint("define targets in %s and name the profile in the project's settings", profilesFile)
	}
	t.Profile = cmp.Or(t.Profile, p.Root.Name)
	t.Database, t.Schema, t.Threads = p.defaultDatabase(), "main", p.Options.Threads
	t.Path = filepath.Join(p.Dir, t.Database+".duckdb")
	t.Fields = p.targetFields(nil, t.Path)
}

func expandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	return path
}
