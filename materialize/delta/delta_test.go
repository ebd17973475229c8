package delta_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/materialize/delta"
	"xform/materialize/engine"
	"xform/materialize/engine/duckdb"
	"xform/materialize/storage/s3test"
)

// bench is a table's location and a database that reads it.
type bench struct {
	rapid.TB
	conn             engine.Conn
	lake             *delta.Lake
	location, folder string
}

func newBench(t *testing.T) bench {
	database := duckdb.New(project.Target{Path: ":memory:"})
	conn, _ := database.Connect(t.Context())
	t.Cleanup(func() { conn.Release(); database.Close() })
	b := bench{t, conn, database.Lake(), filepath.Join(t.TempDir(), "t"), t.TempDir()}
	b.sql("set TimeZone = 'Asia/Tokyo'")
	return b
}

func (b bench) must(err error) {
	if b.Helper(); err != nil {
		b.Fatal(err)
	}
}

func (b bench) refused(err error, want string) {
	if b.Helper(); err == nil || !strings.Contains(err.Error(), want) {
		b.Fatalf("got %v, want %q", err, want)
	}
}

func (b bench) try(sql string) (string, error) {
	rows, err := b.conn.Run(context.Background(), diag.Plain(strings.ReplaceAll(sql, "$T", b.location)))
	if err != nil {
		return "", err
	}
	return fmt.Sprint(rows.Values), nil
}

func (b bench) sql(sql string) string {
	b.Helper()
	text, err := b.try(sql)
	b.must(err)
	return text
}

func (b bench) open() *delta.Table {
	table, err := b.lake.Reopen(context.Background(), b.location)
	b.must(err)
	return table
}

func (b bench) gives(query, want string) {
	b.Helper()
	if b.open(); b.sql(query) != want {
		b.Fatalf("%s gives %s, want %s", query, b.sql(query), want)
	}
}

func (b bench) stage(query string, config graph.DeltaConfig) (*delta.Write, error) {
	ctx := context.Background()
	made, err := b.conn.Run(ctx, diag.Plain("create or replace table batch as "+query))
	b.must(err)
	count, _ := engine.Count(made)
	fields, err := b.conn.Describe(ctx, diag.Plain("from batch"))
	b.must(err)
	return b.open().Stage(ctx, b.conn, delta.Batch{Model: "m", Config: &config, Rows: "batch", Fields: fields, Count: count, Folder: b.folder, Origin: delta.Origin{Inputs: "same"}})
}

func (b bench) write(query string, config graph.DeltaConfig) error {
	w, err := b.stage(query, config)
	defer func() { w.Close(true) }()
	if err != nil {
		return err
	}
	return errors.Join(w.Commit(context.Background()), w.Checkpoint(context.Background(), b.conn, b.open()))
}

func (b bench) logFile(version int) string {
	return fmt.Sprintf("%s/_delta_log/%020d.json", b.location, version)
}

// commit writes a version as another program would.
func (b bench) commit(version int, lines ...string) {
	b.must(os.MkdirAll(filepath.Dir(b.logFile(version)), 0o777))
	b.must(os.WriteFile(b.logFile(version), []byte(strings.Join(lines, "\n")), 0o666))
}

func described(fields, configuration string) string {
	return fmt.Sprintf(`{"metaData":{"id":"x","format":{"provider":"parquet"},"schemaString":%q,"partitionColumns":[],"configuration":{%s}}}`,
		`{"type":"struct","fields":[`+fields+`]}`, configuration)
}

const (
	plainProtocol = `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}`
	idColumn      = `{"name":"id","type":"long"}`
)

func TestHistoryMatchesAModel(t *testing.T) {
	shared := newBench(t)
	cases := 0
	rapid.Check(t, func(r *rapid.T) {
		if cases++; cases%10 != 1 { // each case makes several durable commits
			return
		}
		b := shared
		b.TB, b.location = r, t.TempDir()
		checkHistory(b, rapid.SliceOfN(rapid.SampledFrom([]bool{true, true, false}), 2, 5).Draw(r, "appends"), rapid.Bool().Draw(r, "partitioned"))
	})
}

