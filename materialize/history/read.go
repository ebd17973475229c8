package history

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

// Query chooses runs from the event log.
type Query struct {
	Limit int    // the newest so many
	ID    string // the start of a run's ID
	Owner string // as in Run; empty for any
	// Bare leaves out the runs' nodes.
	Bare bool
}

// Read returns runs from a database's event log, newest first. A database with no log has none.
// Like every reader, it takes a row that a repeated write has doubled for one.
func Read(ctx context.Context, conn engine.Conn, database string, query Query) ([]*Run, error) {
	table := Table(database)
	if stored, err := conn.Lookup(ctx, table); stored == nil {
		return nil, err
	}
	sql := fmt.Sprintf("select distinct * from %s where %s and starts_with(run_id, %s) order by run_started_at desc limit %d",
		table.SQL(), runsOf(query.Owner), sqlscan.QuoteString(query.ID), query.Limit)
	if !query.Bare {
		sql = fmt.Sprintf("select distinct * from %s where run_id in (select run_id from (%s) as runs) order by run_started_at desc, event_type desc, finished_at", table.SQL(), sql)
	}
	rows, err := conn.Run(ctx, diag.Plain(sql))
	if err != nil {
		return nil, err
	}
	var runs []*Run
	byID, places := map[string]*Run{}, map[[2]string]int{}
	for _, cells := range rows.Values {
		e := readEvent(cells)
		switch run, key := byID[e.run], [2]string{e.run, e.node.ID}; {
		case e.kind == runEvent && run == nil:
			byID[e.run] = e.asRun()
			runs = append(runs, byID[e.run])
		case run == nil:
		case e.kind == nodeEvent:
			places[key], run.Nodes = len(run.Nodes), append(run.Nodes, e.node)
		case e.kind == expectationEvent && places[key] < len(run.Nodes):
			node := &run.Nodes[places[key]]
			node.Tallies = append(node.Tallies, graph.Tally{Name: e.node.Name, Action: graph.ExpectAction(e.node.Status), Passed: e.passed, Failed: e.failed})
			slices.SortFunc(node.Tallies, func(a, b graph.Tally) int { return strings.Compare(a.Name, b.Name) })
		}
	}
	return runs, nil
}

// event is one row of the log.
type event struct {
	run, kind      string
	node           Node
	passed, failed int
	details        details
}

func readEvent(cells []any) event {
	text := func(i int) string { s, _ := cells[i].(string); return s }
	count := func(i int) int { n, _ := cells[i].(int); return n }
	at := func(i int) time.Time { t, _ := cells[i].(time.Time); return t }
	known := func(i int) *int {
		if n, ok := cells[i].(int); ok {
			return &n
		}
		return nil
	}
	e := event{run: text(0), kind: text(2), passed: count(12), failed: count(13)}
	if cells[15] != nil {
		_ = json.Unmarshal([]byte(text(15)), &e.details) // a row edited by hand keeps its other columns
	}
	kind, _, _ := strings.Cut(text(3), ".")
	e.node = Node{
		ID: text(3), Kind: graph.Kind(kind), Relation: text(4), Name: text(5), Status: graph.Status(text(6)), Started: at(7), Finished: at(8),
		Rows: known(9), Dropped: count(10), TableRows: known(11), Failures: known(13),
		Fault: Fault{Message: text(14), Summary: e.details.Summary, Where: e.details.Where},
	}
	return e
}

func (e event) asRun() *Run {
	return &Run{
		ID: e.run, Owner: e.details.Owner, Command: e.node.Name, Schedule: e.details.Schedule, Attempt: e.details.Attempt, Status: e.node.Status,
		Started: e.node.Started, Finished: e.node.Finished, Fault: e.node.Fault,
		Counts: Counts{Passed: e.passed, Failed: e.failed, Warned: e.details.Warned, Skipped: e.details.Skipped, Unchanged: e.details.Unchanged},
	}
}

// TableRows returns, by node ID and relation and newest first, the row counts of the last few builds.
func TableRows(ctx context.Context, conn engine.Conn, database string, builds int) (map[[2]string][]int, error) {
	rows, err := conn.Run(ctx, diag.Plain("select node_id, relation, table_rows from "+lastCounts(database, builds)+" order by place"))
	if err != nil {
		return nil, err
	}
	counts := map[[2]string][]int{}
	for _, row := range rows.Values {
		table := [2]string{graph.CellText(row[0], ""), graph.CellText(row[1], "")}
		count, _ := row[2].(int)
		counts[table] = append(counts[table], count)
	}
	return counts, nil
}

// lastCounts returns the FROM and WHERE that choose each table's last builds with a row count.
func lastCounts(database string, builds int) string {
	return fmt.Sprintf(`(select run_id, node_id, relation, table_rows, row_number() over (partition by node_id, relation order by run_started_at desc) as place
		from %s where table_rows is not null and status in ('%s', '%s')
		group by run_id, run_started_at, node_id, relation, table_rows) as builds where place <= %d`,
		Table(database).SQL(), graph.Success, graph.Warn, builds)
}
