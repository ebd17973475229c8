// Package project finds a project and reads its settings, its profile and its list of files.
package project

import (
	"time"

	"xform/compiler/diag"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

// Options is what the command line says about a project.
type Options struct {
	Dir         string // the search for the project starts here
	ProfilesDir string
	Profile     string
	Target      string
	TargetPath  string
	Threads     int
	Vars        *value.Dict
	// Dataform overrides that tool's settings.
	Dataform   DataformOverrides
	Invocation Invocation
	// Outside may be nil.
	Outside Outside
	// SettingsOnly reads neither the profile nor the installed packages, for `deps` and `clean`.
	SettingsOnly bool
}

// DataformOverrides holds the flags of Dataform's CLI that replace a setting.
type DataformOverrides struct {
	DefaultDatabase, DefaultSchema, AssertionSchema, DefaultLocation string
	DatabaseSuffix, SchemaSuffix, TablePrefix                        string
	DisableAssertions                                                bool
}

// Invocation is the running command, as templates see it.
type Invocation struct {
	ID      string
	Started time.Time
	Command string // such as "build"
	// Args holds the flags under dbt's lower-case names, such as full_refresh.
	Args *value.Dict
}

// Project is a folder of models with its settings.
type Project struct {
	Options Options
	Dir     string // absolute
	// WorkDir is where relative paths of databases start: the working directory, or Dir if the
	// command runs in one of the project's subfolders.
	WorkDir  string
	Root     *Package
	Packages []*Package // installed, by name
	Target   Target
	// TargetNames lists the targets of the profile, and is empty without one.
	TargetNames []string

	// DataformSettings is workflow_settings.yaml or dataform.json, and nil without one.
	DataformSettings *diag.File
	Pipeline         Pipeline
	// Catalogs maps database names to DuckDB files, as absolute paths.
	Catalogs map[string]string

	Python Python

	TargetPath   string // absolute
	PackagesPath string // absolute
	CleanTargets []string
	Retention    Retention
	Alerts       []Alert
	// Flags is the flags: block of the project's settings, over the config: block of profiles.yml.
	Flags *value.Dict
	// Secrets holds the values that may reach no output and no file.
	Secrets  []string
	Warnings diag.List

	redactor redactor
	mounts   []mount // the longest first
}

// Package is the project itself or a package that it has installed.
type Package struct {
	Name string
	Dir  string // absolute
	// Prefix is Dir relative to the project, ending in "/"; the root's is empty.
	Prefix string
	// Settings is dbt_project.yml with xform.yml laid over it, unrendered. It may be nil.
	Settings *yamldoc.Node

	ModelPaths, SeedPaths, TestPaths, MacroPaths, SnapshotPaths, AnalysisPaths, DocsPaths []string

	listing listing
}

// Target is the database that a command works on.
type Target struct {
	Name    string
	Profile string
	Type    string   // duckdb or trino
	Pos     diag.Pos // in profiles.yml, if there is one
	// Cluster is set for a Trino target, whose Path is the coordinator's address.
	Cluster *Cluster
	// Path is absolute, or ":memory:", or a URL.
	Path     string
	Database string
	Schema   string
	Threads  int // 0: the profile sets none
	// Config holds the options with which the database is opened.
	Config map[string]string
	// Setup runs once after opening: extensions, secrets and attachments, Catalogs among them.
	// Settings runs on every connection.
	Setup, Settings []diag.Text
	// ModulePaths holds more folders for Python's imports, as absolute paths.
	ModulePaths []string
	// Fields is `target` in templates. Credentials in it are masked.
	Fields *value.Dict
}
