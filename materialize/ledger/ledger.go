// Package ledger keeps, in the schema _xform of each database written, what built each relation.
// docs/ledger.md describes the format.
package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

// Format is the version of the schema that this program reads and writes.
const Format = 1

// Record is the last build of a relation.
type Record struct {
	Relation     graph.Relation        `json:"-"`
	Node         string                `json:"-"`
	Materialized graph.Materialization `json:"-"`
	// Invocation is the run that built it.
	Invocation string `json:"-"`

	// Receipt marks a row that is not final, and Listed is what a notice lists; see intent.go.
	Receipt string      `json:"receipt,omitempty"`
	Listed  [][2]string `json:"listed,omitempty"`
	// Beside holds the receipts of the tables that are written with the relation, by name.
	Beside map[string]string `json:"beside,omitempty"`
	// Unsure says that a later build may have published the tables beside the relation, but not it.
	Unsure   bool `json:"-"`
	sequence int

	// Logic is what built an incremental table's rows.
	Logic *Logic `json:"logic,omitempty"`
	// Trial marks a table that --empty created.
	Trial bool `json:"trial,omitempty"`
	// Through is the event time up to which a microbatch table has no gap.
	Through time.Time `json:"through,omitzero"`
	// ValidTo is the column that ends a snapshot's versions.
	ValidTo string `json:"valid_to,omitempty"`
	// File is a hash of the location that an external model wrote.
	File string `json:"file,omitempty"`
	// DeltaReads is the Delta tables that its query names, and DeltaView the query of a view of any.
	DeltaReads []string `json:"delta_reads,omitempty"`
	DeltaView  string   `json:"delta_view,omitempty"`
	// DeltaWrites counts the model's commits to its Delta table.
	DeltaWrites int64 `json:"delta_writes,omitempty"`
	// Stream is the progress of a streaming table.
	Stream *Stream `json:"stream,omitempty"`
	// Quarantine says that xform made the relation's quarantine table.
	Quarantine bool `json:"quarantine,omitempty"`
}

// Ledger is the records of the databases that a run writes. It is safe for concurrent use.
type Ledger struct {
	Facts *Facts

	mu       sync.Mutex
	records  map[graph.Relation]Record
	sequence map[string]int // the last row's number, by folded database; absent where none is kept
	stale    map[string]bool
	intents  *intents // nil where the engine has transactions
}

func relation(database, name string) graph.Relation {
	return graph.Relation{Database: database, Schema: graph.LedgerSchema, Name: name}
}

func table(database, name string) string { return relation(database, name).SQL() }

func (r Record) details() string {
	text, _ := json.Marshal(r) // it is plain data
	return string(text)
}

func emptyFor(conn engine.Conn) *Ledger {
	l := Empty()
	if !conn.Syntax().Traits().Transactions {
		l.intents = newIntents()
	}
	return l
}

// Empty returns the ledger of a database that does not exist.
func Empty() *Ledger {
	return &Ledger{
		Facts:   &Facts{values: map[string]string{}, changed: map[string]bool{}},
		records: map[graph.Relation]Record{}, sequence: map[string]int{}, stale: map[string]bool{},
	}
}

// Read returns a database's ledger, for looking only. It is empty if the database has none.
func Read(ctx context.Context, conn engine.Conn, database string) (*Ledger, error) {
	l := emptyFor(conn)
	exists, err := l.read(ctx, conn, database)
	if err == nil && exists {
		err = l.Facts.read(ctx, conn, database)
	}
	return l, err
}