func TestS3History(t *testing.T) {
	location := s3test.Folder(t)
	b := newBench(t)
	b.location = location
	checkHistory(b, []bool{true, true, false, true}, true)
	checkSecondWriter(b)
}

// checkHistory writes a batch for each of appends, and reads every version and the stream.
func checkHistory(b bench, appends []bool, partitioned bool) {
	config := graph.DeltaConfig{Properties: map[string]string{"delta.checkpointInterval": "2"}}
	if partitioned {
		config.PartitionBy = []string{"p"}
	}
	var states []string
	var held []any
	position := ""
	for i, adds := range appends {
		config.Append = adds
		b.must(b.write(fmt.Sprintf("select range as id, ['a %%+b', null][range %% 2 + 1] as p from range(%d, %d)", 2*i, 2*i+2), config))
		batch := []any{[]any{2 * i, "a %+b"}, []any{2*i + 1, nil}}
		if !adds {
			held = nil
		}
		held = slices.Concat(held, batch)
		states = append(states, fmt.Sprint(held))
		changes, err := b.open().Since(context.Background(), b.conn, position, false)
		if i > 0 && !adds {
			b.refused(err, "updates or deletes rows")
			changes, err = b.open().Since(context.Background(), b.conn, position, true)
			batch = nil
		}
		b.must(err)
		b.gives("from ("+changes.Query+") order by id", fmt.Sprint(batch))
		position = changes.Position
	}
	for version, want := range states {
		b.gives(fmt.Sprintf("from delta_scan('$T', version := %d) order by id", version), want)
	}
}

func checkSecondWriter(b bench) {
	slow, err := b.stage("select -1 as id, 'slow' as p", graph.DeltaConfig{Append: true})
	b.must(err)
	b.must(b.write("select -2 as id, 'quick' as p", graph.DeltaConfig{Append: true}))
	if err := slow.Commit(context.Background()); !errors.Is(err, delta.ErrOvertaken) {
		b.Fatalf("the slower writer got %v", err)
	}
	slow.Close(false)
	b.gives("select p from delta_scan('$T') where id < 0", "[[quick]]")
}

func TestSecondWriter(t *testing.T) {
	b := newBench(t)
	checkSecondWriter(b)
	b.gives("select count(*) from glob('$T/*.parquet')", "[[1]]")
}

func TestKillAfterTheFirstCommit(t *testing.T) {
	b, config := newBench(t), graph.DeltaConfig{Append: true}
	killed, err := b.stage("select random() as n", config)
	b.must(errors.Join(err, killed.Commit(t.Context())))
	killed.Close(false)
	b.must(b.write("select random() as n", config))
	b.gives("select count(*) from delta_scan('$T')", "[[1]]")
	b.must(b.write("select random() as n", config))
	b.gives("select count(*) from delta_scan('$T')", "[[2]]")
}

func TestKillBeforeTheCommitLeavesNoFile(t *testing.T) {
	b := newBench(t)
	killed, err := b.stage("select 1 as n", graph.DeltaConfig{})
	b.must(errors.Join(err, killed.Commit(t.Context()), os.Rename(b.logFile(0), b.location+"/_delta_log/.xform-draft.tmp")))
	killed.Close(false)
	b.must(b.write("select 2 as n", graph.DeltaConfig{}))
	b.gives("from read_parquet('$T/*.parquet')", "[[2]]")
	b.gives("select count(*) from glob('$T/_delta_log/*')", "[[1]]")
}

func TestTypesComeBack(t *testing.T) {
	b := newBench(t)
	const row = `select 1::utinyint a, 18446744073709551615::ubigint b, -1::hugeint c, 'x'::enum('x') d, [1, 2]::int[2] e, 7 file_index,
		{'t': [timestamp '2024-01-01 01:02:03.456789'], 'z': timestamptz '2024-01-01 00:00Z', 'm': map{'k': 1::uinteger}} s,
		timestamp '2024-01-01 01:02:03' p, 'nan'::double q, true r, 1.50 u`
	b.must(b.write(row, graph.DeltaConfig{PartitionBy: []string{"P", "q", "r", "u"}}))
	b.gives("select columns(*)::varchar from delta_scan('$T')", b.sql("select columns(*)::varchar from batch"))
	b.refused(b.write("select timestamp_ns '2024-01-01 00:00:00.000000001' as n", graph.DeltaConfig{}), "value of n would change")
	b.refused(b.write("select 1 as n, 'infinity'::timestamp as p", graph.DeltaConfig{PartitionBy: []string{"p"}}), "outside the years")
}

