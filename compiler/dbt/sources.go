package dbt

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

// declareSources makes a node of each table, and returns the tables' entries.
func (f *Frontend) declareSources(entries []*properties) (tables []*properties) {
	overrides := map[[2]string]*properties{}
	for _, p := range entries {
		f.checkKeys(p.Node, "name", "description", "database", "schema", "loader", "tables", "config", "meta", "tags", "quoting",
			"freshness", "loaded_at_field", "loaded_at_query", "overrides")
		if pkg := p.Get("overrides").Text(); pkg != "" {
			overrides[[2]string{pkg, p.name}] = p
		}
	}
	used := map[*properties]bool{}
	for _, source := range entries {
		if source.Get("overrides").Text() != "" {
			continue
		}
		override := overrides[[2]string{source.file.bundle.Name, source.name}]
		used[override] = true
		replaced := map[string]*properties{}
		for _, table := range f.tablesOf(override) {
			replaced[table.name] = table
		}
		overridden := source.overlaid(override)
		for _, table := range f.tablesOf(source) {
			table = table.overlaid(replaced[table.name])
			delete(replaced, table.name)
			table.source, table.columns = overridden, f.columnsOf(table.Node)
			r := f.newResource(source.file.bundle, graph.Source, table.name, append(folders(source.file.inner()), source.name))
			r.ID = "source." + r.Package + "." + source.name + "." + table.name
			r.SourceName, r.Path, r.inner, r.Pos, r.properties = source.name, source.file.Path, source.file.Path, table.Pos(), table
			f.resources, tables = append(f.resources, r), append(tables, table)
		}
		for _, table := range replaced {
			f.warn("UnusedTables", diag.Errorf(table.Pos(), "the overridden source %s has no table %s", source.name, table.name))
		}
	}
	for key, override := range overrides {
		if !used[override] {
			f.warn("UnusedTables", diag.Errorf(override.Pos(), "there is no source %s in a package %s to override", key[1], key[0]))
		}
	}
	return tables
}

func (f *Frontend) tablesOf(source *properties) (tables []*properties) {
	if source == nil {
		return nil
	}
	written := oneOrMany(source.written.Get("tables"))
	for i, node := range f.mappings(source.Get("tables"), "tables") {
		f.checkKeys(node, "name", "description", "identifier", "columns", "data_tests", "tests", "config", "meta", "tags", "quoting",
			"freshness", "loaded_at_field", "loaded_at_query", "external", "docs")
		table := f.newProperties(source.file, source.section, node, node)
		if i < len(written) {
			table.written = written[i]
		}
		if table.name != "" {
			tables = append(tables, table)
		}
	}
	return tables
}

// overlaid returns the entry with each key that override has replaced.
func (p *properties) overlaid(override *properties) *properties {
	if override == nil {
		return p
	}
	overlay := func(base, over *yamldoc.Node) *yamldoc.Node {
		merged := *base
		kept := slices.DeleteFunc(slices.Clone(base.Entries), func(entry yamldoc.Entry) bool { return over.Get(entry.Key) != nil })
		merged.Entries = append(kept, over.Entries...)
		return &merged
	}
	merged := *p
	merged.Node, merged.written = overlay(p.Node, override.Node), overlay(p.written, override.written)
	return &merged
}

func (f *Frontend) applyTable(r *resource) {
	table, source := r.properties, r.properties.source
	for _, p := range []*properties{source, table} {
		r.patch = append(r.patch, f.settingsOf(p, "meta", "tags", "freshness", "loaded_at_field", "loaded_at_query")...)
	}
	r.Relation = graph.Relation{
		Database: cmp.Or(f.text(source.Get("database"), "database"), f.project.Target.Database),
		Schema:   cmp.Or(f.text(source.Get("schema"), "schema"), source.name),
		Name:     cmp.Or(f.text(table.Get("identifier"), "identifier"), table.name),
	}
	r.quoting = mergeByKey("quoting", f.dict(source.Get("quoting"), "quoting"), f.dict(table.Get("quoting"), "quoting"))
	r.Description = f.describe(r.bundle, table.Get("description"))
	f.readColumns(r, table.columns)
	r.details = value.NewDict(
		"source_description", f.describe(r.bundle, source.Get("description")),
		"source_meta", mergeByKey("meta", f.dict(source.Get("meta"), "meta"), f.dict(source.Get("config").Get("meta"), "meta")),
		"loader", source.Get("loader").Text(), "quoting", r.quoting, "external", table.Get("external").Value(),
		"unrendered_database", orNone(source.written.Get("database").Text()), "unrendered_schema", orNone(source.written.Get("schema").Text()),
	)
}

func (c configReader) source() {
	slices.Sort(c.Tags)
	c.Settings.Set("tags", value.Strings(c.Tags))
	c.Config.EventTime = c.text("event_time")
	c.freshness()
	c.unquoteSource()

	// dbt-duckdb reads its keys from meta and from config alike.
	fields := value.NewDict("name", c.Name, "identifier", c.Relation.Name, "schema", c.Relation.Schema, "database", c.Relation.Database)
	fields.Update(c.dict("meta"))
	fields.Update(c.Settings)
	if plugin := fields.At("plugin"); plugin != nil {
		c.refuse("plugin", "the dbt-duckdb plugin "+value.Str(plugin), "plugins are Python code; read the data with external_location")
	} else if location := textOf(fields.At("external_location")); location != "" {
		if c.f.project.Target.Cluster != nil {
			c.RefuseOnCluster(c.Pos, "external_location", "load the files into a table, and set external_location only where target.type is 'duckdb'")
		}
		c.Location = c.format(location, fields)
		if !strings.Contains(c.Location, "(") && !strings.HasPrefix(c.Location, "'") {
			c.Location = sqlscan.QuoteString(c.Location)
		}
	}
}

