package dbt

import (
	"slices"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

// trino reads the settings of a stored node that dbt-trino has. On DuckDB they mean nothing, so
// that one project can serve both.
func (c configReader) trino() {
	if c.f.project.Target.Cluster == nil || c.Inlined() {
		return
	}
	c.refuseOnTrino()
	c.grants()
	if security := strings.ToLower(c.text("view_security")); security != "invoker" && security != "definer" {
		c.oneOf("view_security", "definer", "invoker")
	} else if c.Config.Materialized == graph.View {
		c.Config.InvokerRights = security == "invoker"
	}
	if c.Config.Materialized != graph.View {
		c.tableProperties()
	}
	// The other choices are ways to replace a table, which xform always does in one step.
	choices := []string{"rename", "drop", "replace", "skip"}
	if choice := c.text("on_table_exists"); choice != "" && !slices.Contains(choices, choice) {
		c.f.warn("ValidationWarning", c.errorf("on_table_exists", "on_table_exists cannot be '%s', so it has no effect", choice).
			WithHint("choose one of: %s", strings.Join(choices, ", ")).WithSuggestion(choice, choices))
	} else {
		c.Config.KeepExisting = choice == "skip" && c.Config.Materialized == graph.Table
	}
}

func (c configReader) refuseOnTrino() {
	if c.python != nil {
		c.RefuseOnCluster(c.Pos, "Python", "build it on a DuckDB target, or write it in SQL")
	}
	if c.text("materialized") == "materialized_view" && c.Kind == graph.Model && c.Config.Materialized != graph.Custom {
		c.RefuseOnCluster(c.posOf("materialized"), "the materialization 'materialized_view'",
			"make it a table, which is tested before readers see it and rebuilt only when its inputs change")
	}
	for _, setting := range [...]struct{ key, hint string }{
		{"indexes", "Iceberg has none; set them only where target.type is 'duckdb', and use the property sorted_by here"},
		{"client_tags", "set them in the profile, with a target for each cluster"},
		{"http_headers", "set them in the profile, with a target for each cluster"},
		{"catalog_name", "set database to the catalog, and its storage under properties"},
		{"sync_nested_columns", "remove it, and run with --full-refresh when a row's fields change"},
	} {
		if c.has(setting.key) {
			c.RefuseOnCluster(c.posOf(setting.key), setting.key, setting.hint)
		}
	}
}

// tableProperties reads `properties`, whose values are SQL, and the settings that stand for one.
func (c configReader) tableProperties() {
	properties := c.dict("properties")
	for key, setting := range properties.All() {
		name := strings.ToLower(value.Str(key))
		switch setting.(type) {
		case nil, *value.List, value.Tuple, *value.Dict:
			c.f.report(c.errorf("properties", "the property %s must be SQL, not %s", name, value.Repr(setting)).
				WithHint(`write it as text, as in partitioning: "ARRAY['day(ordered_at)']"`))
		default:
			c.Config.Properties = append(c.Config.Properties, graph.Property{Name: name, SQL: value.Str(setting), Pos: c.posOf("properties")})
		}
	}
	for _, short := range [...]struct{ key, property string }{{"file_format", "format"}, {"table_format", "type"}, {"storage_uri", "location"}} {
		switch given := slices.ContainsFunc(c.Config.Properties, func(p graph.Property) bool { return p.Name == short.property }); {
		case !c.has(short.key):
		case !given:
			c.Config.Properties = append(c.Config.Properties, graph.Property{Name: short.property, SQL: sqlscan.QuoteString(c.text(short.key)), Pos: c.posOf(short.key)})
		case short.property != "location":
			c.f.report(c.errorf(short.key, "%s sets both %s and the property %s", c.Name, short.key, short.property).WithHint("keep one of them"))
		}
	}
}

func (c configReader) grants() {
	if !c.has("grants") {
		return
	}
	grants := &graph.Grants{Pos: c.posOf("grants")}
	for key, grantees := range c.dict("grants").All() {
		privilege := strings.Join(strings.Fields(strings.ToLower(value.Str(key))), " ")
		if privilege == "" || strings.Trim(privilege, "abcdefghijklmnopqrstuvwxyz_ ") != "" {
			c.f.report(c.errorf("grants", "'%s' is not a privilege", value.Str(key)).WithHint("give each its own key, such as select or insert"))
		}
		for _, grantee := range listOf(grantees) {
			if name, isText := value.AsString(grantee); !isText {
				c.reject("grants", "a mapping from a privilege to a list of names")
			} else if name != "" {
				grants.List = append(grants.List, graph.Grant{Privilege: privilege, Grantee: name})
			}
		}
	}
	c.Config.Grants = grants
}
