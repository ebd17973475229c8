package dataform

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/value"
)

// WriteJSON writes the compiled graph as Dataform's CLI prints it, under Dataform's own names.
// Unless selected is nil, it leaves out the other tables, operations and assertions.
func (f *Frontend) WriteJSON(w io.Writer, selected []*graph.Node) error {
	wanted := map[string]bool{}
	for _, node := range selected {
		wanted[node.ID] = true
	}
	s := f.live
	if len(s.actions) > 0 && (s.reads.names || f.variants.live.naming != f.variants.printed.naming) {
		s = f.under(f.variants.printed)
	}
	lists := map[string][]any{}
	for _, a := range s.actions {
		list, entry := s.actionJSON(a)
		listed := selected == nil || wanted[a.id]
		if listed || a.kind == declaration || a.kind == unitTest {
			lists[list] = append(lists[list], entry)
		}
		if listed {
			lists["targets"] = append(lists["targets"], a.shownTarget(a.final).json())
		}
	}
	compiled := value.NewDict()
	for _, list := range []string{"tables", "operations", "assertions", "declarations", "tests"} {
		put(compiled, list, value.NewList(lists[list]...))
	}
	compiled.Update(value.NewDict("projectConfig", s.settings.json(), "graphErrors", errorsJSON(slices.Concat(f.live.errs, s.errs).Err()), "dataformCoreVersion", coreVersion, "jitData", value.NewDict()))
	put(compiled, "targets", value.NewList(lists["targets"]...))

	var out bytes.Buffer
	if err := json.Indent(&out, value.AppendJSON(nil, compiled), "", "    "); err != nil {
		return err
	}
	_, err := io.WriteString(w, f.project.Redact(out.String())+"\n")
	return err
}

// put sets each key whose value is not empty, as Protocol Buffers do.
func put(object *value.Dict, pairs ...any) *value.Dict {
	for pair := range slices.Chunk(pairs, 2) {
		if value.Truthy(pair[1]) {
			object.Set(pair[0], pair[1])
		}
	}
	return object
}

func object(pairs ...any) *value.Dict { return put(value.NewDict(), pairs...) }

func (t target) json() *value.Dict {
	return object("schema", t.schema, "name", t.name, "database", t.database)
}

func (s settings) json() *value.Dict {
	config := s.rest.Copy()
	for _, field := range s.fields() {
		put(config, field.key, *field.text)
	}
	return put(config, "vars", s.vars)
}

func errorsJSON(err error) *value.Dict {
	var errs diag.List
	errs.Add(err)
	list := value.NewList()
	for _, message := range errs {
		file := cmp.Or(message.Pos.File, &diag.File{})
		list.Items = append(list.Items, object("fileName", file.Path, "message", message.Text, "stack", message.Error()))
	}
	return object("compilationErrors", list)
}

// shownTarget puts a test beside its subject.
func (a *action) shownTarget(own target) target {
	if a.subject == nil {
		return own
	}
	beside := a.subject.declared
	if own == a.final {
		beside = a.subject.final
	}
	return target{beside.database, beside.schema, own.name}
}

func (s *session) actionJSON(a *action) (list string, entry *value.Dict) {
	entry = object("target", a.shownTarget(a.final).json(), "canonicalTarget", a.shownTarget(a.declared).json(), "fileName", a.fileName(),
		"tags", a.config.At("tags"), "actionDescriptor", descriptorJSON(a), "disabled", a.flag("disabled"))
	query := joinStatements(a.full.query)
	switch a.kind {
	case declaration:
		return "declarations", entry
	case unitTest:
		return "tests", put(entry, "name", a.declared.name, "testQuery", s.testQuery(a), "expectedOutputQuery", query.Body)
	}
	parents := value.NewList()
	for _, parent := range a.parents {
		parents.Items = append(parents.Items, parent.final.json())
	}
	put(entry, "dependencyTargets", parents)
	if a.flag("hermetic") {
		entry.Set("hermeticity", "HERMETIC")
	} else if a.kind != assertion {
		entry.Set("hermeticity", "NON_HERMETIC")
	}
	switch a.kind {
	case operations:
		return "operations", put(entry, "queries", bodies(a.full.query), "hasOutput", a.flag("hasOutput"))
	case assertion:
		if a.builtin != nil {
			entry.Set("parentAction", a.builtin.parent.final.json())
		}
		return "assertions", put(entry, "query", query.Body)
	}
	return "tables", s.tableJSON(a, put(entry, "query", query.Body))
}

func (s *session) tableJSON(a *action, entry *value.Dict) *value.Dict {
	filled := func(statements []diag.Text) *value.List {
		return bodies(slices.DeleteFunc(slices.Clone(statements), func(t diag.Text) bool { return strings.TrimSpace(t.Body) == "" }))
	}
	options := value.NewDict()
	for _, key := range bigQueryKeys() {
		put(options, key, a.config.At(key))
	}
	entry.Update(value.NewDict("type", a.kind.String(), "enumType", strings.ToUpper(a.kind.String()), "disabled", a.flag("disabled")))
	put(entry, "preOps", filled(a.full.pre), "postOps", filled(a.full.post), "materialized", a.flag("materialized"), "uniqueKey", a.config.At("uniqueKey"),
		"bigquery", options)
	if a.kind == incremental {
		entry.Set("protected", a.flag("protected"))
		put(entry, "incrementalQuery", joinStatements(a.next.query).Body, "where", a.where.Body,
			"incrementalPreOps", bodies(a.next.pre), "incrementalPostOps", bodies(a.next.post),
			"onSchemaChange", cmp.Or(a.choice("onSchemaChange"), "IGNORE"), "incrementalStrategy", cmp.Or(a.choice("incrementalStrategy"), "INCREMENTAL_STRATEGY_UNSPECIFIED"))
	}
	return entry
}

func bodies(statements []diag.Text) *value.List {
	list := value.NewList()
	for _, statement := range statements {
		list.Items = append(list.Items, statement.Body)
	}
	return list
}

func descriptorJSON(a *action) *value.Dict {
	columns := value.NewList()
	for _, c := range a.columns {
		columns.Items = append(columns.Items, object("description", c.description, "path", value.Strings(c.path), "type", c.sqlType,
			"tags", value.Strings(c.tags), "bigqueryPolicyTags", value.Strings(c.policyTags)))
	}
	return object("description", a.text("description"), "columns", columns, "bigqueryLabels", a.config.At("labels"),
		"metadata", a.config.At("metadata"), "reservation", a.text("reservation"))
}

// testQuery returns the subject's query with each input in its table's place.
func (s *session) testQuery(a *action) string {
	if a.subject == nil {
		return ""
	}
	query := joinStatements(a.subject.full.query)
	return replaceMentions(query, s.mentions(query.Body), func(m mention) diag.Text {
		if i := slices.IndexFunc(a.inputs, func(in input) bool { return in.of == m.action }); i >= 0 {
			return diag.Surround("(", a.inputs[i].query, ")")
		}
		return diag.Text{}
	}).Body
}
