package sparksql

import (
	"database/sql"
	"encoding/hex"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/duckdb/duckdb-go/v2"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// recorded is a case of testdata/cases, which record.py describes.
type recorded struct {
	place, sql                      string
	want, lenient                   string // with ANSI mode and without
	refused, valuesOnly, duckDBOnly bool
}

func readCases(t testing.TB, path string) []recorded {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var cases []recorded
	for i, line := range strings.Split(string(content), "\n") {
		if want, found := strings.CutPrefix(line, "  => "); found {
			cases[len(cases)-1].want, cases[len(cases)-1].lenient = want, want
		} else if want, found := strings.CutPrefix(line, "  ~> "); found {
			cases[len(cases)-1].lenient = want
		} else if line != "" && !strings.HasPrefix(line, "#") {
			c := recorded{place: fmt.Sprintf("%s:%d", filepath.Base(path), i+1)}
			line, c.refused = strings.CutPrefix(line, "refused: ")
			line, c.duckDBOnly = strings.CutPrefix(line, "duckdb: ")
			c.sql, c.valuesOnly = strings.CutPrefix(line, "values: ")
			cases = append(cases, c)
		}
	}
	return cases
}

func caseFiles(t testing.TB) []string {
	t.Helper()
	paths, err := filepath.Glob("testdata/cases/*.txt")
	if err != nil || paths == nil {
		t.Fatal("no cases", err)
	}
	return paths
}

var (
	queryStart = regexp.MustCompile(`(?i)^(select|with|from|values|\(select) `)
	operand    = regexp.MustCompile(`«(.*?)»`)
	typeDetail = regexp.MustCompile(`"`)
)

// queries returns the case as written, and with its marked operands as columns, whose types the
// translator cannot see.
func (c recorded) queries() []string {
	if queryStart.MatchString(c.sql) {
		return []string{c.sql}
	}
	queries := []string{"select " + operand.ReplaceAllString(c.sql, "$1") + " as v"}
	var columns []string
	hidden := operand.ReplaceAllStringFunc(c.sql, func(marked string) string {
		name := "c" + strconv.Itoa(len(columns))
		columns = append(columns, strings.Trim(marked, "«»")+" as "+name)
		return name
	})
	if columns != nil {
		queries = append(queries, "select "+hidden+" as v from (select "+strings.Join(columns, ", ")+")")
	}
	return queries
}

func openDuckDB(t testing.TB) *sql.DB {
	t.Helper()
	db, err := sql.Open("duckdb", "?threads=1")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	// No result may depend on the session's zone.
	if _, err := db.Exec("set global TimeZone = 'Asia/Tokyo'"); err != nil {
		t.Fatal(err)
	}
	return db
}

// translate needs a database only for DuckDB's dialect.
func translate(db *sql.DB, query string, dialect Dialect) (string, error) {
	q, err := ParseQuery(diag.Plain(query), dialect)
	if err != nil {
		return "", err
	}
	sql, err := q.Render(func(r Read) (string, error) { return dotted(r.Name), nil }, describer(db))
	return sql.Body, err
}

func describer(db *sql.DB) graph.Describe {
	return func(query diag.Text) (fields []graph.Field, _ error) {
		rows, err := db.Query("describe (" + query.Body + ")")
		if err != nil {
			return nil, err
		}
		defer rows.Close()
		for rows.Next() {
			var f graph.Field
			if err := rows.Scan(&f.Name, &f.Type, new(any), new(any), new(any), new(any)); err != nil {
				return nil, err
			}
			fields = append(fields, f)
		}
		return fields, rows.Err()
	}
}

func createTables(t testing.TB, db *sql.DB) {
	t.Helper()
	for _, table := range readCases(t, "testdata/tables.txt") {
		name, query, _ := strings.Cut(table.sql, ": ")
		translated, err := translate(db, query, DuckDB)
		if err == nil {
			_, err = db.Exec("create table " + name + " as " + translated)
		}
		if err != nil {
			t.Fatal(name, err)
		}
	}
}

func TestResultsAreSparks(t *testing.T) {
	db := openDuckDB(t)
	createTables(t, db)
	for _, path := range caseFiles(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			for _, c := range readCases(t, path) {
				for _, query := range c.queries() {
					for dialect, want := range map[Dialect]string{DuckDB | ANSI: c.want, DuckDB: c.lenient} {
						got, err := run(db, query, dialect, queryStart.MatchString(c.sql))
						if !c.agrees(got, err, want) {
							t.Errorf("%s: %s (ANSI: %v)\n got %s %v\nwant %s", c.place, query, dialect != DuckDB, got, err, want)
						}
					}
				}
			}
		})
	}
}

func (c recorded) agrees(got string, err error, want string) bool {
	switch {
	case want == "error", c.refused:
		return err != nil
	case err != nil:
		return false
	case c.valuesOnly:
		_, gotRows, _ := strings.Cut(got, " | ")
		_, wantRows, _ := strings.Cut(want, " | ")
		return gotRows == wantRows
	}
	return got == want
}

// run prints a result as record.py does.
func run(db *sql.DB, query string, dialect Dialect, named bool) (string, error) {
	translated, err := translate(db, query, dialect)
	if err != nil {
		return "", err
	}
	rows, err := db.Query(translated)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	columns, _ := rows.ColumnTypes()
	header := mapped(columns, func(column *sql.ColumnType) string {
		sqlType := typeDetail.ReplaceAllString(column.DatabaseTypeName(), "")
		if named {
			return column.Name() + " " + sqlType
		}
		return sqlType
	})
	var lines []string
	for rows.Next() {
		cells := mapped(columns, func(*sql.ColumnType) any { return new(any) })
		if err := rows.Scan(cells...); err != nil {
			return "", err
		}
		lines = append(lines, strings.Join(mapped(cells, func(cell any) string { return show(*cell.(*any)) }), ", "))
	}
	if !strings.Contains(query, "ORDER BY") {
		slices.Sort(lines)
	}
	return strings.Join(append([]string{strings.Join(header, ", ")}, lines...), " | "), rows.Err()
}

func show(cell any) string {
	switch v := cell.(type) {
	case nil:
		return "NULL"
	case string:
		return "'" + strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`, "\x00", `\0`).Replace(v) + "'"
	case []byte:
		return "x" + hex.EncodeToString(v)
	case float32:
		return show(float64(v))
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return strings.ToLower(strings.TrimPrefix(fmt.Sprint(v), "+"))
		}
		return fmt.Sprintf("%.12g", v+0)
	case duckdb.Decimal:
		return v.String()
	case time.Time:
		return strings.TrimSuffix(strings.TrimSuffix(v.UTC().Format("2006-01-02 15:04:05.000000"), ".000000"), " 00:00:00")
	case duckdb.Interval:
		return show(float64(v.Days)*86400+float64(v.Micros)/1e6) + "s"
	case []any:
		return "[" + strings.Join(mapped(v, show), ", ") + "]"
	case map[string]any:
		var fields []string
		for name, value := range v {
			fields = append(fields, name+": "+show(value))
		}
		return "{" + strings.Join(slices.Sorted(slices.Values(fields)), ", ") + "}"
	case duckdb.OrderedMap:
		entries := map[string]any{}
		for i, key := range v.Keys() {
			entries[show(key)] = v.Values()[i]
		}
		return show(entries)
	}
	return fmt.Sprint(cell)
}
