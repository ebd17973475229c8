package history

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

// Table returns the event log of a database.
func Table(database string) graph.Relation {
	return graph.Relation{Database: database, Schema: graph.LedgerSchema, Name: "event_log"}
}

// The values of the column event_type.
const (
	runEvent         = "run"
	nodeEvent        = "node"
	expectationEvent = "expectation"
)

const columns = `run_id varchar, run_started_at timestamp(6), event_type varchar, node_id varchar, relation varchar, name varchar,
	status varchar, started_at timestamp(6), finished_at timestamp(6), rows_written bigint, rows_dropped bigint, table_rows bigint,
	passed bigint, failed bigint, message varchar, details varchar`

// details is what has no column of its own.
type details struct {
	Owner     string   `json:"owner,omitempty"` // first, for ownedBy
	Schedule  string   `json:"schedule,omitempty"`
	Attempt   int      `json:"attempt,omitempty"`
	Warned    int      `json:"warned,omitempty"`
	Skipped   int      `json:"skipped,omitempty"`
	Unchanged int      `json:"unchanged,omitempty"`
	Summary   string   `json:"summary,omitempty"`
	Where     string   `json:"where,omitempty"`
	Method    string   `json:"method,omitempty"`
	Reads     []string `json:"reads,omitempty"`
}

// Create makes the event log of a database that has a ledger, unless it is there.
func Create(ctx context.Context, conn engine.Conn, database string) error {
	table := Table(database)
	if stored, err := conn.Lookup(ctx, table); stored != nil || err != nil {
		return err
	}
	_, err := conn.Run(ctx, diag.Plain("create table if not exists "+table.SQL()+" ("+columns+")"))
	if err == nil {
		conn.Created(graph.Stored{Relation: table})
	}
	return err
}

const (
	// maxStatement is well under the length at which an engine refuses a statement.
	maxStatement = 500_000
	maxMessage   = 4000
)

// Write adds a run to the event log.
func Write(ctx context.Context, conn engine.Conn, database string, run *Run) error {
	rows := eventRows(run)
	for len(rows) > 0 {
		count, size := 0, 0
		for ; count < len(rows) && size < maxStatement; count++ {
			size += len(rows[count])
		}
		if _, err := conn.Run(ctx, diag.Plain("insert into "+Table(database).SQL()+" values "+strings.Join(rows[:count], ",\n"))); err != nil {
			return err
		}
		rows = rows[count:]
	}
	return nil
}

// eventRows puts the run's own row last, since a reader takes only the runs that have one.
func eventRows(run *Run) (rows []string) {
	add := func(kind string, node *Node, cells ...string) {
		rows = append(rows, "("+text(run.ID)+","+instant(run.Started)+","+text(kind)+","+text(node.ID)+","+text(node.Relation)+","+strings.Join(cells, ",")+")")
	}
	const null = "null"
	for i := range run.Nodes {
		node := &run.Nodes[i]
		if node.Unchanged || node.Status == graph.Pass && node.Kind != graph.Source || node.Status == graph.NoOp {
			continue
		}
		if node.Earlier && !node.Status.Failed() {
			continue
		}
		dropped := null
		if len(node.Tallies) > 0 {
			dropped = number(&node.Dropped)
		}
		more := details{Summary: node.Summary, Where: node.Where, Method: node.Method, Reads: node.Reads}
		if node.TableRows != nil {
			more.Owner = run.Owner // a count may outlive its run's own row
		}
		add(nodeEvent, node, text(node.Name), text(string(node.Status)), instant(node.Started), instant(node.Finished), number(node.Rows),
			dropped, number(node.TableRows), null, number(node.Failures), text(node.Message), object(more))
		for _, tally := range node.Tallies {
			add(expectationEvent, node, text(tally.Name), text(string(tally.Action)), instant(node.Started), instant(node.Finished), null,
				null, null, number(&tally.Passed), number(&tally.Failed), null, null)
		}
	}
	counts := run.Counts
	add(runEvent, &Node{}, text(run.Command), text(string(run.Status)), instant(run.Started), instant(run.Finished), null, null, null,
		number(&counts.Passed), number(&counts.Failed), text(run.Message),
		object(details{
			Owner: run.Owner, Schedule: run.Schedule, Attempt: run.Attempt, Warned: counts.Warned, Skipped: counts.Skipped, Unchanged: counts.Unchanged,
			Summary: run.Summary, Where: run.Where,
		}))
	return rows
}

