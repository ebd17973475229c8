package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"xform/compiler/graph"
	"xform/materialize/engine"
)

// Without transactions a record cannot commit with its table, and other runs write meanwhile. So
// rows are only appended, and of three kinds:
//
//   - A notice lists what a run may write. It comes before the run's first publication.
//   - An intent is a record with the receipt of a publication that is about to be made. It counts
//     only if the table shows that receipt. A record that says no more than the last needs none.
//   - A plain record confirms a publication, or ends a notice. They are written as the run ends.

const (
	noticeReceipt = "notice"
	// A statement's rows stay under maxStatement bytes, and a notice's under maxListed relations.
	maxStatement, maxListed = 400_000, 2000
)

// intents is what a ledger without transactions has yet to write. The ledger's lock guards it.
type intents struct {
	invocation string
	expected   []graph.Relation
	// concerned, if set, spares the run from looking at the tables of other targets.
	concerned map[graph.Relation]bool
	// skew is how far the engine's clock is ahead, by which rows from all machines are ordered.
	skew time.Duration
	read map[string]int // the last sequence that was there, by database

	notices   map[string]func(context.Context, engine.Conn) error // by database; each writes once
	noticed   map[string]int                                      // the sequence of each
	unsettled map[graph.Relation]Record                           // being published, or failed at that
	confirmed map[graph.Relation]Record
}

func newIntents() *intents {
	return &intents{
		notices: map[string]func(context.Context, engine.Conn) error{}, noticed: map[string]int{},
		unsettled: map[graph.Relation]Record{}, confirmed: map[graph.Relation]Record{}, read: map[string]int{},
	}
}

// Expect names the run and the relations that it may write.
func (l *Ledger) Expect(invocation string, relations []graph.Relation) {
	if l.intents != nil {
		l.intents.invocation, l.intents.expected = invocation, relations
	}
}

// intend stores what the next run needs to know if this one ends right after it publishes.
func (l *Ledger) intend(ctx context.Context, conn engine.Conn, record Record) error {
	key := record.Relation.Key()
	if err := l.notice(key.Database)(ctx, conn); err != nil {
		return err
	}
	last := l.Get(key)
	l.unsettle(record)
	receipt, beside, err := conn.Receipts(ctx)
	if err != nil {
		return err
	}
	if len(last.Beside)+len(beside) > 0 && record.Stream != nil {
		record.Beside = map[string]string{}
		maps.Copy(record.Beside, last.Beside)
		for side, receipt := range beside {
			record.Beside[side.Key().String()] = receipt
		}
	}
	if record.sequence = 0; receipt == "" && record.details() != "{}" {
		// Nothing is published, so no guard shows that another run has not gone further meanwhile.
		record.sequence = max(last.sequence, l.intents.read[key.Database]) + 1
	}
	if l.unsettle(record); receipt == "" || record.details() == last.details() {
		return nil
	}
	record.Receipt = receipt
	record.sequence, _ = l.next(key.Database)
	return insert(ctx, conn, key.Database, record)
}

func (l *Ledger) unsettle(record Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.intents.unsettled[record.Relation.Key()] = record
}

// settle returns a record that has been published, as it will be confirmed.
func (l *Ledger) settle(record Record) Record {
	key := record.Relation.Key()
	sequence, kept := l.next(key.Database)
	l.mu.Lock()
	defer l.mu.Unlock()
	intended := l.intents.unsettled[key]
	if record.sequence, record.Beside, record.Unsure = cmp.Or(intended.sequence, sequence), intended.Beside, false; kept {
		delete(l.intents.unsettled, key)
		l.intents.confirmed[key] = record
	}
	return record
}

// notice returns the function that makes sure of the run's notice in a database.
func (l *Ledger) notice(database string) func(context.Context, engine.Conn) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.intents.notices[database] == nil {
		var writing sync.Mutex
		written := false
		l.intents.notices[database] = func(ctx context.Context, conn engine.Conn) error {
			writing.Lock()
			defer writing.Unlock()
			if written {
				return nil
			}
			sequence, _ := l.next(database)
			l.mu.Lock()
			l.intents.noticed[database] = sequence
			l.mu.Unlock()
			err := insert(ctx, conn, database, l.intents.listing(database, sequence, l.intents.expected)...)
			written = err == nil
			return err
		}
	}
	return l.intents.notices[database]
}

// noticeRow is a row of the run's own, which stands under no schema.
func (i *intents) noticeRow(database string, sequence int) Record {
	return Record{Relation: graph.Relation{Database: database, Name: i.invocation}, Invocation: i.invocation, sequence: sequence}
}

