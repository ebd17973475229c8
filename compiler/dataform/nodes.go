package dataform

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"path"
	"slices"
	"strings"
	"sync"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/value"
)

func (f *Frontend) makeNodes() {
	f.byID = make(map[string]*graph.Node, len(f.live.actions))
	through := map[*action][]string{}
	for _, a := range f.live.actions {
		if a.kind == unitTest && a.subject == nil {
			continue
		}
		node := f.makeNode(a)
		f.byID[a.id] = node
		if a.isDisabled() {
			f.disabled = append(f.disabled, node)
		} else {
			node.DependsOn = enabledParents(a, through)
			f.nodes = append(f.nodes, node)
		}
	}
}

func (a *action) isDisabled() bool {
	return a.flag("disabled") || a.subject != nil && a.subject.flag("disabled")
}

// enabledParents returns the IDs of an action's parents, with a disabled one's own in its place.
func enabledParents(a *action, through map[*action][]string) []string {
	ids := make([]string, 0, len(a.parents))
	for _, parent := range a.parents {
		if !parent.isDisabled() {
			ids = append(ids, parent.id)
			continue
		}
		if _, seen := through[parent]; !seen {
			through[parent] = nil // ends a cycle
			through[parent] = enabledParents(parent, through)
		}
		ids = append(ids, through[parent]...)
	}
	return distinct(ids)
}

func (s settings) relation(a *action) graph.Relation {
	return graph.Relation{Database: s.engineDatabase(a.final.database), Schema: a.final.schema, Name: a.final.name}
}

// node returns the node of an action, which may come from any session.
func (f *Frontend) node(a *action) *graph.Node {
	if node := cmp.Or(a.node, f.byID[a.id]); node != nil {
		return node
	}
	return &graph.Node{ID: a.id, Kind: a.kind.resource(), Name: a.declared.name, Relation: f.live.relation(a)}
}

// fileName returns the file that Dataform lists for an action.
func (a *action) fileName() string { return cmp.Or(a.text("filename"), a.pos.File.Path) }

// foldersOf returns those between a file and its search folder.
func (s *sources) foldersOf(name string) []string {
	inner := strings.TrimPrefix(name, cmp.Or(s.folders[name], definitionsFolder)+"/")
	if !strings.Contains(inner, "/") {
		return nil
	}
	return strings.Split(path.Dir(inner), "/")
}

func (f *Frontend) makeNode(a *action) *graph.Node {
	pkg := f.project.Root.Name
	node := &graph.Node{
		ID: a.id, Kind: a.kind.resource(), Name: a.declared.name, Package: pkg, Path: a.fileName(), Pos: a.pos,
		Relation: f.live.relation(a), Project: a.final.database, Description: a.text("description"), Tags: distinct(a.texts("tags")),
		Template:    template{f, a, queryPart},
		Fingerprint: sync.OnceValue(func() graph.Fingerprint { return f.fingerprint(a) }),
		Details:     func() *value.Dict { return f.details(a) },
	}
	node.FQN = append([]string{pkg}, f.sources.foldersOf(node.Path)...)
	switch a.kind {
	case declaration:
		node.Template, node.SourceName = nil, a.declared.schema
		node.FQN = append(node.FQN, node.SourceName)
	case assertion:
		node.Check = &graph.Check{Store: graph.View}
		if a.builtin != nil {
			node.Template = builtinTemplate{f, a}
			node.Check.Subject, node.Check.Rule = a.builtin.parent.id, a.builtin.rule()
		}
	case unitTest:
		node.Template, node.Relation, node.Unit = template{f, a.subject, queryPart}, graph.Relation{}, f.makeUnit(a)
		node.FQN = append(node.FQN, a.subject.declared.name)
	default:
		f.configureModel(node, a)
	}
	node.FQN = append(node.FQN, node.Name)
	f.refuseLocal(node, a)
	describeColumns(node, a)
	node.Settings = dbtSettings(node, a)
	return node
}

