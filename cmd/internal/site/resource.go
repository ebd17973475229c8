package site

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/selector"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
	"xform/materialize"
	"xform/materialize/bind"
)

// resource is one node of the graph.
type resource struct {
	ID        string            `json:"id"`
	Kind      graph.Kind        `json:"kind"`
	Name      string            `json:"name"`
	Label     string            `json:"label"`
	Package   string            `json:"package"`
	FQN       []string          `json:"fqn,omitempty"`
	Qualified string            `json:"qualified,omitempty"`
	Path      string            `json:"path,omitempty"` // relative to the package, and File to the project
	Patch     string            `json:"patch,omitempty"`
	File      string            `json:"file,omitempty"`
	Line      int               `json:"line,omitempty"`
	Source    string            `json:"source,omitempty"`
	Version   string            `json:"version,omitempty"`
	Tags      []string          `json:"tags,omitempty"`
	Facts     map[string]string `json:"facts,omitempty"`
	Parents   []int             `json:"parents,omitempty"`

	Form         string        `json:"form,omitempty"`
	Relation     string        `json:"relation,omitempty"`
	Description  string        `json:"description,omitempty"` // HTML
	Properties   [][2]string   `json:"properties,omitempty"`
	Columns      []column      `json:"columns,omitempty"`
	Untraced     string        `json:"untraced,omitempty"`
	SQL          string        `json:"sql,omitempty"`
	Withheld     bool          `json:"withheld,omitempty"`
	Subject      string        `json:"subject,omitempty"` // of a test, as is Column
	Column       string        `json:"column,omitempty"`
	Expectations []expectation `json:"expectations,omitempty"`

	Last     *outcome `json:"last,omitempty"`
	Charts   []*chart `json:"charts,omitempty"`
	Previews []string `json:"previews,omitempty"`
}

type expectation struct {
	Name      string             `json:"name"`
	Condition string             `json:"condition"`
	Action    graph.ExpectAction `json:"action"`
	Passed    *int               `json:"passed,omitempty"`
	Failed    int                `json:"failed,omitempty"`
}

func (b *builder) describe(node *graph.Node) *resource {
	mask := func(text string) string { return b.secrets.maskRendered(node, text) }
	r := &resource{
		ID: node.ID, Kind: node.Kind, Name: node.Name, Label: bind.Name(node), Package: node.Package, FQN: node.FQN, Qualified: node.Qualified,
		Path: node.Path, Patch: node.PatchPath, Source: node.SourceName, Facts: selector.Facts(node),
		Description: b.markdown.render(mask(node.Description)),
	}
	if node.Version != nil {
		r.Version = value.Str(node.Version)
	}
	for _, tag := range node.Tags {
		r.Tags = append(r.Tags, mask(tag))
	}
	for _, parent := range b.Graph.Parents(node) {
		r.Parents = append(r.Parents, b.Graph.Index(parent))
	}
	if node.Kind == graph.Model {
		r.Form = formOf(node)
	}
	if isStored(node) && node.Location == "" {
		r.Relation = b.secrets.mask(node.Relation.String())
	}
	for _, property := range properties(node) {
		if property[1] != "" {
			r.Properties = append(r.Properties, [2]string{property[0], mask(property[1])})
		}
	}
	for _, e := range node.Config.Expectations {
		r.Expectations = append(r.Expectations, expectation{Name: e.Name, Condition: mask(asWritten(e)), Action: e.Action})
	}
	if node.Check != nil {
		r.Subject, r.Column = node.Check.Subject, mask(testedColumn(node))
	} else if node.Unit != nil {
		r.Subject = node.Unit.Model
	}
	if b.Workbench {
		r.Previews = Previews(node)
	}
	b.addSource(r, node.Pos)
	return r
}

func formOf(model *graph.Node) string {
	form := strings.ReplaceAll(string(model.Config.Materialized), "_", " ")
	if model.Delta() != nil {
		form = "Delta table"
	} else if external := model.Config.External; external != nil {
		form = external.Format + " file"
	}
	if isPython(model) {
		return "Python " + form
	}
	return form
}

