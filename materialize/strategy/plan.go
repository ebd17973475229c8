// Package strategy turns a node, and what exists under its name, into statements. It is pure:
// the runner executes them.
package strategy

import (
	"fmt"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

// Job is one node to write.
type Job struct {
	Node   *graph.Node
	Syntax engine.Syntax
	Query  diag.Text      // one statement, without a semicolon
	Target graph.Relation // where the unpublished rows go
	// Existing is what has the node's name now.
	Existing *graph.Stored
	// Extend adds to the existing table, where otherwise it is replaced.
	Extend bool
	// Batch is the range of event times that the rows replace.
	Batch *graph.Batch
	// Trial marks a query that gives no rows on purpose, so that their absence means nothing.
	Trial bool
	// MayRepeat says that the inputs are as they were, so that the batch may change nothing.
	MayRepeat bool
	// Added, if set, is given the SQL of a batch whose rows the table takes whole. The batch then
	// stays until DropBatch.
	Added func(rows string)
	// Relation gives the SQL that reads another node.
	Relation func(id string) string
	// WriteBatch, if set, is the project's own way to add the staged rows to Target.
	WriteBatch func(staged graph.Relation, fields []graph.Field) error
	// Quarantine, if set, takes the rows that the node's expectations quarantine.
	Quarantine *Side

	screened bool // Query has been through Screen
	isSide   bool // its rows are not the node's
}

// Plan is statements to run in order, in one transaction.
type Plan []Step

// Step is one statement. With Then or ThenFields, the plan that follows from its result runs
// before the next step.
type Step struct {
	SQL diag.Text
	// Change, in place of a statement, writes to a table that is being built.
	Change engine.Change
	// Writes marks the statement whose row count is the node's.
	Writes bool
	// Creates is the relation that the statement makes.
	Creates *graph.Stored
	// Idle, in place of a statement, says that the table stays exactly as it was.
	Idle bool
	// Err, in place of a statement, stops the plan.
	Err error
	// Note, in place of a statement, adds to the node's result.
	Note func(*graph.Result)

	Then func(*graph.Rows) (Plan, error)
	// ThenFields receives the columns of SQL, which is described and not run.
	ThenFields func([]graph.Field) (Plan, error)
	// Ask, in place of a statement, gives a plan that follows from the columns of any queries.
	Ask func(graph.Describe) (Plan, error)
}

// For plans the writing of a view, a table, a seed, an incremental table or a snapshot.
func For(job Job) Plan { return Screen(job, materialize) }

func materialize(job Job) Plan {
	var plan Plan
	switch config := &job.Node.Config; {
	case config.Materialized == graph.View:
		plan = job.view(job.Query)
	case config.Materialized == graph.History:
		plan = job.snapshot()
	case job.Extend:
		plan = job.increment()
	default:
		plan = append(job.table(job.batchOnly(job.Query)), job.checkFirstKeys()...)
	}
	return join(job.checkDeclaredColumns(), plan, job.checkConstraints(), job.comments())
}

func join(plans ...Plan) Plan {
	var all Plan
	for _, plan := range plans {
		all = append(all, plan...)
	}
	return all
}

func statement(format string, args ...any) Step {
	return Step{SQL: diag.Plain(fmt.Sprintf(format, args...))}
}

// counted is a change whose row count is the node's.
func (j Job) counted(change engine.Change) Step { return Step{Change: change, Writes: !j.isSide} }

func writing(format string, args ...any) Step {
	step := statement(format, args...)
	step.Writes = true
	return step
}

func ask(sql string, then func(*graph.Rows) (Plan, error)) Plan {
	return Plan{{SQL: diag.Plain(sql), Then: then}}
}

func describe(query diag.Text, then func([]graph.Field) (Plan, error)) Plan {
	return Plan{{SQL: query, ThenFields: then}}
}

func selectAll(relation graph.Relation) diag.Text {
	return diag.Plain("select * from " + relation.SQL())
}

func (j Job) errorf(format string, args ...any) *diag.Message {
	return diag.Errorf(j.Node.Pos, format, args...)
}

func names(fields []graph.Field) []string {
	all := make([]string, len(fields))
	for i, field := range fields {
		all[i] = field.Name
	}
	return all
}

// list formats each item and joins the results with sep.
func list[T any](items []T, sep string, format func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = format(item)
	}
	return strings.Join(parts, sep)
}

func quoted(field graph.Field) string { return sqlscan.QuoteName(field.Name) }
