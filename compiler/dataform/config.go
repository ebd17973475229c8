package dataform

import (
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/value"
)

// shape is the form of a config key's value.
type shape int

const (
	aText shape = iota
	aFlag
	aNumber
	aList // of strings; one string will do
	anObject
)

type configKey struct {
	name  string
	shape shape
	kinds kind
}

// configKeys lists the keys that an action holds as they are. It is never changed.
var configKeys = [...]configKey{
	{"name", aText, anyAction}, {"tags", aList, anyAction}, {"filename", aText, anyAction},
	{"schema", aText, runnable | declaration}, {"database", aText, runnable | declaration},
	{"description", aText, runnable | declaration},
	{"disabled", aFlag, runnable}, {"hermetic", aFlag, runnable}, {"dependOnDependencyAssertions", aFlag, runnable},
	{"metadata", anObject, runnable}, {"reservation", aText, runnable},
	{"hasOutput", aFlag, operations}, {"materialized", aFlag, view},
	{"uniqueKey", aList, incremental}, {"protected", aFlag, incremental},
	{"onSchemaChange", aText, incremental}, {"onLogicChange", aText, incremental}, {"incrementalStrategy", aText, incremental},
	{"updatePartitionFilter", aText, incremental}, {"incrementalPredicates", aList, incremental},
	{"partitionBy", aText, stored}, {"clusterBy", aList, stored}, {"labels", anObject, stored}, {"additionalOptions", anObject, stored},
	{"partitionExpirationDays", aNumber, table | incremental}, {"requirePartitionFilter", aFlag, table | incremental},
	{"iceberg", anObject, table | incremental}, {"preserveGovernanceControls", aFlag, table | incremental},
	{"redshift", anObject, stored}, {"snowflake", anObject, stored}, {"sqldatawarehouse", anObject, stored},
	{"presto", anObject, stored}, {"postgres", anObject, stored},
}

// bigQueryKeys lists the keys that may also stand under `bigquery`.
func bigQueryKeys() []string {
	return []string{"partitionBy", "clusterBy", "updatePartitionFilter", "labels", "partitionExpirationDays",
		"requirePartitionFilter", "additionalOptions", "incrementalPredicates", "preserveGovernanceControls", "iceberg"}
}

func findConfigKey(name string) (configKey, bool) {
	i := slices.IndexFunc(configKeys[:], func(key configKey) bool { return key.name == name })
	return configKeys[max(i, 0)], i >= 0
}

func (e *evaluator) configError(a *action, key, format string, args ...any) *diag.Message {
	message := diag.Errorf(a.keyPos(key), format, args...)
	e.errs.Add(message)
	return message
}

// configure applies a config object.
func (e *evaluator) configure(a *action, config *value.Dict) {
	if name, ok := config.Lookup("type"); ok {
		e.setKind(a, name)
	}
	for key, v := range config.All() {
		// The built-in assertions are named after the action, so they come last.
		if key != "type" && key != "assertions" && v != nil {
			e.setKey(a, value.Str(key), v)
		}
	}
	if v := config.At("assertions"); v != nil {
		e.setKey(a, "assertions", v)
	}
}

func (e *evaluator) setKind(a *action, name any) {
	if name == "inline" {
		name = "ephemeral"
	}
	i := slices.Index(kindNames(), value.Str(name))
	switch {
	case name == "dataPreparation":
		e.fail(unsupported(a.keyPos("type"), "data preparations"))
	case name == "notebook":
		e.fail(unsupported(a.keyPos("type"), "notebooks"))
	case i < 0:
		e.fail(diag.Errorf(a.keyPos("type"), "unknown type %s", describe(name)).WithHint("the types are %s", anyAction).WithSuggestion(value.Str(name), kindNames()))
	case a.kind != 0 && a.kind != 1<<i && (a.kind|1<<i)&^datasets != 0:
		e.fail(diag.Errorf(a.keyPos("type"), "an action of type %s cannot become one of type %s", a.kind, name))
	}
	a.kind = 1 << i
}

func (e *evaluator) setKey(a *action, key string, v any) {
	switch key {
	case "dataset":
		if a.kind == unitTest {
			a.requests = []dependency{{reference: e.reference(v)}}
			return
		}
		e.setPlainKey(a, key, "schema", v)
	case "project":
		e.setPlainKey(a, key, "database", v)
	case "fileName":
		e.setPlainKey(a, key, "filename", v)
	case "dependencies", "dependencyTargets":
		e.needKind(a, key, runnable)
		for _, item := range asItems(v) {
			if name, ok := item.(string); ok {
				item = value.Strings(strings.Split(name, "."))
			}
			a.requests = append(a.requests, dependency{reference: e.reference(item)})
		}
	case "columns":
		e.needKind(a, key, datasets|operations|declaration)
		a.columns = e.readColumns(a, v)
	case "assertions":
		if e.needKind(a, key, datasets) {
			e.addBuiltins(a, v)
		}
	case "expectations":
		if e.needKind(a, key, datasets) {
			var err error
			a.expectations, err = graph.ReadExpectations(v, "onViolation", a.keyPos(key))
			e.errs.Add(err)
			a.config.Set(key, v)
		}
	case "preOperations":
		a.recipe.pre = append(a.recipe.pre, contextable{pos: a.keyPos(key), value: e.toScript(v)})
	case "postOperations":
		a.recipe.post = append(a.recipe.post, contextable{pos: a.keyPos(key), value: e.toScript(v)})
	case "bigquery":
		for option, setting := range e.object(a, key, v, bigQueryKeys()...).All() {
			e.setKey(a, value.Str(option), setting)
		}
	default:
		e.setPlainKey(a, key, key, v)
	}
}

