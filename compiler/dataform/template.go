package dataform

import (
	"context"
	"errors"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

// part is one of an action's texts.
type part int

const (
	queryPart part = iota
	prePart
	postPart
)

func (a *action) sql(p part, next bool) diag.Text {
	branch := a.full
	if next = next && a.kind == incremental; next {
		branch = a.next
	}
	text := joinStatements([...][]diag.Text{branch.query, branch.pre, branch.post}[p])
	if !next || p != queryPart || strings.TrimSpace(a.where.Body) == "" {
		return text
	}
	var out diag.Builder
	out.Append(diag.Surround("select * from (\n", text, "\n) as subquery where "))
	out.Append(a.where)
	return out.Text()
}

// template renders one part of an action. The scripts have run, so only names are left to fill in.
type template struct {
	*Frontend
	action *action
	part   part
}

func (t template) Render(ctx context.Context, scope *graph.Scope) (diag.Text, error) {
	s, a := t.sessionFor(scope.Inputs), t.action
	if s != t.live {
		if a = s.byID[a.id]; a == nil || a.failed {
			return diag.Text{}, errors.Join(diag.Errorf(t.action.pos, "'%s' does not compile with the variables of an earlier build", t.action.declared.name), s.errs.Err())
		}
	}
	if own := t.node(a); own.Writes() {
		if err := t.checkDatabase(ctx, scope, own.Relation, a.pos); err != nil {
			return diag.Text{}, err
		}
	}
	text := a.sql(t.part, scope.Incremental)
	mentions := s.mentions(text.Body)
	qualified := map[*action]bool{}
	for _, m := range mentions {
		qualified[m.action] = qualified[m.action] || m.qualifies
	}
	var errs diag.List
	rendered := replaceMentions(text, mentions, func(m mention) diag.Text {
		pos, _ := text.Locate(m.start)
		source, err := t.read(ctx, scope, m, pos)
		errs.Add(err)
		if !qualified[m.action] || m.quote != "" || isName(source.Body) {
			return source
		}
		// A subquery or a file cannot qualify a column, so it gets an alias that is the action's alone.
		alias := sqlscan.QuoteName(m.action.id)
		switch {
		case m.qualifies:
			return diag.Plain(alias)
		case m.aliased:
			return source
		}
		return diag.Surround("(select * from ", source, ") as "+alias)
	})
	return rendered, errs.Err()
}

// read returns what stands for a name.
func (t template) read(ctx context.Context, scope *graph.Scope, m mention, pos diag.Pos) (diag.Text, error) {
	node := t.node(m.action)
	if node.Inlined() && m.quote == "" && (t.part != queryPart || t.action.kind == operations) {
		// A CTE cannot go before just any statement.
		query, err := scope.Compile(ctx, node)
		return diag.Surround("(", sqlscan.TrimSemicolons(query), "\n)"), err
	}
	reference := scope.Ref(node)
	if m.quote != "" && !isName(reference.SQL) {
		reference.SQL = reference.Relation.SQL()
	}
	var err error
	// An operation may attach the database itself.
	if reference.SQL == node.Relation.SQL() && t.action.kind != operations && m.quote == "" {
		err = t.checkDatabase(ctx, scope, node.Relation, pos)
	}
	return diag.Plain(m.within(reference.SQL)), err
}

// isName reports whether sql is a name, in one or more parts, and nothing else.
func isName(sql string) bool {
	wantsName := true
	for token := range sqlscan.Tokens(sql) {
		if wantsName && !token.IsName() || !wantsName && !token.Is(".") {
			return false
		}
		wantsName = !wantsName
	}
	return true
}

// checkDatabase fails for a database that the engine has not been given.
func (f *Frontend) checkDatabase(ctx context.Context, scope *graph.Scope, relation graph.Relation, pos diag.Pos) error {
	name := relation.Database
	if scope.Session == nil || name == "" || name == f.project.Target.Database || f.project.Catalogs[name] != "" {
		return nil
	}
	rows, err := scope.Session.Query(ctx, diag.Plain("select 1 from information_schema.schemata where lower(catalog_name) = lower("+sqlscan.QuoteString(name)+") limit 1"))
	if err != nil || len(rows.Values) > 0 {
		return err
	}
	return diag.Errorf(pos, "%s is in the database '%s', which is not attached", relation, name).
		WithHint("map it to a DuckDB file in xform.yml: catalogs: {%q: path/to/file.duckdb}", name)
}

// varInput differs from the prefix of Jinja's variables, as null here means that one was not set.
const varInput = "script-var:"

// sessionFor records the variables and the time that the scripts read, and returns the session
// that ran with those already recorded.
func (f *Frontend) sessionFor(inputs *graph.Inputs) *session {
	if inputs == nil {
		return f.live
	}
	for name, live := range f.live.reads.vars.All() {
		inputs.Read(varInput+value.Str(name), live)
	}
	recorded, differs := f.variants.live, false
	if f.live.reads.clock {
		recorded.clock = inputs.Clock("script", recorded.clock)
		differs = !recorded.clock.Equal(f.live.clock)
	}
	for key, held := range inputs.Values.All() {
		if name, isVar := strings.CutPrefix(value.Str(key), varInput); isVar && !value.Equal(held, recorded.vars.At(name)) {
			recorded.vars, differs = recorded.vars.Copy(), true
			if recorded.vars.Set(name, held); held == nil {
				recorded.vars.Delete(name)
			}
		}
	}
	if !differs {
		return f.live
	}
	return f.under(recorded)
}
