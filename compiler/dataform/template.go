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
	uses := usesOf(mentions)
	var errs diag.List
	rendered := replaceMentions(text, mentions, func(m mention) diag.Text {
		pos, _ := text.Locate(m.start)
		source, err := t.read(ctx, scope, m, pos)
		errs.Add(err)
		return uses[m.action].fit(m, source)
	})
	return rendered, errs.Err()
}

// use is how one text names an action.
type use struct {
	qualifies, star bool
	namesake        bool // the text also reads a table of that name in another schema
}

func usesOf(mentions []mention) map[*action]use {
	uses, byName := map[*action]use{}, map[string][]*action{}
	for _, m := range mentions {
		u, seen := uses[m.action]
		if name := graph.FoldName(m.action.final.name); !seen {
			byName[name] = append(byName[name], m.action)
		}
		uses[m.action] = use{qualifies: u.qualifies || m.qualifies, star: u.star || m.star}
	}
	for a, u := range uses {
		u.namesake = len(byName[graph.FoldName(a.final.name)]) > 1
		uses[a] = u
	}
	return uses
}

// fit adapts a source to its place. A subquery or a file cannot qualify a column, and only a name
// of one part can qualify a star. Where that leaves none, the source gets an alias of its own.
func (u use) fit(m mention, source diag.Text) diag.Text {
	if !u.qualifies || m.quote != "" {
		return source
	}
	alias, last := sqlscan.QuoteName(m.action.id), lastName(source.Body)
	switch needsAlias := last == "" || u.star && u.namesake; {
	case needsAlias && m.qualifies:
		return diag.Plain(alias)
	case needsAlias && !m.aliased:
		return diag.Surround("(select * from ", source, ") as "+alias)
	case m.star:
		return diag.Plain(last)
	}
	return source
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
	if m.quote != "" && lastName(reference.SQL) == "" {
		reference.SQL = reference.Relation.SQL()
	}
	var err error
	// An operation may attach the database itself.
	if reference.SQL == node.Relation.SQL() && t.action.kind != operations && m.quote == "" {
		err = t.checkDatabase(ctx, scope, node.Relation, pos)
	}
	return diag.Plain(m.within(reference.SQL)), err
}

// lastName returns the last part of sql if that is a name and nothing else, or else "".
func lastName(sql string) (last string) {
	wantsName := true
	for token := range sqlscan.Tokens(sql) {
		if wantsName && !token.IsName() || !wantsName && !token.Is(".") {
			return ""
		}
		wantsName, last = !wantsName, token.Text
	}
	return last
}

// checkDatabase fails for a database that the engine has not been given.
func (f *Frontend) checkDatabase(ctx context.Context, scope *graph.Scope, relation graph.Relation, pos diag.Pos) error {
	name := relation.Database
	if scope.Session == nil || name == "" || name == f.project.Target.Database || f.project.Catalogs[name] != "" || f.project.Target.Cluster != nil {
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