func (i *intents) listing(database string, sequence int, relations []graph.Relation) (rows []Record) {
	relations = slices.DeleteFunc(slices.Clone(relations), func(r graph.Relation) bool { return r.Key().Database != database })
	for some := range slices.Chunk(relations, maxListed) {
		row := i.noticeRow(database, sequence)
		for _, relation := range some {
			row.Listed = append(row.Listed, [2]string{relation.Key().Schema, relation.Key().Name})
		}
		row.Receipt = noticeReceipt
		rows = append(rows, row)
	}
	return rows
}

// mend takes in the rows that no plain record has followed, which are those of runs that were
// killed or are still going.
func (l *Ledger) mend(ctx context.Context, conn engine.Conn, open map[graph.Relation][]Record) error {
	maps.Copy(l.intents.read, l.sequence)
	for key, rows := range open {
		for _, intent := range slices.Backward(rows) {
			if intent.Receipt == noticeReceipt || l.intents.concerned != nil && !l.intents.concerned[key] {
				break
			}
			published, err := conn.Published(ctx, key, intent.Receipt)
			if engine.Transient(err) || ctx.Err() != nil {
				return err // any other is about a table that this user cannot read, let alone build
			}
			if stream := l.records[key].Stream; stream != nil && errors.Is(err, engine.ErrExpired) {
				stream.Lost = true
			}
			if published {
				intent.Receipt = ""
				intent.sequence++
				l.records[key], l.intents.confirmed[key] = intent, intent
				break
			}
		}
	}
	notices := slices.Concat(slices.Collect(maps.Values(open))...)
	slices.SortFunc(notices, func(a, b Record) int { return a.sequence - b.sequence })
	for _, notice := range notices {
		for _, name := range notice.Listed {
			key := graph.Relation{Database: notice.Relation.Database, Schema: name[0], Name: name[1]}.Key()
			record := l.records[key]
			if record.sequence < notice.sequence {
				record.Invocation = notice.Invocation
			}
			// A stream may have gone on after the last of its records that counts.
			record.Unsure = record.Unsure || record.Invocation == notice.Invocation
			l.records[key] = record
		}
	}
	return nil
}

// Reload reads a relation's record again, after another run has written it.
func (l *Ledger) Reload(ctx context.Context, conn engine.Conn, relation graph.Relation) error {
	fresh := emptyFor(conn)
	fresh.intents.concerned = map[graph.Relation]bool{relation.Key(): true}
	if _, err := fresh.read(ctx, conn, relation.Database); err != nil {
		return err
	}
	key := relation.Key()
	record := fresh.records[key]
	record.Unsure = true
	l.mu.Lock()
	defer l.mu.Unlock()
	l.records[key], l.sequence[key.Database] = record, max(l.sequence[key.Database], fresh.sequence[key.Database])
	return nil
}

// confirm writes the run's records, and narrows its notices to the publications that failed.
func (l *Ledger) confirm(ctx context.Context, conn engine.Conn) error {
	for database := range l.sequence {
		rows := slices.DeleteFunc(slices.Collect(maps.Values(l.intents.confirmed)), func(r Record) bool { return r.Relation.Key().Database != database })
		if sequence, noticed := l.intents.noticed[database]; noticed {
			rows = append(rows, l.intents.listing(database, sequence+2, slices.Collect(maps.Keys(l.intents.unsettled)))...)
			rows = append(rows, l.intents.noticeRow(database, sequence+1))
		}
		if len(rows) == 0 {
			continue
		}
		if err := insert(ctx, conn, database, rows...); err != nil {
			return err
		}
		compact(ctx, conn, relation(database, "builds"), "schema_name, relation_name", `details not like '{"receipt"%'`, "schema_name = '' and details = '{}'")
	}
	sequence, _ := l.next(l.Facts.database)
	return l.Facts.append(ctx, conn, sequence)
}

// compact deletes the rows that a later final one of their key has superseded, and the spent ones.
func compact(ctx context.Context, conn engine.Conn, table graph.Relation, key, final, spent string) {
	conn.Compact(ctx, table, fmt.Sprintf(`delete from %s where (%s, sequence) in (select %[2]s, sequence from (
		select *, max(case when %[3]s then sequence end) over (partition by %[2]s) as latest from %[1]s) as r where sequence < latest or %[4]s)`,
		table.SQL(), key, final, spent))
}

// inStatements joins items in groups that each fit in a statement.
func inStatements(items []string, separator string) (groups []string) {
	for len(items) > 0 {
		count, size := 0, 0
		for ; count < len(items) && (count == 0 || size+len(items[count]) < maxStatement); count++ {
			size += len(items[count]) + len(separator)
		}
		groups, items = append(groups, strings.Join(items[:count], separator)), items[count:]
	}
	return groups
}
