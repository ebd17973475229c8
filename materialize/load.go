package materialize

import (
	"context"
	"errors"

	"xform/compiler/diag"
	"xform/materialize/engine"
	"xform/materialize/seed"
	"xform/materialize/strategy"
)

// load writes a seed.
func (t *transaction) load(ctx context.Context, job strategy.Job) (err error) {
	table, err := seed.Read(ctx, t.node)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, table.Close()) }()
	for _, warning := range table.Warnings {
		if err := t.warn(warning); err != nil {
			return err
		}
	}
	if job.Query, err = t.seedQuery(ctx, t.conn, table); err == nil {
		err = t.execute(ctx, strategy.For(job))
	}
	if err == nil {
		err = t.conn.Stage(ctx)
	}
	if err != nil {
		return table.Explain(ctx, err)
	}
	if loaded := t.result.RowsAffected; loaded != nil && *loaded+t.result.Dropped != table.Rows {
		return diag.Errorf(t.node.Pos, "the seed has %d rows, but %d were loaded", table.Rows, *loaded).WithHint("if it was being written meanwhile, run again")
	}
	return nil
}

// seedQuery returns a query for a seed's rows. An engine that cannot read the file is sent them,
// through a scratch table if they do not fit in one statement.
func (r *Runner) seedQuery(ctx context.Context, conn engine.Conn, table *seed.Table) (query diag.Text, err error) {
	syntax := r.engine.Syntax()
	if syntax.Traits().Embedded {
		return diag.Plain(table.Query()), nil
	}
	scratch := syntax.Scratch("seed")
	err = table.Spell(ctx, func(rows string, last bool) (err error) {
		switch {
		case query.Body != "":
			_, err = conn.Run(ctx, diag.Plain("insert into "+scratch.SQL()+" "+rows))
		case last:
			query = diag.Plain(rows)
		default:
			query = diag.Plain("select * from " + scratch.SQL())
			_, err = conn.Run(ctx, syntax.CreateScratch(scratch, diag.Plain(rows)))
		}
		return err
	})
	return query, err
}
