// Package adapter is the half of dbt's Jinja context that faces the database: relations,
// columns, query results and the statements that make them.
package adapter

import (
	"context"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/value"
)

// Host is what the rest of the front end lends to one rendering. Any field may be left out.
type Host struct {
	Context context.Context
	// Session is nil while parsing. Nothing runs then, as under dbt's execute=false.
	Session graph.Session
	// Scope lets a query from a template read ephemeral models.
	Scope *graph.Scope

	Type     string // of the target, such as "duckdb"
	Database string // of the target
	// ExternalRoot is the profile's external_root.
	ExternalRoot string
	// Quoting and Flags are the project's blocks of those names.
	Quoting, Flags *value.Dict

	// Dispatch is adapter.dispatch.
	Dispatch jinja.Func
	// Macro returns the root project's macro of that name, or else the built-in one. Methods
	// such as adapter.drop_relation call it, so that overrides take effect.
	Macro func(name string) (any, bool)
	// Warn reports a warning, and returns an error if warnings are fatal.
	Warn func(warning *diag.Message) error
	Log  func(level graph.LogLevel, text string)
	// Write receives the text of write() and of the statement called "main".
	Write func(text string) error
	// Config returns adapter.config.
	Config func() any
}

// Context is one rendering's layer of globals. It belongs to one goroutine.
type Context struct {
	host    Host
	results map[string]any // nil marks one that has been loaded
}

// New returns the globals of a rendering.
func New(host Host) *Context { return &Context{host: host} }

// Lookup implements jinja.Globals. In dbt, statement and run_query are macros, so packages also
// call them as dbt.statement and dbt.run_query.
func (x *Context) Lookup(name string) (any, bool) {
	var function jinja.Func
	switch name {
	case "adapter":
		return adapterObject{x}, true
	case "api":
		return value.NewDict("Relation", relationClass{x.host.Quoting}, "Column", classFor(x.host.Type)), true
	case "exceptions":
		return exceptions{x}, true
	case "validation":
		return value.NewDict("any", jinja.Builtin(validateAny)), true
	case "statement":
		function = x.statement
	case "run_query":
		function = x.runQuery
	case "load_result":
		function = x.loadResult
	case "store_result":
		function = x.storeResult
	case "store_raw_result":
		function = x.storeRawResult
	case "try_or_compiler_error":
		function = tryOrCompilerError
	case "write":
		function = x.write
	case "column_sql":
		function = x.columnSQL
	case "accepted_values_sql":
		return jinja.Builtin(acceptedValuesSQL), true
	case "describe_relation":
		function = x.describeRelation
	case "view_upstream_files":
		function = x.viewUpstreamFiles
	default:
		return nil, false
	}
	return function, true
}

// Names returns the names that Lookup knows.
func (*Context) Names() []string {
	return []string{
		"adapter", "api", "exceptions", "validation", "statement", "run_query", "load_result", "store_result",
		"store_raw_result", "try_or_compiler_error", "write", "column_sql", "accepted_values_sql", "describe_relation",
		"view_upstream_files",
	}
}

func (x *Context) parsing() bool { return x.host.Session == nil }

func (x *Context) context() context.Context {
	if x.host.Context == nil {
		return context.Background()
	}
	return x.host.Context
}

func (x *Context) warn(c *jinja.Call, event, text string) error {
	if x.host.Warn == nil {
		return nil
	}
	warning := diag.Warnf(c.UserPos(), "%s", text)
	warning.Event = event
	return x.host.Warn(warning)
}

func (x *Context) print(text string) {
	if x.host.Log != nil {
		x.host.Log(graph.Print, text)
	}
}