func TestManyPartitionsKeepEveryRow(t *testing.T) {
	b := newBench(t)
	w, err := b.stage("select range as n, nullif(range % 1200, 0) as p from range(2400)", graph.DeltaConfig{PartitionBy: []string{"p"}})
	b.must(err)
	defer w.Close(true)
	b.gives("select count(*), count(distinct n), count(*) filter (coalesce(p, 0) = n % 1200) from ("+w.Query+")", "[[2400 2400 2400]]")
}

func TestWriterObeysTheTable(t *testing.T) {
	b, adding := newBench(t), graph.DeltaConfig{Append: true}
	b.commit(0, plainProtocol, described(`{"name":"id","type":"long","nullable":false,"metadata":{"delta.invariants":"{\"expression\":{\"expression\":\"id > 3\"}}"}},
		{"name":"l","type":{"type":"array","elementType":"long","containsNull":false}}`, `"delta.appendOnly":"true"`))
	b.refused(b.write("select null as id, [1] as l", adding), "id is NULL")
	b.refused(b.write("select 3 as id, [1] as l", graph.DeltaConfig{}), "invariant id > 3")
	b.refused(b.write("select 4 as id, [1, null] as l", adding), "an item of l is NULL")
	b.refused(b.write("select 'x' as id, [1] as l", adding), "BIGINT in the table")
	b.must(b.write("select 4 as id, [1] as l", adding))
	b.refused(b.write("select 5 as id", graph.DeltaConfig{}), "delta.appendOnly")
	b.refused(b.write("select 5 as id", graph.DeltaConfig{Properties: map[string]string{"delta.enableDeletionVectors": "true"}}), "delta.enableDeletionVectors")
	b.commit(2, `{"protocol":{"minReaderVersion":1,"minWriterVersion":3}}`)
	b.refused(b.write("select 5 as id", adding), "checkConstraints")
	b.commit(3, `{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["catalogManaged"]}}`)
	b.open()
	_, err := b.try("from delta_scan('$T')")
	b.refused(err, "catalogManaged")
}

func TestMappedColumnsAndDeletedRows(t *testing.T) {
	for _, mode := range []string{"name", "id"} {
		b := newBench(t)
		mapped := func(name, kind, physical string, id int) string {
			return fmt.Sprintf(`{"name":%q,"type":%s,"metadata":{"delta.columnMapping.id":%d,"delta.columnMapping.physicalName":%q}}`, name, kind, id, physical)
		}
		b.commit(0, `{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["columnMapping","deletionVectors","typeWidening"]}}`,
			described(mapped("id", `"long"`, "a", 0)+","+mapped("s", `{"type":"struct","fields":[`+mapped("t", `"timestamp"`, "c", 2)+`]}`, "b", 1)+
				","+mapped("a", `"string"`, "d", 3), `"delta.columnMapping.mode":"`+mode+`"`),
			`{"add":{"path":"a%20b%25","deletionVector":`+delta.InlineVector(0, 2)+`}}`)
		b.sql("copy (select range::int as a, {'c': timestamp '2024-01-01'} as b from range(20)) to '$T/a b%' (format parquet, field_ids 'auto')")
		b.gives("select sum(id), min(id), typeof(min(id)), epoch_ms(min(s.t)), count(a) from delta_scan('$T')", "[[188 1 BIGINT 1704067200000 0]]")
	}
}

