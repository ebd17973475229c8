package main

import (
	"bufio"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"xform/compiler/diag"
	"xform/compiler/project"
	"xform/materialize/engine/duckdb"
)

// workshop is a copy of testdata/stress.txtar that has been built once, and whose source has
// changed since.
type workshop struct {
	*testing.T
	dir string
}

func (w workshop) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func newWorkshop(t *testing.T) workshop {
	w := workshop{t, t.TempDir()}
	archive, err := txtar.ParseFile("testdata/stress.txtar")
	w.must(err)
	w.must(txtar.Write(archive, w.dir))
	const source = `create or replace table raw as select i as id, md5(concat(i, i %% 3 = 0 and %[1]d > 0)) as v, %[1]d + i %% 2 as part,
		date '2024-01-01' + (i // 10000)::int as day, timestamp '2024-01-01' + to_days(%[1]d * (i %% 3 = 0)::int) as changed from range(%[1]d * 100, %[2]d) t(i)`
	w.query(fmt.Sprintf(source, 0, 25000))
	w.build()
	w.query(fmt.Sprintf(source, 1, 40000))
	return w
}

func (w workshop) copy() workshop {
	copied := workshop{w.T, w.TempDir()}
	w.must(os.CopyFS(copied.dir, os.DirFS(w.dir)))
	return copied
}

func (w workshop) database() string { return filepath.Join(w.dir, "shop.duckdb") }

func (w workshop) query(script string) []string {
	w.Helper()
	lines, err := queryFile(w.database(), "set file_search_path = '"+w.dir+"'; "+script)
	w.must(err)
	return lines
}

// command runs a build after the shell's commands in setup.
func (w workshop) command(setup string, arguments ...string) *exec.Cmd {
	command := exec.Command("sh", append([]string{"-c", setup + ` exec xform build --event-time-start 2024-01-01 --event-time-end 2024-01-05 "$@"`, "sh"}, arguments...)...)
	command.Dir, command.Env = w.dir, append(os.Environ(), "HOME="+w.dir)
	return command
}

func (w workshop) build(arguments ...string) {
	w.Helper()
	if output, err := w.command("", arguments...).CombinedOutput(); err != nil {
		w.Fatalf("%v\n%s", err, output)
	}
}

// contents digests each thing that is published as a whole, and lists under "ledger NAME" the
// run that built each table.
func (w workshop) contents() map[string]string {
	parts := map[string]string{
		"checked":    "(select id, v, dbt_valid_to is null, dbt_is_deleted from checked)",
		"file":       "'out/file.parquet'",
		"partitions": "'out/partitions/*/*.parquet'",
	}
	for _, name := range []string{"replaced", "appended", "merged", "grouped", "stamped"} {
		parts[name] = name
	}
	for day := range 4 {
		parts[fmt.Sprint("daily ", day)] = fmt.Sprintf("(from daily where day = date '2024-01-01' + %d)", day)
	}
	queries := []string{"select 'ledger ' || relation_name, arg_max(invocation_id, sequence) from _xform.builds group by 1"}
	for name, from := range parts {
		queries = append(queries, fmt.Sprintf("select '%s', concat(count(*), ' ', sum(hash(t))) from %s as t", name, from))
	}
	contents := map[string]string{}
	for _, line := range w.query(strings.Join(queries, " union all ")) {
		name, digest, _ := strings.Cut(line, "|")
		contents[name] = digest
	}
	return contents
}

// recovers asserts that a disturbed build left each part old or new, as the ledger says, and that
// the next build ends where an undisturbed one does. It returns how many parts were new.
func (w workshop) recovers(old, fresh map[string]string) (published int) {
	w.Helper()
	// Looking at a copy leaves the recovery of the log to the next build.
	now, batches := w.copy().contents(), false
	rebuilt := func(name string) bool { return now["ledger "+name] != old["ledger "+name] }
	for name, digest := range now {
		isNew := digest != old[name]
		switch {
		case strings.HasPrefix(name, "ledger "):
			continue
		case isNew && digest != fresh[name]:
			w.Fatalf("%s is neither old nor new", name)
		case strings.HasPrefix(name, "daily "):
			batches = batches || isNew
		case name == "file" || name == "partitions":
			// Files move just before the commit, so they may be ahead of the ledger.
			if rebuilt(name) && !isNew {
				w.Fatalf("the ledger is ahead of %s", name)
			}
		case isNew != rebuilt(name):
			w.Fatalf("%s is new: %t, and the ledger disagrees", name, isNew)
		}
		if isNew {
			published++
		}
	}
	if batches != rebuilt("daily") {
		w.Fatalf("a batch is new: %t, and the ledger disagrees", batches)
	}
	w.build()
	for name, digest := range w.contents() {
		if !strings.HasPrefix(name, "ledger ") && digest != fresh[name] {
			w.Fatalf("after the next build %s is not as an undisturbed build leaves it", name)
		}
	}
	w.query("from file, (select count(*) from partitions) limit 1")
	return published
}

