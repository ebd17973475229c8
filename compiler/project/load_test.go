package project

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"xform/compiler/diag"
	"xform/compiler/value"
)

type files map[string]string

// workspace writes files into a new folder, in which "home" is the home folder, and enters "shop".
func workspace(t *testing.T, tree files) string {
	t.Helper()
	dir := RealPath(t.TempDir())
	must(t, os.Mkdir(filepath.Join(dir, "shop"), 0o777))
	for name, text := range tree {
		file := filepath.Join(dir, "shop", name)
		must(t, os.MkdirAll(filepath.Dir(file), 0o777))
		must(t, os.WriteFile(file, []byte(text), 0o666))
	}
	t.Setenv("HOME", filepath.Join(dir, "home"))
	t.Chdir(filepath.Join(dir, "shop"))
	return filepath.Join(dir, "shop")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, options Options) *Project {
	t.Helper()
	p, err := Load(options)
	must(t, err)
	return p
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func contains(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("no %q in:\n%v", part, err)
		}
	}
}

// withTarget returns a project whose one target has the given lines.
func withTarget(lines ...string) files {
	return files{
		"dbt_project.yml": "name: shop\nprofile: shop",
		"profiles.yml":    "shop:\n  target: dev\n  outputs:\n    dev:\n      type: duckdb\n      " + strings.Join(lines, "\n      "),
	}
}

func bodies(statements []diag.Text) string {
	var lines []string
	for _, statement := range statements {
		lines = append(lines, statement.Body)
	}
	return strings.Join(lines, "\n")
}

func TestDefaults(t *testing.T) {
	for _, marker := range []string{"xform.yml", "dbt_project.yml", "workflow_settings.yaml", "dataform.json"} {
		dir := workspace(t, files{marker: "", "models/a/b.sql": ""})
		t.Chdir("models/a")
		p := load(t, Options{})
		equal(t, p.Dir, dir)
		equal(t, p.Target.Path, filepath.Join(dir, "shop.duckdb"))
		equal(t, p.Target.Name+" "+p.Target.Database+" "+p.Target.Schema, "dev shop main")
		equal(t, p.TargetPath, filepath.Join(dir, "target"))
		equal(t, strings.Join(p.Root.DocsPaths, " "), "models seeds snapshots analyses macros tests functions")
		equal(t, p.DataformSettings != nil, !strings.HasSuffix(marker, ".yml"))
	}
}

func TestNameFromFolder(t *testing.T) {
	for folder, database := range map[string]string{"2024 my-shop.v2": "_2024_my_shop_v2", "temp": "temp_db", "größe": "größe"} {
		workspace(t, files{folder + "/xform.yml": ""})
		equal(t, load(t, Options{Dir: folder}).Target.Database, database)
	}
}

func TestSettingsAreLayeredAndRendered(t *testing.T) {
	dir := workspace(t, files{
		"dbt_project.yml": "name: a\nsource-paths: [old]\nseed-paths: ['./{{ var(\"s\") }}/']\nvars: {x: 1, y: '{{ ref(1) }}'}\ntarget-path: 'out/{{ target.name }}'",
		"xform.yml":       "vars: {x: 2}\ncatalogs: {raw-data: 'db/it''s.duckdb'}\nmodel_paths: [m]\nmacro-paths: \"{{ ['a', 'b'] | as_native }}\"",
	})
	p := load(t, Options{Vars: value.NewDict("s", "data")})
	equal(t, strings.Join(slices.Concat(p.Root.ModelPaths, p.Root.SeedPaths, p.Root.MacroPaths, p.CleanTargets), " "), "old data a b out/dev")
	equal(t, value.Repr(p.Root.Settings.Get("vars").Value()), "{'x': 2, 'y': '{{ ref(1) }}'}")
	equal(t, bodies(p.Target.Setup), "attach if not exists '"+dir+`/db/it''s.duckdb' as "raw-data"`)
	contains(t, p.Warnings, "xform.yml:3:1: warning", "did you mean 'model-paths'?")
}

func TestProfileSearch(t *testing.T) {
	profile := func(schema string) string {
		return "shop: {target: dev, outputs: {dev: {type: duckdb, path: x.duckdb, schema: " + schema + "}, prod: {path: \"{{ env_var('UNSET') }}\"}}}"
	}
	dir := workspace(t, files{
		"xform.yml": "profile: shop", "models/a.sql": "", "profiles.yml": profile("project"),
		"../home/.dbt/profiles.yml": profile("home"), "../profiles.yml": profile("cwd"), "ci/profiles.yml": profile("flag"),
	})
	check := func(cwd string, options Options, schema, base string) {
		t.Helper()
		t.Chdir(filepath.Join(dir, cwd))
		target := load(t, options).Target
		equal(t, target.Schema, schema)
		equal(t, target.Path, filepath.Join(dir, base, "x.duckdb"))
	}
	check(".", Options{ProfilesDir: "ci"}, "flag", ".")
	check("..", Options{Dir: "shop"}, "cwd", "..")
	check("models", Options{}, "project", ".")
	must(t, os.Remove(filepath.Join(dir, "profiles.yml")))
	check(".", Options{}, "home", ".")
}

