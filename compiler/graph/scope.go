package graph

import (
	"context"
	"slices"
	"time"

	"xform/compiler/diag"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

// Template renders SQL late, because it may ask the database. It is safe for concurrent use.
type Template interface {
	Render(ctx context.Context, scope *Scope) (diag.Text, error)
}

// Fixed is a template of text that never varies.
type Fixed diag.Text

// Render returns the text.
func (f Fixed) Render(context.Context, *Scope) (diag.Text, error) { return diag.Text(f), nil }

// Materializer is a project's own way to build a node. It runs its statements, the node's hooks
// included, through the scope's session, which holds back any commit until the tests have passed.
type Materializer interface {
	Materialize(ctx context.Context, scope *Scope, query diag.Text) error
}

// BatchWriter is a project's own incremental strategy. It brings the given columns of the staged
// rows into table, through the scope's session.
type BatchWriter interface {
	WriteBatch(ctx context.Context, scope *Scope, table, staged Relation, fields []Field) error
}

// Run is what all renderings of one command share.
type Run struct {
	Graph    *Graph
	Selected []string // IDs
	// TimeType is what the engine needs before a literal that is compared with times.
	TimeType string
	// Log shows a template's message. Debug messages are hidden by default.
	Log func(level LogLevel, text string)
	// Warn reports a warning, and returns it as an error under --warn-error.
	Warn func(warning *diag.Message) error
	// Whole gives a streaming table's query: that of a full refresh.
	Whole func(*Node) Template
	// Open gives the SQL for the whole of an input that is not a node.
	Open func(ctx context.Context, scope *Scope, input Input) (string, error)
}

// LogLevel says how a template's message is shown.
type LogLevel int

// The log levels.
const (
	Debug LogLevel = iota
	Info
	Print // as it is, even under --quiet
)

// Scope is what one rendering of a node sees. It belongs to one goroutine.
type Scope struct {
	*Run
	Session Session
	// Host is nil where users' programs may not work on rows.
	Host Host
	// Incremental is true when the node's table exists and is being added to.
	Incremental bool
	// Batch is the range that a microbatch model is building.
	Batch *Batch
	// Empty makes a compiled query read no rows from other nodes.
	Empty bool
	// Results is the whole run, for on-run-end hooks.
	Results []*Result
	// Inputs, if set, records or replays what the rendering reads from outside the project's code.
	Inputs *Inputs
	// Resolve, if set, may change how a node is read: deferred, mocked, staged or filtered.
	Resolve func(target *Node, usual Reference) Reference
	// Stream, set while a flow renders, gives the SQL for what is new in an input.
	Stream func(ctx context.Context, scope *Scope, input Input) (string, error)
	// Expecting, if set, is given each inlined node that has expectations, and the query of its
	// rows before those apply.
	Expecting func(node *Node, query diag.Text)

	subject   *Node
	compiling *Node
	inlined   []*Node
	// renderInlined renders the inlined nodes that have been read so far, and returns those of the whole query.
	renderInlined func() (*inlining, error)
}

// Reference is how a query reads a node.
type Reference struct {
	Relation Relation // for questions about its columns
	SQL      string   // what stands after FROM
	Whole    string   // SQL before a batch or --empty narrowed it; empty if nothing did
	Inlined  bool     // SQL reads the node's CTE, and Relation.Name is that CTE's name
}

// Ref returns how to read target. A template calls it for every node that it names, its own
// included (for `this`).
func (s *Scope) Ref(target *Node) Reference {
	reference := Reference{Relation: target.Relation}
	switch {
	case target.Inlined():
		name := s.Graph.cteNames[target]
		reference = Reference{Relation: Relation{Name: name}, SQL: cteSQL(name), Inlined: true}
	case target.Location != "":
		reference.SQL = target.Location
	default:
		reference.SQL = target.Relation.SQL()
	}
	if s.Resolve != nil {
		reference = s.Resolve(target, reference)
	}
	if s.compiling != nil && target != s.compiling {
		reference = s.narrowed(target, reference)
	}
	if reference.Inlined && !slices.Contains(s.inlined, target) {
		s.inlined = append(s.inlined, target)
	}
	return reference
}

func (s *Scope) narrowed(target *Node, reference Reference) Reference {
	condition := "false limit 0"
	if !s.Empty {
		if s.Batch == nil || target.Config.EventTime == "" {
			return reference
		}
		condition = s.Batch.Filter(target.Config.EventTime, s.TimeType)
	}
	reference.Whole, reference.SQL = reference.SQL, "(select * from "+reference.SQL+" where "+condition+")"
	return reference
}

func cteSQL(name string) string {
	if sqlscan.IsPlainName(name) {
		return name
	}
	return sqlscan.QuoteName(name)
}

// Subject returns the node whose query Compile is making, or nil.
func (s *Scope) Subject() *Node { return s.subject }

// Compile renders a node's query and gives it the ephemeral models that it reads as CTEs.
func (s *Scope) Compile(ctx context.Context, node *Node) (diag.Text, error) {
	in := &inlining{standIns: map[int]diag.Text{}}
	seen := map[*Node]bool{node: true}
	var render func(*Node, Scope) (diag.Text, error)
	inline := func(node *Node, scope Scope) error {
		seen[node] = true
		body, err := render(node, scope)
		if err != nil {
			return err
		}
		if s.Expecting != nil && len(node.Config.Expectations) > 0 {
			s.Expecting(node, sqlscan.PrependCTEs(sqlscan.TrimSemicolons(body), in.ctes))
		}
		scope.renderInlined = func() (*inlining, error) { return in, nil }
		body, err = scope.Provisional(KeepExpected(node, body, scope.Describer(ctx)))
		in.ctes = append(in.ctes, sqlscan.CTE{Name: cteSQL(s.Graph.cteNames[node]), Query: body})
		return err
	}
	render = func(node *Node, scope Scope) (diag.Text, error) {
		scope.compiling, scope.inlined = node, nil
		var failed error
		scope.renderInlined = func() (*inlining, error) {
			inner := scope
			inner.Incremental, inner.Batch = false, nil
			for _, parent := range scope.inlined {
				if !seen[parent] && failed == nil {
					failed = inline(parent, inner)
				}
			}
			return in, failed
		}
		query, err := node.Template.Render(ctx, &scope)
		if err == nil {
			_, err = scope.renderInlined()
		}
		return query, err
	}
	whole := *s
	whole.subject = node
	query, err := render(node, whole)
	return sqlscan.PrependCTEs(query, in.ctes), err
}

// Inputs holds what a rendering read from outside the project's code: variables, the
// environment, the target and the clock. Rendering changed code under an earlier run's inputs
// shows whether the change was one of logic.
type Inputs struct {
	Values *value.Dict // JSON values, by a name such as "var:start", "env:REGION" or "target:name"
}

// FullRefreshInput names the input that says whether the command asked for a full refresh.
const FullRefreshInput = "flag:full-refresh"

// Read returns the value held under name, or else holds and returns live. Secrets and
// undefined values must not pass through it. It accepts a nil receiver.
func (in *Inputs) Read(name string, live any) any {
	if in == nil {
		return live
	}
	if held, ok := in.Values.Get(name); ok {
		return value.DeepCopy(held)
	}
	in.Values.Set(name, value.DeepCopy(live))
	return live
}

// Clock is Read for a time.
func (in *Inputs) Clock(name string, live time.Time) time.Time {
	if in == nil {
		return live
	}
	held, err := time.Parse(time.RFC3339Nano, value.Str(in.Read("clock:"+name, live.Format(time.RFC3339Nano))))
	if err != nil {
		return live
	}
	return held.In(live.Location())
}
