package dataform

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"xform/compiler/diag"
	"xform/compiler/project"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

// sharedSchema is the target's schema where no profile gives each developer one.
const sharedSchema = "main"

// naming is the part of the settings that decides where actions are stored.
type naming struct {
	defaultDatabase, defaultSchema, assertionSchema string
	databaseSuffix, schemaSuffix, tablePrefix       string
	// namespace goes before the schemas that actions choose, in a project without Dataform's settings.
	namespace string
}

// settings is all that a session takes from outside the scripts.
type settings struct {
	naming
	rest  *value.Dict // the other keys of dataform.projectConfig
	vars  *value.Dict
	clock time.Time
	// brokenVars says why a variable has no value, such as a ref() in it. Only a script that reads it fails.
	brokenVars map[string]error
	// homes holds Dataform's names for the target database, which the engine calls engineHome.
	homes      []string
	engineHome string
}

// variants holds the settings of each purpose.
type variants struct {
	live    settings
	printed settings // under Dataform's own names
	neutral settings // free of the target, the affixes and the clock
	legacy  bool     // from dataform.json
}

func (s settings) key() string {
	return fmt.Sprintf("%q %q %d %s", s.naming, s.engineHome, s.clock.UnixMilli(), value.AppendJSON(nil, s.vars))
}

// engineDatabase returns the engine's name for a database.
func (s settings) engineDatabase(name string) string {
	if s.engineHome != "" && (name == "" || slices.Contains(s.homes, name)) {
		return s.engineHome
	}
	return name
}

type namingField struct {
	key  string
	text *string
}

func (n *naming) fields() []namingField {
	return []namingField{
		{"defaultSchema", &n.defaultSchema}, {"assertionSchema", &n.assertionSchema}, {"defaultDatabase", &n.defaultDatabase},
		{"databaseSuffix", &n.databaseSuffix}, {"schemaSuffix", &n.schemaSuffix}, {"tablePrefix", &n.tablePrefix},
	}
}

// declared returns the name by which scripts know an action.
func (n naming) declared(a *action) target {
	schema := n.defaultSchema
	if a.kind == assertion {
		schema = cmp.Or(n.assertionSchema, schema)
	}
	return target{cmp.Or(a.text("database"), n.defaultDatabase), cmp.Or(a.text("schema"), a.folderSchema(n), schema), a.text("name")}
}

// final returns the name under which an action is stored.
func (n naming) final(a *action) target {
	t := a.declared
	if a.kind == declaration {
		return t
	}
	if own := a.text("schema"); n.namespace != "" && own != "" && own != n.namespace && !strings.HasPrefix(own, n.namespace+"_") {
		t.schema = joined(n.namespace, own)
	}
	if t.database != "" {
		t.database = joined(t.database, n.databaseSuffix)
	}
	return target{t.database, joined(t.schema, n.schemaSuffix), joined(n.tablePrefix, t.name)}
}

// joined puts an underscore between two parts of a name, unless one is empty.
func joined(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "_" + second
}

func readSettings(p *project.Project) (variants, diag.List) {
	base := settings{rest: value.NewDict("warehouse", "bigquery"), vars: value.NewDict(), clock: p.Options.Invocation.Started}
	if base.clock.IsZero() {
		base.clock = time.Now()
	}
	native := p.DataformSettings != nil
	var errs diag.List
	if native {
		errs = base.readFile(p.DataformSettings)
	} else {
		base.rest.Set("warehouse", p.Target.Type)
		base.defaultSchema, base.assertionSchema = sharedSchema, sharedSchema+"_assertions"
	}
	base.readVars(p)
	flags := p.Options.Dataform
	if flags.DefaultLocation != "" {
		base.rest.Set("defaultLocation", flags.DefaultLocation)
	}
	if flags.DisableAssertions {
		base.rest.Set("disableAssertions", true)
	}

	v := variants{printed: base, neutral: base, legacy: native && isJSON(p.DataformSettings)}
	v.neutral.databaseSuffix, v.neutral.schemaSuffix, v.neutral.tablePrefix = "", "", ""
	v.neutral.clock = time.Date(2000, 1, 1, 0, 0, 0, 0, time.Local)

	personal := p.Target.Schema != sharedSchema && p.Target.Schema != ""
	names := &v.printed.naming
	if !native {
		names.defaultDatabase = p.Target.Database
		if personal {
			names.defaultSchema, names.assertionSchema, names.namespace = p.Target.Schema, p.Target.Schema+"_assertions", p.Target.Schema
		}
	}
	given := naming{defaultDatabase: flags.DefaultDatabase, defaultSchema: flags.DefaultSchema, assertionSchema: flags.AssertionSchema,
		databaseSuffix: flags.DatabaseSuffix, schemaSuffix: flags.SchemaSuffix, tablePrefix: flags.TablePrefix}
	for i, flag := range given.fields() {
		setting := names.fields()[i].text
		*setting = cmp.Or(*flag.text, *setting)
	}
	names.defaultSchema = cmp.Or(names.defaultSchema, sharedSchema)

	v.live = v.printed
	v.live.engineHome = p.Target.Database
	// A suffix from the command line asks for another database, so it is not among the homes.
	v.live.homes = []string{names.defaultDatabase, joined(names.defaultDatabase, base.databaseSuffix)}
	if native && personal {
		v.live.schemaSuffix = cmp.Or(flags.SchemaSuffix, p.Target.Schema)
	}
	v.neutral.defaultSchema = cmp.Or(v.neutral.defaultSchema, sharedSchema)
	return v, errs
}

