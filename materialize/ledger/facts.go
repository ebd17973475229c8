package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

// Facts is what runs have learnt that only saves later work, as JSON by key. They are stored
// once, at the end of a run, so a reader must not be misled by a missing or an older one.
// It is safe for concurrent use.
type Facts struct {
	database string // empty where they cannot be stored

	mu      sync.Mutex
	values  map[string]string
	changed map[string]bool
}

func (f *Facts) read(ctx context.Context, conn engine.Conn, database string) error {
	query := "select key, details from " + table(database, "facts")
	if !conn.Syntax().Traits().Transactions {
		query = fmt.Sprintf("select key, max_by(details, sequence) from %s group by key having max_by(details, sequence) <> ''", table(database, "facts"))
	}
	rows, err := conn.Run(ctx, diag.Plain(query))
	if err != nil {
		return err
	}
	for _, row := range rows.Values {
		f.values[graph.CellText(row[0], "")] = graph.CellText(row[1], "")
	}
	return nil
}

// Get decodes the fact under key into target, and reports whether there is one.
func (f *Facts) Get(key string, target any) bool {
	f.mu.Lock()
	text, ok := f.values[key]
	f.mu.Unlock()
	return ok && json.Unmarshal([]byte(text), target) == nil
}

// Keys returns the keys that start with prefix, in no order.
func (f *Facts) Keys(prefix string) (keys []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for key := range f.values {
		if strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Put sets the fact under key, or with a nil fact removes it.
func (f *Facts) Put(key string, fact any) {
	text, err := json.Marshal(fact)
	f.mu.Lock()
	defer f.mu.Unlock()
	old, exists := f.values[key]
	switch {
	case fact == nil || err != nil:
		if !exists {
			return
		}
		delete(f.values, key)
	case old == string(text):
		return
	default:
		f.values[key] = string(text)
	}
	f.changed[key] = f.changed[key] || exists
}

// Facts travel as one string, which an engine splits far faster than it would parse as many rows.
const between, within = "\x1e", "\x1f"

func lines(joined string) string {
	return fmt.Sprintf("unnest(split(%s, '%s')) as t(line)", sqlscan.QuoteString(joined), between)
}

func (f *Facts) insertion(joined, more string) string {
	return fmt.Sprintf("insert into %s select split_part(line, '%s', 1), split_part(line, '%[2]s', 2)%[3]s from %[4]s", table(f.database, "facts"), within, more, lines(joined))
}

// append writes the changed facts after the earlier ones. One that is gone has no details.
func (f *Facts) append(ctx context.Context, conn engine.Conn, sequence int) error {
	var fresh []string
	for key := range f.changed {
		text := f.values[key]
		if len(text) > maxStatement {
			text = ""
		}
		if !strings.ContainsAny(key, between+within) {
			fresh = append(fresh, key+within+text)
		}
	}
	if f.database == "" || fresh == nil {
		return nil
	}
	for _, joined := range inStatements(fresh, between) {
		if err := runAll(ctx, conn, f.insertion(joined, fmt.Sprint(", ", sequence))); err != nil {
			return err
		}
	}
	compact(ctx, conn, relation(f.database, "facts"), "key", "true", "details = ''")
	return nil
}

// save writes the changed facts inside conn's transaction.
func (f *Facts) save(ctx context.Context, conn engine.Conn) error {
	var old, fresh []string
	for key, stored := range f.changed {
		if stored {
			old = append(old, key)
		}
		if text, ok := f.values[key]; ok && !strings.ContainsAny(key, between+within) {
			fresh = append(fresh, key+within+text)
		}
	}
	var statements []string
	if len(old) > 0 {
		statements = append(statements, fmt.Sprintf("delete from %s where key in (select line from %s)", table(f.database, "facts"), lines(strings.Join(old, between))))
	}
	if len(fresh) > 0 {
		statements = append(statements, f.insertion(strings.Join(fresh, between), ""))
	}
	return runAll(ctx, conn, statements...)
}

func runAll(ctx context.Context, conn engine.Conn, statements ...string) error {
	for _, statement := range statements {
		if _, err := conn.Run(ctx, diag.Plain(statement)); err != nil {
			return err
		}
	}
	return nil
}
