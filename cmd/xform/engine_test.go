package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"xform/compiler/project"
	"xform/compiler/value"
)

// TestEngineScripts runs on DuckDB the scripts that TestTrinoEngine runs on a cluster.
func TestEngineScripts(t *testing.T) {
	testscript.Run(t, engineScripts("testdata/engine", "duckdb", func(env *testscript.Env) string {
		env.Setenv("SCHEMA", "main")
		return "{type: duckdb, path: engine.duckdb}"
	}))
}

// engineScripts describes a folder of scripts, each of which gets a project named p and a profile
// with the given output. The engine's name is a condition. Their commands differ in these:
//
//	sql 'SCRIPT'                print the last statement's rows
//	rows 'QUERY' 'a|1' 'b|2'    assert a query's rows, in order
//	unchanged NODE...           assert that the last run left the nodes alone, or with ! that it built each
func engineScripts(folder, engine string, output func(*testscript.Env) string) testscript.Params {
	params := scriptsIn(folder, map[string]string{"TZ": "UTC"})
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		files := map[string]string{"profiles.yml": "p: {target: dev, outputs: {dev: " + output(env) + "}}\n", "dbt_project.yml": "name: p\nprofile: p\n"}
		for name, text := range files {
			if _, err := os.Stat(filepath.Join(env.WorkDir, name)); err == nil {
				continue
			}
			if err := os.WriteFile(filepath.Join(env.WorkDir, name), []byte(text), 0o666); err != nil {
				return err
			}
		}
		return setup(env)
	}
	params.Condition = func(name string) (bool, error) {
		if name != "duckdb" && name != "trino" {
			return false, fmt.Errorf("unknown condition %s", name)
		}
		return name == engine, nil
	}
	params.Cmds["sql"] = func(ts *testscript.TestScript, negated bool, args []string) {
		lines, err := queryScriptTarget(ts, args[0])
		if negated != (err != nil) {
			ts.Fatalf("unexpected outcome: %v", err)
		}
		fmt.Fprintln(ts.Stdout(), strings.Join(lines, "\n"))
	}
	params.Cmds["rows"] = func(ts *testscript.TestScript, _ bool, args []string) {
		lines, err := queryScriptTarget(ts, args[0])
		if ts.Check(err); !slices.Equal(lines, args[1:]) {
			ts.Fatalf("got  %q\nwant %q", lines, args[1:])
		}
	}
	params.Cmds["unchanged"] = unchangedCommand
	return params
}

func queryScriptTarget(ts *testscript.TestScript, script string) ([]string, error) {
	folder := ts.MkAbs(".")
	p, err := project.Load(project.Options{Dir: folder, ProfilesDir: folder, Invocation: project.Invocation{Args: value.NewDict()}})
	ts.Check(err)
	if p.Target.Cluster == nil {
		p.Target.Path = ts.MkAbs(filepath.Base(p.Target.Path))
	}
	return queryTarget(p.Target, script)
}

func unchangedCommand(ts *testscript.TestScript, negated bool, names []string) {
	var run struct {
		Results []struct {
			ID              string `json:"unique_id"`
			Status, Message string
		}
	}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("target/run_results.json")), &run))
	for _, name := range names {
		got := "absent"
		for _, result := range run.Results {
			if strings.HasSuffix(result.ID, "."+name) {
				got = result.Status + ", " + result.Message
			}
		}
		if !strings.HasPrefix(got, "success") || negated == strings.HasSuffix(got, "unchanged") {
			ts.Fatalf("%s is %s", name, got)
		}
	}
}
