package main

import "slices"

// commonFlags are those of every command.
func commonFlags() []flag {
	flags := []flag{
		{name: "project-dir", kind: text, env: true, usage: "the project's `folder`; by default the nearest at or above this one"},
		{name: "profiles-dir", kind: text, env: true, usage: "the `folder` of profiles.yml"},
		{name: "profile", kind: text, env: true, usage: "the profile's `name`"},
		{name: "target", aliases: []string{"t"}, kind: text, env: true, usage: "the `name` of the profile's target"},
		{name: "target-path", kind: text, env: true, usage: "the `folder` for artifacts"},
		{name: "vars", kind: mapping, usage: "variables, as `YAML` or as a=1,b=2"},
		{name: "threads", kind: number, usage: "run `N` nodes at once"},
		{name: "fail-fast", aliases: []string{"x"}, env: true, usage: "stop at the first failure"},
		{name: "warn-error", env: true, usage: "treat warnings as errors"},
		{name: "warn-error-options", kind: mapping, env: true, usage: "`YAML` with the lists error, warn and silence"},
		{name: "log-format", kind: text, env: true, choices: []string{"default", "text", "debug", "json"}, standard: "default", usage: "the output's `format`"},
		{name: "log-level", kind: text, env: true, choices: []string{"debug", "info", "warn", "error", "none"}, standard: "info", usage: "the least `level` shown"},
		{name: "quiet", aliases: []string{"q"}, env: true, usage: "show only errors and what was asked for"},
		{name: "debug", aliases: []string{"d"}, env: true, usage: "show templates' debug messages"},
		{name: "write-json", env: true, standard: true, usage: "write artifacts; --no-write-json writes none"},
		{name: "progress", standard: true, usage: "show live progress on a terminal; --no-progress prints plain lines"},
		{name: "use-colors", env: true},
		{name: "print", env: true, standard: true},
		{name: "indirect-selection", kind: text, env: true, choices: []string{"eager", "cautious", "buildable", "empty"}, standard: "eager", usage: "which tests come with a selected node, by `mode`"},
		{name: "default-database", kind: text}, {name: "default-schema", kind: text}, {name: "default-location", kind: text},
		{name: "assertion-schema", kind: text}, {name: "database-suffix", kind: text}, {name: "disable-assertions"},
		{name: "schema-suffix", kind: text, usage: "Dataform: a `suffix` for each schema"},
		{name: "table-prefix", kind: text, usage: "Dataform: a `prefix` for each table"},
		{name: "timeout", kind: text, usage: "stop after this `duration`, such as 10m; in a Dataform project it limits only compiling"},
		{name: "execution-timeout", kind: text, usage: "Dataform: stop after this `duration`"},
	}
	// These tune dbt's caches, log file and telemetry. xform has none, so each is already met.
	for _, name := range []string{
		"cache-selected-only", "log-cache-events", "partial-parse", "partial-parse-file-diff", "populate-cache", "send-anonymous-usage-stats",
		"show-all-deprecations", "static-parser", "use-colors-file", "use-experimental-parser", "use-fast-test-edges", "version-check", "introspect",
	} {
		flags = append(flags, flag{name: name})
	}
	for _, name := range []string{"log-path", "log-format-file", "log-level-file", "log-file-max-bytes", "printer-width", "partial-parse-file-path"} {
		flags = append(flags, flag{name: name, kind: text})
	}
	// These tell Dataform how to reach and bill BigQuery, which xform never does.
	for _, name := range []string{"credentials", "job-prefix", "job-labels", "default-reservation"} {
		flags = append(flags, flag{name: name, kind: text})
	}
	return append(flags, supervisionFlags()...)
}

func selectionFlags(more ...flag) []flag {
	return slices.Concat([]flag{
		{name: "select", aliases: []string{"s"}, kind: list, usage: "the `nodes` to work on"},
		{name: "models", aliases: []string{"m", "model"}, kind: list},
		{name: "exclude", kind: list, usage: "`nodes` to leave out"},
		{name: "selector", kind: text, usage: "the `name` of a selector in selectors.yml"},
		{name: "resource-type", aliases: []string{"resource-types"}, key: "resource_types", kind: list, env: true, usage: "keep only these `types` of node"},
		{name: "exclude-resource-type", aliases: []string{"exclude-resource-types"}, key: "exclude_resource_types", kind: list, env: true, usage: "leave out these `types` of node"},
		{name: "state", kind: text, env: true, usage: "the `folder` of an earlier run's artifacts"},
		{name: "actions", aliases: []string{"output-actions"}, kind: list, usage: "Dataform: select these `actions`"},
		{name: "tags", aliases: []string{"output-tags"}, kind: list, usage: "Dataform: select these `tags`"},
		{name: "include-deps", aliases: []string{"output-include-deps"}, usage: "Dataform: add what the selection depends on"},
		{name: "include-dependents", aliases: []string{"output-include-dependents"}, usage: "Dataform: add what depends on the selection"},
	}, deferFlags(), more)
}

func fullRefreshFlag() flag {
	return flag{name: "full-refresh", aliases: []string{"f"}, env: true, usage: "rebuild incremental models from nothing"}
}

func emptyFlag() flag {
	return flag{name: "empty", env: true, usage: "read no rows from refs and sources"}
}

func storeFailuresFlag() flag {
	return flag{name: "store-failures", env: true, usage: "keep each test's failing rows in a table"}
}

// runFlags are those of the commands that build or test.
func runFlags(more ...flag) []flag {
	return selectionFlags(append(slices.Concat(more, watchFlags(), unattendedFlags()),
		acceptAlertsFlag(),
		flag{name: "force", usage: "run what is provably unchanged too"},
		flag{name: "why", usage: "say why each node ran"})...)
}

func modelFlags(more ...flag) []flag {
	return runFlags(append(more, fullRefreshFlag(), emptyFlag(),
		flag{name: "accept-logic-change", usage: "let incremental models whose logic changed keep their old rows"},
		flag{name: "event-time-start", kind: text, env: true, usage: "the UTC `time` from which microbatch models build"},
		flag{name: "event-time-end", kind: text, env: true, usage: "the UTC `time` up to which microbatch models build"})...)
}
