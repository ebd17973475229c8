package dbt

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

// measure is what a metric names to depend on a semantic model. It is no kind of node.
const measure graph.Kind = "measure"

// declareDescribed makes a node that is all in its entry, and that nothing runs.
func (f *Frontend) declareDescribed(p *properties, kind graph.Kind, keys ...string) *resource {
	f.checkKeys(p.Node, append(keys, "name", "label", "description", "config", "meta", "tags")...)
	r := f.newResource(p.file.bundle, kind, p.name, folders(p.file.inner()))
	r.Path, r.inner, r.Pos = p.file.Path, p.file.inner(), p.Pos()
	r.Description = f.describe(r.bundle, p.Get("description"))
	r.patch = f.settingsOf(p, "meta", "tags")
	r.details = pick(p.Node, "label")
	return r
}

func (f *Frontend) declareExposure(p *properties) *resource {
	r := f.declareDescribed(p, graph.Exposure, "type", "owner", "maturity", "url", "depends_on")
	types := []string{"dashboard", "notebook", "analysis", "ml", "application"}
	if kind := f.required(p.Node, "type"); kind != "" && !slices.Contains(types, kind) {
		f.report(diag.Errorf(p.Get("type").Pos(), "there is no exposure of type '%s'", kind).WithHint("choose one of: %s", strings.Join(types, ", ")))
	}
	r.details.Update(pick(p.Node, "type", "owner", "maturity", "url"))
	for _, item := range f.list(p.Get("depends_on"), "depends_on") {
		f.dependOn(r, item)
	}
	return r
}

func (f *Frontend) dependOn(r *resource, expression *yamldoc.Node) {
	if ref, ok := f.readReference(r.bundle, expression); ok {
		r.references = append(r.references, ref)
	}
}

func (f *Frontend) declareSemanticModel(p *properties) []*resource {
	r := f.declareDescribed(p, graph.SemanticModel, "model", "defaults", "entities", "measures", "dimensions", "primary_entity")
	if f.required(p.Node, "model") != "" {
		f.dependOn(r, p.Get("model"))
	}
	r.details.Update(pick(p.Node, "model", "defaults", "primary_entity"))
	declared := []*resource{r}
	for _, key := range []string{"entities", "measures", "dimensions"} {
		list := value.NewList()
		for _, node := range f.mappings(p.Get(key), key) {
			f.required(node, "name")
			element := withDefaults(key, nil)
			element.Update(pick(node, textsOf(value.Tuple(element.Keys()))...))
			element.Set("description", orNone(f.describe(r.bundle, node.Get("description"))))
			element.Set("expr", orNone(node.Get("expr").Text()))
			list.Items = append(list.Items, element)
			if node.Get("create_metric").Value() == true {
				declared = append(declared, f.metricOfMeasure(r, p, node))
			}
		}
		r.details.Set(key, list)
	}
	return declared
}

func (f *Frontend) metricOfMeasure(model *resource, p *properties, node *yamldoc.Node) *resource {
	name := node.Get("name").Text()
	r := f.newResource(model.bundle, graph.Metric, name, folders(p.file.inner()))
	r.Path, r.inner, r.Pos = model.Path, model.inner, node.Pos()
	r.Description = cmp.Or(f.describe(r.bundle, node.Get("description")), "Metric created from measure "+name)
	r.disabled = f.gather(model).disables()
	r.references = []reference{{kind: measure, name: name, pos: r.Pos}}
	r.details = value.NewDict("label", cmp.Or(node.Get("label").Text(), name), "type_params",
		withDefaults("type_params", value.NewDict("measure", withDefaults("measure", value.NewDict("name", name)), "expr", cmp.Or(node.Get("expr").Text(), name))))
	return r
}

// measures returns the names of a semantic model's measures.
func (r *resource) measures() (names []string) {
	for _, item := range listOf(r.details.At("measures")) {
		names = append(names, textOf(item.(*value.Dict).At("name")))
	}
	return names
}

func (f *Frontend) declareMetric(p *properties) *resource {
	r := f.declareDescribed(p, graph.Metric, "type", "type_params", "filter", "time_granularity")
	r.details.Update(pick(p.Node, "time_granularity"))
	r.details.Set("type", strings.ToLower(f.required(p.Node, "type")))
	r.details.Set("filter", whereFilters(p.Get("filter")))
	parameters := withDefaults("type_params", f.metricParameters(r, p.Get("type_params")))
	if r.details.At("type") == "cumulative" {
		older := value.NewDict("window", parameters.At("window"), "grain_to_date", parameters.At("grain_to_date"), "period_agg", "first")
		parameters.Set("cumulative_type_params", mergeByKey("type_params", older, dictAt(parameters, "cumulative_type_params")))
	}
	r.details.Set("type_params", parameters)
	return r
}

