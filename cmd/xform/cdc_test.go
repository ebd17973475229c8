package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// change is one CDC event. Its values are SQL: a, and the members x and y of the struct s.
type change struct {
	key, sequence int
	op            string
	a, x, y       string
	noStruct      bool
}

func (c change) values() string {
	if c.noStruct {
		return c.a + " NULL"
	}
	return fmt.Sprintf("%s {'x': %s, 'y': %s}", c.a, c.x, c.y)
}

// cdcTarget is a table's clauses, and what the reference makes of them.
type cdcTarget struct {
	clauses                          string
	history, truncates               bool
	keepsA, keepsStruct, tracksOnlyA bool
}

func cdcTargets() map[string]cdcTarget {
	const deletes, columns = " APPLY AS DELETE WHEN op = 'delete' ", " COLUMNS * EXCEPT (op, n, lane) "
	const plain, truncates = deletes + "SEQUENCE BY n" + columns, deletes + "APPLY AS TRUNCATE WHEN op = 'truncate' SEQUENCE BY n" + columns
	return map[string]cdcTarget{
		"latest":    {clauses: deletes + "SEQUENCE BY STRUCT(n div 7 AS high, n % 7 AS low)" + columns},
		"truncated": {clauses: truncates, truncates: true},
		"patched":   {clauses: "IGNORE NULL UPDATES" + truncates, truncates: true, keepsA: true, keepsStruct: true},
		"versions":  {clauses: plain + "STORED AS SCD TYPE 2", history: true},
		"tracked":   {clauses: "IGNORE NULL UPDATES ON (a)" + plain + "STORED AS SCD TYPE 2 TRACK HISTORY ON a", history: true, keepsA: true, tracksOnlyA: true},
	}
}

// reference replays the changes one by one in the order of their sequence.
func (target cdcTarget) reference(changes []change) (lines []string) {
	type version struct {
		change
		start int
	}
	open := map[int]version{}
	end := func(key int, at any) {
		if v, exists := open[key]; exists && target.history {
			lines = append(lines, fmt.Sprintf("%d %s %d %v", key, v.values(), v.start, at))
		} else if exists && at == "NULL" {
			lines = append(lines, fmt.Sprintf("%d %s", key, v.values()))
		}
		delete(open, key)
	}
	keep := func(value *string, earlier string) {
		if *value == "NULL" {
			*value = earlier
		}
	}
	for _, c := range slices.SortedFunc(slices.Values(changes), func(a, b change) int { return a.sequence - b.sequence }) {
		last, exists := open[c.key]
		if exists && target.keepsA {
			keep(&c.a, last.a)
		}
		if exists && target.keepsStruct {
			keep(&c.x, last.x)
			keep(&c.y, last.y)
			c.noStruct = c.noStruct && last.noStruct
		}
		switch {
		case c.op == "truncate":
			if target.truncates {
				clear(open)
			}
		case c.op == "delete":
			end(c.key, c.sequence)
		case exists && (c.values() == last.values() || target.tracksOnlyA && c.a == last.a):
			open[c.key] = version{c, last.start}
		default:
			end(c.key, c.sequence)
			open[c.key] = version{c, c.sequence}
		}
	}
	for _, key := range slices.Collect(maps.Keys(open)) {
		end(key, "NULL")
	}
	slices.Sort(lines)
	return lines
}

// randomChanges come in no order, and some come twice.
func randomChanges(random *rand.Rand) (changes []change) {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for sequence := range 300 {
		c := change{key: random.IntN(40), sequence: sequence, op: pick("put", "put", "put", "delete"), a: pick("1", "2", "NULL"), x: pick("1", "NULL"), y: pick("1", "2", "NULL")}
		if c.noStruct = random.IntN(4) == 0; c.noStruct {
			c.x, c.y = "NULL", "NULL"
		}
		if sequence < 250 && random.IntN(100) == 0 {
			c.op = "truncate"
		}
		changes = append(changes, slices.Repeat([]change{c}, 1+random.IntN(10)/9)...)
	}
	random.Shuffle(len(changes), func(i, j int) { changes[i], changes[j] = changes[j], changes[i] })
	return changes
}

// pipelineShop is a workshop with the given files and nothing built.
func pipelineShop(t *testing.T, files map[string]string) workshop {
	w := workshop{t, t.TempDir()}
	w.write("xform.yml", "name: shop\n")
	for name, text := range files {
		w.write(name, text)
	}
	return w
}

func (w workshop) write(name, text string) {
	path := filepath.Join(w.dir, name)
	w.must(os.MkdirAll(filepath.Dir(path), 0o777))
	w.must(os.WriteFile(path, []byte(text), 0o666))
}

// update is a build that the shell does not stand in front of.
func (w workshop) update() *exec.Cmd {
	command := exec.Command("xform", "build")
	command.Dir, command.Env = w.dir, append(os.Environ(), "HOME="+w.dir)
	return command
}

// stressRounds is quick, or under `make stress` long.
func stressRounds(quick, long int) int {
	if os.Getenv("XFORM_STRESS") == "1" {
		return long
	}
	return quick
}

// TestStressCDC splits shuffled events into batches and between two flows, and after each batch
// compares every kind of target with the reference.
func TestStressCDC(t *testing.T) {
	t.Parallel()
	code := ""
	for name, target := range cdcTargets() {
		code += fmt.Sprintf("CREATE STREAMING TABLE %s;\n", name)
		for lane := range 2 {
			code += fmt.Sprintf(`CREATE TEMPORARY VIEW %s_%d AS SELECT * FROM STREAM(events) WHERE lane = %[2]d AND (%t OR op <> 'truncate');
				CREATE FLOW into_%[1]s_%[2]d AS AUTO CDC INTO %[1]s FROM STREAM(%[1]s_%[2]d) KEYS (k) %[4]s;`, name, lane, target.truncates, target.clauses)
		}
	}
	for seed := range uint64(stressRounds(1, 40)) {
		random, w := rand.New(rand.NewPCG(seed, 7)), pipelineShop(t, map[string]string{"models/cdc.sql": code})
		w.query("create table events (k int, n int, op text, a int, s struct(x int, y int), lane int)")
		changes := randomChanges(random)
		for sent := 0; sent < len(changes); {
			var rows []string
			for _, c := range changes[sent:min(len(changes), sent+1+random.IntN(200))] {
				rows = append(rows, fmt.Sprintf("(%d, %d, '%s', %s, %d)", c.key, c.sequence, c.op, strings.Replace(c.values(), " ", ", ", 1), random.IntN(2)))
			}
			sent += len(rows)
			w.query("insert into events values " + strings.Join(rows, ", ") + "; update events set k = null where op = 'truncate' and k is not null")
			w.build()
			for name, target := range cdcTargets() {
				got := w.query("select concat_ws(' ', *columns(*)) from (select coalesce(columns(*)::text, 'NULL') from " + name + ")")
				slices.Sort(got)
				if want := target.reference(changes[:sent]); !slices.Equal(got, want) {
					t.Fatalf("seed %d, after %d events %s holds\n%s\nwant\n%s", seed, sent, name, strings.Join(got, "\n"), strings.Join(want, "\n"))
				}
			}
		}
	}
}
