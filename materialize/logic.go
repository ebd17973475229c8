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
func (b *build) checkLogic(ctx context.Context) (err error) {
	built := b.record.Logic
	if built != nil && built.Code == b.codeHash() {
		return nil
	}
	if built != nil {
		config := &b.node.Config
		anyColumns := config.Incremental.OnSchemaChange != graph.SchemaDefault
		replayed, err := b.renderLogic(ctx, built.Inputs)
		if err == nil && built.Same(replayed, anyColumns) {
			b.record.Logic = replayed
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		protected := config.FullRefresh != nil && !*config.FullRefresh
		switch policy := config.Incremental.OnLogicChange; {
		case b.Empty:
			return nil // it writes no rows, so it settles nothing
		case b.AcceptLogicChange || policy == graph.LogicAccept:
		case policy == graph.LogicRefresh && !protected:
			b.extend, b.record.Through = false, time.Time{}
			return nil
		default:
			if _, err := b.renderLogic(ctx, nil); err != nil {
				return err
			}
			return b.logicChanged(protected)
		}
	}
	// A table that another tool built is adopted as it is.
	b.record.Logic, err = b.renderLogic(ctx, nil)
	return err
}

func (b *build) logicChanged(protected bool) error {
	message := diag.Errorf(b.node.Pos, "the logic of %s differs from that which built its rows; nothing was written", b.node.Name)
	accept := "--accept-logic-change to keep the old rows and use the new logic from now on"
	if protected {
		return message.WithHint("it is protected from a full refresh; run with %s", accept)
	}
	return message.WithHint("run with --full-refresh to rebuild it, or with %s", accept)
}

// renderLogic renders what a full refresh would run, under recorded inputs if there are any.
func (b *build) renderLogic(ctx context.Context, recorded []byte) (*ledger.Logic, error) {
	quiet := *b.Runner.run
	quiet.Log, quiet.Warn = func(graph.LogLevel, string) {}, func(*diag.Message) error { return nil }
	scope := &graph.Scope{Run: &quiet, Session: readOnly{b.conn}, Inputs: &graph.Inputs{Values: value.NewDict()}}
	if parsed, err := value.ParseJSON(recorded); err == nil {
		held, _ := parsed.(*value.Dict)
		scope.Inputs.Values.Update(held)
	}
	if b.node.Config.Incremental.Strategy == graph.Microbatch {
		scope.Batch = &graph.Batch{Start: time.Unix(0, 0).UTC(), End: time.Unix(0, 0).UTC()}
	}
	names := watchRelations(scope)
	query, err := scope.Compile(ctx, b.node)
	if err != nil {
		return nil, err
	}
	return b.logicOf(query, scope.Inputs, names), nil
}

func (b *build) logicOf(query diag.Text, inputs *graph.Inputs, names *relationNames) *ledger.Logic {
	logic := ledger.LogicOf(strings.NewReplacer(*names...).Replace(sqlscan.TrimSemicolons(query).Body))
	logic.Code = b.codeHash()
	if inputs.Values.Len() > 0 {
		logic.Inputs = value.AppendJSON(nil, inputs.Values)
	}
	return logic
}

// codeHash covers the source of the node and of the ephemeral models that become part of it.
func (b *build) codeHash() string {
	var code strings.Builder
	seen := map[*graph.Node]bool{}
	var add func(*graph.Node)
	add = func(node *graph.Node) {
		if node.Fingerprint != nil {
			fingerprint := node.Fingerprint()
			fmt.Fprintln(&code, fingerprint.Body, fingerprint.Macros)
		}
		for _, parent := range b.Graph.Parents(node) {
			if parent.Inlined() && !seen[parent] {
				seen[parent] = true
				add(parent)
			}
		}
	}
	add(b.node)
	return ledger.Hash(code.String())
}

// relationNames pairs the SQL of each relation that a rendering read with the name of its node:
// where a node is stored is no part of the logic.
type relationNames []string

func watchRelations(scope *graph.Scope) *relationNames {
	names, resolve := &relationNames{}, scope.Resolve
	scope.Resolve = func(target *graph.Node, reference graph.Reference) graph.Reference {
		if resolve != nil {
			reference = resolve(target, reference)
		}
		if !reference.Inlined {
			*names = append(*names, reference.SQL, sqlscan.QuoteName(target.SourceName+"."+target.Name))
		}
		return reference
	}
	return names
}

// readOnly is a session for a rendering whose result is only compared. It answers questions,
// and leaves out what the template would write, such as the emptying of a table before a refresh.
type readOnly struct{ graph.Session }

func (s readOnly) Query(ctx context.Context, script diag.Text) (rows *graph.Rows, err error) {
	rows = &graph.Rows{}
	for _, statement := range sqlscan.Split(script) {
		if sqlscan.OnlyReads(statement.Body) {
			if rows, err = s.Session.Query(ctx, statement); err != nil {
				return nil, err
			}
		}
	}
	return rows, nil
}