func TestStressKills(t *testing.T) {
	t.Parallel()
	kills := 4
	if os.Getenv("XFORM_STRESS") == "1" {
		kills = 200
	}
	base := newWorkshop(t)
	undisturbed, started := base.copy(), time.Now()
	undisturbed.build()
	took := time.Since(started)
	old, fresh := base.contents(), undisturbed.contents()
	random, outcomes := rand.New(rand.NewPCG(1, 0)), map[int]int{}
	for kill := range kills {
		// Each kill falls in its own slice of the build, so that a few cover all of it.
		after := time.Duration(float64(took) * (float64(kill) + random.Float64()) / float64(kills))
		t.Run(fmt.Sprint("kill ", kill), func(t *testing.T) {
			w := workshop{t, base.dir}.copy()
			command := w.command("")
			w.must(command.Start())
			time.Sleep(after)
			_ = command.Process.Kill() // it may have finished
			_ = command.Wait()
			outcomes[w.recovers(old, fresh)]++
		})
	}
	t.Logf("kills, by the number of parts published: %v", outcomes)
}

// TestStressFullDisk limits the size of files, so that writing fails in a statement, at a commit,
// or only when the log is folded into the database at the end.
func TestStressFullDisk(t *testing.T) {
	t.Parallel()
	base := newWorkshop(t)
	undisturbed := base.copy()
	undisturbed.build()
	old, fresh := base.contents(), undisturbed.contents()
	info, err := os.Stat(base.database())
	base.must(err)
	for name, c := range map[string]struct {
		limit     int64
		arguments []string
	}{
		"statement":  {64 << 10, nil},
		"commit":     {2 << 20, nil},
		"checkpoint": {info.Size(), []string{"--select", "replaced", "merged"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := workshop{t, base.dir}.copy()
			output, err := w.command(fmt.Sprintf("ulimit -f %d;", c.limit/512), c.arguments...).CombinedOutput()
			if err == nil || !strings.Contains(string(output), "the disk is full") {
				t.Errorf("%v\n%s", err, output)
			}
			if published := w.recovers(old, fresh); name == "checkpoint" && published != 2 {
				t.Errorf("%d tables were published\n%s", published, output)
			}
		})
	}
}

func TestStressInterrupt(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	old := w.contents()
	command := w.command("", "--select", "merged", "--vars", "{endless: true}")
	output, err := command.StdoutPipe()
	w.must(err)
	w.must(command.Start())
	defer time.AfterFunc(time.Minute, func() { _ = command.Process.Kill() }).Stop()
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.Contains(lines.Text(), "the endless statement starts") {
			time.Sleep(100 * time.Millisecond)
			w.must(command.Process.Signal(os.Interrupt))
		}
	}
	if err := command.Wait(); command.ProcessState.ExitCode() != exitBroken {
		t.Errorf("it ended with %v", err)
	}
	if !maps.Equal(w.contents(), old) {
		t.Error("the rows that were merged before the interrupt were published")
	}
}

func TestStressLockedDatabase(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	holder := duckdb.New(project.Target{Path: w.database()})
	conn, err := holder.Connect(t.Context())
	w.must(err)
	_, err = conn.Run(t.Context(), diag.Plain("select 1"))
	w.must(err)
	conn.Release()
	output, err := w.command("").CombinedOutput()
	if text := string(output); err == nil || !strings.Contains(text, "is locked by") || !strings.Contains(text, fmt.Sprint("PID ", os.Getpid())) {
		t.Errorf("%v\n%s", err, output)
	}
	// A holder that lets go in time is waited for.
	time.AfterFunc(300*time.Millisecond, func() { _ = holder.Close() })
	w.build("--select", "replaced")
}