// Open reads the ledgers of the databases, creating those that are missing. The first database
// is the target's own, which also holds the facts. Only the records of the nodes are mended after a kill.
func Open(ctx context.Context, conn engine.Conn, databases []string, nodes []*graph.Node) (*Ledger, error) {
	l := emptyFor(conn)
	if l.intents != nil {
		l.intents.concerned = map[graph.Relation]bool{}
		for _, node := range nodes {
			l.intents.concerned[node.Relation.Key()] = true
		}
	}
	for i, database := range databases {
		native, err := conn.Native(ctx, database)
		if err != nil {
			return nil, err
		}
		if !native {
			continue
		}
		exists, err := l.read(ctx, conn, database)
		if i == 0 {
			l.Facts.database = database
		}
		if err == nil && !exists {
			if err = create(ctx, conn, database); err == nil && l.intents != nil {
				exists, err = l.read(ctx, conn, database) // another run may have been first
			}
		}
		if err == nil && exists && i == 0 {
			err = l.Facts.read(ctx, conn, database)
		}
		if err != nil {
			return nil, err
		}
	}
	return l, nil
}

// create makes the format last, and takes what exists, since another run may be doing the same.
func create(ctx context.Context, conn engine.Conn, database string) error {
	if _, err := conn.Begin(ctx, relation(database, "")); err != nil {
		return err
	}
	defer conn.Rollback()
	if err := conn.CreateSchemas(ctx, []graph.Relation{relation(database, "")}); err != nil {
		return err
	}
	factsOrder := ""
	if !conn.Syntax().Traits().Transactions {
		factsOrder = ", sequence bigint"
	}
	err := runAll(ctx, conn,
		"create table if not exists "+table(database, "builds")+` (sequence bigint, schema_name varchar, relation_name varchar,
			node_id varchar, materialized varchar, built_at timestamp(6), invocation_id varchar, details varchar)`,
		"create table if not exists "+table(database, "facts")+" (key varchar, details varchar"+factsOrder+")",
		fmt.Sprintf("create table if not exists %s as select %d as version", table(database, "format"), Format))
	if err != nil {
		return err
	}
	conn.Created(graph.Stored{Relation: relation(database, "format")})
	return conn.Commit(ctx)
}

func (l *Ledger) read(ctx context.Context, conn engine.Conn, database string) (exists bool, err error) {
	l.sequence[graph.FoldName(database)] = 0
	format, err := conn.Lookup(ctx, relation(database, "format"))
	if format == nil {
		return false, err
	}
	clock := ""
	if l.intents != nil {
		clock = ", current_timestamp"
	}
	version, err := conn.Run(ctx, diag.Plain("select max(version)"+clock+" from "+format.Relation.SQL()))
	if err != nil {
		return true, err
	}
	asked := time.Now()
	if found := version.Values[0][0]; found != Format {
		return true, diag.Errorf(diag.Pos{}, "the ledger of the database %s has format %v, and this xform knows format %d", database, found, Format).
			WithHint("a newer xform wrote it: upgrade xform; nothing was changed")
	}
	rows, err := conn.Run(ctx, diag.Plain("select sequence, schema_name, relation_name, node_id, materialized, details, invocation_id from "+table(database, "builds")+" order by 1"))
	if err != nil {
		return true, err
	}
	open := map[graph.Relation][]Record{}
	for _, row := range rows.Values {
		text := func(i int) string { return graph.CellText(row[i], "") }
		record := Record{Relation: graph.Relation{Database: database, Schema: text(1), Name: text(2)}, Node: text(3), Materialized: graph.Materialization(text(4))}
		record.Invocation = text(6)
		if err := json.Unmarshal([]byte(text(5)), &record); err != nil {
			return true, diag.Errorf(diag.Pos{}, "the ledger's record of %s is damaged: %v", record.Relation, err).
				WithHint("delete its row from %s.builds", graph.LedgerSchema)
		}
		record.sequence, _ = row[0].(int)
		l.sequence[graph.FoldName(database)] = record.sequence
		if key := record.Relation.Key(); record.Receipt != "" {
			open[key] = append(open[key], record)
		} else {
			delete(open, key)
			l.keep(record)
		}
	}
	if l.intents == nil {
		return true, nil
	}
	if now, isTime := version.Values[0][1].(time.Time); isTime {
		l.intents.skew = now.Sub(asked)
	}
	return true, l.mend(ctx, conn, open)
}

