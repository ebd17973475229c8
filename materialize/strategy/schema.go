package strategy

import (
	"fmt"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/engine"
)

// nullType is the type of a column that holds nothing but the literal NULL.
const nullType = `"NULL"`

// batch is staged rows that fit the table.
type batch struct {
	scratch graph.Relation
	sql     string        // what stands after FROM
	fields  []graph.Field // with the table's names and types
	stored  []graph.Field // the table's columns before the batch
	altered bool          // the table was changed to fit them
}

// stage runs query into a scratch table, alters the target until it can take those rows with no
// value lost, and goes on with write. All altering comes first: engines refuse it after a write.
func (j Job) stage(query diag.Text, policy graph.SchemaPolicy, write func(batch) Plan) Plan {
	scratch := j.Syntax.Scratch("batch")
	fit := describe(selectAll(scratch), func(arriving []graph.Field) (Plan, error) {
		return describe(selectAll(j.Target), func(stored []graph.Field) (Plan, error) {
			f := &fitting{Job: j, scratch: scratch, policy: policy}
			plan, err := f.columns(arriving, stored)
			return append(plan, later(func() Plan { return write(f.batch(stored)) })), err
		}), nil
	})
	plan := fit
	if query.Body != selectAll(scratch).Body { // else Screen has staged it
		plan = append(Plan{{SQL: j.Syntax.CreateScratch(scratch, query)}}, fit...)
	}
	if j.Added != nil {
		return plan
	}
	return append(plan, DropBatch(j.Syntax)...)
}

// DropBatch frees the staged rows.
func DropBatch(syntax engine.Syntax) Plan {
	return Plan{statement("drop table if exists %s", syntax.Scratch("batch").SQL())}
}

// later is a step that plans only once the steps before it have run.
func later(plan func() Plan) Step {
	return Step{Then: func(*graph.Rows) (Plan, error) { return plan(), nil }}
}

// fitting reconciles a batch's columns with a table's.
type fitting struct {
	Job
	scratch     graph.Relation
	policy      graph.SchemaPolicy
	pairs       []*columnPair
	alterations Plan
}

type columnPair struct {
	arriving, stored graph.Field
}

func (f *fitting) batch(stored []graph.Field) batch {
	rows := batch{scratch: f.scratch, sql: f.scratch.SQL(), stored: stored, altered: f.alterations != nil}
	same := true
	for _, pair := range f.pairs {
		rows.fields = append(rows.fields, pair.stored)
		same = same && pair.arriving.Type == pair.stored.Type
	}
	if !same {
		rows.sql = "(select " + list(f.pairs, ", ", func(p *columnPair) string {
			return fmt.Sprintf("cast(%s as %s) as %s", quoted(p.arriving), p.stored.Type, quoted(p.stored))
		}) + " from " + rows.sql + ")"
	}
	return rows
}

func (f *fitting) columns(arriving, stored []graph.Field) (Plan, error) {
	storedAt := make(map[string]int, len(stored))
	for i, field := range stored {
		storedAt[graph.FoldName(field.Name)] = i
	}
	var added []graph.Field
	var retyped []*columnPair
	for _, field := range arriving {
		pair := &columnPair{arriving: field, stored: field}
		if i, ok := storedAt[graph.FoldName(field.Name)]; ok {
			pair.stored = stored[i]
			delete(storedAt, graph.FoldName(field.Name))
		} else if f.policy == graph.SchemaIgnore {
			continue
		} else {
			added = append(added, field)
		}
		if f.pairs = append(f.pairs, pair); pair.stored.Type != field.Type && field.Type != nullType {
			retyped = append(retyped, pair)
		}
	}
	lost := slices.DeleteFunc(slices.Clone(stored), func(field graph.Field) bool {
		_, missing := storedAt[graph.FoldName(field.Name)]
		return !missing
	})
	if err := f.allow(added, lost, retyped); err != nil {
		return nil, err
	}
	for _, field := range added {
		f.alter(engine.AddColumn, field)
	}
	// A trial's query reads no rows, so it may lack columns that are made from their values.
	if f.policy == graph.SchemaSync && !f.Trial {
		for _, field := range lost {
			f.alter(engine.DropColumn, field)
		}
	}
	var plan Plan
	for _, pair := range retyped {
		plan = append(plan, f.retype(pair)...)
	}
	return append(plan, later(func() Plan { return f.applyAlterations(len(f.alterations) == len(added)) })), nil
}

func (f *fitting) alter(action engine.Alteration, field graph.Field) {
	f.alterations = append(f.alterations, Step{Change: engine.Alter{Target: f.Target, Action: action, Field: field}})
}

// applyAlterations changes the table. An index forbids all but a new column, even once it is
// dropped in the same transaction, so an indexed table is first replaced by a copy of itself.
func (f *fitting) applyAlterations(onlyAdds bool) Plan {
	if onlyAdds || f.Node.Config.Contract || f.Syntax.ListIndexes(f.Target) == "" {
		return f.alterations // a copy would lose the contract's constraints
	}
	return ask(f.Syntax.ListIndexes(f.Target), func(indexes *graph.Rows) (Plan, error) {
		if len(indexes.Values) == 0 {
			return f.alterations, nil
		}
		plan := append(Plan{{SQL: f.Syntax.ReplaceTable(f.Target, selectAll(f.Target))}}, f.alterations...)
		for _, index := range indexes.Values {
			plan = append(plan, statement("%s", index[0]))
		}
		return plan, nil
	})
}

