package trino

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/engine"
)

// query is a statement that the coordinator has given an ID. It starts with the first poll.
type query struct {
	client  *client
	session *session
	sql     diag.Text
	id      string
	next    string // the address to poll; empty at the end

	columns []column
	rows    graph.Rows
	percent atomic.Int32 // negative until the coordinator knows
}

// answer is one of the coordinator's replies about a query.
type answer struct {
	ID      string `json:"id"`
	Next    string `json:"nextUri"`
	Columns []struct {
		Name      string    `json:"name"`
		Signature signature `json:"typeSignature"`
	} `json:"columns"`
	Data        [][]any  `json:"data"`
	UpdateCount *int     `json:"updateCount"`
	Error       *failure `json:"error"`
	Stats       struct {
		Percent *float64 `json:"progressPercentage"`
	} `json:"stats"`
}

func (c *client) submit(ctx context.Context, s *session, sql diag.Text) (*query, error) {
	q := &query{client: c, session: s, sql: sql}
	if err := q.step(ctx, http.MethodPost, c.base.JoinPath("v1", "statement").String(), sql.Body); err != nil {
		return nil, err
	}
	return q, nil
}

// finish runs the query to its end. The server holds each poll until it has news, so the client
// never sleeps.
func (q *query) finish(ctx context.Context) (*graph.Rows, error) {
	q.percent.Store(-100)
	defer engine.GaugeIn(ctx).Track(func() float64 { return float64(q.percent.Load()) / 100 })()
	for q.next != "" {
		if err := q.step(ctx, http.MethodGet, q.next, ""); err != nil {
			q.cancel()
			return nil, err
		}
	}
	return &q.rows, nil
}

// cancel stops the query on the cluster. If that fails, the coordinator drops it for want of polls.
func (q *query) cancel() {
	if q.next == "" {
		return
	}
	ctx, stop := context.WithTimeout(context.Background(), 3*time.Second)
	defer stop()
	_, _, _ = q.client.send(ctx, http.MethodDelete, q.next, q.session.header(), "")
	q.next = ""
}

func (q *query) step(ctx context.Context, method, address, body string) error {
	header, text, err := q.client.send(ctx, method, address, q.session.header(), body)
	if err != nil {
		return err
	}
	q.session.update(header)
	return q.take(text)
}

func (q *query) take(text []byte) error {
	var a answer
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(&a)
	if err != nil || a.ID == "" {
		return q.garbled()
	}
	if q.id, q.next = a.ID, a.Next; a.Error != nil && strings.HasPrefix(a.Error.Message, "Insufficient active worker nodes") {
		return q.client.markDown(a.Error.explain(diag.Text{}))
	} else if a.Error != nil {
		return a.Error.explain(q.sql)
	}
	if percent := a.Stats.Percent; percent != nil {
		q.percent.Store(int32(*percent))
	}
	if q.columns == nil {
		for _, c := range a.Columns {
			q.columns = append(q.columns, columnOf(c.Signature))
			q.rows.Fields = append(q.rows.Fields, graph.Field{Name: c.Name, Type: q.columns[len(q.columns)-1].sqlType})
		}
	}
	for _, row := range a.Data {
		if len(row) != len(q.columns) {
			return q.garbled()
		}
		for i, cell := range row {
			row[i] = q.columns[i].read(cell)
		}
	}
	q.rows.Values = append(q.rows.Values, a.Data...)
	if a.UpdateCount != nil && len(q.rows.Values) == 0 && a.Next == "" {
		q.rows = graph.Rows{Fields: []graph.Field{{Name: "rows", Type: "BIGINT"}}, Values: [][]any{{*a.UpdateCount}}}
	}
	return nil
}

func (q *query) garbled() error {
	return diag.Errorf(q.client.pos, "the server at %s does not answer as Trino does", q.client.base.Host).WithHint("check the target's host and port")
}

// failure is Trino's account of a failed query.
type failure struct {
	Message  string `json:"message"`
	Name     string `json:"errorName"`
	Location *struct {
		Line   int `json:"lineNumber"`
		Column int `json:"columnNumber"`
	} `json:"errorLocation"`
	Thrown *exception `json:"failureInfo"`
}

// exception is the Java exception behind a failure.
type exception struct {
	Type  string     `json:"type"`
	Cause *exception `json:"cause"`
}

func (f *failure) Error() string { return f.Name }