func TestProfileMissingFromHomeFallsBack(t *testing.T) {
	dir := workspace(t, files{"xform.yml": "profile: shop", "../home/.dbt/profiles.yml": "other: {}"})
	p := load(t, Options{})
	equal(t, p.Target.Path, filepath.Join(dir, "shop.duckdb"))
	contains(t, p.Warnings, "xform.yml:1:10: warning", "has no profile 'shop'")
}

func TestStatements(t *testing.T) {
	dir := workspace(t, withTarget(
		"path: my.db.duckdb", "database: lake", `threads: "{{ env_var('UNSET', 3) }}"`,
		"config_options: {allow_unsigned_extensions: yes}",
		`settings: {TimeZone: "a'; drop", allowed_paths: [a, b]}`,
		"extensions: [parquet, {name: h3, repo: community}]",
		`secrets: [{type: s3, key_id: "it's", scope: [a, b], extra_http_headers: {h: vvv}}, {type: http, name: my-one, provider: config, persistent: true}]`,
		"attach: [{path: o.db, alias: lake, read_only: true, options: {block_size: 16384, x: no, y: \"'q'\"}}, {path: dbname=a, type: postgres, alias: pg}]",
	))
	target := load(t, Options{}).Target
	equal(t, bodies(target.Settings), "set TimeZone = 'a''; drop'\nset allowed_paths = ['a', 'b']")
	equal(t, bodies(target.Setup), `load 'parquet'
install 'h3' from community
load 'h3'
create or replace secret _dbt_secret_1 (type s3, key_id 'it''s', scope ['a', 'b'], extra_http_headers map {'h': 'vvv'})
create or replace persistent secret "my-one" (type http, provider config)
attach if not exists '`+dir+`/o.db' as "lake" (block_size 16384, x false, y 'q', read_only)
attach if not exists 'dbname=a' as "pg" (type postgres)`)
	origin, _ := target.Settings[0].Locate(0)
	equal(t, origin.String(), "profiles.yml:10:18")
	equal(t, target.Config["allow_unsigned_extensions"], "true")
	equal(t, target.Threads, 3)
	equal(t, target.Fields.At("database"), "lake")
	equal(t, load(t, Options{Threads: 7}).Target.Fields.At("threads"), 7)
}

func TestDatabaseName(t *testing.T) {
	for location, name := range map[string]string{
		":memory:": "memory", "a/my.db.duckdb": "my", "/x/.hidden.db": "hidden", "s3://b/f.duckdb?x=a/b": "f", "ducklake:sqlite:meta.db": "meta",
	} {
		equal(t, databaseName(location), name)
	}
}

