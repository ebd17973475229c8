package duckdb

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/materialize/engine"
)

// followed is a table t, and a reader's place in it.
type followed struct {
	*testing.T
	conn     engine.Conn
	position string
	keys     []string
}

func follow(t *testing.T, create string) *followed {
	database := New(project.Target{Path: filepath.Join(t.TempDir(), "d.duckdb"), Database: "d"})
	conn, err := database.Connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Release(); _ = database.Close() })
	f := &followed{T: t, conn: conn}
	f.run(create)
	return f
}

func (f *followed) run(script string) string {
	f.Helper()
	rows, err := f.conn.Query(f.Context(), diag.Plain(script))
	if err != nil {
		f.Fatal(err)
	}
	return fmt.Sprint(rows.Values)
}

// next returns the count and the range of the new rows' ids.
func (f *followed) next(skip bool) (string, error) {
	added, err := f.conn.Appended(f.Context(), engine.Following{
		Table: graph.Relation{Database: "d", Schema: "main", Name: "t"}, Position: f.position, SkipChanges: skip, Keys: f.keys,
		Notes: func() (graph.Relation, error) {
			return graph.Relation{Database: "d", Schema: "main", Name: "notes"}, nil
		},
	})
	if err != nil {
		return "", err
	}
	f.position = added.Position
	if added.Empty {
		return "none", nil
	}
	return f.run("select count(*), min(id), max(id) from " + added.SQL), nil
}

func (f *followed) expect(skip bool, want string) {
	f.Helper()
	if got, err := f.next(skip); err != nil || got != want {
		f.Fatalf("got %s, %v; want %s", got, err, want)
	}
}

func TestAppendedAmongRandomChanges(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 0))
	f := follow(t, "create table t (id int, v int)")
	for round, next := 0, 0; round < 30; round++ {
		before := f.run("from t")
		chosen := []string{"id % 3 = 0", "id = (select max(id) from t)", "id = (select min(id) from t)", "id > (select max(id) - 3 from t)"}[random.IntN(4)]
		f.run([]string{"select 1", "delete from t where ", "update t set v = v + 1 where "}[round%3] + map[bool]string{true: chosen}[round%3 > 0])
		changed, added, want := f.run("from t") != before, random.IntN(9), "none"
		if added > 0 {
			want = fmt.Sprint([][]int{{added, next, next + added - 1}})
		}
		f.run(fmt.Sprintf("insert into t select i, 0 from range(%d, %d) r(i)", next, next+added))
		if next += added; random.IntN(2) == 0 {
			f.run("checkpoint")
		}
		if changed {
			if _, err := f.next(false); !errors.Is(err, engine.ErrRewritten) {
				t.Fatalf("round %d: a change gave %v", round, err)
			}
		}
		f.expect(changed, want)
	}
}

func TestAppendedAfterRenumbering(t *testing.T) {
	t.Parallel()
	f := follow(t, "create table t as select i as id from range(300000) r(i); checkpoint; begin; delete from t where id < 130000")
	f.expect(false, "[[170000 130000 299999]]")
	f.run("commit; insert into t values (300000); checkpoint")
	f.expect(false, "[[1 300000 300000]]")
	f.run("alter table t add column more text; alter table t alter column id type hugeint; insert into t values (300001, 'x')")
	f.expect(false, "[[1 300001 300001]]")
}

func TestAppendedRefusesToGuess(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]string{
		"the first column is no key": "update t set v = -1 where v = 299; insert into t values (1, 300)",
		"the last rows are all gone": "delete from t where v > 100; insert into t values (2, 300)",
	} {
		f := follow(t, "create table t as select 1 as id, i as v from range(300) r(i)")
		f.expect(true, "[[300 1 1]]")
		f.run(change)
		if got, err := f.next(true); !errors.Is(err, engine.ErrBlurred) {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestAppendedKnowsReplacedRowsByKey(t *testing.T) {
	t.Parallel()
	f := follow(t, "create table t as select 0 as v, i as id from range(3) r(i)")
	f.keys = []string{"id"}
	f.expect(false, "[[3 0 2]]")
	f.run("insert into t values (0, 3)")
	f.expect(false, "[[1 3 3]]")
	f.run("delete from t where id in (0, 2, 3); insert into t values (0, 4), (0, 3), (1, 2), (0, 5), (1, 0)")
	f.expect(true, "[[2 4 5]]")
	f.expect(true, "none")
}

func TestAppendedNoticesMovedRows(t *testing.T) {
	t.Parallel()
	for create, change := range map[string]string{
		"create table t (id int, v int[] default [0])":           "update t set v = [1] where id = 5",
		"create table t (id int, v int unique)":                  "update t set v = 1 where id = 5",
		"create table t (id int, v int default 0)":               "delete from t where id in (297, 298, 299, 300); insert into t values (301, 0), (299, 1)",
		"create table t (id int, v int[] default [0], more int)": "delete from t where id in (298, 299, 300); insert into t (id) values (301), (300)",
	} {
		f := follow(t, create+"; insert into t (id) from range(300)")
		f.expect(true, "[[300 0 299]]")
		f.run("delete from t where id = 7; insert into t (id) values (300)")
		f.expect(true, "[[1 300 300]]")
		f.run(change)
		if got, err := f.next(true); !errors.Is(err, engine.ErrBlurred) {
			t.Errorf("%s: got %s, %v", create, got, err)
		}
	}
}

func TestAppendedTrustsAStretch(t *testing.T) {
	t.Parallel()
	f := follow(t, "create table t as select 1 as id")
	from := engine.Following{Table: graph.Relation{Database: "d", Schema: "main", Name: "t"}, Stretch: "one"}
	for _, step := range []struct {
		change, stretch string
		want            error
	}{{"select 1", "one", nil}, {"insert into t values (2)", "one", nil}, {"select 1", "two", nil}, {"update t set id = 0", "two", nil}, {"select 1", "three", engine.ErrRewritten}} {
		f.run(step.change)
		from.Stretch = step.stretch
		added, err := f.conn.Appended(t.Context(), from)
		if from.Position = added.Position; !errors.Is(err, step.want) {
			t.Fatalf("%+v gave %v", step, err)
		}
	}
}
