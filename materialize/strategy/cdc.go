package strategy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// The log's own columns.
const (
	sequenceColumn = "__xform_sequence"
	actionColumn   = "__xform_action"
	commitColumn   = "__xform_commit"
)

// The actions. Of two events with one key and sequence, the higher wins.
const (
	actDelete   = "0"
	actUpsert   = "1"
	actTruncate = "2"
)

// outer is the alias by which a subquery knows the table around it. A struct column of the same
// name would hide it.
const outer = "__xform_outer"

// The columns of a table with history.
const (
	startColumn = "__START_AT"
	endColumn   = "__END_AT"
)

// Changes plans AUTO CDC. Events go to a log, and a key's rows are a function of the set of its
// events there. So neither order, nor batches, nor applying an event twice makes a difference.
type Changes struct {
	Job
	Flow *graph.Flow
	Log  Side
	// Commit numbers the transaction, and marks the events that it logs.
	Commit int
	// Version, if set, says that the job's query is a snapshot, and is its sequence.
	Version any
}

// Record plans adding the rows of the job's query to the log. Extend says whether the quarantine
// is added to.
func (c Changes) Record() Plan {
	return Plan{{Ask: func(describe graph.Describe) (Plan, error) {
		c, err := c.typed(describe)
		return c.record(), err
	}}}
}

func (c Changes) record() Plan {
	return describe(c.Query, func(fields []graph.Field) (Plan, error) {
		job, staged := c.Job, c.Syntax.Scratch("events")
		job.Query = castDeclared(c.Node.Config.Shape, c.Query, fields)
		stage := screen{Job: job, rules: c.rules(fields)}.apply(func(kept Job) Plan {
			return describe(selectFrom(c.sequence(), kept.Query), func(sequence []graph.Field) (Plan, error) {
				return Plan{{SQL: c.Syntax.CreateScratch(staged, c.events(kept.Query, fields, sequence[0].Type))}}, nil
			})
		})
		log := describe(selectAll(staged), func(events []graph.Field) (Plan, error) {
			if c.Version != nil {
				return join(c.refuseNulls(staged, events), c.logDifferences(staged, events)), nil
			}
			return join(c.refuseNulls(staged, events), AppendSide(c.Job, c.Log, selectAll(staged))), nil
		})
		return join(stage, log, Plan{statement("drop table %s", staged.SQL())}), c.checkColumns(fields)
	})
}

func inSet(set graph.ColumnSet, name string) bool {
	return len(set.Names) == 0 || named(set.Names, name) != set.Except
}

func named(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return sameName(other, name) })
}

// checkColumns compares the flow's clauses with the columns of its source.
func (c Changes) checkColumns(fields []graph.Field) error {
	cdc := c.Flow.CDC
	mentioned := slices.Concat(cdc.Keys, cdc.Columns.Names, cdc.Track.Names)
	if cdc.IgnoreNulls != nil {
		mentioned = append(mentioned, cdc.IgnoreNulls.Names...)
	}
	for _, name := range mentioned {
		if graph.FindField(fields, name) < 0 {
			return diag.Errorf(c.Flow.Pos, "the flow %s names the column %s, which its source does not have", c.Flow.Name, name).
				WithHint("its columns are %s", strings.Join(names(fields), ", ")).WithSuggestion(name, names(fields))
		}
	}
	for _, key := range cdc.Keys {
		if !inSet(cdc.Columns, key) {
			return diag.Errorf(c.Flow.Pos, "the flow %s leaves out its key %s", c.Flow.Name, key).WithHint("keep every key among the columns")
		}
	}
	for _, field := range fields {
		if inSet(cdc.Columns, field.Name) && (isOwn(field) || cdc.History && named([]string{startColumn, endColumn}, field.Name)) {
			return diag.Errorf(c.Flow.Pos, "the source of %s has the column %s, which AUTO CDC needs for itself", c.Flow.Name, field.Name).
				WithHint("leave it out with COLUMNS * EXCEPT, or rename it")
		}
	}
	return nil
}

func isOwn(field graph.Field) bool { return strings.HasPrefix(field.Name, "__xform_") }

// rules returns the node's expectations as they apply to events. A delete need not carry more
// than its keys, and a truncation nothing.
func (c Changes) rules(fields []graph.Field) []graph.Expectation {
	rules := slices.Clone(c.Node.Config.Expectations)
	for i, rule := range rules {
		exempt := actTruncate
		for token := range sqlscan.Tokens(rule.Condition.Body) {
			if token.IsName() && graph.FindField(fields, token.Value()) >= 0 && !named(c.Flow.CDC.Keys, token.Value()) {
				exempt = actTruncate + ", " + actDelete
			}
		}
		var condition diag.Builder
		condition.Append(c.action())
		condition.Append(diag.Surround(" in ("+exempt+") or (", rule.Condition.Text, "\n)"))
		rules[i].Condition.Text = condition.Text()
	}
	return rules
}

