package trino

import (
	"context"
	"slices"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

// A project's own statements may make a model's relation anew, under its name or by renames. These
// become changes to the draft, so that the result is tested and then published in one step.

// define handles a CREATE of a draft's relation. found is what has that name so far.
func (c *conn) define(ctx context.Context, d *draft, s statement, found *graph.Stored) (*graph.Rows, error) {
	switch {
	case found != nil && s.says("exists"):
		return &graph.Rows{}, nil
	case found != nil && (!s.says("replace") || s.says("view") && !found.IsView):
		return nil, s.ErrorAt(s.subject[0].Start, "%s already exists", d.target)
	case s.says("view"):
		return &graph.Rows{}, c.defineView(ctx, d, s)
	}
	// The staged table must not take the place of the files that readers still use.
	definition, location := cutLocation(s.definition())
	definition, err := c.redirect(ctx, definition, redirection{})
	if err != nil {
		return nil, err
	}
	table, rows, err := c.createStaged(ctx, d.target, d.target.Name, "table", definition)
	if err != nil {
		return nil, err
	}
	*d = draft{target: d.target, whole: table, sole: d.sole, origin: d.origin}
	d.declaration, err = c.declarationOf(ctx, table.Relation)
	d.properties = append(d.properties, location...)
	return rows, err
}

func (c *conn) defineView(ctx context.Context, d *draft, s statement) error {
	query, err := c.redirect(ctx, s.viewQuery(), redirection{})
	if err != nil {
		return err
	}
	*d = draft{target: d.target, pending: &engine.Replace{View: true, Query: query}, view: s.definition(), follows: d.follows}
	return c.stage(ctx, d)
}

// defineFollower takes a CREATE VIEW whose query reads a draft, and which therefore has to wait for that.
func (c *conn) defineFollower(ctx context.Context, s statement) (rows *graph.Rows, handled bool, err error) {
	query := s.viewQuery()
	if redirected, err := c.redirect(ctx, query, redirection{unstaged: true}); err != nil || redirected.Body == query.Body {
		return nil, err != nil, err
	}
	found, err := c.Lookup(ctx, c.relationOf(s.subject))
	if err != nil {
		return nil, true, err
	}
	d := c.draftFor(c.relationOf(s.subject))
	d.follows = true
	rows, err = c.define(ctx, d, s, found)
	return rows, true, err
}

// rename handles an ALTER that takes a draft's name away, or gives it to another relation.
func (c *conn) rename(ctx context.Context, s statement) error {
	from, to := c.relationOf(s.subject), c.relationOf(s.newName())
	found, err := c.Lookup(ctx, from)
	if err != nil || found == nil && s.says("exists") {
		return err
	}
	taken, err := c.Lookup(ctx, to)
	switch {
	case err != nil:
		return err
	case found == nil || found.IsView != s.says("view"):
		return s.ErrorAt(s.subject[0].Start, "there is no %s %s", s.before[1].Text, from)
	case taken != nil:
		return s.ErrorAt(s.newName()[0].Start, "%s already exists", to)
	}
	source, target := c.draftNamed(s.subject), c.draftFor(to)
	switch {
	case source != nil && source.changed():
		err = c.move(ctx, source, target)
	case found.IsView:
		err = c.copyView(ctx, from, target)
	case source != nil:
		// Mostly this is a backup that is dropped unread.
		*target = draft{target: to, pending: &engine.Replace{Query: plain("select * from %s", from.SQL())}, onDemand: true}
		target.declaration, err = c.declarationOf(ctx, from)
	default:
		return c.adopt(ctx, from, target)
	}
	if err == nil && source != nil {
		*source = draft{target: from, dropped: true}
	} else if err == nil {
		_, err = c.inPlace(ctx, parse(dropStatement(found), true))
	}
	return err
}

func (c *conn) move(ctx context.Context, source, target *draft) error {
	if source.edit != nil {
		if err := c.rewrite(ctx, source, "*"); err != nil {
			return err
		}
	}
	name := target.target
	*target = *source
	target.target, target.origin, target.follows = name, nil, source.follows && target != c.main
	return nil
}

func (c *conn) copyView(ctx context.Context, view graph.Relation, target *draft) error {
	rows, err := c.ask(ctx, "show create view %s", view.SQL())
	if err != nil {
		return err
	}
	return c.defineView(ctx, target, parse(diag.Plain(text(rows[0][0])), true))
}

// adopt makes a table that a project's statements have filled the staged rows of a draft.
func (c *conn) adopt(ctx context.Context, table graph.Relation, target *draft) (err error) {
	staged := &stagedTable{Relation: target.target, kind: "table", standsFor: target.target.Name, rows: -1}
	staged.Name = c.staging.name(staged.standsFor)
	c.staged = append(c.staged, staged)
	defer c.catalog.doubt(table, false)
	c.stamps.drop(table)
	// No snapshot has this receipt, so nothing that reads the table is skipped on its word.
	if _, staged.lastWrite, err = c.exec(ctx, renameStatement("table", table, staged.Relation)); err != nil {
		return err
	}
	*target = draft{target: target.target, whole: staged}
	target.declaration, err = c.declarationOf(ctx, staged.Relation)
	return err
}

// declaration is what a table's definition says besides its columns and its rows.
type declaration struct {
	properties []graph.Property
	// comments holds literals by quoted column name, and the table's own under "".
	comments map[string]string
}

// declarationOf returns a table's format, partitioning, comments and the like, but not its place.
func (c *conn) declarationOf(ctx context.Context, table graph.Relation) (declaration, error) {
	rows, err := c.ask(ctx, "show create table %s", table.SQL())
	if err != nil || len(rows) == 0 {
		return declaration{}, err
	}
	return parseDeclaration(parse(diag.Plain(text(rows[0][0])), false).definition()), nil
}

func parseDeclaration(definition diag.Text) declaration {
	d := declaration{comments: map[string]string{}}
	tokens, depth, column := slices.Collect(sqlscan.Tokens(definition.Body)), 0, ""
	for i, token := range tokens {
		switch depth += token.Nesting(); {
		case depth == 0 && token.Is(")"):
			column = ""
		case i == 0:
		case depth == 1 && token.IsName() && (i == 1 || tokens[i-1].Is(",")):
			column = sqlscan.QuoteName(token.Value())
		case token.Kind == sqlscan.String && tokens[i-1].Is("comment"):
			d.comments[column] = token.Text
		}
	}
	_, _, properties := propertyList(definition)
	d.properties = withoutLocation(properties)
	return d
}

// propertyList finds the WITH of a table's definition, which follows its name.
func propertyList(definition diag.Text) (start, end int, properties []graph.Property) {
	tokens, depth, item := slices.Collect(sqlscan.Tokens(definition.Body)), 0, -1
	for i, token := range tokens {
		switch depth += token.Nesting(); {
		case depth == 0 && token.Is("as"):
			return 0, 0, nil
		case depth == 1 && token.Is("(") && i > 0 && tokens[i-1].Is("with") && item < 0:
			start, item = tokens[i-1].Start, i+1
		case item >= 0 && (depth == 0 || depth == 1 && token.Is(",")):
			if i-item < 3 || !tokens[item+1].Is("=") {
				return 0, 0, nil // Trino says what is wrong with it
			}
			properties = append(properties, graph.Property{
				Name: tokens[item].Value(), SQL: definition.Body[tokens[item+2].Start:tokens[i-1].End()], Pos: definition.ErrorAt(tokens[item].Start, "").Pos,
			})
			if item = i + 1; depth == 0 {
				return start, token.End(), properties
			}
		}
	}
	return 0, 0, nil
}

// cutLocation takes the properties that place a table's files out of its definition.
func cutLocation(definition diag.Text) (rest diag.Text, location []graph.Property) {
	start, end, properties := propertyList(definition)
	others := withoutLocation(properties)
	if len(others) == len(properties) {
		return definition, nil
	}
	var out diag.Builder
	out.Append(definition.Slice(0, start))
	out.Append(withClause(others))
	out.Append(definition.Slice(end, len(definition.Body)))
	return out.Text(), slices.DeleteFunc(properties, func(p graph.Property) bool { return !isLocation(p) })
}
