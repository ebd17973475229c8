package materialize

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/materialize/engine"
	"xform/materialize/engine/duckdb"
	"xform/materialize/engine/trino"
)

// Open returns a target's engine, which connects when a statement first needs it.
func Open(target project.Target) engine.Engine {
	if target.Cluster != nil {
		return trino.New(target)
	}
	return duckdb.New(target)
}

// remoteWorkers is how many nodes a cluster is given at once, unless the profile says.
const remoteWorkers = 8

// Workers returns how many nodes to build at once where the profile's threads are as given, or zero.
func Workers(target engine.Engine, threads int) int {
	switch cores := runtime.GOMAXPROCS(0); {
	case !target.Syntax().Traits().Embedded && threads == 0:
		return remoteWorkers
	case !target.Syntax().Traits().Embedded:
		return threads
	case threads == 0:
		return cores
	default:
		return min(threads, cores) // more statements than cores only take turns
	}
}

func (r *Runner) traits() engine.Traits { return r.engine.Syntax().Traits() }

// readStamps reads the stamps of what the run may write or read. It comes before the ledger is read, so
// that the ledger is at least as new as every table that the run adds to.
func (r *Runner) readStamps(ctx context.Context, conn engine.Conn) (written []graph.Relation, _ error) {
	if r.traits().Transactions {
		return nil, nil
	}
	var relations []graph.Relation
	seen := map[*graph.Node]bool{}
	for queue := slices.Clone(r.Selected); len(queue) > 0; queue = queue[1:] {
		node, selected := queue[0], len(seen) < len(r.Selected)
		if seen[node] {
			continue
		}
		if seen[node] = true; node.Builds() || node.Kind == graph.Source && node.Location == "" || r.storage(node) != "" {
			relations = append(relations, node.Relation)
		}
		if selected && node.Builds() {
			written = append(written, node.Relation)
		}
		if selected || node.Inlined() || node.Config.Materialized == graph.View {
			queue = append(queue, r.Graph.Parents(node)...)
		}
	}
	return written, conn.Survey(ctx, relations)
}

// writesItself reports a node that the project's own statements build.
func writesItself(node *graph.Node) bool {
	return node.Config.Materialized == graph.Script || node.Config.Materialized == graph.Custom
}

// staged reports whether a node's writes can be kept back until its tests have passed. Without
// transactions, the project's own statements can be only where they write its relation, in a
// database of the engine's own kind.
func (r *Runner) staged(node *graph.Node) bool {
	return r.traits().Transactions || !writesItself(node) || node.Writes() && r.ledger.Keeps(node.Relation.Database)
}

// maxOvertakings is how often a node starts again because another writer got there first.
const maxOvertakings = 3

// runAgainIfOvertaken builds the node on what the other writer left, unless that would repeat
// statements of the project's own.
func (b *build) runAgainIfOvertaken(ctx context.Context) error {
	config := &b.node.Config
	for overtaken := 0; ; overtaken++ {
		err := b.run(ctx)
		if !errors.Is(err, engine.ErrOvertaken) {
			return err
		}
		b.prover.Wrote(b.node.Relation)
		if overtaken == maxOvertakings || writesItself(b.node) || len(config.PreHooks)+len(config.PostHooks) > 0 || config.Header != "" || config.Incremental.Writer != nil {
			return err
		}
		if err := b.ledger.Reload(ctx, b.conn, b.node.Relation); err != nil {
			return err
		}
	}
}