// asWritten returns an expectation's condition as an EXPECT clause has it, before its translation
// for the engine.
func asWritten(e graph.Expectation) string {
	if !e.Pos.Known() || strings.Contains(e.Pos.File.Text, e.Condition.Body) {
		return e.Condition.Body
	}
	text := e.Pos.File.Text[min(e.Pos.Offset, len(e.Pos.File.Text)):]
	var last sqlscan.Token
	start, depth := 0, 0
	for token := range sqlscan.SparkTokens(text) {
		if depth == 0 && token.Is("(") {
			if start = token.End(); !last.Is("expect") {
				break
			}
		}
		if depth += token.Nesting(); depth == 0 && start > 0 {
			return strings.TrimSpace(text[start:token.Start])
		}
		last = token
	}
	return e.Condition.Body
}

func isStored(node *graph.Node) bool {
	return node.Kind == graph.Source || node.Builds() && node.Writes()
}

// isCode leaves out seeds, notebooks and YAML, any of which may hold rows.
func isCode(file *diag.File) bool {
	return slices.Contains([]string{".sql", ".sqlx", ".py", ".js"}, strings.ToLower(path.Ext(file.Path)))
}

func (b *builder) addSource(r *resource, pos diag.Pos) {
	if !pos.InUserFile() {
		return
	}
	if r.File = pos.File.Path; !isCode(pos.File) {
		return
	}
	r.Line, _ = pos.LineColumn()
	if _, known := b.site.Files[r.File]; !known {
		b.site.Files[r.File] = b.secrets.mask(pos.File.Text)
	}
}

func (b *builder) addSQL() {
	for _, result := range b.Compiled {
		r := b.resource(result.Node.ID)
		if r.Withheld = b.SawRows[result.Node] && !b.Workbench; !r.Withheld && result.Err == nil {
			r.SQL = b.secrets.maskRendered(result.Node, result.SQL)
		}
	}
}

func testedColumn(test *graph.Node) string {
	if rule := test.Check.Rule; rule != nil {
		return strings.Join(rule.Columns, ", ")
	}
	return detail(test, "column_name")
}

// detail returns a text of the node's entry in manifest.json.
func detail(node *graph.Node, keys ...string) string {
	if node.Details == nil {
		return ""
	}
	var found any = node.Details()
	for _, key := range keys {
		dict, _ := value.AsDict(found)
		found = dict.At(key)
	}
	text, _ := value.AsString(found)
	return text
}

// properties returns labelled facts, of which many are empty.
func properties(node *graph.Node) [][2]string {
	config := &node.Config
	all := [][2]string{{"Group", node.Group}, {"Key", strings.Join(config.UniqueKey, ", ")}}
	add := func(applies bool, label, text string) {
		if applies {
			all = append(all, [2]string{label, text})
		}
	}
	add(config.Materialized == graph.Incremental, "Strategy", string(config.Incremental.Strategy))
	add(config.Contract, "Contract", "enforced")
	add(node.Access == "public" || node.Access == "private", "Access", node.Access)
	add(node.Check != nil && node.Check.WarnOnly, "Severity", "warn")
	add(true, "Location", node.Location)
	if quarantine, kept := node.Quarantine(); kept {
		add(true, "Quarantine", quarantine.String())
	}
	if node.Kind == graph.Exposure {
		add(true, "Type", detail(node, "type"))
		add(true, "Owner", cmp.Or(detail(node, "owner", "name"), detail(node, "owner", "email")))
		add(true, "Address", detail(node, "url"))
	}
	if config.Stream != nil {
		for _, flow := range config.Stream.Flows {
			add(true, "Flow", flow.Name+": "+flowText(flow))
		}
	}
	return all
}

func flowText(flow *graph.Flow) string {
	text := "appends"
	if cdc := flow.CDC; cdc != nil {
		text = "applies changes by " + strings.Join(cdc.Keys, ", ")
		if cdc.History {
			text += ", and keeps history"
		}
	}
	if flow.Once {
		text += ", once"
	}
	return text
}

func isPython(node *graph.Node) bool {
	return node.Pos.Known() && slices.Contains([]string{".py", ".ipynb"}, strings.ToLower(path.Ext(node.Pos.File.Path)))
}

// The ways to preview a node.
const (
	FromQuery  = "query"
	FromStored = "stored"
)

// Previews returns the ways in which a node's rows can be shown. A Python function is never run,
// since nothing can keep it from writing.
func Previews(node *graph.Node) (ways []string) {
	if materialize.HasQuery(node) && !isPython(node) {
		ways = append(ways, FromQuery)
	}
	if isStored(node) || node.Kind == graph.Test {
		ways = append(ways, FromStored)
	}
	return ways
}