func (c Changes) action() diag.Text {
	var out diag.Builder
	out.Plain("case")
	if when := c.Flow.CDC.TruncateWhen; when.Body != "" {
		out.Append(diag.Surround(" when (", when.Text, "\n) then "+actTruncate))
	}
	if when := c.Flow.CDC.DeleteWhen; when.Body != "" {
		out.Append(diag.Surround(" when (", when.Text, "\n) then "+actDelete))
	}
	out.Plain(" when true then " + actUpsert + " end")
	return out.Text()
}

func (c Changes) sequence() diag.Text {
	switch version := c.Version.(type) {
	case nil:
		return diag.Surround("(", c.Flow.CDC.Sequence.Text, "\n)")
	case int:
		return diag.Plain(fmt.Sprintf("cast(%d as bigint)", version))
	case time.Time:
		return diag.Plain(version.UTC().Format("timestamp '2006-01-02 15:04:05.000000'"))
	}
	return diag.Plain("cast(" + sqlscan.QuoteString(fmt.Sprint(c.Version)) + " as varchar)")
}

// events turns the source's rows into rows of the log.
func (c Changes) events(source diag.Text, fields []graph.Field, sequenceType string) diag.Text {
	var columns diag.Builder
	for _, field := range fields {
		if inSet(c.Flow.CDC.Columns, field.Name) {
			columns.Plain(quoted(field), ", ")
		}
	}
	columns.Append(diag.Surround("cast(", c.sequence(), " as "+storable(sequenceType)+") as "+sequenceColumn+", "))
	columns.Append(diag.Surround("", c.action(), fmt.Sprintf(" as %s, %d as %s", actionColumn, c.Commit, commitColumn)))
	return selectFrom(columns.Text(), source)
}

// refuseNulls stops at an event that cannot be placed.
func (c Changes) refuseNulls(staged graph.Relation, fields []graph.Field) Plan {
	sequence := fields[graph.FindField(fields, sequenceColumn)]
	conditions := []string{list(leaves(sequenceColumn, sequence.Type), " or ", func(part string) string { return part + " is null" })}
	problems := []string{"sequence"}
	for _, key := range c.Flow.CDC.Keys {
		conditions = append(conditions, fmt.Sprintf("%s is null and %s <> %s", sqlscan.QuoteName(key), actionColumn, actTruncate))
		problems = append(problems, "key "+key)
	}
	counts := list(conditions, ", ", func(condition string) string { return "count(case when " + condition + " then 1 end)" })
	return ask("select "+counts+" from "+staged.SQL(), func(rows *graph.Rows) (Plan, error) {
		for i, count := range rows.Values[0] {
			if count != 0 {
				return offending(selectAll(staged), len(fields)-len(dataOf(fields)), conditions[i],
					diag.Errorf(c.Flow.Pos, "the %s is NULL in %v of the rows that the flow %s read", problems[i], count, c.Flow.Name).
						WithHint("give it a value, or leave those rows out with a filter or an expectation")), nil
			}
		}
		return nil, nil
	})
}

// dataOf returns the log's columns that the table has too.
func dataOf(fields []graph.Field) []graph.Field {
	return slices.DeleteFunc(slices.Clone(fields), isOwn)
}

// keyOf matches rows by columns that are never NULL.
func keyOf(columns []string, fields []graph.Field) key {
	return key{parts: columns, fields: fields, nullable: make([]bool, len(columns))}
}

// logDifferences logs how a snapshot differs from the state that the log leads to.
func (c Changes) logDifferences(snapshot graph.Relation, fields []graph.Field) Plan {
	k, log := keyOf(c.Flow.CDC.Keys, fields), c.beside(c.Log, selectAll(snapshot), true)
	check := c.refuseDoubled(k, snapshot.SQL(), "a snapshot needs one row for each key")
	if !log.Extend {
		return join(check, uncounted(log.addRows()))
	}
	return join(check, uncounted(log.stage(log.Query, graph.SchemaAppend, func(rows batch) Plan {
		data := dataOf(rows.fields)
		present := "(" + c.latest(selectAll(log.Target), data).Body + ")"
		alive := actionColumn + " = " + actUpsert
		changed := rows
		changed.sql = fmt.Sprintf("(select * from %s as "+outer+" where not exists (select 1 from %s as p where %s and %s and %s is not distinct from %s))",
			rows.sql, present, k.match("p", outer), alive, c.Syntax.Exact("p", data), c.Syntax.Exact(outer, data))
		return Plan{log.insert(changed), statement(
			"insert into %s (%s, %s, %s, %s) select %s, %s, %s, %d from %s as "+outer+" where %s and not exists (select 1 from %s as r where %s)",
			log.Target.SQL(), sqlscan.QuoteNames(k.parts), sequenceColumn, actionColumn, commitColumn,
			k.over(outer), c.sequence().Body, actDelete, c.Commit, present, alive, rows.sql, k.match(outer, "r"))}
	})))
}
