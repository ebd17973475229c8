package unchanged

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
	"xform/materialize/engine"
)

// modelFact says that this code over these inputs gave this output.
type modelFact struct {
	SQL     string            `json:"sql"`
	Config  string            `json:"config"`
	Inputs  map[string]string `json:"inputs,omitempty"`
	Output  string            `json:"output"`
	Extend  bool              `json:"extend,omitempty"`
	Seconds float64           `json:"seconds"`
}

// modelKey has the schema in it, since several targets may share a file.
func modelKey(node *graph.Node) string { return "model:" + node.Relation.Schema + ":" + node.ID }

// Seconds returns how long a node took when it last ran, or zero.
func (p *Prover) Seconds(node *graph.Node) float64 {
	var last modelFact
	p.facts.Get(modelKey(node), &last)
	return last.Seconds
}

// LastInputs names what a node read when it last ran, if that is on record. Files go by their patterns.
func (p *Prover) LastInputs(node *graph.Node) []string {
	var last modelFact
	p.facts.Get(modelKey(node), &last)
	return slices.Sorted(maps.Keys(last.Inputs))
}

// Subject is a node that is about to be built.
type Subject struct {
	Node     *graph.Node
	Query    string
	Existing *graph.Stored
	Extend   bool
	// Logic is whatever else the build would record, which is no less a change.
	Logic string
	// Rules is SQL that spells the expectations of the nodes inlined in Query.
	Rules string
}

// Case is the evidence on one node.
type Case struct {
	// Reason says why the node must run. It is empty where nothing would change.
	Reason string
	// Repeats is set where only the node's own table differs from its last run.
	Repeats bool
	// View is the query of the view that the node makes, where that is known.
	View string

	Subject
	reading    *reading
	fact, last modelFact
	ranBefore  bool
}

// Examine compares a node with its last run.
func (p *Prover) Examine(ctx context.Context, conn engine.Conn, subject Subject) *Case {
	c := &Case{Subject: subject}
	node := subject.Node
	if node.Config.Materialized == graph.View && subject.Rules == "" && len(node.Config.Expectations)+len(node.Config.Shape) == 0 {
		c.View = subject.Query
	}
	c.ranBefore = p.facts.Get(modelKey(node), &c.last)
	c.reading = p.newReading(ctx, conn, c.last.Seconds)
	if always := alwaysRuns(node); always != "" {
		c.reading.doubtful("%s", always)
		c.reading.worth = 0
	}
	c.fact = modelFact{SQL: hash(sqlscan.Normalize(subject.Query)), Config: p.configHash(subject, conn.Settings()), Extend: subject.Extend}
	c.fact.Inputs = c.reading.inputs(subject.Query + "\n" + expressions(node) + subject.Rules)
	if seed := node.Config.Seed; seed != nil {
		c.fact.Inputs[node.Path] = c.reading.fileVersion(sqlscan.EscapeGlob(seed.File))
	}
	if subject.Extend {
		c.fact.Inputs[p.label(node.Relation)] = c.reading.version(*subject.Existing)
	}
	changed := changedInput(c.last.Inputs, c.fact.Inputs, p.label(node.Relation))
	c.Repeats = c.ranBefore && c.reading.doubt == "" && changed == ""
	switch {
	case c.reading.doubt != "":
		c.Reason = c.reading.doubt
	case subject.Existing == nil:
		c.Reason = "it does not exist"
	case !c.ranBefore:
		c.Reason = "no earlier run is on record"
	case c.last.SQL == "":
		c.Reason = "its last run left no proof"
	case subject.Extend && !c.last.Extend:
		c.Reason = "its last run made the table, and this is the first to add to it"
	case c.fact.SQL != c.last.SQL:
		c.Reason = "its SQL changed"
	case c.fact.Config != c.last.Config:
		c.Reason = "its settings changed"
	case strings.HasPrefix(c.fact.Inputs[changed], unhashed) || strings.HasPrefix(c.last.Inputs[changed], unhashed):
		c.Reason = changed + " may have changed, and its rows were not compared"
	case changed != "":
		c.Reason = changed + " changed"
	case !maps.Equal(c.fact.Inputs, c.last.Inputs):
		c.Reason = "it reads its own table, which its last run changed"
	case c.output(*subject.Existing) != c.last.Output || c.reading.doubt != "":
		c.Reason = "it may not be as xform left it"
	}
	return c
}

// alwaysRuns says why no record can stand in for running a node, if none can.
func alwaysRuns(node *graph.Node) string {
	config := &node.Config
	isForeignKey := func(c graph.Constraint) bool { return c.Type == "foreign_key" }
	switch strategy := config.Incremental.Strategy; {
	case len(config.PreHooks)+len(config.PostHooks) > 0 || config.Header != "":
		return "it has hooks"
	case config.Materialized == graph.Streaming:
		return "it looks for new rows"
	case config.Materialized == graph.Script || config.Materialized == graph.Custom || config.Incremental.Writer != nil:
		return "it runs statements of its own"
	case config.Contract && (slices.ContainsFunc(config.Constraints, isForeignKey) ||
		slices.ContainsFunc(node.Columns, func(c graph.Column) bool { return slices.ContainsFunc(c.Constraints, isForeignKey) })):
		return "it has a foreign key to check"
	case config.Materialized != graph.Incremental || strategy == graph.InsertOverwrite:
		return ""
	case strategy == graph.Microbatch:
		return "its batches follow the clock"
	case strategy == graph.Append || len(config.UniqueKey) == 0:
		return "it appends with no key"
	}
	return ""
}

