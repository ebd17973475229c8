package mysqldump

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"xform/compiler/diag"
)

type tableName struct{ database, table string }

type table struct {
	name    tableName
	order   int
	comment string
	columns []*column
	keys    []*key
}

type column struct {
	name, sqlType, comment string
	required               bool
}

// key is a primary, unique or foreign key.
type key struct {
	name    string
	columns []*column
	// parent is the table that a foreign key points at, and parentColumns its columns.
	parent        *tableName
	parentColumns []string
}

const primary = "PRIMARY"

func (t *table) column(name string) *column {
	if i := slices.IndexFunc(t.columns, func(c *column) bool { return strings.EqualFold(c.name, name) }); i >= 0 {
		return t.columns[i]
	}
	return nil
}

func (t *table) dropKey(name string, foreign bool) {
	t.keys = slices.DeleteFunc(t.keys, func(k *key) bool { return strings.EqualFold(k.name, name) && (k.parent != nil) == foreign })
}

func (r *reader) create(s *ast.CreateTableStmt) error {
	name := r.name(s.Table)
	if s.IfNotExists && r.tables[name] != nil {
		return nil
	}
	if s.ReferTable != nil {
		original, err := r.find(s.ReferTable)
		if err == nil {
			r.define(name).imitate(original)
		}
		return err
	}
	t := r.define(name)
	if s.Select != nil {
		r.Warnings.Add(diag.Warnf(r.pos(), "the columns of %s come from a query, so they are left out", name.table))
		return nil
	}
	t.describe(s.Options)
	return r.extend(t, s.Cols, s.Constraints)
}

// imitate copies the columns and the keys, but no foreign key, as CREATE TABLE LIKE does.
func (t *table) imitate(original *table) {
	t.comment = original.comment
	for _, c := range original.columns {
		t.columns = append(t.columns, new(*c))
	}
	for _, k := range original.keys {
		if k.parent != nil {
			continue
		}
		copied := &key{name: k.name}
		for _, c := range k.columns {
			copied.columns = append(copied.columns, t.column(c.name))
		}
		t.keys = append(t.keys, copied)
	}
}

func (t *table) describe(options []*ast.TableOption) {
	for _, option := range options {
		if option.Tp == ast.TableOptionComment {
			t.comment = option.StrValue
		}
	}
}

func (r *reader) extend(t *table, columns []*ast.ColumnDef, constraints []*ast.Constraint) error {
	var errs diag.List
	for _, definition := range columns {
		if t.column(definition.Name.Name.O) != nil {
			return diag.Errorf(r.pos(), "%s has two columns named %s", t.name.table, definition.Name.Name.O)
		}
		c := &column{name: definition.Name.Name.O}
		t.columns = append(t.columns, c)
		errs.Add(r.fill(t, c, definition))
	}
	for _, constraint := range constraints {
		errs.Add(r.constrain(t, constraint))
	}
	return errs.Err()
}

// fill gives a column all of a definition but its name.
func (r *reader) fill(t *table, c *column, definition *ast.ColumnDef) error {
	inPrimaryKey := slices.ContainsFunc(t.keys, func(k *key) bool { return k.name == primary && slices.Contains(k.columns, c) })
	var exact bool
	c.comment, c.required = "", inPrimaryKey
	if c.sqlType, exact = duckDBType(definition.Tp); !exact {
		r.Warnings.Add(diag.Warnf(r.pos(), "no type of DuckDB holds every %s, so %s.%s is a %s", definition.Tp.CompactStr(), t.name.table, c.name, c.sqlType))
	}
	var errs diag.List
	own := []*ast.IndexPartSpecification{{Column: definition.Name}}
	for _, option := range definition.Options {
		switch option.Tp {
		case ast.ColumnOptionNotNull:
			c.required = true
		case ast.ColumnOptionComment:
			if text, ok := option.Expr.(ast.ValueExpr); ok {
				c.comment = text.GetString()
			}
		case ast.ColumnOptionPrimaryKey:
			errs.Add(r.constrain(t, &ast.Constraint{Tp: ast.ConstraintPrimaryKey, Keys: own}))
		case ast.ColumnOptionUniqKey:
			errs.Add(r.constrain(t, &ast.Constraint{Tp: ast.ConstraintUniq, Keys: own}))
		case ast.ColumnOptionReference:
			errs.Add(r.constrain(t, &ast.Constraint{Tp: ast.ConstraintForeignKey, Keys: own, Refer: option.Refer}))
		}
	}
	return errs.Err()
}

func (r *reader) constrain(t *table, constraint *ast.Constraint) error {
	k := &key{name: constraint.Name}
	switch constraint.Tp {
	case ast.ConstraintPrimaryKey:
		k.name = primary
	case ast.ConstraintUniq, ast.ConstraintUniqKey, ast.ConstraintUniqIndex:
	case ast.ConstraintForeignKey:
		parent := constraint.Refer.Table
		k.parent = &tableName{cmp.Or(parent.Schema.O, t.name.database), parent.Name.O}
		for _, part := range constraint.Refer.IndexPartSpecifications {
			if part.Column != nil {
				k.parentColumns = append(k.parentColumns, part.Column.Name.O)
			}
		}
	default:
		return nil
	}
	for _, part := range constraint.Keys {
		if part.Column == nil {
			r.Warnings.Add(diag.Warnf(r.pos(), "a key of %s holds an expression, so it gets no test", t.name.table))
			return nil
		}
		c := t.column(part.Column.Name.O)
		if c == nil {
			return r.noColumn(t, part.Column.Name.O)
		}
		k.columns, c.required = append(k.columns, c), c.required || k.name == primary
	}
	if k.name == "" && k.parent == nil {
		k.name = k.columns[0].name
	}
	t.keys = append(t.keys, k)
	return nil
}

func (r *reader) noColumn(t *table, name string) error {
	var names []string
	for _, c := range t.columns {
		names = append(names, c.name)
	}
	return diag.Errorf(r.pos(), "%s has no column %s", t.name.table, name).WithSuggestion(name, names)
}