func text(s string) string {
	if s == "" {
		return "null"
	}
	return sqlscan.QuoteString(strings.ToValidUTF8(strings.ReplaceAll(s[:min(len(s), maxMessage)], "\x00", ""), ""))
}

func object(d details) string {
	d.Summary = d.Summary[:min(len(d.Summary), maxMessage)]
	encoded, _ := json.Marshal(d)
	if string(encoded) == "{}" {
		return "null"
	}
	return sqlscan.QuoteString(string(encoded))
}

func number(n *int) string {
	if n == nil {
		return "null"
	}
	return strconv.Itoa(*n)
}

func instant(t time.Time) string {
	if t.IsZero() {
		return "null"
	}
	return t.UTC().Format("timestamp '2006-01-02 15:04:05.000000'")
}

// ownedBy is true of the rows that name an owner, or of all if it is empty.
func ownedBy(owner string) string {
	if owner == "" {
		return "true"
	}
	return "starts_with(details, " + ownerPrefix(owner) + ")"
}

// ownerPrefix returns the literal with which the details of an owner's rows start.
func ownerPrefix(owner string) string {
	encoded, _ := json.Marshal(details{Owner: owner})
	return sqlscan.QuoteString(strings.TrimSuffix(string(encoded), "}"))
}

// runsOf is true of the rows that stand for an owner's runs.
func runsOf(owner string) string { return "event_type = " + text(runEvent) + " and " + ownedBy(owner) }

// Prune deletes an owner's runs that started before oldest, and all but the newest keep. It spares
// each table's last so many row counts, however old.
func Prune(ctx context.Context, conn engine.Conn, database, owner string, oldest time.Time, keep, counts int) error {
	table := Table(database).SQL()
	// A window function would cost ten times as much, in every run.
	rows, err := conn.Run(ctx, diag.Plain("select run_id, run_started_at from "+table+" where "+runsOf(owner)))
	if err != nil {
		return err
	}
	starts := map[any]time.Time{} // a run may be there twice
	for _, row := range rows.Values {
		starts[row[0]], _ = row[1].(time.Time)
	}
	ordered := slices.SortedFunc(maps.Values(starts), time.Time.Compare)
	expired, _ := slices.BinarySearchFunc(ordered, oldest, time.Time.Compare)
	if expired = max(expired, len(ordered)-keep); expired == 0 {
		return nil
	}
	last := ordered[expired-1]
	sql := fmt.Sprintf("delete from %s where run_started_at <= %s and run_id in (select run_id from %[1]s where %[3]s)", table, instant(last), ownedBy(owner))
	if counts > 0 {
		sql += " and (table_rows is null or run_id || node_id not in (select run_id || node_id from " + lastCounts(database, counts) + "))"
	}
	_, err = conn.Run(ctx, diag.Plain(sql))
	return err
}

// Adopt gives an owner the runs that it had under a former name.
func Adopt(ctx context.Context, conn engine.Conn, database, owner, former string) error {
	name, _, _ := strings.Cut(owner, "/")
	formerName, _, _ := strings.Cut(former, "/")
	_, err := conn.Run(ctx, diag.Plain(fmt.Sprintf(
		"update %s set node_id = replace(node_id, %s, %s), details = replace(details, %s, %s) where run_id in (select run_id from %[1]s where %[6]s)",
		Table(database).SQL(), text("."+formerName+"."), text("."+name+"."), ownerPrefix(former), ownerPrefix(owner), runsOf(former))))
	return err
}
