package dbt

import (
	"os"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/jinja/pylib"
	"xform/compiler/project"
	"xform/compiler/value"
)

func memberNames() []string {
	return strings.Fields(`ref source metric function this config var env_var execute is_incremental should_full_refresh render log print
		target env database schema model graph flags context builtins project_name invocation_id run_started_at invocation_args_dict
		selected_resources dbt_metadata_envs dbt_version thread_id sql_now sql compiled_code pre_hooks post_hooks defer_relation`)
}

// member returns one of the context's own names, which `builtins` gives whatever macros hide it.
func (x *rendering) member(name string) (any, bool) {
	if v, ok := x.held[name]; ok {
		return v, true
	}
	if function := x.function(name); function != nil {
		if name == "ref" || name == "source" {
			return resolver{x, function}, true
		}
		return function, true
	}
	if v, ok := x.varyingMember(name); ok {
		x.varies = true
		return v, true
	}
	switch name {
	case "config":
		return configObject{x}, true
	case "var":
		return varObject{x}, true
	case "execute":
		return x.scope != nil, true
	case "graph":
		return x.hold(name, x.graph()), true
	case "context":
		return &namespace{lookup: x.Lookup, names: x.Names, store: x.hold}, true
	case "builtins":
		return &namespace{lookup: x.member, names: memberNames}, true
	case "project_name":
		return x.f.root.Name, true
	case "sql_now":
		return "now()", true
	case "sql", "compiled_code", "defer_relation":
		return nil, true
	case "pre_hooks", "post_hooks":
		key := settingKey(strings.TrimSuffix(name, "s"))
		return x.hold(name, value.DeepCopy(value.NewList(listOf(x.node.Settings.At(key))...))), true
	case "results", "schemas", "database_schemas":
		if x.scope != nil && x.node.Kind == graph.Operation && slices.Contains(x.node.Tags, onRunEnd) {
			x.holdResults()
			return x.held[name], true
		}
	}
	if v, ok := x.f.base.Lookup(name); ok {
		return v, true
	}
	return x.adapter().Lookup(name)
}

func (x *rendering) function(name string) jinja.Func {
	switch name {
	case "ref":
		return x.ref
	case "source":
		return x.source
	case "metric":
		return x.metric
	case "function":
		return x.refuseFunction
	case "load_agate_table":
		return func(c *jinja.Call) (any, error) {
			return nil, diag.Errorf(c.Pos, "xform does not support load_agate_table").WithHint("leave seeds to the built-in materialization")
		}
	case "env_var":
		return x.envVar
	case "is_incremental":
		return func(*jinja.Call) (any, error) { return x.isIncremental() }
	case "should_full_refresh":
		return func(*jinja.Call) (any, error) { return x.shouldFullRefresh(), nil }
	case "render":
		return x.renderText
	case "log":
		return x.logMessage
	case "print":
		return x.printMessage
	}
	return nil
}

// varyingMember returns the members that differ between targets or between runs.
func (x *rendering) varyingMember(name string) (any, bool) {
	p := x.f.project
	switch name {
	case "this":
		return x.this(), true
	case "target", "env":
		return x.target(), true
	case "database":
		return x.node.Relation.Database, true
	case "schema":
		return x.node.Relation.Schema, true
	case "model":
		return x.hold(name, x.model()), true
	case "modules":
		return x.modules(), true
	case "invocation_id":
		return x.inputs().Read(name, p.Options.Invocation.ID), true
	case "run_started_at":
		return pylib.DateTime(x.inputs().Clock(name, p.Options.Invocation.Started.UTC()), true), true
	case "thread_id":
		return "MainThread", true
	case "flags":
		flags := x.f.flags.Copy()
		flags.Set("FULL_REFRESH", x.fullRefreshFlag())
		return x.hold(name, flags), true
	case "invocation_args_dict":
		args := value.NewDict("which", p.Options.Invocation.Command, "vars", mergeByKey("vars", p.Options.Vars, nil), "project_dir", p.Dir)
		args.Update(p.Options.Invocation.Args)
		return x.hold(name, value.DeepCopy(args)), true
	case "selected_resources":
		if x.scope == nil {
			return value.NewList(), true
		}
		return x.hold(name, value.Strings(x.scope.Selected)), true
	case "dbt_metadata_envs":
		custom := value.NewDict()
		for _, pair := range os.Environ() {
			if pair, ok := strings.CutPrefix(pair, "DBT_ENV_CUSTOM_ENV_"); ok {
				key, text, _ := strings.Cut(pair, "=")
				custom.Set(key, text)
			}
		}
		return x.inputs().Read(name, custom), true
	}
	return nil, false
}