// expressions returns the SQL in a node's settings, which may read as much as its query.
func expressions(node *graph.Node) string {
	config := &node.Config
	parts := slices.Concat(config.UniqueKey, config.Incremental.Predicates, config.Incremental.PartitionBy,
		[]string{config.Incremental.UpdateCondition, config.Incremental.InsertCondition})
	for _, expression := range config.Incremental.UpdateExpressions.All() {
		parts = append(parts, value.Str(expression))
	}
	if history := config.Snapshot; history != nil {
		parts = append(append(parts, history.UpdatedAt), history.CheckColumns...)
	}
	for _, rule := range config.Expectations {
		parts = append(parts, rule.Condition.Body)
	}
	for _, column := range config.Shape {
		parts = append(parts, column.Generated.Body)
	}
	for _, constraint := range config.Constraints {
		parts = append(parts, constraint.Expression)
	}
	for _, column := range node.Columns {
		for _, constraint := range column.Constraints {
			parts = append(parts, constraint.Expression)
		}
	}
	return ";select " + strings.Join(parts, "\n;select ")
}

func (p *Prover) configHash(subject Subject, settings string) string {
	node := subject.Node
	config := node.Config
	config.Materializer, config.PreHooks, config.PostHooks, config.Constraints, config.Seed = nil, nil, nil, nil, nil
	config.Stream, config.Shape, config.Expectations = nil, nil, nil
	text, _ := json.Marshal(config) // what is left is plain data, but for the dicts added below
	for _, rule := range node.Config.Expectations {
		text = fmt.Appendf(text, "%q %q %q", rule.Name, sqlscan.Normalize(rule.Condition.Body), rule.Action)
	}
	for _, column := range node.Config.Shape {
		text = fmt.Appendf(text, "%q %q %t %q", column.Name, column.Type, column.NotNull, sqlscan.Normalize(column.Generated.Body))
	}
	text = value.AppendJSON(text, config.Incremental.UpdateExpressions)
	if files := config.External; files != nil {
		text = value.AppendJSON(value.AppendJSON(text, files.Options), files.ReadOptions)
	}
	if seed := node.Config.Seed; seed != nil {
		text = fmt.Appendf(text, "%q %q %q", seed.Delimiter, seed.Encoding, seed.ColumnTypes)
	}
	if config.CommentRelation {
		text = append(text, node.Description...)
	}
	if config.Contract || config.CheckTypes || config.CommentColumns {
		text = appendConstraints(text, node.Config.Constraints)
		for _, column := range node.Columns {
			text = appendConstraints(fmt.Appendf(text, "%q %q %q", column.Name, column.Type, column.Description), column.Constraints)
		}
	}
	return hash(p.environment, settings, node.Relation.SQL(), string(text), subject.Logic+subject.Rules, fmt.Sprint(subject.Extend))
}

func appendConstraints(text []byte, constraints []graph.Constraint) []byte {
	for _, c := range constraints {
		text = fmt.Appendf(text, "%q %q %q %q", c.Type, c.Name, c.Expression, c.Columns)
	}
	return text
}

// changedInput names the first input but own whose version differs.
func changedInput(before, now map[string]string, own string) string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(now))
	slices.Sort(names)
	for _, name := range names {
		if name != own && before[name] != now[name] {
			return name
		}
	}
	return ""
}

// output returns the version of what the node makes.
func (c *Case) output(stored graph.Stored) string {
	version := c.reading.version(stored)
	if files := c.Node.Config.External; files != nil && files.Delta == nil && len(files.Partitions()) == 0 {
		// The view of an empty result does not read its file.
		return hash(version, c.reading.fileVersion(sqlscan.EscapeGlob(files.Location)))
	}
	return version
}

// Files returns the paths and patterns of the files that the node reads, through views too.
func (c *Case) Files() []string { return slices.Sorted(maps.Keys(c.reading.patterns)) }

// Rows returns the size of the node's largest input, or -1 if that is not known.
func (c *Case) Rows() int { return c.reading.rows }

// Built records a node that has run and been published. rows is the size of its table, if known.
func (c *Case) Built(rows *int, untouched bool, took time.Duration) {
	r, node := c.reading, c.Node
	now, provable := r.writes.Now(), r.doubt == ""
	stored, err := r.conn.Lookup(r.ctx, node.Relation)
	if stored == nil || err != nil {
		return
	}
	switch {
	case untouched:
	case c.View != "" && len(node.Config.PostHooks) == 0:
		r.MadeView(node.Relation, c.View)
	case !stored.IsView:
		// A first build has nothing to compare its rows with, so does not spend on hashing them.
		if r.worth = 0; c.ranBefore {
			r.worth = took.Seconds()
		}
		state, err := r.tableState(node.Relation, rows, relationState{})
		if err != nil {
			return
		}
		if strings.Contains(strings.ToLower(c.Query), "collate") {
			state.Version = hash(state.Version, c.fact.SQL) // equal rows may yet compare otherwise
		}
		r.learn(node.Relation, state, now)
	}
	inputs := *r
	c.reading = r.newReading(r.ctx, r.conn, 0)
	c.fact.Seconds = float64(took.Milliseconds()+1) / 1000
	if provable {
		c.fact.Output = c.output(*stored)
	} else {
		c.fact = modelFact{Seconds: c.fact.Seconds}
	}
	r.claim(claim{key: modelKey(node), fact: c.fact, reading: &inputs, own: node.Relation.Key(), published: now})
}
