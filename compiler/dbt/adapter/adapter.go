package adapter

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/jinja"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

// adapterObject is the global `adapter`.
type adapterObject struct{ *Context }

func (adapterObject) TypeName() string { return "adapter" }

func (o adapterObject) Attr(name string) (any, bool) {
	switch name {
	case "dispatch":
		return o.host.Dispatch, o.host.Dispatch != nil
	case "config":
		if o.host.Config != nil {
			return o.host.Config(), true
		}
	case "Relation":
		return relationClass{o.host.Quoting}, true
	case "Column":
		return classFor(o.host.Type), true
	case "behavior":
		return behavior{o.host.Flags}, true
	}
	if method := o.textMethod(name); method != nil {
		return method, true
	}
	if method := o.databaseMethod(name); method != nil {
		return method, true
	}
	if method := o.fact(name); method != nil {
		return method, true
	}
	return refusal(name)
}

// textMethod returns a method that needs no database.
func (x *Context) textMethod(name string) jinja.Builtin {
	switch name {
	case "quote":
		return func(a jinja.Args) any { return sqlscan.QuoteName(value.Str(a.Accept("identifier").At(0))) }
	case "quote_as_configured":
		return func(a jinja.Args) any {
			a = a.Accept("identifier", "quote_key")
			parts := partNames()
			return quoteIf(slices.Contains(parts[:], a.Str(1)) && x.host.Quoting.At(a.Str(1)) != false, a.At(0))
		}
	case "quote_seed_column":
		return func(a jinja.Args) any {
			a = a.Accept("column", "quote_config")
			return quoteIf(a.At(1) != false, a.At(0))
		}
	case "escape_sql_string":
		return func(a jinja.Args) any { return strings.ReplaceAll(value.Str(a.Accept("value").At(0)), "'", "''") }
	case "convert_type":
		return func(a jinja.Args) any { return classFor(x.host.Type).convertedType(value.Str(convertType(a))) }
	case "parse_index":
		return parseIndex
	case "render_raw_columns_constraints":
		return renderColumnConstraints
	case "render_raw_model_constraints":
		return renderModelConstraints
	case "get_incremental_strategy_macro":
		return x.strategyMacro
	}
	return nil
}

func quoteIf(quote bool, name any) any {
	if quote {
		return sqlscan.QuoteName(value.Str(name))
	}
	return name
}

// fact returns a method whose answer depends only on the target.
func (x *Context) fact(name string) jinja.Builtin {
	switch name {
	case "type":
		return constant(x.host.Type)
	case "external_root":
		return constant(cmp.Or(x.host.ExternalRoot, "."))
	case "get_binding_char":
		return constant("?")
	case "valid_incremental_strategies":
		return constant(value.NewList("append", "delete+insert", "merge", "microbatch"))
	case "get_pseudocolumns_for_relation":
		return constant(value.NewList())
	case "is_motherduck", "is_ducklake", "disable_transactions", "uses_remote_temp_schema", "use_ducklake_table_workarounds",
		"catalog_supports_native_partitioned_by":
		return constant(false)
	case "catalog_supports_rename", "catalog_supports_drop_cascade", "catalog_supports_transactions", "catalog_supports_foreign_keys",
		"catalog_rebuilds_indexes_on_alter":
		return constant(true)
	case "cache_added", "cache_dropped", "cache_renamed": // there is no cache: every question goes to the database
		return constant("")
	case "expand_target_column_types": // stored text has no length to widen
		return constant(nil)
	case "build_catalog_relation": // a project cannot declare catalog integrations
		return constant(nil)
	}
	return nil
}

// refusal stands for a member that dbt has and xform does not.
func refusal(name string) (any, bool) {
	switch name {
	case "get_catalog_integration", "get_partitions_metadata", "run_sql_for_tests", "standardize_grants_dict", "store_relation",
		"convert_datetimes_to_strs", "get_seed_file_path", "external_write_options", "external_read_location", "external_csv_read_defaults",
		"external_csv_null_string", "external_csv_read_names", "foreign_key_dependents", "existing_key_constraint_types", "batch_id_for_model",
		"get_temp_relation_path", "valid_snapshot_target", "assert_valid_snapshot_target_given_strategy", "get_hard_deletes_behavior":
		return jinja.Func(func(*jinja.Call) (any, error) {
			return nil, fmt.Errorf("xform does not support adapter.%s", name)
		}), true
	}
	return nil, false
}

func (x *Context) strategyMacro(a jinja.Args) any {
	a = a.Accept("model_context", "strategy")
	if x.parsing() {
		return nil
	}
	strategy := cmp.Or(textOf(a.At(1)), "default")
	name := "get_incremental_" + strings.ReplaceAll(strategy, "+", "_") + "_sql"
	if macro := member(a.At(0), name); macro != nil {
		return macro
	}
	macro, ok := x.macro(name)
	if !ok {
		jinja.Raise("the incremental strategy '%s' needs a macro named %s", strategy, name)
	}
	return macro
}

func (x *Context) macro(name string) (any, bool) {
	if x.host.Macro == nil {
		return nil, false
	}
	return x.host.Macro(name)
}

func (x *Context) callMacro(c *jinja.Call, name string, args ...any) (any, error) {
	macro, ok := x.macro(name)
	if !ok {
		return nil, fmt.Errorf("'%s' cannot be called here, where there are no macros", c.Name)
	}
	return c.Invoke(macro, args, nil)
}

func notARelation(c *jinja.Call, v any) error {
	return diag.Errorf(c.UserPos(), "'%s' needs a relation, but got %s", c.Name, value.Repr(v)).
		WithHint("pass ref(), source(), this or api.Relation.create(); adapter.get_relation() gives None for what does not exist")
}

// behavior is adapter.behavior: the project's flags, which are off unless set.
type behavior struct{ flags *value.Dict }

func (b behavior) Attr(name string) (any, bool) {
	return behaviorFlag(value.Truthy(b.flags.At(name))), true
}

type behaviorFlag bool

func (f behaviorFlag) Truthy() bool { return bool(f) }

func (f behaviorFlag) String() string { return value.Str(bool(f)) }

func (f behaviorFlag) Attr(name string) (any, bool) {
	return bool(f), name == "no_warn" || name == "setting"
}
