package materialize

import (
	"context"
	"fmt"
	"strings"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
	"xform/materialize/ledger"
)

// checkLogic stops a build that would add rows of new logic to rows of old. Changed code is
// rendered with the inputs of the recorded build, so that only the code can make a difference.
func (b *build) checkLogic(ctx context.Context) error {
	built, config := b.record.Logic, &b.node.Config
	if built == nil {
		return b.adoptLogic(ctx) // another tool built the table
	}
	if built.Code == b.codeHash() {
		return nil
	}
	policy := config.Incremental.OnSchemaChange
	replayed, err := b.renderLogic(ctx, built)
	if err == nil && built.Same(replayed, policy != graph.SchemaDefault) {
		if b.record.Logic = replayed; policy != graph.SchemaSync {
			replayed.Remember(built)
		}
		return nil
	}
	b.result.LogicChanged = true
	protected := config.FullRefresh != nil && !*config.FullRefresh
	switch policy := config.Incremental.OnLogicChange; {
	case ctx.Err() != nil:
		return ctx.Err()
	case b.Empty:
		return nil // it writes no rows, so it settles nothing
	case b.AcceptLogicChange || policy == graph.LogicAccept:
		return b.adoptLogic(ctx)
	case policy == graph.LogicRefresh && !protected:
		b.extend, b.record.Through = false, time.Time{}
		return nil
	case err != nil:
		// A template that is simply broken should say so.
		scope := b.quietScope()
		scope.Incremental = true
		if _, err := scope.Compile(ctx, b.node); err != nil {
			return err
		}
	}
	return b.logicChanged(protected)
}

// adoptLogic records the present logic as the table's. Of a model that refuses to render a full
// refresh only the code is known, so that any edit of it counts as a change.
func (b *build) adoptLogic(ctx context.Context) (err error) {
	if b.record.Logic, err = b.renderLogic(ctx, nil); err != nil {
		b.record.Logic = &ledger.Logic{Code: b.codeHash()}
	}
	return ctx.Err()
}

func (b *build) logicChanged(protected bool) error {
	message := diag.Errorf(b.node.Pos, "the logic of %s differs from that which built its rows; nothing was written", b.node.Name)
	accept := "--accept-logic-change to keep the old rows and use the new logic from now on"
	if protected {
		return message.WithHint("it is protected from a full refresh; run with %s", accept)
	}
	return message.WithHint("run with --full-refresh to rebuild it, or with %s", accept)
}

// quietScope is for a rendering that is only compared: it says nothing and writes nothing.
func (b *build) quietScope() *graph.Scope {
	quiet := *b.Runner.run
	quiet.Log, quiet.Warn = func(graph.LogLevel, string) {}, func(*diag.Message) error { return nil }
	scope := b.scope(b.conn)
	scope.Run, scope.Session, scope.Empty = &quiet, &readOnly{Session: b.conn}, false
	if b.node.Config.Incremental.Strategy == graph.Microbatch {
		scope.Batch = &graph.Batch{Start: time.Unix(0, 0).UTC(), End: time.Unix(0, 0).UTC()}
	}
	return scope
}

// renderLogic renders what a full refresh would run, as earlier was rendered if that is not nil.
func (b *build) renderLogic(ctx context.Context, earlier *ledger.Logic) (*ledger.Logic, error) {
	if isProgram(b.node) {
		return b.programLogic(), nil
	}
	if earlier == nil {
		earlier = &ledger.Logic{Inputs: value.AppendJSON(nil, value.NewDict(graph.FullRefreshInput, true))}
	}
	_, logic, err := b.compileLogic(ctx, b.quietScope(), earlier)
	return logic, err
}

