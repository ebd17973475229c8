package project

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

const inMemory = ":memory:"

// readOutput fills in Target from a rendered entry of a profile's outputs.
func (p *Project) readOutput(r *reader, output *yamldoc.Node) {
	t := &p.Target
	if kind := r.required(output, "type", "the target '"+t.Name+"'"); kind == "trino" {
		p.readCluster(r, output)
		return
	} else if kind != t.Type {
		if !output.Get("type").IsNull() {
			r.refuse(output.Get("type").Pos(), "targets of type '"+kind+"'").hint("add a target with `type: duckdb` or `type: trino` and choose it with --target")
		}
		return
	}
	r.checkOutputKeys(output)
	spelled := cmp.Or(r.text(output.Get("path")), inMemory)
	if t.Path = p.locate(r, output.Get("path"), spelled); strings.HasPrefix(t.Path, inMemory) {
		t.Path = inMemory // the engine would take ":memory:name" for a file
	}
	t.Schema = cmp.Or(r.text(output.Get("schema")), "main")
	t.Threads = cmp.Or(p.Options.Threads, r.threads(output.Get("threads")))
	t.Config = map[string]string{}
	for _, entry := range r.entries(output.Get("config_options")) {
		if !entry.Value.IsNull() {
			t.Config[entry.Key] = optionText(entry.Value)
		}
	}
	t.Settings = r.settingStatements(output.Get("settings"))
	r.refuseLock(output.Get("config_options"))
	r.refuseLock(output.Get("settings"))
	attachments, attached := p.attachStatements(r, output.Get("attach"))
	t.Setup = slices.Concat(r.extensionStatements(output.Get("extensions")), r.secretStatements(output), attachments)

	own := databaseName(spelled)
	if own == "" || isReservedDatabase(own) {
		r.fail(output.Get("path").Pos(), "a database file cannot be named '%s': DuckDB keeps the names main, system and temp, and needs a name", path.Base(spelled)).
			hint("rename the file, for example to dev.duckdb")
	}
	t.Database = cmp.Or(r.text(output.Get("database")), own)
	if t.Database != own && !slices.Contains(attached, t.Database) {
		r.fail(output.Get("database").Pos(), "the database '%s' is neither the one at 'path' nor an attached one", t.Database).
			hint("remove this line, or set it to '%s'", own)
	}
	for _, folder := range r.texts(output.Get("module_paths")) {
		t.ModulePaths = append(t.ModulePaths, Absolute(p.WorkDir, folder))
	}
	t.Fields = p.targetFields(output, spelled)
}

// refuseLock refuses the option after which DuckDB lets no new connection be set up.
func (r *reader) refuseLock(options *yamldoc.Node) {
	for _, entry := range options.Fields() {
		if strings.EqualFold(entry.Key, "lock_configuration") && !entry.Value.IsNull() &&
			!slices.Contains(strings.Fields("false f no n 0"), strings.ToLower(optionText(entry.Value))) {
			r.refuse(entry.Pos(), "'lock_configuration' in a profile").hint("remove it; xform sets options on each connection that it opens, which the lock forbids")
		}
	}
}

func (r *reader) checkOutputKeys(output *yamldoc.Node) {
	known := strings.Fields(`type path database schema threads config_options extensions settings secrets attach
		external_root use_credential_provider disable_transactions keep_open module_paths retries is_ducklake capabilities`)
	refused := strings.Fields("plugins filesystems remote flights motherduck_token extension_repositories")
	for _, entry := range output.Entries {
		switch {
		case slices.Contains(known, entry.Key):
		case slices.Contains(refused, entry.Key):
			if value.Truthy(entry.Value.Value()) {
				r.refuse(entry.Pos(), "'"+entry.Key+"' in a profile").hint("remove it, or choose another target with --target")
			}
		default:
			r.errs.Add(diag.Warnf(entry.Pos(), "a DuckDB target has no key '%s', so it has no effect", entry.Key).WithSuggestion(entry.Key, known))
		}
	}
}

func (r *reader) threads(node *yamldoc.Node) int {
	if node.IsNull() {
		return 0
	}
	threads, err := strconv.Atoi(strings.TrimSpace(node.Text()))
	if err != nil || threads < 1 {
		r.fail(node.Pos(), "'threads' must be a whole number from 1")
	}
	return threads
}

