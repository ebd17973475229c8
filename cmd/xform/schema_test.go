package main

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"xform/compiler/diag"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

const schemaPath = repository + "/templates/scaffold/" + schemaFile

func TestTheSchemaJudgesSettings(t *testing.T) {
	c := checkout{t, repository}
	schema, err := jsonschema.NewCompiler().Compile(schemaPath)
	c.check(err)
	validate := func(text string) error {
		node, err := yamldoc.Parse(&diag.File{Path: "xform.yml", Text: text})
		c.check(err)
		var settings any
		c.check(json.Unmarshal(value.AppendJSON(nil, node.Value()), &settings))
		return schema.Validate(settings)
	}
	good := []string{"", c.read("sample_project/xform.yml"), c.read("templates/scaffold/xform.yml"),
		`models: {shop: {schema: {+enabled: "{{ var('on') | as_bool }}", +mine: 1}, materialized: view}}`}
	settings := regexp.MustCompile(`^(# xform.yml|(catalogs|mounts|python|schedules|notifications|alerts|history|vars):|name: shop)`)
	for _, page := range manual(t) {
		good = append(good, slices.DeleteFunc(blocks(page, "yaml", "yml"), func(block string) bool { return !settings.MatchString(block) })...)
	}
	if len(good) < 10 {
		t.Errorf("found only %d examples", len(good))
	}
	for _, text := range good {
		if err := validate(text); err != nil {
			t.Errorf("%s\n%v", text, err)
		}
	}
	for _, text := range []string{
		"modles: {}", "history: {days: 0}", "python: {env: x}", "schedules: [{name: a}]", "notifications: [{when: never, webhook: x}]",
		"alerts: [{select: a, row_change: {warn: 5}}]", "models: {shop: {marts: {+batch_size: week}}}", "mounts: [a]",
	} {
		if validate(text) == nil {
			t.Errorf("%s passes", text)
		}
	}
}

// keySets returns the keys of each mapping that a schema describes, sorted and joined by spaces.
func keySets(schema any) (sets []string) {
	object, _ := schema.(map[string]any)
	if properties, ok := object["properties"].(map[string]any); ok {
		sets = append(sets, strings.Join(slices.Sorted(maps.Keys(properties)), " "))
	}
	for _, part := range object {
		sets = append(sets, keySets(part)...)
	}
	return sets
}

// TestTheSchemaHasTheCodesKeys reads the keys from the calls with which the compiler checks them.
func TestTheSchemaHasTheCodesKeys(t *testing.T) {
	c := checkout{t, "."}
	var schema any
	c.check(json.Unmarshal([]byte(c.read(schemaPath)), &schema))
	sets := keySets(schema)
	calls := func(folder, pattern string) (found []string) {
		files, _ := filepath.Glob(repository + "/compiler/" + folder + "/*.go")
		for _, file := range files {
			for _, call := range regexp.MustCompile(pattern).FindAllStringSubmatch(c.read(file), -1) {
				found = append(found, call[1])
			}
		}
		if len(found) == 0 {
			t.Errorf("nothing in compiler/%s matches %s", folder, pattern)
		}
		return found
	}
	for _, keys := range slices.Concat(
		calls("project", "known := strings.Fields\\(`(name version[^`]*)`"), calls("project", `r\.only\(\w+, ("[^)]*)\)`),
		calls("project", `its settings are (environment[^"]*)`),
	) {
		words := regexp.MustCompile(`[\w-]+`).FindAllString(strings.ReplaceAll(keys, " and ", " "), -1)
		if set := strings.Join(slices.Sorted(slices.Values(words)), " "); !slices.Contains(sets, set) {
			t.Errorf("%s has no mapping of exactly the keys: %s", schemaFile, set)
		}
	}
	described, refused := strings.Fields(strings.Join(sets, " ")), []string{"plugin", "glue_register", "table_properties"}
	for _, key := range calls("dbt", `\bc\.(?:has|texts?|flag|optionalFlag|count|dict|oneOf|rendered|condition|Settings\.At)\("([\w-]+)"`) {
		if !slices.Contains(described, "+"+key) && !slices.Contains(refused, key) {
			t.Errorf("%s lacks the folder setting +%s", schemaFile, key)
		}
	}
}