// settingNames maps the keys of workflow_settings.yaml to those of dataform.json. An empty name
// marks a key that means nothing here.
func settingNames(json bool) map[string]string {
	names := map[string]string{
		"defaultProject": "defaultDatabase", "defaultDataset": "defaultSchema", "defaultAssertionDataset": "assertionSchema",
		"projectSuffix": "databaseSuffix", "datasetSuffix": "schemaSuffix", "namePrefix": "tablePrefix",
		"dataformCoreVersion": "", "lineage": "",
	}
	if json {
		names = map[string]string{"warehouse": "warehouse", "lineageEnabled": "lineageEnabled",
			"gcloudProjectId": "defaultDatabase", "useRunCache": "", "concurrentActionsLimit": "", "idempotentActionRetries": "", "concurrentQueryLimit": ""}
		for _, field := range new(naming).fields() {
			names[field.key] = field.key
		}
	}
	for _, key := range []string{"vars", "defaultLocation", "builtinAssertionNamePrefix", "defaultNotebookRuntimeOptions", "defaultIcebergConfig",
		"disableAssertions", "defaultReservation", "includeTestsInCompiledGraph", "preserveGovernanceControls"} {
		names[key] = key
	}
	return names
}

func isJSON(file *diag.File) bool { return extension(file.Path) == ".json" }

func (s *settings) readFile(file *diag.File) (errs diag.List) {
	json := isJSON(file)
	if json {
		// JSON is YAML, but for its tabs.
		file = &diag.File{Path: file.Path, Text: strings.ReplaceAll(file.Text, "\t", " ")}
	}
	doc, err := yamldoc.Parse(file)
	if errs.Add(err); err != nil {
		return errs
	}
	if !doc.IsNull() && doc.Kind != yamldoc.Mapping {
		return diag.List{diag.Errorf(doc.Pos(), "the settings must be a mapping").WithHint("write keys with values, such as `defaultDataset: analytics`")}
	}
	names, fields := settingNames(json), s.fields()
	for _, entry := range doc.Fields() {
		name, known := names[entry.Key]
		field := slices.IndexFunc(fields, func(f namingField) bool { return f.key == name })
		switch {
		case entry.Key == "extension":
			errs.Add(unsupported(entry.Pos(), "compiler extensions"))
		case !known:
			errs.Add(diag.Errorf(entry.Pos(), "unknown setting '%s'", entry.Key).WithSuggestion(entry.Key, sortedKeys(names)))
		case name == "" || entry.Value.IsNull():
		case name == "vars":
			errs = append(errs, s.readFileVars(entry.Value)...)
		case field < 0:
			s.rest.Set(name, entry.Value.Value())
		case entry.Value.Kind != yamldoc.Scalar:
			errs.Add(diag.Errorf(entry.Value.Pos(), "'%s' must be a string", entry.Key))
		default:
			*fields[field].text = entry.Value.Text()
		}
	}
	return errs
}

func (s *settings) readFileVars(vars *yamldoc.Node) (errs diag.List) {
	if vars.Kind != yamldoc.Mapping {
		return diag.List{diag.Errorf(vars.Pos(), "'vars' must be a mapping of names to strings")}
	}
	for _, entry := range vars.Fields() {
		text, isText := entry.Value.Scalar.(string)
		// Dataform reads YAML 1.2, in which these words are strings.
		if _, isFlag := entry.Value.Scalar.(bool); isFlag {
			scanner := jsScanner{text: entry.Value.Pos().File.Text, at: entry.Value.Pos().Offset}
			text = scanner.next(0)
			isText = slices.Contains([]string{"yes", "no", "on", "off"}, strings.ToLower(text))
		}
		if !isText {
			errs.Add(diag.Errorf(entry.Value.Pos(), "the variable '%s' must be a string", entry.Key).WithHint("put its value in quotes"))
		}
		s.vars.Set(entry.Key, text)
	}
	return errs
}

// readVars adds the variables of dbt_project.yml or xform.yml, then those of the command line.
func (s *settings) readVars(p *project.Project) {
	s.brokenVars = map[string]error{}
	set := func(name string, v any, err error) {
		v = asJSON(v)
		if _, isText := v.(string); !isText && p.DataformSettings != nil {
			v = string(value.AppendJSON(nil, v))
		}
		s.vars.Set(name, v)
		s.brokenVars[name] = err
	}
	all := p.Root.Settings.Get("vars")
	for _, entry := range slices.Concat(all.Fields(), all.Get(p.Root.Name).Fields()) {
		v, err := project.RenderValue(entry.Value, p.Base())
		set(entry.Key, v, err)
	}
	for name, v := range p.Options.Vars.All() {
		set(value.Str(name), v, nil)
	}
}

// asJSON returns v as it comes back from the ledger, so that the two compare equal.
func asJSON(v any) any {
	plain, _ := value.ParseJSON(value.AppendJSON(nil, v))
	return plain
}

func unsupported(pos diag.Pos, what string) *diag.Message {
	return diag.Errorf(pos, "%s are not supported", what).WithHint("they need Google Cloud's own service; remove this, or write the step in SQL")
}
