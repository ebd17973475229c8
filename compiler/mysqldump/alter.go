package mysqldump

import (
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
)

func (r *reader) alter(s *ast.AlterTableStmt) error {
	for _, change := range s.Specs {
		// These surround the rows of a table, whose definition may be in another file.
		if change.Tp == ast.AlterTableDisableKeys || change.Tp == ast.AlterTableEnableKeys {
			return nil
		}
	}
	t, err := r.find(s.Table)
	for i := 0; i < len(s.Specs) && err == nil; i++ {
		err = r.change(t, s.Specs[i])
	}
	return err
}

func (r *reader) change(t *table, change *ast.AlterTableSpec) error {
	switch change.Tp {
	case ast.AlterTableOption:
		t.describe(change.Options)
	case ast.AlterTableAddColumns:
		if err := r.extend(t, change.NewColumns, change.NewConstraints); err != nil {
			return err
		}
		t.move(t.columns[len(t.columns)-1], change.Position)
	case ast.AlterTableAddConstraint:
		return r.constrain(t, change.Constraint)
	case ast.AlterTableDropPrimaryKey:
		t.dropKey(primary, false)
	case ast.AlterTableDropIndex:
		t.dropKey(change.Name, false)
	case ast.AlterTableDropForeignKey:
		t.dropKey(change.Name, true)
	case ast.AlterTableRenameTable:
		r.rename(t, r.name(change.NewTable))
	case ast.AlterTableDropColumn, ast.AlterTableRenameColumn, ast.AlterTableModifyColumn, ast.AlterTableChangeColumn:
		return r.changeColumn(t, change)
	}
	return nil
}

func (r *reader) changeColumn(t *table, change *ast.AlterTableSpec) error {
	from, to := change.OldColumnName, change.NewColumnName
	if len(change.NewColumns) > 0 {
		if to = change.NewColumns[0].Name; from == nil {
			from = to
		}
	}
	c := t.column(from.Name.O)
	switch {
	case c == nil && change.IfExists:
		return nil
	case c == nil:
		return r.noColumn(t, from.Name.O)
	case to == nil:
		t.columns = slices.DeleteFunc(t.columns, func(other *column) bool { return other == c })
		t.keys = slices.DeleteFunc(t.keys, func(k *key) bool { return slices.Contains(k.columns, c) })
		return nil
	}
	if c.name != to.Name.O {
		r.eachKeyTo(t, func(k *key) {
			if i := slices.IndexFunc(k.parentColumns, func(name string) bool { return strings.EqualFold(name, c.name) }); i >= 0 {
				k.parentColumns[i] = to.Name.O
			}
		})
	}
	if c.name = to.Name.O; len(change.NewColumns) == 0 {
		return nil
	}
	t.move(c, change.Position)
	return r.fill(t, c, change.NewColumns[0])
}

func (t *table) move(c *column, position *ast.ColumnPosition) {
	if position == nil || position.Tp == ast.ColumnPositionNone {
		return
	}
	t.columns = slices.DeleteFunc(t.columns, func(other *column) bool { return other == c })
	at := 0
	if position.Tp == ast.ColumnPositionAfter {
		at = slices.Index(t.columns, t.column(position.RelativeColumn.Name.O)) + 1
	}
	t.columns = slices.Insert(t.columns, at, c)
}

func (r *reader) rename(t *table, to tableName) {
	r.eachKeyTo(t, func(k *key) { k.parent = &to })
	delete(r.tables, t.name)
	t.name, r.tables[to] = to, t
}

func (r *reader) eachKeyTo(parent *table, visit func(*key)) {
	for _, t := range r.tables {
		for _, k := range t.keys {
			if k.parent != nil && *k.parent == parent.name {
				visit(k)
			}
		}
	}
}