func (e *evaluator) setPlainKey(a *action, written, name string, v any) {
	key, known := findConfigKey(name)
	if !known {
		names := []string{"type", "dataset", "project", "dependencies", "columns", "assertions", "expectations", "bigquery"}
		for _, key := range configKeys {
			names = append(names, key.name)
		}
		e.configError(a, written, "unknown config key '%s'", written).WithSuggestion(written, names)
		return
	}
	switch key.shape {
	case aFlag:
		v = v != false && v != 0 && v != "" && v != nil
	case aList:
		texts := e.list(a, written, v)
		if name == "tags" {
			// Dataform repeats the tags of tables alone.
			if texts = append(a.texts(name), texts...); a.kind&datasets == 0 {
				texts = distinct(texts)
			}
		}
		v = value.Strings(texts)
	case aText:
		if _, ok := v.(string); !ok && v != nil {
			e.configError(a, written, "'%s' must be a string, not %s", written, describe(v)).WithHint(`write it as "text"`)
			return
		}
	case aNumber:
		if _, isText := v.(string); !isText && !value.IsNumber(v) {
			e.configError(a, written, "'%s' must be a number, not %s", written, describe(v)).WithHint("write it as 30")
			return
		}
	case anObject:
		v = e.object(a, written, v)
	}
	a.config.Set(name, v)
}

func (e *evaluator) list(a *action, key string, v any) []string {
	texts, ok := asTexts(value.NewList(flatten(v)...))
	if !ok {
		e.configError(a, key, "'%s' must be a list of strings, not %s", key, describe(v)).WithHint(`write it as ["a", "b"]`)
	}
	return texts
}

// flatten opens the lists inside a list, as JavaScript does when it joins one.
func flatten(v any) (items []any) {
	if _, nested := v.(*value.List); !nested {
		return asItems(v)
	}
	for _, item := range asItems(v) {
		items = append(items, flatten(item)...)
	}
	return items
}

// object returns an object's entries, without those whose keys are not among any given.
func (e *evaluator) object(a *action, key string, v any, known ...string) *value.Dict {
	dict, ok := v.(*value.Dict)
	if !ok {
		e.configError(a, key, "'%s' must be an object, not %s", key, describe(v)).WithHint("write it as {key: value}")
		return value.NewDict()
	}
	for _, inner := range dict.Keys() {
		if name := value.Str(inner); len(known) > 0 && !slices.Contains(known, name) {
			e.configError(a, name, "unknown key '%s' in '%s'", name, key).
				WithHint("the keys are %s", strings.Join(known, ", ")).WithSuggestion(name, known)
			dict.Delete(inner)
		}
	}
	return dict
}

func (e *evaluator) needKind(a *action, key string, kinds kind) bool {
	if a.kind&kinds == 0 {
		e.errs.Add(a.wrongKind(key, kinds))
	}
	return a.kind&kinds != 0
}

func (a *action) wrongKind(key string, kinds kind) *diag.Message {
	return diag.Errorf(a.keyPos(key), "'%s' does not apply to an action of type %s", key, a.kind).WithHint("remove it, or choose one of these types: %s", kinds)
}

// reference reads a name, a list of its parts, or an object of them.
func (e *evaluator) reference(v any) (r reference) {
	if fields, ok := v.(*value.Dict); ok {
		part := func(keys ...string) (text string) {
			for _, key := range keys {
				if found, ok := fields.At(key).(string); ok && found != "" {
					text = found
				}
			}
			return text
		}
		r.target = target{part("database", "project"), part("schema", "dataset"), part("name")}
		if with, ok := fields.At("includeDependentAssertions").(bool); ok {
			r.withAssertions = &with
		}
	} else if parts, _ := asTexts(v); len(parts) <= 3 {
		var all [3]string
		copy(all[3-len(parts):], parts)
		r.target = target{all[0], all[1], all[2]}
	}
	if r.name == "" {
		e.fail(diag.Errorf(diag.Pos{}, "%s does not name an action", describe(v)).
			WithHint(`give ("name"), ("schema", "name"), ("database", "schema", "name") or {database, schema, name}`))
	}
	return r
}

// distinct returns items without repeats, in their order.
func distinct[T comparable](items []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}
