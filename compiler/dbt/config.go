package dbt

import (
	"cmp"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/value"
)

// configReader turns a node's settings into graph.Config, and reports those that are wrong.
type configReader struct {
	f *Frontend
	*resource
}

func (c configReader) posOf(key string) diag.Pos {
	if s, ok := c.origins.last(key); ok && s.pos().InUserFile() {
		return s.pos()
	}
	return c.Pos
}

func (c configReader) errorf(key, format string, args ...any) *diag.Message {
	return diag.Errorf(c.posOf(key), format, args...)
}

func (c configReader) reject(key, wanted string) {
	c.f.report(c.errorf(key, "%s must be %s, not %s", key, wanted, value.Repr(c.Settings.At(key))))
}

// refuse keeps the node from being built, because it uses something that xform does not have.
func (c configReader) refuse(key, what, hint string) {
	if c.refusal == nil {
		c.refusal = c.errorf(key, "%s uses %s, which xform does not support", c.Name, what).WithHint("%s", hint)
	}
}

func (c configReader) has(key string) bool { return value.Truthy(c.Settings.At(key)) }

func (c configReader) text(key string) string {
	v := c.Settings.At(key)
	switch v.(type) {
	case *value.List, value.Tuple, *value.Dict:
		c.reject(key, "text")
		return ""
	}
	return textOf(v)
}