func TestErrors(t *testing.T) {
	for name, c := range map[string]struct {
		tree    files
		options Options
		want    []string
	}{
		"no project":                    {files{}, Options{}, []string{"no project found", "xform init"}},
		"no folder":                     {files{"xform.yml": ""}, Options{Dir: "nosuch"}, []string{"there is no folder"}},
		"not a mapping":                 {files{"xform.yml": "- a"}, Options{}, []string{"xform.yml:1:1", "expected keys"}},
		"bad name":                      {files{"xform.yml": "name: my-shop"}, Options{}, []string{"xform.yml:1:7", "'my_shop'"}},
		"all at once":                   {files{"xform.yml": "model-paths: {a: b}\nseed-paths: ['{{ var(\"v\") }}']"}, Options{}, []string{"1:14", "2:14", "'v' is not set"}},
		"secret in setting":             {files{"xform.yml": "name: \"{{ env_var('DBT_ENV_SECRET_A', 'x') }}\""}, Options{}, []string{"only be read in profiles.yml"}},
		"target, no profile":            {files{"xform.yml": ""}, Options{Target: "prod"}, []string{"no target 'prod'"}},
		"unknown target":                {withTarget(), Options{Target: "deb"}, []string{"did you mean 'dev'?"}},
		"unknown profile":               {withTarget(), Options{Profile: "shops"}, []string{"did you mean 'shop'?"}},
		"profile not in project's file": {files{"xform.yml": "profile: a", "profiles.yml": "other: {}"}, Options{}, []string{"error: profiles.yml has no profile 'a'"}},
		"empty profiles dir":            {withTarget(), Options{ProfilesDir: ".."}, []string{"there is no profiles.yml in .."}},
		"other adapter":                 {files{"xform.yml": "profile: a", "profiles.yml": "a: {outputs: {default: {type: snowflake}}}"}, Options{}, []string{"type 'snowflake'"}},
		"refused":                       {withTarget("path: 'md:x'", "plugins: [{module: excel}]", "filesystems: [{fs: s3}]", "remote: {host: h}"), Options{}, []string{"MotherDuck", "'plugins'", "'filesystems'", "'remote'"}},
		"locked settings":               {withTarget("settings: {lock_configuration: true}"), Options{}, []string{"profiles.yml:6:18", "'lock_configuration'"}},
		"locked options":                {withTarget("config_options: {Lock_Configuration: 'true'}"), Options{}, []string{"'lock_configuration'"}},
		"temp":                          {withTarget("path: db/temp.duckdb"), Options{}, []string{"profiles.yml:6:13", "rename the file"}},
		"main":                          {withTarget("path: Main.duckdb"), Options{}, []string{"rename the file"}},
		"attached system":               {withTarget("attach: [{path: system.duckdb}]"), Options{}, []string{"rename the file"}},
		"database":                      {withTarget("path: a.duckdb", "database: b"), Options{}, []string{"set it to 'a'"}},
		"shapes":                        {withTarget("threads: many", "secrets: [x]", "attach: [y]", "extensions: [[z]]", "settings: 1"), Options{}, []string{"'threads'", "needs a 'type'", "needs a 'path'", "needs a 'name'", "10:17"}},
		"unset variable":                {withTarget(`path: "{{ env_var('UNSET') }}"`), Options{}, []string{"profiles.yml:6:13", "UNSET is not set"}},
		"catalog clash":                 {files{"xform.yml": "catalogs: {shop: o.duckdb, b: shop.duckdb, temp: t.db}"}, Options{}, []string{"already the name", "is the target's database", "keeps the name 'temp'"}},
		"not installed":                 {files{"xform.yml": "", "dependencies.yml": "packages: [{local: ../a}]"}, Options{}, []string{"dependencies.yml:1:12", "run `xform deps`"}},
		"stray folder":                  {files{"xform.yml": "", "dbt_packages/a/x": ""}, Options{}, []string{"dbt_packages/a is not a package"}},
		"same name":                     {files{"xform.yml": "", "dbt_packages/a/dbt_project.yml": "name: shop"}, Options{}, []string{"two packages are named 'shop'"}},
	} {
		t.Run(name, func(t *testing.T) {
			workspace(t, c.tree)
			_, err := Load(c.options)
			contains(t, err, c.want...)
		})
	}
}

func TestInstalledPackages(t *testing.T) {
	workspace(t, files{
		"xform.yml": "packages-install-path: vendor", "packages.yml": "packages: [{local: ../lib}, {package: a/z, version: 1.0.0}]",
		"vendor/1/dbt_project.yml": "name: zebra\nmodel-paths: [m]\nrequire-dbt-version: '<0.1.0'", "vendor/.tmp/x": "", "../lib/dbt_project.yml": "name: lib",
	})
	load(t, Options{SettingsOnly: true})
	must(t, os.Symlink("../../lib", "vendor/lib"))
	packages := load(t, Options{}).Packages
	equal(t, len(packages), 2)
	equal(t, packages[0].Name+" "+packages[0].Prefix, "lib vendor/lib/")
	equal(t, packages[1].Name+" "+packages[1].ModelPaths[0], "zebra m")
}

func FuzzLoad(f *testing.F) {
	f.Add("name: a\nprofile: p\ncatalogs: {a: b}", "p: {target: d, outputs: {d: {type: duckdb, attach: [{path: a, options: {b: [c]}}], secrets: [{type: s3, secret: x}]}}}")
	f.Add("profile: p\nflags: []", "p:\n  outputs:\n    default:")
	f.Add("profile: p", "p: {outputs: {default: {type: duckdb, secrets: [null], attach: [null], extensions: [null]}}}")
	f.Fuzz(func(t *testing.T, settings, profiles string) {
		workspace(t, files{"xform.yml": settings, "profiles.yml": profiles})
		if p, err := Load(Options{}); err != nil && err.Error() == "" || err == nil && (p.Target.Database == "" || p.Target.Fields == nil) {
			t.Fatalf("neither a target nor a message: %v", err)
		}
	})
}