// Is tells the failures that may pass, and those about something missing.
func (f *failure) Is(target error) bool {
	if target == engine.ErrMissing {
		return slices.Contains([]string{"TABLE_NOT_FOUND", "SCHEMA_NOT_FOUND", "CATALOG_NOT_FOUND", "FUNCTION_NOT_FOUND"}, f.Name)
	}
	return target == engine.ErrTransient && (f.lostTask() || f.lostCommit() || slices.Contains([]string{
		"NO_NODES_AVAILABLE", "SERVER_STARTING_UP", "SERVER_SHUTTING_DOWN", "ABANDONED_QUERY", "QUERY_QUEUE_FULL",
		"CLUSTER_OUT_OF_MEMORY", "GENERIC_INSUFFICIENT_RESOURCES", "HIVE_METASTORE_ERROR", "ICEBERG_FILESYSTEM_ERROR",
	}, f.Name))
}

// lostTask reports a worker that went away, whose work another can do.
func (f *failure) lostTask() bool {
	return slices.Contains([]string{
		"REMOTE_TASK_ERROR", "REMOTE_TASK_MISMATCH", "REMOTE_HOST_GONE", "ABANDONED_TASK",
		"PAGE_TRANSPORT_ERROR", "PAGE_TRANSPORT_TIMEOUT", "TOO_MANY_REQUESTS_FAILED",
	}, f.Name)
}

// lostCommit reports a write that may have lost the race for its table to another.
func (f *failure) lostCommit() bool {
	// Trino passes some of Iceberg's exceptions on as internal errors.
	for e := f.Thrown; e != nil; e = e.Cause {
		if strings.HasSuffix(e.Type, ".CommitFailedException") || strings.HasSuffix(e.Type, ".CommitStateUnknownException") {
			return true
		}
	}
	return f.Name == "ICEBERG_COMMIT_ERROR" || f.Name == "TRANSACTION_CONFLICT"
}

// raced reports a failure that another's work on the same table can cause: a lost commit, or a
// file, a snapshot or an entry of the metastore that has gone or is not yet whole.
func (f *failure) raced() bool {
	return f.lostCommit() || f.Name == "GENERIC_INTERNAL_ERROR" || strings.HasPrefix(f.Name, "ICEBERG_") || strings.HasPrefix(f.Name, "HIVE_")
}

// lostName reports a name that is taken, which IF NOT EXISTS does not rule out in a race.
func (f *failure) lostName() bool { return strings.HasSuffix(f.Name, "ALREADY_EXISTS") }

// failedAs reports whether err is Trino's, and passes the test.
func failedAs(err error, test func(*failure) bool) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && test(f)
}

// explain turns the failure into a message at the user's line.
func (f *failure) explain(sql diag.Text) error {
	message, text := &diag.Message{}, f.Message
	if at := f.Location; at != nil {
		message = sql.ErrorAt(offsetOf(sql.Body, at.Line, at.Column), "")
		if place, rest, found := strings.Cut(text, ": "); found && strings.HasPrefix(place, "line ") {
			text = rest
		}
	}
	message.Text, message.Cause = f.Name+": "+text, f
	switch {
	case f.Name == "SYNTAX_ERROR":
		message.Hint = "check the SQL just before this point; `xform compile` shows the whole query"
	case f.Name == "COLUMN_TYPE_UNKNOWN" || strings.Contains(text, "Type not supported for Iceberg"):
		message.Hint = "cast the column to a type that Iceberg stores, such as varchar or integer"
	case f.Name == "QUERY_TEXT_TOO_LARGE":
		message.Hint = "split the model, or raise query.max-length on the coordinator"
	case f.Name == "PERMISSION_DENIED" && strings.Contains(text, graph.LedgerSchema):
		message.Hint = "xform keeps its ledger in the catalog's schema " + graph.LedgerSchema + ": have that created, with the right to create and write tables in it"
	case errors.Is(f, engine.ErrTransient):
		message.Hint = "the cluster may recover: run again; what was published is intact"
	}
	return message
}

// offsetOf finds a place that is counted from 1, in lines and characters.
func offsetOf(text string, line, column int) int {
	offset := 0
	for ; line > 1; line-- {
		end := strings.IndexByte(text[offset:], '\n')
		if end < 0 {
			break
		}
		offset += end + 1
	}
	for ; column > 1 && offset < len(text); column-- {
		_, size := utf8.DecodeRuneInString(text[offset:])
		offset += size
	}
	return offset
}