// Get returns the record of a relation, or the zero record.
func (l *Ledger) Get(relation graph.Relation) Record {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.records[relation.Key()]
}

// HasDeltaViews reports whether any relation is a view of a Delta table.
func (l *Ledger) HasDeltaViews() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, record := range l.records {
		if record.DeltaView != "" {
			return true
		}
	}
	return false
}

// next returns the number for a new row, and whether the database keeps a ledger.
func (l *Ledger) next(database string) (sequence int, kept bool) {
	database = graph.FoldName(database)
	l.mu.Lock()
	defer l.mu.Unlock()
	if sequence, kept = l.sequence[database]; !kept {
		return 0, false
	}
	if sequence++; l.intents != nil {
		sequence = max(sequence, int(time.Now().Add(l.intents.skew).UnixMicro()))
	}
	l.sequence[database] = sequence
	return sequence, true
}

// Write adds a record inside conn's open transaction, which must commit next. Rows are only ever
// appended there, so that transactions cannot conflict over them.
func (l *Ledger) Write(ctx context.Context, conn engine.Conn, record Record) error {
	var kept bool
	if record.sequence, kept = l.next(record.Relation.Database); !kept {
		return nil
	} else if l.intents != nil {
		return l.intend(ctx, conn, record)
	}
	return insert(ctx, conn, record.Relation.Database, record)
}

func insert(ctx context.Context, conn engine.Conn, database string, records ...Record) error {
	q, rows := sqlscan.QuoteString, make([]string, len(records))
	for i, record := range records {
		key := record.Relation.Key()
		rows[i] = fmt.Sprintf("(%d, %s, %s, %s, %s, timestamp %s, %s, %s)", record.sequence, q(key.Schema), q(key.Name), q(record.Node),
			q(string(record.Materialized)), q(time.Now().UTC().Format("2006-01-02 15:04:05.000000")), q(record.Invocation), q(record.details()))
	}
	for _, some := range inStatements(rows, ", ") {
		if err := runAll(ctx, conn, "insert into "+table(database, "builds")+" values "+some); err != nil {
			return err
		}
	}
	return nil
}

// Committed makes a written record the one that Get returns.
func (l *Ledger) Committed(record Record) {
	if l.intents != nil {
		record = l.settle(record)
	}
	l.keep(record)
}

func (l *Ledger) keep(record Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := record.Relation.Key()
	if _, superseded := l.records[key]; superseded {
		if _, kept := l.sequence[key.Database]; kept {
			l.stale[record.Relation.Database] = true
		}
	}
	l.records[key] = record
}

// Close stores the facts, and deletes the rows that later ones have superseded. last, if set, writes
// more in the target's own database, under the same commit. No other transaction may be open.
func (l *Ledger) Close(ctx context.Context, conn engine.Conn, last func() error) error {
	if last == nil {
		last = func() error { return nil }
	}
	if l.intents != nil {
		return errors.Join(last(), l.confirm(ctx, conn))
	}
	var own []string
	for database := range l.stale {
		compact := fmt.Sprintf("delete from %s where sequence not in (select max(sequence) from %[1]s group by schema_name, relation_name)", table(database, "builds"))
		if graph.FoldName(database) == l.Facts.database {
			own = append(own, compact)
		} else if err := runAll(ctx, conn, compact); err != nil {
			return err
		}
	}
	if l.Facts.database == "" {
		return last()
	}
	if _, err := conn.Begin(ctx, graph.Relation{Database: l.Facts.database}); err != nil {
		return err
	}
	defer conn.Rollback()
	if err := runAll(ctx, conn, own...); err != nil {
		return err
	}
	if err := l.Facts.save(ctx, conn); err != nil {
		return err
	}
	if err := last(); err != nil {
		return err
	}
	return conn.Commit(ctx)
}