func TestStreamKnowsWhatItMisses(t *testing.T) {
	b := newBench(t)
	add := func(path string, change bool) string {
		return fmt.Sprintf(`{"add":{"path":%q,"dataChange":%t}}`, path, change)
	}
	since := func(position string) (delta.Changes, error) {
		return b.open().Since(t.Context(), b.conn, position, false)
	}
	b.commit(0, plainProtocol, described(idColumn, ""), add("a", true))
	b.sql("copy (select 1 as id) to '$T/a' (format parquet); copy (select 1 as id) to '$T/b' (format parquet)")
	first, err := since("")
	b.must(err)
	b.commit(1, `{"remove":{"path":"a","dataChange":false}}`, add("b", false))
	if compacted, err := since(first.Position); err != nil || !compacted.Empty {
		t.Fatalf("a compaction gives %v, %v", compacted, err)
	}
	b.must(b.write("select 2 as id", graph.DeltaConfig{Append: true, Properties: map[string]string{"delta.checkpointInterval": "1"}}))
	b.must(os.Remove(b.logFile(1)))
	_, err = since(first.Position)
	b.refused(err, "has expired")
	b.commit(0, plainProtocol, described(idColumn, ""))
	_, err = since(first.Position)
	b.refused(err, "was replaced")
}

func TestCheckpointInParts(t *testing.T) {
	b, config := newBench(t), graph.DeltaConfig{Append: true, Properties: map[string]string{"delta.checkpointInterval": "1"}}
	b.must(errors.Join(b.write("select 1 as id", config), b.write("select 2 as id", config)))
	stem := strings.TrimSuffix(b.logFile(1), "json") + "checkpoint."
	split := func(part int, condition string) {
		b.sql(fmt.Sprintf("copy (from '$T/whole.parquet' where %s) to '%s%010d.0000000002.parquet'", condition, stem, part))
	}
	b.must(os.Rename(stem+"parquet", b.location+"/whole.parquet"))
	split(1, "add is null")
	b.gives("select sum(id) from delta_scan('$T')", "[[3]]") // an incomplete one is passed over
	split(2, "add is not null")
	b.must(errors.Join(os.Remove(b.logFile(0)), os.Remove(b.logFile(1))))
	b.gives("select sum(id) from delta_scan('$T')", "[[3]]")
}

func TestTravelByTime(t *testing.T) {
	b := newBench(t)
	for version := range 3 {
		b.must(b.write(fmt.Sprint("select ", version), graph.DeltaConfig{}))
		b.must(os.Chtimes(b.logFile(version), time.Time{}, time.Date(2024, 1, 1, 10+version, 0, 0, 0, time.UTC)))
	}
	for at, want := range map[string]string{"2024-01-01 10:59": "[[0]]", "2024-01-01 11:00": "[[1]]", "2024-01-01T20:30:00+09:00": "[[1]]", "2025-01-01": "[[2]]"} {
		b.gives("from delta_scan('$T', timestamp => '"+at+"')", want)
	}
	b.commit(3, `{"commitInfo":{"inCommitTimestamp":1704153600000}}`, described(idColumn, ""))
	b.gives("from delta_scan('$T', timestamp => '2024-01-01 23:59')", "[[2]]")
	b.gives("from delta_scan('$T', timestamp => '2024-01-02')", "[[<nil>]]")
}

func TestPartitionWithoutOffset(t *testing.T) {
	b := newBench(t)
	b.must(b.write("select 1 as n, timestamptz '2024-05-01 12:00:00+00' as p", graph.DeltaConfig{PartitionBy: []string{"p"}}))
	const tokyo = "select p::varchar from delta_scan('$T', utc => true, partition_time_zone => 'Asia/Tokyo')"
	b.gives(tokyo, "[[2024-05-01 12:00:00]]")
	log, err := os.ReadFile(b.logFile(0))
	b.must(err)
	b.commit(0, strings.ReplaceAll(string(log), `"2024-05-01T12:00:00.000000Z"`, `"2024-05-01 12:00:00"`))
	b.gives("select p::varchar from delta_scan('$T', utc => true)", "[[2024-05-01 12:00:00]]")
	b.gives(tokyo, "[[2024-05-01 03:00:00]]")
	_, err = b.try(strings.Replace(tokyo, "Tokyo", "Nowhere", 1))
	b.refused(err, "Asia/Nowhere")
}