// texts reads a list of strings, or one alone.
func (c configReader) texts(key string) (texts []string) {
	for _, item := range listOf(c.Settings.At(key)) {
		text, ok := value.AsString(item)
		if !ok {
			c.reject(key, "text or a list of texts")
			return nil
		}
		if text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

func (c configReader) optionalFlag(key string) *bool {
	v := c.Settings.At(key)
	if v == nil {
		return nil
	}
	if _, isText := value.AsString(v); isText {
		c.f.report(c.errorf(key, "%s must be true or false, not the text %s", key, value.Repr(v)).
			WithHint("leave out the quotes; in YAML, end a template that gives True or False with `| as_bool`"))
	}
	return new(value.Truthy(v))
}

func (c configReader) flag(key string, fallback bool) bool {
	return *cmp.Or(c.optionalFlag(key), &fallback)
}

func (c configReader) count(key string, fallback int) int {
	v := c.Settings.At(key)
	if v == nil {
		return fallback
	}
	n, ok := v.(int)
	if !ok || n < 0 {
		c.reject(key, "a whole number")
	}
	return n
}

func (c configReader) dict(key string) *value.Dict {
	dict, ok := value.AsDict(c.Settings.At(key))
	if !ok && c.Settings.At(key) != nil {
		c.reject(key, "a mapping")
	}
	return dict
}

// oneOf reads a choice, of which the first is the default.
func (c configReader) oneOf(key string, choices ...string) string {
	chosen := cmp.Or(c.text(key), choices[0])
	if !slices.Contains(choices, chosen) {
		c.f.report(c.errorf(key, "%s cannot be '%s'", key, chosen).
			WithHint("choose one of: %s", strings.Join(choices, ", ")).WithSuggestion(chosen, choices))
		return choices[0]
	}
	return chosen
}

// need reports a setting that is missing, at the one that calls for it.
func (c configReader) need(key, because, what string) {
	if !c.has(key) {
		c.f.report(c.errorf(because, "%s has no %s, which %s needs", c.Name, key, what).WithHint("add %s to its config", key))
	}
}

func (f *Frontend) configure(r *resource) {
	c := configReader{f, r}
	switch r.Kind {
	case graph.Model, graph.Seed, graph.Snapshot:
		c.materialization()
		c.configurePython()
		c.storage()
		c.trino()
		r.Config.PreHooks, r.Config.PostHooks = c.readHooks(preHook), c.readHooks(postHook)
		c.contract()
		c.expectations()
		c.modelFreshness()
	case graph.Test:
		c.check()
	case graph.Source:
		c.source()
	}
}

func (c configReader) materialization() {
	name := c.text("materialized")
	if c.Kind != graph.Model {
		// A folder's `materialized` is about its models, so seeds and snapshots keep their own.
		name = string(c.Kind)
	}
	c.Config.Materialized = graph.Materialization(name)
	if c.Kind == graph.Seed {
		c.seed()
	}
	if custom := c.f.findMaterialization(name); custom != nil {
		c.Config.Materialized, c.Config.Materializer = graph.Custom, &materializer{c.f, c.resource, custom}
		return
	}
	switch known := []string{"view", "table", "incremental", "ephemeral", "external"}; {
	case c.Kind == graph.Snapshot:
		c.snapshot()
	case c.Config.Materialized == graph.Incremental:
		c.incremental()
	case c.Config.Materialized == graph.External:
		c.external()
	case c.Kind == graph.Model && !slices.Contains(known, name):
		c.Config.Materialized = graph.View
		c.unknownChoice("materialized", "the materialization", known)
	}
}

// unknownChoice reports a misspelling at once. Any other name may be fine on another engine, so
// it only stops the node itself.
func (c configReader) unknownChoice(key, what string, known []string) {
	name := c.text(key)
	if meant := diag.Closest(name, known); meant != "" {
		c.f.report(c.errorf(key, "%s '%s' does not exist", what, name).WithHint("did you mean '%s'?", meant))
	}
	c.refuse(key, what+" '"+name+"'", "choose one of: "+strings.Join(known, ", "))
}

// storage reads the settings that all stored nodes share.
func (c configReader) storage() {
	config := &c.Config
	config.FullRefresh = c.optionalFlag("full_refresh")
	config.EventTime = strings.TrimSpace(c.text("event_time"))
	config.Header = c.text("sql_header")
	if c.has("unique_key") {
		config.UniqueKey = c.texts("unique_key")
	}
	comments := c.dict("persist_docs")
	config.CommentRelation, config.CommentColumns = value.Truthy(comments.At("relation")), value.Truthy(comments.At("columns"))
	for _, item := range listOf(c.Settings.At("indexes")) {
		index, _ := value.AsDict(item)
		columns := textsOf(index.At("columns"))
		if len(columns) == 0 {
			c.reject("indexes", "a list of mappings that each have columns")
		}
		config.Indexes = append(config.Indexes, graph.Index{Columns: columns, Unique: value.Truthy(index.At("unique"))})
	}
	if c.has("plugin") || c.has("glue_register") {
		c.refuse(map[bool]string{true: "plugin", false: "glue_register"}[c.has("plugin")], "a dbt-duckdb plugin", "plugins are Python code; remove the setting")
	}
	if c.has("table_properties") && config.Materialized != graph.Custom {
		c.refuse("table_properties", "table_properties", "remove the setting")
	}
}

func (c configReader) readHooks(key string) (hooks []graph.Hook) {
	for _, s := range c.origins {
		if s.key != key {
			continue
		}
		written := oneOrMany(s.written)
		for i, item := range listOf(s.value) {
			pos := s.call
			if i < len(written) {
				pos = written[i].Pos()
			}
			fields := hookFields(item)
			sql, ok := value.AsString(fields.At("sql"))
			if !ok {
				c.f.report(diag.Errorf(pos, "a %s must be SQL, or a mapping with sql and transaction", key))
				continue
			}
			hook := c.f.codeAt(sql, pos)
			c.f.discoverHook(c.resource, hook)
			c.hooks = append(c.hooks, hook)
			hooks = append(hooks, graph.Hook{Template: &template{c.f, c.resource, hook}, InTransaction: value.Truthy(fields.At("transaction"))})
		}
	}
	return hooks
}

// discoverHook finds a hook's references. One to the node itself makes no edge.
func (f *Frontend) discoverHook(r *resource, hook *code) {
	before := len(r.references)
	f.discover(r, hook)
	for i := before; i < len(r.references); i++ {
		r.references[i].mayBeSelf = true
	}
}

func (c configReader) seed() {
	seed := c.Config.Seed
	seed.Delimiter, seed.Encoding = c.text("delimiter"), c.text("encoding")
	if len([]rune(seed.Delimiter)) > 1 {
		c.reject("delimiter", "one character")
	}
	seed.ColumnTypes = map[string]string{}
	for name, sqlType := range c.dict("column_types").All() {
		if sqlType != nil {
			seed.ColumnTypes[value.Str(name)] = value.Str(sqlType)
		}
	}
}

func (c configReader) check() {
	check := cmp.Or(c.Check, &graph.Check{})
	c.Check = check
	switch severity := c.text("severity"); strings.ToLower(severity) {
	case "warn":
		check.WarnOnly = true
	case "", "error":
	default:
		c.f.report(c.errorf("severity", "severity cannot be '%s'", severity).WithHint("choose error or warn"))
	}
	check.FailCalc, check.WarnIf, check.ErrorIf = c.text("fail_calc"), c.text("warn_if"), c.text("error_if")
	check.Limit = c.count("limit", 0)

	store := c.optionalFlag("store_failures")
	if store == nil && !c.has("store_failures_as") {
		return
	}
	storeAs := c.oneOf("store_failures_as", "table", "view", "ephemeral")
	if !c.has("store_failures_as") && !*store {
		storeAs = "ephemeral"
	}
	if check.NeverStore = storeAs == "ephemeral"; !check.NeverStore {
		check.Store = graph.Materialization(storeAs)
	}
	c.Settings.Set("store_failures", !check.NeverStore)
	c.Settings.Set("store_failures_as", storeAs)
}
