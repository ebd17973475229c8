package dbt

import (
	"cmp"
	"context"
	"encoding/csv"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

// unitTest renders a model under a unit test's overrides.
type unitTest struct {
	f     *Frontend
	model *resource
	// replaced holds the mappings macros, vars and env_vars.
	replaced *value.Dict
}

// Render implements graph.Template.
func (u *unitTest) Render(ctx context.Context, scope *graph.Scope) (diag.Text, error) {
	if u.model.Config.Stream != nil && u.model.Template == nil {
		return scope.Whole(u.model.Node).Render(ctx, scope)
	}
	if u.model.foreign || u.model.python != nil {
		return u.model.Template.Render(ctx, scope)
	}
	x := u.f.execution(ctx, u.model, scope)
	defer x.done()
	x.unit = u
	return x.renderNode()
}

// overrides accepts a nil receiver.
func (u *unitTest) overrides(kind string) *value.Dict {
	if u == nil {
		return nil
	}
	return dictAt(u.replaced, kind)
}

// override returns what replaces a macro of a package. A name without a package and the same
// name in the package dbt are one.
func (u *unitTest) override(x *rendering, pkg, name string) (any, bool) {
	if u == nil {
		return nil, false
	}
	result, ok := u.overrides("macros").Lookup(pkg + "." + name)
	if bare, given := u.overrides("macros").Lookup(name); given && pkg == builtinPackage {
		result, ok = bare, true
	}
	if !ok {
		return nil, false
	}
	// A member such as invocation_id is replaced by the value itself.
	if usual, isMember := x.member(name); isMember && pkg == builtinPackage && !jinja.IsCallable(usual) {
		return value.DeepCopy(result), true
	}
	return jinja.Func(func(*jinja.Call) (any, error) { return value.DeepCopy(result), nil }), true
}

func (f *Frontend) declareUnitTests() {
	for _, p := range f.units {
		f.checkKeys(p.Node, "name", "model", "description", "given", "expect", "overrides", "config", "versions")
		modelName := f.required(p.Node, "model")
		if modelName == "" {
			continue
		}
		for _, model := range f.testedModels(p) {
			_, inner, _ := strings.Cut(p.file.Path, "/")
			r := f.newResource(p.file.bundle, graph.UnitTest, p.name, append(folders(inner), modelName))
			r.ID = "unit_test." + r.Package + "." + modelName + "." + p.name
			if model.Version != nil {
				r.ID, r.Version = r.ID+"_v"+value.Str(model.Version), model.Version
			}
			r.Path, r.inner, r.Pos, r.Relation.Schema = p.file.Path, p.file.inner(), p.Pos(), model.Relation.Schema
			r.Description, r.patch, r.disabled = f.describe(r.bundle, p.Get("description")), f.settingsOf(p), model.disabled
			f.settle(r)
			if !r.disabled {
				f.readUnitTest(r, p, model)
			}
			f.resources = append(f.resources, r)
		}
	}
}

// testedModels returns the model that a unit test names, or those of its versions that it chooses.
func (f *Frontend) testedModels(p *properties) (models []*resource) {
	name, version, _ := strings.Cut(p.Get("model").Text(), " ")
	ref := reference{kind: graph.Model, within: p.file.bundle.Name, name: name, version: orNone(version), pos: p.Get("model").Pos()}
	model, err := f.index.find(ref, p.file.bundle)
	if f.report(err) {
		return nil
	}
	if model == nil || model.Kind != graph.Model {
		ref.within = ""
		f.report(f.index.missing(ref, nil))
		return nil
	}
	include, exclude := f.texts(p.Get("versions").Get("include"), "include"), f.texts(p.Get("versions").Get("exclude"), "exclude")
	if model.Version == nil && len(include)+len(exclude) == 0 || model.disabled {
		return []*resource{model}
	}
	for _, r := range f.resources {
		if r.Kind != graph.Model || r.Name != name || r.bundle != model.bundle || r.Version == nil || r.disabled {
			continue
		}
		if number := value.Str(r.Version); !slices.Contains(exclude, number) && (len(include) == 0 || slices.Contains(include, number)) {
			models = append(models, r)
		}
	}
	if len(models) == 0 {
		f.report(diag.Errorf(p.Get("versions").Pos(), "%s has none of the versions that this unit test chooses", name))
	}
	return models
}

func (f *Frontend) readUnitTest(r *resource, p *properties, model *resource) {
	f.checkKeys(p.Get("overrides"), "macros", "vars", "env_vars")
	test := &unitTest{f, model, f.dict(p.Get("overrides"), "overrides")}
	macros := test.overrides("macros")
	r.Template, r.DependsOn = test, []string{model.ID}
	r.Unit = &graph.Unit{Model: model.ID, Incremental: value.Truthy(macros.At("is_incremental")) || value.Truthy(macros.At("dbt.is_incremental"))}
	given := value.NewList()
	for _, node := range f.mappings(p.Get("given"), "given") {
		input := model
		if written := strings.TrimSpace(f.required(node, "input")); written != "this" {
			if input = f.unitInput(r, node.Get("input")); input == nil {
				continue
			}
		}
		fixture, entry := f.readFixture(r.bundle, node, input)
		fixture.Node = input.ID
		entry.Set("input", node.Get("input").Text())
		r.Unit.Given, given.Items = append(r.Unit.Given, fixture), append(given.Items, entry)
	}
	if !f.expect(p.Get("expect"), yamldoc.Mapping, "expect") {
		f.required(p.Node, "expect")
		return
	}
	var expect *value.Dict
	r.Unit.Expect, expect = f.readFixture(r.bundle, p.Get("expect"), nil)
	r.details = value.NewDict("model", p.Get("model").Text(), "given", given, "expect", expect)
	if test.replaced != nil {
		r.details.Set("overrides", mergeByKey("overrides", value.NewDict("macros", value.NewDict(), "vars", value.NewDict(), "env_vars", value.NewDict()), test.replaced))
	}
	r.details.Update(pick(p.Node, "versions"))
}

func (f *Frontend) unitInput(r *resource, written *yamldoc.Node) *resource {
	if written.IsNull() {
		return nil
	}
	ref, ok := f.readReference(r.bundle, written)
	if !ok {
		return nil
	}
	input, err := f.index.find(ref, r.bundle)
	if f.report(err) {
		return nil
	}
	if input == nil {
		f.reportMissing(r, ref, nil)
	}
	if input != nil && input.disabled {
		return nil // the model cannot read it, or the model itself is in error
	}
	return input
}

// readFixture returns rows in any format, and their entry in the manifest.
func (f *Frontend) readFixture(b *bundle, node *yamldoc.Node, input *resource) (graph.Fixture, *value.Dict) {
	f.checkKeys(node, "input", "rows", "format", "fixture")
	fixture := graph.Fixture{Pos: node.Pos()}
	format, rows := cmp.Or(node.Get("format").Text(), "dict"), node.Get("rows")
	switch format {
	case "dict":
		if rows.IsNull() && input != nil && input.Kind == graph.Seed && !input.foreign {
			if text, err := input.bundle.Read(input.Path); !f.report(err) {
				f.readCSV(&fixture, diag.Copied(text.Text, text.At(0)), []rune(textOf(input.Settings.At("delimiter")) + ",")[0])
			}
		} else if rows.IsNull() {
			f.report(diag.Errorf(node.Pos(), "this fixture has no rows").WithHint("add rows, as a list that may be empty; a fixture file needs format: csv or sql"))
		}
		f.readRows(&fixture, rows)
	case "csv":
		f.readCSV(&fixture, f.fixtureText(b, node, format), ',')
	case "sql":
		fixture.Query = f.fixtureText(b, node, format)
	default:
		f.report(diag.Errorf(node.Get("format").Pos(), "a fixture cannot have the format '%s'", format).WithHint("choose dict, csv or sql"))
	}
	entry := value.NewDict("rows", fixture.Query.Body, "format", format, "fixture", orNone(node.Get("fixture").Text()))
	if format != "sql" {
		listed := value.NewList()
		for _, cells := range fixture.Rows {
			row := value.NewDictSized(len(cells))
			for i, cell := range cells {
				row.Set(fixture.Columns[i], cell)
			}
			listed.Items = append(listed.Items, row)
		}
		entry.Set("rows", listed)
	}
	return fixture, entry
}

func (f *Frontend) fixtureText(b *bundle, node *yamldoc.Node, format string) diag.Text {
	name := node.Get("fixture")
	if name.IsNull() {
		return diag.Generated(f.required(node, "rows"), node.Get("rows").Pos())
	}
	text := b.fixtures[name.Text()+"."+format]
	if text == nil {
		f.report(diag.Errorf(name.Pos(), "there is no fixture file %s.%s", name.Text(), format).WithHint("put it in tests/fixtures"))
		return diag.Text{}
	}
	return diag.Copied(text.Text, text.At(0))
}

// readRows reads mappings, whose columns are all those that any of them names.
func (f *Frontend) readRows(fixture *graph.Fixture, list *yamldoc.Node) {
	rows := f.mappings(list, "rows")
	at := map[string]int{}
	for _, row := range rows {
		for _, cell := range row.Entries {
			if _, known := at[graph.FoldName(cell.Key)]; !known {
				at[graph.FoldName(cell.Key)] = len(fixture.Columns)
				fixture.Columns = append(fixture.Columns, cell.Key)
			}
		}
	}
	for _, row := range rows {
		cells := make([]any, len(fixture.Columns))
		for _, cell := range row.Entries {
			cells[at[graph.FoldName(cell.Key)]] = cell.Value.Value()
		}
		fixture.Rows = append(fixture.Rows, cells)
	}
}

func (f *Frontend) readCSV(fixture *graph.Fixture, text diag.Text, delimiter rune) {
	reader := csv.NewReader(strings.NewReader(text.Body))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = delimiter, -1, true
	records, err := reader.ReadAll()
	if err != nil {
		f.report(diag.Errorf(fixture.Pos, "cannot read this fixture: %v", err))
	}
	for i, record := range records {
		if i == 0 {
			for _, name := range record {
				fixture.Columns = append(fixture.Columns, strings.TrimSpace(name))
			}
			continue
		}
		if len(record) > len(fixture.Columns) {
			f.report(diag.Errorf(fixture.Pos, "row %d of this fixture has %d values, but there are %d columns", i, len(record), len(fixture.Columns)).
				WithHint("put quotes around a value that holds a comma"))
			return
		}
		cells := make([]any, len(fixture.Columns))
		for j, cell := range record {
			cells[j] = orNone(cell)
		}
		fixture.Rows = append(fixture.Rows, cells)
	}
}
