package materialize_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"xform/compiler"
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/materialize"
	"xform/materialize/engine"
	"xform/materialize/engine/duckdb"
)

// pipeline is a project of one Lakeflow file.
type pipeline struct {
	*testing.T
	dir  string
	runs int
	// adjust, if set, changes the flows before each build.
	adjust func(*graph.Flow)
	// stretches holds, for each stream of a table in the last build, the stretch that it was in.
	stretches []string
}

func newPipeline(t *testing.T, code string) *pipeline {
	dir := t.TempDir()
	check(t, os.Mkdir(filepath.Join(dir, "models"), 0o777))
	check(t, os.Mkdir(filepath.Join(dir, "landing"), 0o777))
	check(t, os.WriteFile(filepath.Join(dir, "xform.yml"), []byte("name: shop"), 0o666))
	check(t, os.WriteFile(filepath.Join(dir, "models", "p.sql"), []byte(code), 0o666))
	return &pipeline{T: t, dir: dir}
}

func (p *pipeline) load() *project.Project {
	p.runs++
	loaded, err := project.Load(project.Options{Dir: p.dir, ProfilesDir: p.dir, Invocation: project.Invocation{ID: fmt.Sprint(p.runs), Command: "build", Started: time.Now()}})
	check(p.T, err)
	return loaded
}

// build returns the result of the last node.
func (p *pipeline) build() *graph.Result {
	loaded := p.load()
	program, err := compiler.Compile(p.Context(), loaded)
	check(p.T, err)
	nodes := slices.DeleteFunc(slices.Clone(program.Graph.Nodes), func(node *graph.Node) bool { return !node.Builds() })
	if p.stretches = nil; p.adjust != nil {
		p.adjust(nodes[0].Config.Stream.Flows[0])
	}
	database := duckdb.New(loaded.Target)
	defer database.Close()
	results, err := materialize.New(watchedEngine{database, p}, materialize.Options{
		Graph: program.Graph, Selected: nodes, Invocation: loaded.Options.Invocation, Gate: true, Root: p.dir, SealFile: filepath.Join(p.dir, "seal"),
	}).Build(p.Context())
	check(p.T, err)
	return results[len(results)-1]
}

func (p *pipeline) expect(query, want string) {
	p.Helper()
	database := duckdb.New(p.load().Target)
	defer database.Close()
	conn, err := database.Connect(p.Context())
	check(p.T, err)
	defer conn.Release()
	rows, err := conn.Query(p.Context(), diag.Plain(query))
	check(p.T, err)
	if got := fmt.Sprint(rows.Values); got != want {
		p.Fatalf("%s\ngave %s\nwant %s", query, got, want)
	}
}

func (p *pipeline) land(name, text string) {
	check(p.T, os.WriteFile(filepath.Join(p.dir, "landing", name), []byte(text), 0o666))
}

type watchedEngine struct {
	engine.Engine
	*pipeline
}

func (e watchedEngine) Connect(ctx context.Context) (engine.Conn, error) {
	conn, err := e.Engine.Connect(ctx)
	return watchedConn{conn, e.pipeline}, err
}

type watchedConn struct {
	engine.Conn
	of *pipeline
}

func (c watchedConn) Appended(ctx context.Context, from engine.Following) (engine.Appended, error) {
	c.of.stretches = append(c.of.stretches, from.Stretch)
	return c.Conn.Appended(ctx, from)
}

// TestOwnTablesAreNotReadAgain shows that a stretch lasts while only xform appends, which is what
// spares the engine from hashing the rows that were read before.
func TestOwnTablesAreNotReadAgain(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, `CREATE STREAMING TABLE bronze AS SELECT id FROM STREAM read_files('landing', format => 'csv');
		CREATE STREAMING TABLE silver AS SELECT * FROM STREAM(bronze);`)
	var seen []string
	for i := range 3 {
		p.land(fmt.Sprint(i, ".csv"), fmt.Sprintf("id\n%d\n", i))
		if result := p.build(); len(result.Streams) != 1 || result.Streams[0].Node.Name != "bronze" {
			t.Fatalf("%s: it streams %v", result.Message, result.Streams)
		}
		seen = append(seen, p.stretches...)
	}
	if seen = slices.Compact(seen); len(seen) != 1 || seen[0] == "" {
		t.Errorf("the stretches were %q", seen)
	}
	p.expect("update bronze set id = 7 where id = 1", "[[1]]")
	if result := p.build(); !strings.Contains(result.Message, "were updated") {
		t.Errorf("after an update: %s", result.Message)
	}
}

func TestBatchesCommitOneByOne(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, `CREATE STREAMING TABLE bronze (CONSTRAINT small EXPECT (id < 3) ON VIOLATION FAIL UPDATE)
		AS SELECT id FROM STREAM read_files('landing', format => 'csv', maxFilesPerTrigger => 1);`)
	for i := range 4 {
		p.land(fmt.Sprint(i, ".csv"), fmt.Sprintf("id\n%d\n", i))
	}
	if result := p.build(); result.Status != graph.Error || !strings.Contains(result.Err.Error(), "published, with 3 rows") || result.Tallies[0].Passed != 3 {
		t.Fatalf("%+v", result)
	}
	p.land("3.csv", "id\n-3\n")
	p.build()
	p.expect("select id from bronze order by 1", "[[-3] [0] [1] [2]]")
}

func TestAggregatesOutliveTheirFiles(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, "CREATE STREAMING TABLE total AS SELECT count(*) AS n FROM STREAM read_files('landing', format => 'csv', maxFilesPerTrigger => 1);")
	p.land("a.csv", "id\n1\n")
	p.land("b.csv", "id\n2\n")
	p.build()
	check(t, os.Remove(filepath.Join(p.dir, "landing", "a.csv")))
	p.land("c.csv", "id,more\n3,x\n")
	p.build()
	p.expect("from total", "[[3]]")
}

// snapshots are the VALUES of each version, from 1.
type snapshots []string

func (s snapshots) Next(_ context.Context, _ *graph.Scope, last any) (diag.Text, any, error) {
	done, _ := last.(int)
	if done == len(s) {
		return diag.Text{}, nil, nil
	}
	return diag.Plain("select * from (values " + s[done] + ") as t(id, v) where id > 0"), done + 1, nil
}

func TestSnapshotsBecomeChanges(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, "CREATE STREAMING TABLE people FLOW AUTO CDC FROM STREAM(raw) KEYS (id) SEQUENCE BY n STORED AS SCD TYPE 2;")
	all := snapshots{"(1, 'a'), (2, null)", "(1, 'b'), (2, null)", "(0, 'no rows')", "(2, 'c')", "(2, 'c')", "(2, 'c'), (2, 'd')"}
	build := func(versions int) *graph.Result {
		p.adjust = func(flow *graph.Flow) { flow.Template, flow.CDC.Snapshots = nil, all[:versions] }
		return p.build()
	}
	build(2)
	p.expect("from people order by all", "[[1 a 1 2] [1 b 2 <nil>] [2 <nil> 1 <nil>]]")
	build(4)
	if result := build(5); !result.Unchanged {
		t.Errorf("an equal snapshot gave %+v", result)
	}
	if result := build(6); !strings.Contains(result.Message, "is doubled") {
		t.Errorf("a doubled key gave %s", result.Message)
	}
	p.expect("from people order by all", "[[1 a 1 2] [1 b 2 3] [2 c 4 <nil>] [2 <nil> 1 3]]")
}
