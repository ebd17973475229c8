package bind

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize"
	"xform/materialize/engine"
	"xform/materialize/seed"
	"xform/materialize/strategy"
	"xform/testsuite"
)

// remote is the binding of one item on a cluster, which only describes queries. The stand-ins are
// views in a transaction that never commits, so nothing is written there.
type remote struct{ *work }

// errDescribed ends a plan at the first step that would have to run.
var errDescribed = errors.New("the rest needs rows")

// reachCluster makes a cluster that is down one error, and not one for each node.
func (b *binder) reachCluster(ctx context.Context) error {
	if b.tracing {
		return diag.Errorf(b.Target.Pos, "xform does not support column lineage on Trino, because DuckDB works it out").
			WithHint("choose a DuckDB target with --target")
	}
	conn, err := b.cluster.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	return conn.CreateSchemas(ctx, nil) // given none, it only looks at the target's catalog
}

func (b *binder) bindOnCluster(ctx context.Context, it *item) {
	conn, err := b.cluster.Connect(ctx)
	r := remote{&work{binder: b, item: it, conn: conn}}
	if err == nil {
		defer conn.Release()
		err = r.attempt(ctx)
	}
	if err == nil {
		return
	}
	var all diag.List
	all.Add(err)
	message := diag.Wrap(it.Node.Pos, all[0])
	missing := isMissing(message)
	switch config := &it.Node.Config; {
	case r.refused != "":
		it.Reason = r.refused
	case errors.Is(err, graph.ErrNeedsData), missing && it.Node.Kind == graph.Source:
		it.Reason = message.Text
	case missing && len(b.Graph.OnRunStart)+len(config.PreHooks)+len(config.Header) > 0:
		it.Reason = message.Text + " (hooks are not run)"
	default:
		it.Err = r.explain(message)
	}
}

func (r remote) attempt(ctx context.Context) (err error) {
	node := r.Node
	if err := node.Refusals.Err(); err != nil {
		return err
	}
	if _, err := r.conn.Begin(ctx, graph.Relation{}); err != nil {
		return err
	}
	if err := r.standInForInputs(ctx, r.item, map[*item]bool{}); err != nil {
		return err
	}
	switch {
	case node.Kind == graph.Source:
		r.Fields, err = describe(ctx, r.conn, r.standIn)
		return err
	case node.Kind == graph.Seed:
		return r.seed(ctx)
	case node.Kind == graph.Test:
		return r.test(ctx)
	case node.Kind == graph.UnitTest:
		return testsuite.Unit(ctx, r.scopeWith(onlooker{r.conn, guard{work: r.work, fixtures: true}}), func(name string, query diag.Text) (graph.Relation, error) {
			table := r.conn.Syntax().Scratch(name)
			return table, r.conn.Mock(ctx, table, query)
		}, &graph.Result{Node: node})
	case node.Kind != graph.Model && node.Kind != graph.Snapshot:
		return nil
	case node.Config.Materialized == graph.Script:
		r.Fields, _ = describe(ctx, r.conn, r.standIn) // its readers are checked if it has been built
		return guard{work: r.work}.refuse("its statements would have to run")
	}
	return r.model(ctx)
}