// compileLogic renders the node with the inputs and answers of earlier, and outlines the query.
func (b *build) compileLogic(ctx context.Context, usual *graph.Scope, earlier *ledger.Logic) (diag.Text, *ledger.Logic, error) {
	scope, recorder := *usual, ledger.NewRecorder(usual.Session, earlier.Answers)
	scope.Session, scope.Inputs = recorder, &graph.Inputs{Values: value.NewDict()}
	if parsed, err := value.ParseJSON(earlier.Inputs); err == nil {
		held, _ := parsed.(*value.Dict)
		scope.Inputs.Values.Update(held)
	}
	names := watchRelations(&scope)
	query, err := scope.Compile(ctx, b.node)
	if err != nil {
		return query, nil, err
	}
	logic := ledger.LogicOf(strings.NewReplacer(names.stored...).Replace(sqlscan.TrimSemicolons(query).Body), names.inlined)
	logic.Code, logic.Answers = b.codeHash(), recorder.Heard
	if scope.Inputs.Values.Len() > 0 {
		logic.Inputs = value.AppendJSON(nil, scope.Inputs.Values)
	}
	return query, logic, nil
}

// codeHash covers all in the project's files that the node's query may follow from: its source and
// settings, the versions of its parents, and the same of the ephemeral models that become part of it.
func (b *build) codeHash() string {
	var code strings.Builder
	seen := map[*graph.Node]bool{}
	var add func(*graph.Node)
	add = func(node *graph.Node) {
		if node.Fingerprint != nil {
			fingerprint := node.Fingerprint()
			fmt.Fprintln(&code, fingerprint.Body, fingerprint.Macros, fingerprint.Config, value.Repr(node.Settings.At("meta")))
		}
		for _, parent := range b.Graph.Parents(node) {
			if parent.Version != nil {
				fmt.Fprintln(&code, logicName(parent))
			}
			if parent.Inlined() && !seen[parent] {
				seen[parent] = true
				add(parent)
			}
		}
	}
	add(b.node)
	return ledger.Hash(code.String())
}

// logicName stands for a node in an outline: where and how it is stored is no part of the logic.
func logicName(node *graph.Node) string {
	name := node.SourceName + "." + node.Name
	if node.Version != nil {
		name += fmt.Sprint(".v", node.Version)
	}
	return sqlscan.QuoteName(name)
}

// relationNames pairs the SQL of each node that a rendering read with its logicName.
type relationNames struct {
	stored  []string
	inlined map[string]string
}

func watchRelations(scope *graph.Scope) *relationNames {
	names, resolve := &relationNames{inlined: map[string]string{}}, scope.Resolve
	scope.Resolve = func(target *graph.Node, reference graph.Reference) graph.Reference {
		if resolve != nil {
			reference = resolve(target, reference)
		}
		if reference.Inlined {
			names.inlined[reference.SQL] = logicName(target)
		} else {
			names.stored = append(names.stored, reference.SQL, logicName(target))
		}
		return reference
	}
	return names
}

// readOnly is a session for a rendering whose result is only compared. It answers questions,
// and leaves out what the template would write, such as the emptying of a table before a refresh.
type readOnly struct {
	graph.Session
	// local lets through what only this connection sees: temporary objects and its own settings.
	local bool
	// leftOut counts the statements that did not run.
	leftOut int
}

func (s *readOnly) Query(ctx context.Context, script diag.Text) (rows *graph.Rows, err error) {
	rows = &graph.Rows{}
	for _, statement := range sqlscan.Split(script) {
		if !sqlscan.OnlyReads(statement.Body) && (!s.local || !staysOnConnection(statement.Body)) {
			s.leftOut++
		} else if rows, err = s.Session.Query(ctx, statement); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

func staysOnConnection(statement string) bool {
	scanner := sqlscan.NewScanner(statement)
	verb, next := scanner.Next(), scanner.Next()
	if next.Is("or") && scanner.Next().Is("replace") {
		next = scanner.Next()
	}
	return verb.Is("set") && !next.Is("global") || verb.Is("create") && (next.Is("temp") || next.Is("temporary"))
}