func (f *fitting) allow(added, lost []graph.Field, retyped []*columnPair) error {
	var changes []string
	for _, field := range lost {
		changes = append(changes, field.Name+" is gone")
		if slices.ContainsFunc(f.Node.Config.UniqueKey, func(key string) bool { return graph.FoldName(unquoted(key)) == graph.FoldName(field.Name) }) {
			return f.errorf("%s no longer gives its key column %s", f.Node.Name, field.Name)
		}
	}
	hint := "rebuild it with --full-refresh, or set on_schema_change to append_new_columns or sync_all_columns"
	if f.policy == graph.SchemaAppend || f.policy == graph.SchemaSync {
		return nil
	}
	if f.policy == graph.SchemaFail {
		for _, field := range added {
			changes = append(changes, field.Name+" is new")
		}
		for _, pair := range retyped {
			changes = append(changes, fmt.Sprintf("%s went from %s to %s", pair.stored.Name, pair.stored.Type, pair.arriving.Type))
		}
	}
	if changes == nil {
		return nil
	}
	return f.errorf("the columns of %s differ from its table's: %s", f.Node.Name, strings.Join(changes, ", ")).WithHint("%s", hint)
}

// retype finds a type that holds both the stored and the arriving values of a column exactly.
// It prefers the stored type, or under sync_all_columns the arriving one.
func (f *fitting) retype(pair *columnPair) Plan {
	stored, arriving := pair.stored.Type, pair.arriving.Type
	if strings.Contains(stored, nullType) {
		return f.tryTypes(pair, []string{arriving})
	}
	if f.policy != graph.SchemaSync && (stored == "VARCHAR") != (arriving == "VARCHAR") && !strings.HasPrefix(stored, "ENUM") {
		// Turning a column of numbers or dates into text is no widening.
		return f.tryTypes(pair, []string{stored})
	}
	if f.policy == graph.SchemaSync && (stored == "VARCHAR" || arriving == "VARCHAR") {
		return f.tryTypes(pair, []string{arriving, "VARCHAR"}) // not every engine unites text with other types
	}
	both := fmt.Sprintf("select cast(null as %s) union all select cast(null as %s)", stored, arriving)
	return describe(diag.Plain(both), func(common []graph.Field) (Plan, error) {
		if f.policy == graph.SchemaSync {
			return f.tryTypes(pair, []string{arriving, common[0].Type}), nil
		}
		if history := f.Node.Config.Snapshot; history != nil && slices.ContainsFunc([]string{history.Names.ValidFrom, history.Names.ValidTo},
			func(name string) bool { return graph.FoldName(name) == graph.FoldName(pair.stored.Name) }) {
			// These also take times that are in no arriving row: each other's, and the present.
			return f.tryTypes(pair, []string{common[0].Type, stored}), nil
		}
		return f.tryTypes(pair, []string{stored, common[0].Type, arriving}), nil
	})
}

func (f *fitting) tryTypes(pair *columnPair, types []string) Plan {
	if len(types) == 0 {
		example := "select cast(" + quoted(pair.arriving) + " as varchar) from " + f.scratch.SQL() + " where " + changedByCast(pair.arriving, pair.stored.Type) + " limit 1"
		return ask(example, func(rows *graph.Rows) (Plan, error) {
			shown := ""
			if len(rows.Values) > 0 {
				shown = fmt.Sprintf(" such as '%s'", rows.Values[0][0])
			}
			remedy := "rebuild the table with --full-refresh"
			if f.Node.Config.Snapshot != nil {
				remedy = "change its type with ALTER TABLE"
			}
			return nil, f.errorf("the column %s of %s is stored as %s, which cannot hold the %s values that now arrive%s",
				pair.stored.Name, f.Node.Name, pair.stored.Type, pair.arriving.Type, shown).
				WithHint("cast the column in the query, or %s", remedy)
		})
	}
	candidate := types[0]
	checks := []string{"false"}
	for relation, field := range map[graph.Relation]graph.Field{f.scratch: pair.arriving, f.Target: pair.stored} {
		if field.Type != candidate && !strings.Contains(field.Type, nullType) {
			checks = append(checks, fmt.Sprintf("exists (select 1 from %s where %s)", relation.SQL(), changedByCast(field, candidate)))
		}
	}
	return ask("select "+strings.Join(checks, " or "), func(lossy *graph.Rows) (Plan, error) {
		if lossy.Values[0][0] == true {
			return f.tryTypes(pair, types[1:]), nil
		}
		if candidate == pair.stored.Type {
			return nil, nil
		}
		pair.stored.Type = candidate
		f.alter(engine.RetypeColumn, pair.stored)
		return nil, nil
	})
}

// changedByCast is true of the rows whose value would not come back from sqlType as it went in.
func changedByCast(field graph.Field, sqlType string) string {
	return fmt.Sprintf("try_cast(try_cast(%s as %s) as %s) is distinct from %[1]s", quoted(field), sqlType, field.Type)
}