// standInForInputs covers what an item reads through others too, where those become part of its query.
func (r remote) standInForInputs(ctx context.Context, reader *item, seen map[*item]bool) (err error) {
	for _, parent := range reader.parents {
		if seen[parent] {
			continue
		}
		if seen[parent] = true; parent.Node.Inlined() || reader.Node.Kind == graph.UnitTest || parent.Node.Kind == graph.Source {
			err = r.standInForInputs(ctx, parent, seen)
		}
		if err == nil && parent.Fields != nil && parent.Node.Builds() && !parent.Node.Inlined() {
			err = r.standInAs(ctx, parent.standIn, parent.Fields)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r remote) standInAs(ctx context.Context, relation graph.Relation, fields []graph.Field) error {
	columns := make([]string, len(fields))
	for i, field := range fields {
		columns[i] = "cast(null as " + field.Type + ") as " + sqlscan.QuoteName(field.Name)
	}
	return r.conn.Apply(ctx, engine.Replace{Target: relation, View: true, Query: diag.Plain("select " + strings.Join(columns, ", ") + " where false")}, nil)
}

func (r remote) seed(ctx context.Context) error {
	table, err := seed.Read(ctx, r.Node)
	if err != nil {
		return err
	}
	defer table.Close()
	if err = table.Spell(ctx, func(rows string, _ bool) error { return cmp.Or(r.take(ctx, diag.Plain(rows)), errDescribed) }); r.Fields != nil {
		return nil
	}
	return err
}

func (r remote) test(ctx context.Context) error {
	if r.bindsForSure() {
		return nil
	}
	query, err := r.render(ctx, false)
	if err == nil {
		_, err = r.conn.Describe(ctx, query)
	}
	return err
}

// model follows the node's own plan as far as that only asks for columns, and then describes the
// query of a later run.
func (r remote) model(ctx context.Context) error {
	query, err := r.render(ctx, false)
	if err != nil {
		return err
	}
	node := *materialize.Flattened(r.Node, r.conn.Syntax())
	node.Config.Expectations = nil
	if err := r.follow(ctx, strategy.For(strategy.Job{Node: &node, Syntax: r.conn.Syntax(), Query: query, Target: r.standIn, Batch: r.batch()})); err != nil {
		return err
	}
	if r.Fields == nil {
		if err := r.take(ctx, query); err != nil {
			return err
		}
	}
	if len(r.Node.Config.Expectations) > 0 && r.Node.Config.Stream == nil {
		if err := r.follow(ctx, strategy.Judge(r.Node, diag.Plain("select * from "+r.standIn.SQL()))); err != nil {
			return err
		}
	}
	if config := &node.Config; config.Materialized != graph.Incremental || config.FullRefresh != nil && *config.FullRefresh {
		return nil
	}
	if query, err = r.render(ctx, true); err == nil {
		_, err = r.conn.Describe(ctx, query)
	}
	return err
}

// take makes a query's columns the node's.
func (r remote) take(ctx context.Context, query diag.Text) error {
	fields, err := r.conn.Describe(ctx, query)
	if err != nil {
		return err
	}
	for i, field := range fields {
		switch {
		case r.Node.Inlined(): // nothing has to store them
		case graph.FindField(fields, field.Name) < i:
			return diag.Errorf(r.Node.Pos, "%s has two columns named %s", r.Node.Name, field.Name).WithHint("rename one")
		case strings.HasPrefix(field.Name, "_col") && !strings.Contains(query.Body, field.Name):
			return diag.Errorf(r.Node.Pos, "column %d of %s has no name", i+1, r.Node.Name).WithHint("give it one with AS")
		case field.Type == "UNKNOWN":
			return diag.Errorf(r.Node.Pos, "the column %s of %s has no type", field.Name, r.Node.Name).WithHint("cast the NULL")
		}
	}
	r.Fields = fields
	return r.standInAs(ctx, r.standIn, fields)
}

func (r remote) follow(ctx context.Context, plan strategy.Plan) error {
	if err := materialize.Execute(ctx, describer{r.conn, r}, plan); !errors.Is(err, errDescribed) {
		return err
	}
	return nil
}

// describer is a cluster's connection as a plan sees it.
type describer struct {
	engine.Conn
	remote remote
}

func (d describer) Apply(ctx context.Context, change engine.Change, _ func(int)) error {
	if replace, ok := change.(engine.Replace); ok {
		return d.remote.take(ctx, replace.Query)
	}
	return errDescribed
}

func (d describer) Run(ctx context.Context, statement diag.Text) (*graph.Rows, error) {
	if sqlscan.OnlyReads(statement.Body) {
		if _, err := d.Describe(ctx, statement); err != nil {
			return nil, err
		}
	}
	return nil, errDescribed
}

// onlooker is a cluster as users' templates see it: its catalog, and no table's rows.
type onlooker struct {
	graph.Session
	guard guard
}

func (o onlooker) Query(ctx context.Context, script diag.Text) (*graph.Rows, error) {
	for _, statement := range sqlscan.Split(script) {
		if verb := sqlscan.Verb(statement.Body); !sqlscan.OnlyReads(statement.Body) || verb == "explain" {
			return nil, o.guard.refuse("its template runs a %s statement", strings.ToUpper(verb))
		}
		if o.guard.fixtures || strings.HasSuffix(sqlscan.Normalize(statement.Body), "limit 0") {
			continue
		}
		for _, source := range sqlscan.Sources(statement.Body) {
			if name := strings.Join(source.Name, "."); !source.Call && !source.Recursive && !strings.Contains(strings.ToLower(name), "information_schema.") {
				return nil, o.guard.refuse("its template reads the rows of %s", name)
			}
		}
	}
	return o.Session.Query(ctx, script)
}