// metricParameters returns type_params in the manifest's form, and notes what they refer to.
func (f *Frontend) metricParameters(r *resource, node *yamldoc.Node) *value.Dict {
	parameters := value.NewDict()
	for _, entry := range node.Fields() {
		if entry.Value.IsNull() {
			continue
		}
		v := entry.Value.Value()
		switch entry.Key {
		case "measure", "base_measure", "conversion_measure":
			v = f.metricInput(r, measure, entry.Value)
		case "numerator", "denominator":
			v = f.metricInput(r, graph.Metric, entry.Value)
		case "metrics":
			inputs := value.NewList()
			for _, item := range f.list(entry.Value, "metrics") {
				inputs.Items = append(inputs.Items, f.metricInput(r, graph.Metric, item))
			}
			v = inputs
		case "conversion_type_params", "cumulative_type_params":
			v = f.metricParameters(r, entry.Value)
		case "window", "offset_window":
			count, unit, _ := strings.Cut(strings.ToLower(entry.Value.Text()), " ")
			n, err := strconv.Atoi(count)
			if err != nil {
				f.report(diag.Errorf(entry.Value.Pos(), "%s must be a count and a unit, such as 7 days", entry.Key))
			}
			v = value.NewDict("count", n, "granularity", strings.TrimSuffix(unit, "s"))
		case "filter":
			v = whereFilters(entry.Value)
		case "expr":
			v = entry.Value.Text()
		}
		parameters.Set(entry.Key, v)
	}
	return parameters
}

func (f *Frontend) metricInput(r *resource, kind graph.Kind, node *yamldoc.Node) *value.Dict {
	input := f.metricParameters(r, node)
	if node.Kind != yamldoc.Mapping {
		input.Set("name", f.text(node, "a "+string(kind)))
	}
	r.references = append(r.references, reference{kind: kind, name: textOf(input.At("name")), pos: node.Pos()})
	return withDefaults(string(kind), input)
}

// withDefaults returns a part of a manifest entry with every key that dbt gives it.
func withDefaults(part string, given *value.Dict) *value.Dict {
	keys := map[string]string{
		"entities":    "name type description label role expr config",
		"measures":    "name agg description label create_metric expr agg_params non_additive_dimension agg_time_dimension config",
		"dimensions":  "name type description label is_partition type_params expr metadata config",
		"type_params": "measure input_measures numerator denominator expr window grain_to_date metrics conversion_type_params cumulative_type_params",
		"measure":     "name filter alias join_to_timespine fill_nulls_with",
		"metric":      "name filter alias offset_window offset_to_grain",
	}[part]
	fields := value.NewDict()
	for key := range strings.FieldsSeq(keys) {
		switch key {
		case "create_metric", "is_partition", "join_to_timespine":
			fields.Set(key, false)
		case "input_measures", "metrics":
			fields.Set(key, value.NewList())
		case "config":
			fields.Set(key, value.NewDict("meta", value.NewDict()))
		default:
			fields.Set(key, nil)
		}
	}
	fields.Update(given)
	return fields
}

// addSemanticDetails adds what is known only once references are resolved.
func (f *Frontend) addSemanticDetails(details *value.Dict, r *resource) {
	if r.Kind == graph.Metric {
		measures := value.NewList(f.inputMeasures(r, map[*resource]bool{})...)
		details.Set("type_params", mergeByKey("type_params", dictAt(details, "type_params"), value.NewDict("input_measures", measures)))
		return
	}
	for _, ref := range r.references {
		if model, _ := f.index.find(ref, r.bundle); model != nil {
			at := model.Relation
			details.Set("node_relation", value.NewDict("alias", at.Name, "schema_name", at.Schema, "database", at.Database, "relation_name", at.SQL()))
		}
	}
}

// inputMeasures returns the measures that a metric is computed from, through other metrics too.
func (f *Frontend) inputMeasures(r *resource, seen map[*resource]bool) (measures []any) {
	seen[r] = true
	parameters := dictAt(r.details, "type_params")
	conversion := dictAt(parameters, "conversion_type_params")
	measures = slices.Concat(listOf(parameters.At("measure")), listOf(conversion.At("base_measure")), listOf(conversion.At("conversion_measure")))
	for _, ref := range r.references {
		if input, _ := f.index.find(ref, r.bundle); input != nil && input.Kind == graph.Metric && !seen[input] {
			measures = append(measures, f.inputMeasures(input, seen)...)
		}
	}
	return measures
}

func whereFilters(node *yamldoc.Node) any {
	if node.IsNull() {
		return nil
	}
	filters := value.NewList()
	for _, item := range oneOrMany(node) {
		filters.Items = append(filters.Items, value.NewDict("where_sql_template", item.Text()))
	}
	return value.NewDict("where_filters", filters)
}

func (f *Frontend) declareSavedQuery(p *properties) *resource {
	r := f.declareDescribed(p, graph.SavedQuery, "query_params", "exports")
	query := p.Get("query_params")
	for _, metric := range f.list(query.Get("metrics"), "metrics") {
		r.references = append(r.references, reference{kind: graph.Metric, name: f.text(metric, "a metric"), pos: metric.Pos()})
	}
	parameters := pick(query, "metrics", "group_by", "order_by", "limit")
	parameters.Set("where", whereFilters(query.Get("where")))
	exports := value.NewList()
	for _, export := range f.mappings(p.Get("exports"), "exports") {
		config := mergeByKey("config", f.gather(r).merged(), f.dict(export.Get("config"), "config"))
		name := f.required(export, "name")
		exports.Items = append(exports.Items, value.NewDict("name", name, "unrendered_config", pick(export.Get("config"), "export_as", "schema", "alias"), "config", value.NewDict(
			"export_as", cmp.Or(textOf(config.At("export_as")), "table"), "alias", cmp.Or(textOf(config.At("alias")), name),
			"schema_name", cmp.Or(textOf(config.At("schema")), f.project.Target.Schema), "database", f.project.Target.Database)))
	}
	r.details.Update(value.NewDict("query_params", parameters, "exports", exports))
	return r
}
