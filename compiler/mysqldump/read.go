// Package mysqldump turns the schema in a MySQL or TiDB dump into sources with typed columns and
// tests of their keys.
package mysqldump

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/mysql"
	_ "github.com/pingcap/tidb/pkg/parser/test_driver" // the parser's own values for literals
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"xform/compiler/diag"
)

// maxStatementTokens bounds a definition, and with it how deeply the parser's trees nest.
const maxStatementTokens = 200_000

// Schema is the tables of one or more dumps. The zero value is empty.
type Schema struct {
	Warnings diag.List

	tables map[tableName]*table
	made   int // counts the tables ever defined
}

// reader reads one file into a schema.
type reader struct {
	*Schema
	*scanner
	parser *parser.Parser
	// used is the database of the last USE, and fallback the one for a dump that names none.
	used, fallback string
	tokens         []token // of the statement being read
}

// Read adds the tables of a dump. Those for which it names no database belong to database.
// The error lists all that is wrong.
func (s *Schema) Read(path string, in io.Reader, database string) error {
	if s.tables == nil {
		s.tables = map[tableName]*table{}
	}
	decoded := transform.NewReader(in, unicode.BOMOverride(transform.Nop))
	r := &reader{Schema: s, scanner: newScanner(path, decoded), parser: parser.New(), fallback: database}
	var errs diag.List
	for r.tokens = r.statement(); r.tokens != nil && r.err == nil; r.tokens = r.statement() {
		errs.Add(r.read())
	}
	if errs.Add(r.err); len(errs) == 0 {
		return nil
	}
	return errs // in the file's order, which their offsets do not give
}

// pos returns where the statement being read starts.
func (r *reader) pos() diag.Pos {
	first, _, _ := strings.Cut(join(r.tokens[:min(len(r.tokens), 40)]), "\n")
	return r.at(r.tokens[0].line, first)
}

func (r *reader) read() error {
	tokens := r.tokens
	if tokens[0].is("use") && len(tokens) > 1 {
		r.used = tokens[1].name()
		return nil
	}
	kind := slices.IndexFunc(tokens, func(t token) bool {
		return t.is("table", "tables", "view", "index", "database", "schema", "trigger", "procedure", "function", "event", "sequence", "user", "role", "policy", "group")
	})
	switch {
	case kind < 0 || kind+1 == len(tokens) || tokens[kind-1].is("temporary"):
	case tokens[kind].is("database", "schema") && tokens[0].is("drop"):
		for name := range r.tables {
			if name.database == tokens[len(tokens)-1].name() {
				delete(r.tables, name)
			}
		}
	case len(tokens) > maxStatementTokens:
		return diag.Errorf(r.pos(), "this statement has more than %d words and symbols", maxStatementTokens)
	case tokens[kind].is("view") && !tokens[0].is("drop"):
		r.view(tokens[kind:])
	case tokens[kind].is("table", "tables", "view", "index"):
		statement, err := r.parse(simplify(slices.Clone(tokens)))
		if err != nil {
			return err
		}
		return r.apply(statement)
	}
	return nil
}

func (r *reader) parse(tokens []token) (ast.StmtNode, error) {
	sql := join(tokens)
	r.parser.SetSQLMode(mysql.ModeNone)
	statement, err := r.parser.ParseOneStmt(sql, "", "")
	if err == nil {
		return statement, nil
	}
	// A dump made with --compatible=ansi puts names in double quotes.
	r.parser.SetSQLMode(mysql.ModeANSIQuotes)
	if statement, err := r.parser.ParseOneStmt(sql, "", ""); err == nil {
		return statement, nil
	}
	var line, column int
	problem, lines := err.Error(), strings.Split(sql, "\n")
	if _, scanErr := fmt.Sscanf(problem, "line %d column %d", &line, &column); scanErr != nil || line < 1 || line > len(lines) {
		return nil, diag.Errorf(r.pos(), "this statement cannot be read: %s", problem).WithHint("mend or remove it")
	}
	_, near, _ := strings.Cut(problem, `near "`)
	near, _, _ = strings.Cut(near, "\n")
	near = strings.TrimSuffix(strings.TrimSpace(near), `"`)
	pos := r.at(tokens[0].line+line-1, lines[line-1]).Add(max(0, strings.Index(lines[line-1], near)))
	return nil, diag.Errorf(pos, "this is not MySQL that TiDB's parser knows").WithHint("mend or remove this part; only names, types, keys and comments are used")
}

func (r *reader) name(table *ast.TableName) tableName {
	return tableName{cmp.Or(table.Schema.O, r.used, r.database, r.fallback), table.Name.O}
}

func (r *reader) find(name *ast.TableName) (*table, error) {
	if t := r.tables[r.name(name)]; t != nil {
		return t, nil
	}
	return nil, diag.Errorf(r.pos(), "the table %s has not been created", name.Name.O).WithHint("dump the schema too, not only the rows")
}

func (r *reader) define(name tableName) *table {
	r.made++
	r.tables[name] = &table{name: name, order: r.made}
	return r.tables[name]
}

func (r *reader) apply(statement ast.StmtNode) error {
	switch s := statement.(type) {
	case *ast.CreateTableStmt:
		return r.create(s)
	case *ast.AlterTableStmt:
		return r.alter(s)
	case *ast.DropTableStmt:
		for _, name := range s.Tables {
			delete(r.tables, r.name(name))
		}
	case *ast.RenameTableStmt:
		for _, pair := range s.TableToTables {
			t, err := r.find(pair.OldTable)
			if err != nil {
				return err
			}
			r.rename(t, r.name(pair.NewTable))
		}
	case *ast.CreateIndexStmt:
		t, err := r.find(s.Table)
		if err != nil || s.KeyType != ast.IndexKeyTypeUnique {
			return err
		}
		return r.constrain(t, &ast.Constraint{Tp: ast.ConstraintUniq, Name: s.IndexName, Keys: s.IndexPartSpecifications})
	case *ast.DropIndexStmt:
		t, err := r.find(s.Table)
		if err == nil {
			t.dropKey(s.IndexName, false)
		}
		return err
	}
	return nil
}
