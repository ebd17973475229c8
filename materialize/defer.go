package materialize

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

// Deferral says where another target has the nodes, so that a run may read those that it lacks.
type Deferral struct {
	Relations map[string]Deferred // by ID
	// Databases gives that target's database for each of this one's, by its folded name.
	Databases map[string]Deferred
	// Origin names that target in messages.
	Origin string
	// Favor reads the models, seeds and snapshots that are not selected from there even if this
	// target has them.
	Favor bool
}

// Deferred is a relation of another target. The two names differ where views need a stand-in for
// their database.
type Deferred struct{ Read, Stored graph.Relation }

// deferrals is what a run has read from the other target.
type deferrals struct {
	once     sync.Once
	selected map[*graph.Node]bool
	nodes    sync.Map // by the key of the relation that was read
}

// resolver returns the Resolve of a scope on conn, which is nil unless the run defers. A node
// that is selected is never deferred, so neither is `this`.
func (r *Runner) resolver(conn engine.Conn) func(*graph.Node, graph.Reference) graph.Reference {
	if r.Defer == nil {
		return nil
	}
	r.deferred.once.Do(func() {
		r.deferred.selected = make(map[*graph.Node]bool, len(r.Selected))
		for _, node := range r.Selected {
			r.deferred.selected[node] = node.Builds()
		}
	})
	return func(target *graph.Node, usual graph.Reference) graph.Reference {
		there, known := r.Defer.Relations[target.ID]
		if !known || usual.Inlined || target.Location != "" || r.deferred.selected[target] || there.Stored.Key() == target.Relation.Key() {
			return usual
		}
		if (!r.Defer.Favor || target.Kind == graph.Source) && r.engine.Exists() {
			// An error here is the database's, and the query meets it again.
			if stored, err := conn.Lookup(context.Background(), target.Relation); stored != nil || err != nil {
				return usual
			}
		}
		r.deferred.nodes.Store(there.Read.Key(), target)
		return graph.Reference{Relation: there.Read, SQL: there.Read.SQL()}
	}
}

func (r *Runner) deferredNodes() map[*graph.Node]bool {
	nodes := map[*graph.Node]bool{}
	for _, node := range r.deferred.nodes.Range {
		nodes[node.(*graph.Node)] = true
	}
	return nodes
}

// guarded returns conn as a run that defers uses it.
func (r *Runner) guarded(conn engine.Conn) engine.Conn {
	if r.Defer == nil {
		return conn
	}
	return deferringConn{conn, r, new(diag.Text)}
}

// deferringConn refuses to write a deferred relation, and explains one that is missing.
type deferringConn struct {
	engine.Conn
	runner *Runner
	// replacing is the last replacement of a relation, which an engine may put off.
	replacing *diag.Text
}

func (c deferringConn) Query(ctx context.Context, script diag.Text) (*graph.Rows, error) {
	if err := c.refuseWrites(script); err != nil {
		return nil, err
	}
	rows, err := c.Conn.Query(ctx, script)
	return rows, c.explain(ctx, script, err)
}

func (c deferringConn) Run(ctx context.Context, statement diag.Text) (*graph.Rows, error) {
	rows, err := c.Conn.Run(ctx, statement)
	return rows, c.explain(ctx, statement, err)
}

func (c deferringConn) Apply(ctx context.Context, change engine.Change, wrote func(rows int)) error {
	if replace, ok := change.(engine.Replace); ok {
		*c.replacing = replace.Query
	}
	return c.explain(ctx, change.Statement(c.Syntax()), c.Conn.Apply(ctx, change, wrote))
}

func (c deferringConn) Stage(ctx context.Context) error {
	return c.explain(ctx, diag.Text{}, c.Conn.Stage(ctx))
}

func (c deferringConn) Commit(ctx context.Context) error {
	return c.explain(ctx, diag.Text{}, c.Conn.Commit(ctx))
}

func (c deferringConn) Describe(ctx context.Context, query diag.Text) ([]graph.Field, error) {
	fields, err := c.Conn.Describe(ctx, query)
	return fields, c.explain(ctx, query, err)
}

// deferredAs returns the node for which a name in SQL stands, if that was deferred.
func (c deferringConn) deferredAs(name []sqlscan.Token) *graph.Node {
	parts := []string{c.runner.engine.Database()}
	for _, token := range name {
		parts = append(parts, token.Value())
	}
	if len(parts) < 3 {
		return nil
	}
	parts = parts[len(parts)-3:]
	found, _ := c.runner.deferred.nodes.Load(graph.Relation{Database: parts[0], Schema: parts[1], Name: parts[2]}.Key())
	node, _ := found.(*graph.Node)
	return node
}

// refuseWrites matters where the two targets share a database, which cannot be read-only.
func (c deferringConn) refuseWrites(script diag.Text) error {
	for _, statement := range sqlscan.Split(script) {
		var last, beforeLast string
		indexes := false
		for name := range sqlscan.DottedNames(statement.Body) {
			written := slices.Contains([]string{"into", "update", "truncate", "table", "view", "exists", "copy"}, last) ||
				last == "from" && beforeLast == "delete" || last == "on" && indexes
			if written && last == "copy" {
				rest := sqlscan.NewScanner(statement.Body[name[len(name)-1].End():])
				next := rest.Next()
				written = !next.Is("to")
			}
			if node := c.deferredAs(name); node != nil && written && !sqlscan.OnlyReads(statement.Body) {
				return statement.ErrorAt(name[0].Start, "this would write to %s, which is deferred to %s", node.Name, c.runner.Defer.Origin).
					WithHint("select it too, or copy it here with `xform clone --select %s`", node.Name)
			}
			last, beforeLast = strings.ToLower(name[0].Text), last
			indexes = indexes || last == "index" && sqlscan.Verb(statement.Body) == "create"
		}
	}
	return nil
}

func (c deferringConn) explain(ctx context.Context, sql diag.Text, err error) error {
	if err == nil || !strings.Contains(diag.Wrap(diag.Pos{}, err).Text, "does not exist") {
		return err
	}
	return cmp.Or(c.missingFrom(ctx, sql), c.missingFrom(ctx, *c.replacing), err)
}

// missingFrom returns an error for the first deferred relation in sql that does not exist.
func (c deferringConn) missingFrom(ctx context.Context, sql diag.Text) error {
	for name := range sqlscan.DottedNames(sql.Body) {
		node := c.deferredAs(name)
		if node == nil {
			continue
		}
		there := c.runner.Defer.Relations[node.ID].Stored
		if stored, lookupErr := c.Lookup(ctx, there); stored == nil && lookupErr == nil {
			missing := sql.ErrorAt(name[0].Start, "%s is deferred to %s, but %s does not exist there", node.Name, c.runner.Defer.Origin, there)
			if node.Kind == graph.Source {
				return missing.WithHint("it does not exist in this target either; load it in one of them")
			}
			return missing.WithHint("build it there, or select it too, as in --select +MODEL")
		}
	}
	return nil
}