// flagValues returns `flags`: the command's, in upper case, over dbt's defaults.
func flagValues(invocation project.Invocation) *value.Dict {
	flags := value.NewDict("WHICH", invocation.Command, "INDIRECT_SELECTION", "eager", "LOG_FORMAT", "default", "PRINTER_WIDTH", 80,
		"WRITE_JSON", true, "INTROSPECT", true, "USE_COLORS", true, "INVOCATION_COMMAND", "xform "+invocation.Command)
	for _, name := range []string{"FULL_REFRESH", "STORE_FAILURES", "EMPTY", "FAIL_FAST", "WARN_ERROR", "DEBUG", "QUIET", "NO_PRINT"} {
		flags.Set(name, false)
	}
	for name, v := range invocation.Args.All() {
		flags.Set(strings.ToUpper(value.Str(name)), v)
	}
	return flags
}

func (x *rendering) target() any {
	fields := x.f.project.Target.Fields
	read := func(name string) (any, bool) {
		if v, ok := fields.Lookup(name); ok {
			return x.inputs().Read("target:"+name, value.DeepCopy(v)), true
		}
		return nil, false
	}
	return &record{quick: read, whole: func() *value.Dict {
		all := value.NewDict()
		for name := range fields.All() {
			v, _ := read(value.Str(name))
			all.Set(name, v)
		}
		return all
	}}
}

func (x *rendering) shouldFullRefresh() bool {
	if configured := x.node.Settings.At("full_refresh"); configured != nil {
		return value.Truthy(configured)
	}
	return value.Truthy(x.fullRefreshFlag())
}

func (x *rendering) fullRefreshFlag() any {
	return x.inputs().Read(graph.FullRefreshInput, x.f.flags.At("FULL_REFRESH"))
}

func (x *rendering) isIncremental() (bool, error) {
	if x.scope == nil {
		return false, nil
	}
	overridden := x.node.Config.Materialized == graph.Custom && x.node.Settings.At("materialized") == string(graph.Incremental)
	if !overridden || x.unit != nil || x.scope.Session == nil {
		return x.scope.Incremental, nil
	}
	// The runner does not know that a custom materialization adds to its table.
	stored, err := x.scope.Session.Lookup(x.ctx, x.node.Relation)
	return stored != nil && !stored.IsView && !x.shouldFullRefresh(), err
}

func (x *rendering) renderText(c *jinja.Call) (any, error) {
	args, err := c.Unpack("string")
	if err != nil {
		return nil, err
	}
	if args[0] == nil {
		return "None", nil
	}
	return x.renderNested(c, value.Str(args[0]))
}

func (x *rendering) renderNested(c *jinja.Call, text string) (any, error) {
	if !jinja.HasTags(text) {
		return text, nil
	}
	template, err := jinja.ParseAt(text, c.UserPos())
	if err != nil {
		return nil, err
	}
	rendered, err := c.Render(template, x)
	return rendered.Body, err
}

func (x *rendering) logMessage(c *jinja.Call) (any, error) {
	args, err := c.Unpack("msg", "info?")
	if err != nil {
		return nil, err
	}
	level := graph.Debug
	if value.Truthy(jinja.Or(args[1], false)) {
		level = graph.Info
	}
	x.log(level, value.Str(args[0]))
	return "", nil
}

func (x *rendering) printMessage(c *jinja.Call) (any, error) {
	args, err := c.Unpack("msg")
	if err != nil {
		return nil, err
	}
	x.log(graph.Print, value.Str(args[0]))
	return "", nil
}

func (x *rendering) refuseFunction(c *jinja.Call) (any, error) {
	if x.scope == nil {
		return "", nil
	}
	return nil, diag.Errorf(c.UserPos(), "xform does not support dbt's functions").
		WithHint("create the function with `create or replace macro` in an on-run-start hook, and call it by its name")
}