func (f *Frontend) configureModel(node *graph.Node, a *action) {
	config := &node.Config
	node.Access = "protected"
	switch a.kind {
	case operations:
		config.Materialized, config.NoOutput = graph.Script, !a.flag("hasOutput")
	case incremental:
		config.Materialized = graph.Incremental
		configureIncremental(config, a)
	default:
		config.Materialized = graph.Materialization(a.kind.String())
	}
	f.partition(node, a)
	config.Expectations = a.expectations
	config.CommentRelation = node.Description != "" && node.Writes()
	if len(a.full.pre)+len(a.next.pre) > 0 {
		config.PreHooks = []graph.Hook{{Template: template{f, a, prePart}, InTransaction: true}}
	}
	if len(a.full.post)+len(a.next.post) > 0 {
		config.PostHooks = []graph.Hook{{Template: template{f, a, postPart}, InTransaction: true}}
	}
}

func (f *Frontend) makeUnit(a *action) *graph.Unit {
	fixture := func(id string, query diag.Text, pos diag.Pos) graph.Fixture {
		return graph.Fixture{Node: id, Pos: pos, Query: replaceMentions(query, f.live.mentions(query.Body), func(m mention) diag.Text {
			return diag.Plain(m.within(f.node(m.action).Relation.SQL()))
		})}
	}
	unit := &graph.Unit{Model: a.subject.id, Ordered: true, Expect: fixture("", joinStatements(a.full.query), a.pos)}
	for _, in := range a.inputs {
		if in.of != nil {
			unit.Given = append(unit.Given, fixture(in.of.id, in.query, in.pos))
		}
	}
	return unit
}

// dbtSettings returns an action's config under dbt's keys.
func dbtSettings(node *graph.Node, a *action) *value.Dict {
	settings := value.NewDictSized(8)
	settings.Set("enabled", !a.isDisabled())
	settings.Set("tags", value.Strings(slices.Clone(node.Tags)))
	settings.Set("meta", value.NewDict())
	if a.kind&runnable == 0 {
		return settings
	}
	settings.Set("schema", cmp.Or(a.config.At("schema"), a.config.At("folderSchema")))
	settings.Set("database", a.config.At("database"))
	if a.kind == assertion {
		settings.Update(value.NewDict("materialized", "test", "severity", "ERROR", "store_failures", true, "store_failures_as", "view"))
		return settings
	}
	settings.Set("materialized", string(node.Config.Materialized))
	if len(a.expectations) > 0 {
		settings.Set("expectations", graph.ExpectationsSetting(a.expectations))
	}
	if inc := node.Config.Incremental; a.kind == incremental {
		settings.Set("incremental_strategy", string(inc.Strategy))
		if key := node.Config.UniqueKey; key != nil {
			settings.Set("unique_key", value.Strings(key))
		}
		if inc.OnSchemaChange != graph.SchemaDefault {
			settings.Set("on_schema_change", string(inc.OnSchemaChange))
		}
		if inc.OnLogicChange != graph.LogicFail {
			settings.Set("on_logic_change", string(inc.OnLogicChange))
		}
		if a.flag("protected") {
			settings.Set("full_refresh", false)
		}
	}
	return settings
}

func (f *Frontend) details(a *action) *value.Dict {
	if a.kind == declaration {
		return value.NewDict("identifier", a.final.name, "loader", "", "source_description", "")
	}
	// A script may define thousands of actions, so its text is not repeated for each.
	code := joinStatements(a.full.query).Body
	if extension(a.pos.File.Path) == ".sqlx" && a.builtin == nil {
		code = a.pos.File.Text
	}
	sum := sha256.Sum256([]byte(code))
	return value.NewDict("raw_code", code, "language", "sql", "checksum", value.NewDict("name", "sha256", "checksum", hex.EncodeToString(sum[:])))
}
