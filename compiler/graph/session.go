package graph

import (
	"context"

	"xform/compiler/diag"
	"xform/compiler/sqlscan"
)

// Session is the database as a template or a test sees it: one connection, with whatever its
// open transaction has written.
type Session interface {
	// Query runs a script and returns the rows of its last statement. An error points at the
	// place in the user's files that the text came from.
	Query(ctx context.Context, script diag.Text) (*Rows, error)
	// Lookup returns the table or view of that name in any letter case, or nil.
	Lookup(ctx context.Context, relation Relation) (*Stored, error)
	// List returns the tables and views of a schema.
	List(ctx context.Context, database, schema string) ([]Stored, error)
	// Describe returns the columns of a query without running it.
	Describe(ctx context.Context, query diag.Text) ([]Field, error)
}

// Stored is a relation that exists, spelled as the database has it.
type Stored struct {
	Relation Relation
	IsView   bool
}

// Field is a column of a result or of a stored relation.
type Field struct {
	Name string
	Type string // as the engine spells it, such as DECIMAL(18,2)
}

// Rows is a whole result. A cell is nil, bool, int, *big.Int, float64, value.Decimal, string,
// time.Time (its Field's type tells a date from a time), time.Duration, *value.List or *value.Dict.
type Rows struct {
	Fields []Field
	Values [][]any
}

// Fields returns the columns of a relation, and none if it does not exist.
func Fields(ctx context.Context, session Session, relation Relation) ([]Field, error) {
	if stored, err := session.Lookup(ctx, relation); stored == nil {
		return nil, err
	}
	return session.Describe(ctx, diag.Plain("select * from "+relation.SQL()))
}

// FindField returns the index of the field of that name in any letter case, or -1.
func FindField(fields []Field, name string) int {
	name = FoldName(name)
	for i, field := range fields {
		if len(field.Name) == len(name) && FoldName(field.Name) == name {
			return i
		}
	}
	return -1
}

// ColumnSQL returns what a user wrote for a column as SQL: quoted if it is the name of one of
// fields, and otherwise as it is, for it may be an expression.
func ColumnSQL(fields []Field, name string) string {
	if i := FindField(fields, name); i >= 0 {
		return sqlscan.QuoteName(fields[i].Name)
	}
	return name
}