// scheme returns the lower-case "s3" of "s3://bucket/file", and "" for a file's path.
func scheme(location string) string {
	name, _, found := strings.Cut(location, ":")
	if !found || len(name) < 2 || name != identifier(name) {
		return ""
	}
	return strings.ToLower(name)
}

// locate makes a database's path absolute, unless it is not a file's.
func (p *Project) locate(r *reader, node *yamldoc.Node, location string) string {
	kind := scheme(location)
	if kind == "md" || kind == "motherduck" {
		r.refuse(node.Pos(), "MotherDuck").hint("use a local DuckDB file")
	}
	if kind != "" || strings.HasPrefix(location, inMemory) {
		return location
	}
	return Absolute(p.WorkDir, expandHome(location))
}

// databaseName returns the name under which DuckDB opens a location.
func databaseName(location string) string {
	if strings.HasPrefix(location, inMemory) {
		return "memory"
	}
	for scheme(location) != "" {
		_, location, _ = strings.Cut(location, ":")
		location, _, _ = strings.Cut(location, "?")
	}
	name, _, _ := strings.Cut(strings.TrimLeft(filepath.Base(location), "./"), ".")
	return name
}

func isReservedDatabase(name string) bool {
	return slices.Contains([]string{"main", "system", "temp"}, strings.ToLower(name))
}

// targetFields returns `target` as dbt-duckdb has it. Fields from which relations are named are
// never masked: a password that happens to equal the schema must not move the models.
func (p *Project) targetFields(output *yamldoc.Node, spelledPath string) *value.Dict {
	t := &p.Target
	if scheme(spelledPath) != "" {
		spelledPath = p.Redact(spelledPath)
	}
	fields := value.NewDict("database", t.Database, "schema", t.Schema, "path", spelledPath)
	for _, key := range strings.Fields("config_options extensions settings use_credential_provider attach filesystems plugins") {
		fields.Set(key, output.Get(key).MapScalars(func(_ string, scalar *yamldoc.Node) *yamldoc.Node {
			if masked := p.Redact(scalar.Text()); masked != scalar.Text() {
				return scalar.With(masked)
			}
			return scalar
		}).Value())
	}
	if fields.At("settings") == nil {
		fields.Set("settings", value.NewDict())
	}
	fields.Update(value.NewDict(
		"external_root", cmp.Or(output.Get("external_root").Text(), "."),
		"disable_transactions", value.Truthy(output.Get("disable_transactions").Value()),
		"type", t.Type, "threads", max(t.Threads, 1), "name", t.Name, "target_name", t.Name, "profile_name", t.Profile))
	return fields
}

func (p *Project) readCatalogs(r *reader) {
	p.Catalogs = map[string]string{}
	for _, entry := range r.entries(r.setting(p.Root, "catalogs")) {
		location := r.text(entry.Value)
		file := location
		if scheme(location) == "" && !strings.HasPrefix(location, inMemory) {
			file = Absolute(p.Dir, expandHome(location))
		}
		file = p.locate(r, entry.Value, file)
		isTarget := strings.EqualFold(entry.Key, databaseName(p.Target.Path))
		switch {
		case location == "":
			r.fail(entry.Pos(), "the catalog '%s' needs the path of a DuckDB file", entry.Key)
		case isReservedDatabase(entry.Key):
			r.fail(entry.Pos(), "DuckDB keeps the name '%s' for itself", entry.Key).hint("rename the catalog")
		case isTarget && file != p.Target.Path:
			r.fail(entry.Pos(), "'%s' is already the name of the target's database", entry.Key).hint("remove this entry, or rename the target's file")
		case !isTarget && file == p.Target.Path && file != inMemory:
			r.fail(entry.Value.Pos(), "this file is the target's database, which is open as '%s'", databaseName(file)).hint("give the catalog a file of its own")
		case !isTarget:
			p.Target.Setup = append(p.Target.Setup, attachStatement(file, entry.Key, nil, entry.Pos()))
		}
		p.Catalogs[entry.Key] = file
	}
}
