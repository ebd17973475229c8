package strategy

import (
	"fmt"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// shownRows is how many offending rows a failure shows.
const shownRows = 5

// Screen fits the job's rows to the node's shape and holds them to its expectations. It passes
// write a job whose query gives the rows that remain. The job's own query runs once.
func Screen(job Job, write func(Job) Plan) Plan {
	config := &job.Node.Config
	if job.screened || len(config.Shape)+len(config.Expectations) == 0 {
		return write(job)
	}
	job.screened, job.Query = true, job.batchOnly(job.Query)
	return job.shaped(func(job Job) Plan {
		config := &job.Node.Config
		s := screen{Job: job, rules: config.Expectations, required: config.Shape.Required()}
		// Where no row is left out, the rows are counted where they are written anyway.
		switch kind := config.Materialized; {
		case len(s.rules)+len(s.required) == 0 || slices.ContainsFunc(s.rules, graph.Expectation.Rejects):
		case job.Extend && job.Batch == nil:
			staged := job.Syntax.Scratch("batch")
			job.Query = selectAll(staged)
			return join(Plan{{SQL: job.Syntax.CreateScratch(staged, s.Query)}}, s.judge(s.flagged(job.Query)), write(job))
		case kind == graph.Table || kind == graph.SeedTable || kind == graph.Streaming:
			return join(write(job), s.judge(s.flagged(selectAll(job.Target))))
		}
		return s.apply(write)
	})
}

// Judge counts the rows of query under the node's expectations, and fails as they say.
func Judge(node *graph.Node, query diag.Text) Plan {
	return Job{Node: node, Query: query}.typed(func(job Job) Plan {
		s := screen{Job: job, rules: job.Node.Config.Expectations}
		return s.judge(s.flagged(query))
	})
}

// screen is the checking of one set of rows.
type screen struct {
	Job
	rules    []graph.Expectation
	required graph.Shape // the columns that may not be NULL in a row that is kept
}

func (s screen) apply(write func(Job) Plan) Plan {
	switch {
	case len(s.rules)+len(s.required) == 0:
		return write(s.Job)
	case s.Node.Config.Materialized == graph.View:
		return join(s.judge(s.flagged(s.Query)), Plan{{Ask: func(describe graph.Describe) (_ Plan, err error) {
			s.Query, err = graph.KeepExpected(s.Node, s.Query, describe)
			return write(s.Job), err
		}}})
	}
	scratch := s.Syntax.Scratch("screened")
	rest := describe(selectAll(scratch), func(fields []graph.Field) (Plan, error) {
		fields = s.own(fields)
		kept := s.Job
		kept.Query = diag.Plain(fmt.Sprintf("select %s from %s where %s", list(fields, ", ", quoted), scratch.SQL(), s.meets(graph.Expectation.Rejects)))
		return join(s.judge(selectAll(scratch)), s.quarantine(scratch, fields), write(kept)), nil
	})
	return join(Plan{{SQL: s.Syntax.CreateScratch(scratch, s.flagged(s.Query))}}, rest, Plan{statement("drop table %s", scratch.SQL())})
}

func flag(rule int) string { return fmt.Sprint("__xform_met_", rule) }

// flagged adds to the rows a column for each rule, which is true or false.
func (s screen) flagged(query diag.Text) diag.Text {
	var out diag.Builder
	out.Plain("select *")
	for i, rule := range s.rules {
		out.Append(diag.Surround(", case when (", rule.Condition.Text, "\n) then true else false end as "+flag(i)))
	}
	out.Append(diag.Surround(" from (\n", query, "\n) as "+sqlscan.QuoteName(s.Node.Name)))
	return out.Text()
}

// own returns the columns of flagged rows without the flags.
func (s screen) own(fields []graph.Field) []graph.Field { return fields[:len(fields)-len(s.rules)] }

// meets is true of the flagged rows that meet all the chosen rules.
func (s screen) meets(chosen func(graph.Expectation) bool) string {
	flags := []string{"true"}
	for i, rule := range s.rules {
		if chosen(rule) {
			flags = append(flags, flag(i))
		}
	}
	return "(" + strings.Join(flags, " and ") + ")"
}

// judge counts the flagged rows, and stops at those that fail the update.
func (s screen) judge(flagged diag.Text) Plan {
	kept := s.meets(graph.Expectation.Rejects)
	var breaches []string
	for i := range s.rules {
		breaches = append(breaches, "not "+flag(i))
	}
	for _, column := range s.required {
		breaches = append(breaches, sqlscan.QuoteName(column.Name)+" is null and "+kept)
	}
	counts := list(append(breaches, "not "+kept, "true"), ", ", func(condition string) string { return "count(case when " + condition + " then 1 end)" })
	return Plan{{SQL: diag.Surround("select "+counts+" from (\n", flagged, "\n) as r"), Then: func(rows *graph.Rows) (Plan, error) {
		count := func(i int) int { return rows.Values[0][i].(int) }
		dropped, total := count(len(breaches)), count(len(breaches)+1)
		var tallies []graph.Tally
		for i, rule := range s.rules {
			if rule.Action == graph.ExpectFail && count(i) > 0 {
				return offending(flagged, len(s.rules), breaches[i], diag.Errorf(rule.Pos, "%s fails the expectation %s in %d of %d rows", s.Node.Name, rule.Name, count(i), total).
					WithHint("mend the rows or relax the expectation; the next build reads them again")), nil
			}
			tallies = append(tallies, graph.Tally{Name: rule.Name, Action: rule.Action, Passed: total - count(i), Failed: count(i)})
		}
		for i, column := range s.required {
			if at := len(s.rules) + i; count(at) > 0 {
				return offending(flagged, len(s.rules), breaches[at], diag.Errorf(column.Pos, "the column %s of %s is NOT NULL, but is NULL in %d of %d rows", column.Name, s.Node.Name, count(at), total).
					WithHint("mend the rows, or leave them out with an expectation")), nil
			}
		}
		return Plan{{Note: func(result *graph.Result) { result.AddTallies(tallies, dropped) }}}, nil
	}}}
}

// offending fails with problem, and shows some of the rows that meet condition, but not their
// last hidden columns.
func offending(query diag.Text, hidden int, condition string, problem *diag.Message) Plan {
	problem.Public = true
	sample := diag.Surround("select * from (\n", query, fmt.Sprintf("\n) as r where %s limit %d", condition, shownRows))
	return Plan{{SQL: sample, Then: func(rows *graph.Rows) (Plan, error) {
		rows.Fields = rows.Fields[:len(rows.Fields)-hidden]
		for i, row := range rows.Values {
			rows.Values[i] = row[:len(rows.Fields)]
		}
		return Plan{{Note: func(result *graph.Result) { result.Sample = rows }}, {Err: problem}}, nil
	}}}
}