// unquoteSource honours `quoting: false`, under which a part of the name is SQL as it stands.
func (c configReader) unquoteSource() {
	var parts []string
	verbatim := false
	for i, part := range []*string{&c.Relation.Database, &c.Relation.Schema, &c.Relation.Name} {
		sql := sqlscan.QuoteName(*part)
		if c.quoting.At([]string{"database", "schema", "identifier"}[i]) == false {
			if tokens := slices.Collect(sqlscan.Tokens(*part)); len(tokens) == 1 && tokens[0].IsName() {
				*part = tokens[0].Value()
				sql = sqlscan.QuoteName(*part)
			} else {
				sql, verbatim = *part, true
			}
		}
		parts = append(parts, sql)
	}
	if verbatim {
		c.Location = strings.Join(parts, ".")
	}
}

// format fills in an external_location with one of Python's three ways to format text.
func (c configReader) format(location string, fields *value.Dict) string {
	formatter := cmp.Or(textOf(fields.At("formatter")), "newstyle")
	var expression string
	switch formatter {
	case "newstyle":
		expression = "location.format(**fields)"
	case "oldstyle":
		expression = "location % fields"
	case "template":
		return regexp.MustCompile(`\$(\$|\w+|\{\w+\})`).ReplaceAllStringFunc(location, func(mark string) string {
			name := strings.Trim(mark[1:], "{}")
			if name == "$" {
				return name
			}
			if fields.At(name) == nil {
				c.refusal = c.errorf("external_location", "external_location names %s, which the source does not have", mark)
			}
			return textOf(fields.At(name))
		})
	default:
		c.f.report(c.errorf("formatter", "there is no formatter '%s'", formatter).WithHint("choose newstyle, oldstyle or template"))
		return location
	}
	template, err := jinja.ParseExpression(expression, c.posOf("external_location"))
	if c.f.report(err) {
		return location
	}
	formatted, err := template.Eval(dictGlobals{value.NewDict("location", location, "fields", fields)}, jinja.Options{})
	if err != nil {
		c.f.report(c.errorf("external_location", "cannot fill in external_location: %s", diag.Wrap(c.Pos, err).Text).
			WithHint("double the braces that are SQL, or set formatter to oldstyle"))
	}
	return textOf(formatted)
}

// dictGlobals gives a template the entries of a dict.
type dictGlobals struct{ *value.Dict }

func (c configReader) freshness() {
	var limits *value.Dict
	var field, query setting
	ofFolder := false
	for _, s := range c.origins {
		switch s.key {
		case "freshness":
			update, ok := value.AsDict(s.value)
			if s.ofFolder || ofFolder {
				limits = nil // only a source's and its table's merge
			}
			ofFolder = s.ofFolder
			if limits = mergeAges(limits, update); !ok {
				limits = nil
			}
		case "loaded_at_field":
			field, query = s, setting{}
		case "loaded_at_query":
			field, query = setting{}, s
		}
	}
	c.dict("freshness")
	for _, into := range []*value.Dict{c.Settings, c.details} {
		into.Update(value.NewDict("freshness", limits, "loaded_at_field", field.value, "loaded_at_query", query.value))
		if limits == nil {
			into.Set("freshness", nil)
		}
	}
	freshness := &graph.Freshness{
		Field: textOf(field.value), Filter: textOf(limits.At("filter")),
		WarnAfter: c.age(limits, "warn_after"), ErrorAfter: c.age(limits, "error_after"),
	}
	if query.value != nil {
		freshness.Query = &template{c.f, c.resource, c.f.codeAt(value.Str(query.value), query.pos())}
		c.unlinked = true
	}
	if freshness.WarnAfter.Period != "" || freshness.ErrorAfter.Period != "" || freshness.Field != "" || freshness.Query != nil {
		c.Freshness = freshness
	}
}

// mergeAges lays one freshness over another, down to the count and the period. Null removes a limit.
func mergeAges(base, update *value.Dict) *value.Dict {
	merged := mergeByKey("freshness", base, update)
	for _, key := range []string{"warn_after", "error_after"} {
		if age := dictAt(update, key); age != nil {
			merged.Set(key, mergeByKey(key, dictAt(base, key), age))
		}
	}
	return merged
}

func (c configReader) age(limits *value.Dict, key string) graph.Age {
	age := dictAt(limits, key)
	if limits.At(key) == nil || age != nil && age.At("count") == nil {
		return graph.Age{}
	}
	count, ok := age.At("count").(int)
	period := textOf(age.At("period"))
	if !ok || !isPeriod(period) {
		c.f.report(c.errorf("freshness", "%s needs a whole count and a period of minute, hour or day", key).WithHint("write it as {count: 12, period: hour}"))
		return graph.Age{}
	}
	return graph.Age{Count: count, Period: period}
}
