package adapter

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"xform/compiler/jinja"
	"xform/compiler/value"
)

// exceptions is the global of that name.
type exceptions struct{ *Context }

func (exceptions) TypeName() string { return "exceptions" }

func (e exceptions) Item(key any) (any, bool) { return e.Attr(value.Str(key)) }

func (e exceptions) Attr(name string) (any, bool) {
	switch name {
	case "warn":
		return e.warning("JinjaLogWarning", "%[1]s", "msg", "node?"), true
	case "warn_snapshot_timestamp_data_types":
		return e.warning("SnapshotTimestampWarning", "the snapshot's times are of type %s, but updated_at is of type %s",
			"snapshot_time_data_type", "updated_at_data_type"), true
	case "raise_contract_error":
		return jinja.Builtin(raiseContractError), true
	}
	format, params := failureOf(name)
	return jinja.Func(func(c *jinja.Call) (any, error) {
		text, err := formatArguments(c, format, params)
		if err != nil {
			return nil, err
		}
		return nil, errors.New(text)
	}), format != ""
}

// failureOf returns the message and the parameters of a function that only fails.
func failureOf(name string) (format string, params []string) {
	switch name {
	case "raise_compiler_error", "raise_database_error", "raise_fail_fast_error", "raise_dependency_error", "raise_not_implemented":
		return "%[1]s", []string{"msg", "node?"}
	case "raise_cache_inconsistent":
		return "%s", []string{"message"}
	case "missing_config":
		return "%s needs the config '%s'", []string{"model", "name"}
	case "missing_materialization":
		return "the materialization of %s does not exist for %s", []string{"model", "adapter_type"}
	case "missing_relation":
		return "the relation %[1]s does not exist", []string{"relation", "model?"}
	case "relation_wrong_type":
		return "%[1]s is not a %[2]s; drop it, or run with --full-refresh", []string{"relation", "expected_type", "model?"}
	case "column_type_missing":
		return "an enforced contract needs a data_type for the columns %s", []string{"column_names"}
	case "raise_ambiguous_alias":
		return "%[1]s and %[2]s would be stored under one name", []string{"node_1", "node_2", "duped_name?"}
	case "raise_ambiguous_catalog_match":
		return "%s matches two relations: %s and %s", []string{"unique_id", "match_1", "match_2"}
	case "raise_dataclass_not_dict":
		return "%s is not a dictionary", []string{"obj"}
	case "raise_dep_not_found":
		return "%s (%s) needs the package '%s', which is not installed", []string{"node", "node_description", "required_pkg"}
	case "raise_duplicate_patch_name":
		return "%s is already described in %s", []string{"patch_1", "existing_patch_path"}
	case "raise_duplicate_resource_name":
		return "%s and %s have the same name", []string{"node_1", "node_2"}
	case "raise_invalid_property_yml_version":
		return "the property file %s is not valid: %s", []string{"path", "issue"}
	}
	return "", nil
}

func (e exceptions) warning(event, format string, params ...string) jinja.Func {
	return func(c *jinja.Call) (any, error) {
		text, err := formatArguments(c, format, params)
		if err != nil {
			return nil, err
		}
		return "", e.warn(c, event, text)
	}
}

// formatArguments puts the arguments of a call into format. A node appears as its ID.
func formatArguments(c *jinja.Call, format string, params []string) (string, error) {
	args, err := c.Unpack(params...)
	if err != nil {
		return "", err
	}
	texts := make([]any, len(args))
	for i, argument := range args {
		if id := member(argument, "unique_id"); id != nil {
			argument = id
		}
		texts[i] = strings.TrimSpace(value.Str(jinja.Or(argument, "")))
	}
	return fmt.Sprintf(format, texts...), nil
}

func raiseContractError(a jinja.Args) any {
	a = a.Accept("yaml_columns", "sql_columns")
	var sides [2][]string
	for side := range sides {
		for _, entry := range a.Items(a.At(side)) {
			sides[side] = append(sides[side], textOf(member(entry, "name"))+" "+textOf(member(entry, "data_type")))
		}
	}
	only := func(side int) string {
		own := slices.DeleteFunc(slices.Clone(sides[side]), func(entry string) bool { return slices.Contains(sides[1-side], entry) })
		return "[" + strings.Join(own, ", ") + "]"
	}
	jinja.Raise("the model breaks its contract: only the contract has %s, and only the query has %s", only(0), only(1))
	return nil
}

func tryOrCompilerError(c *jinja.Call) (any, error) {
	if len(c.Args) < 2 {
		return nil, fmt.Errorf("'%s' needs a message and a function", c.Name)
	}
	result, err := c.Invoke(c.Args[1], c.Args[2:], c.Kwargs)
	if err != nil {
		return nil, errors.New(strings.TrimSpace(value.Str(c.Args[0])))
	}
	return result, nil
}

// validateAny is validation.any. It returns a function that accepts only the given values.
func validateAny(a jinja.Args) any {
	allowed := slices.Clone(a.Variadic())
	return jinja.Builtin(func(a jinja.Args) any {
		given := a.Accept("value").At(0)
		if !slices.ContainsFunc(allowed, func(option any) bool { return value.Equal(option, given) }) {
			jinja.Raise("%s is not one of %s", value.Repr(given), value.Repr(value.NewList(allowed...)))
		}
		return nil
	})
}
