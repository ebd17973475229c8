package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/materialize"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"xform": main})
}

// TestScripts runs the files in testdata/script. Besides testscript's own commands they have:
//
//	sql FILE.duckdb 'SCRIPT'    print the last statement's rows, cells joined by "|"
//	rows 'QUERY' 'a|1' 'b|2'    assert a query's rows, in order, in the one database file here
//	status NODE STATUS          assert a status in target/run_results.json; NODE is a name or an ID
//	exits CODE ARGS...          run xform and assert its exit code
func TestScripts(t *testing.T) {
	testscript.Run(t, scriptsIn("testdata/script", nil))
}

// scriptsIn describes a folder of scripts, which run with some more environment variables.
func scriptsIn(folder string, variables map[string]string) testscript.Params {
	return testscript.Params{
		Dir: folder,
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir+"/.home")
			for name, value := range variables {
				env.Setenv(name, value)
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"sql": sqlCommand, "rows": rowsCommand, "status": statusCommand, "exits": exitsCommand,
		},
	}
}

// queryFile runs a script on a database file and returns its rows as text.
func queryFile(path, script string) ([]string, error) {
	return queryTarget(project.Target{Path: path}, script)
}

func queryTarget(target project.Target, script string) ([]string, error) {
	database := materialize.Open(target)
	defer database.Close()
	conn, err := database.Connect(context.Background())
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	rows, err := conn.Query(context.Background(), diag.Plain(script))
	if err != nil {
		return nil, err
	}
	var lines []string
	for _, row := range rows.Values {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = graph.CellText(cell, rows.Fields[i].Type)
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return lines, nil
}

// inFolder makes relative paths in a script start at the test's folder.
func inFolder(ts *testscript.TestScript, script string) string {
	return "set file_search_path = '" + ts.MkAbs(".") + "'; " + script
}

func sqlCommand(ts *testscript.TestScript, negated bool, args []string) {
	lines, err := queryFile(ts.MkAbs(args[0]), inFolder(ts, args[1]))
	if negated != (err != nil) {
		ts.Fatalf("unexpected outcome: %v", err)
	}
	if err != nil {
		fmt.Fprintln(ts.Stderr(), err)
	}
	for _, line := range lines {
		fmt.Fprintln(ts.Stdout(), line)
	}
}

func rowsCommand(ts *testscript.TestScript, _ bool, args []string) {
	entries, err := os.ReadDir(ts.MkAbs("."))
	ts.Check(err)
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !strings.HasSuffix(e.Name(), ".duckdb") })
	if len(entries) != 1 {
		ts.Fatalf("want one database file, found %v", entries)
	}
	lines, err := queryFile(ts.MkAbs(entries[0].Name()), inFolder(ts, args[0]))
	ts.Check(err)
	if !slices.Equal(lines, args[1:]) {
		ts.Fatalf("got  %q\nwant %q", lines, args[1:])
	}
}

func statusCommand(ts *testscript.TestScript, negated bool, args []string) {
	var run struct {
		Results []struct {
			ID     string `json:"unique_id"`
			Status string `json:"status"`
		} `json:"results"`
	}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("target/run_results.json")), &run))
	got := "absent"
	for _, result := range run.Results {
		if result.ID == args[0] || slices.Contains(strings.Split(result.ID, ".")[2:], args[0]) {
			got = result.Status
		}
	}
	if negated == (got == args[1]) {
		ts.Fatalf("%s is %s", args[0], got)
	}
}

func exitsCommand(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	if err, ok := ts.Exec("xform", args[1:]...).(interface{ ExitCode() int }); ok {
		got = err.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit code %d, want %s", got, args[0])
	}
}
