//go:build trino

package main

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"xform/compiler/project"
)

// These tests use the cluster that .ci/trino runs under the same environment.

func TestTrinoEngine(t *testing.T) { testscript.Run(t, trinoScripts(t, "testdata/engine")) }

// TestTrinoCluster runs the scripts about what only a cluster does.
func TestTrinoCluster(t *testing.T) { testscript.Run(t, trinoScripts(t, "testdata/cluster")) }

// TestTrinoOutage runs those that kill a node, and so need the cluster to themselves.
func TestTrinoOutage(t *testing.T) { testscript.Run(t, trinoScripts(t, "testdata/outage")) }

// trinoScripts gives each script a schema, $SCHEMA, and a relay on $PORT before the coordinator.
// They have these further commands:
//
//	trap before|after 'REGEXP'  hold the next such statement before it starts, or its last answer
//	caught                      wait until the trap holds a statement
//	release                     let it go on
//	fail N before|after HOW 'REGEXP'
//	                            have the next N such statements fail, unsent or once they have run. HOW is
//	                            an error's name or an Iceberg exception
//	alone                       give the script a ledger that no other shares, in ${SCHEMA}_ledger
//	mark                        forget the statements so far
//	sent N 'REGEXP'             assert how many such statements have been sent since
//	eventually 'QUERY' 'ROW'    wait until a query gives that one row
//	node start|stop NAME        start or kill the coordinator or the worker
func trinoScripts(t *testing.T, folder string) testscript.Params {
	port := os.Getenv("TRINO_PORT")
	if port == "" {
		t.Fatal("TRINO_PORT is not set; run `make test-trino`")
	}
	coordinator := "http://127.0.0.1:" + port
	params := engineScripts(folder, "trino", func(env *testscript.Env) string {
		r := &relay{coordinator: coordinator}
		server := httptest.NewServer(r)
		schema, port := "test_"+strings.ToLower(rand.Text()[:8]), server.URL[strings.LastIndex(server.URL, ":")+1:]
		env.Values[relayKey{}] = r
		env.Setenv("SCHEMA", schema)
		env.Setenv("PORT", port)
		env.Defer(func() {
			r.release()
			server.Close()
			target := project.Target{Database: "iceberg", Schema: schema, Cluster: &project.Cluster{URL: coordinator, User: "test"}}
			// A schema that stays harms no other script.
			_, _ = queryTarget(target, fmt.Sprintf("drop schema if exists %s cascade; drop schema if exists %[1]s_dbt_test__audit cascade", schema))
		})
		return fmt.Sprintf("{type: trino, host: 127.0.0.1, port: %s, user: test, catalog: iceberg, schema: %s}", port, schema)
	})
	relayOf := func(ts *testscript.TestScript) *relay { return ts.Value(relayKey{}).(*relay) }
	maps.Copy(params.Cmds, map[string]func(*testscript.TestScript, bool, []string){
		"trap":    func(ts *testscript.TestScript, _ bool, args []string) { relayOf(ts).set(args[0] == "after", args[1]) },
		"release": func(ts *testscript.TestScript, _ bool, _ []string) { relayOf(ts).release() },
		"caught": func(ts *testscript.TestScript, _ bool, _ []string) {
			select {
			case <-relayOf(ts).trap.caught:
			case <-time.After(3 * time.Minute):
				ts.Fatalf("no such statement came")
			}
		},
		"fail": func(ts *testscript.TestScript, _ bool, args []string) {
			times, err := strconv.Atoi(args[0])
			ts.Check(err)
			relayOf(ts).spoil(&fault{left: times, after: args[1] == "after", how: args[2], pattern: regexp.MustCompile("(?s)" + args[3])})
		},
		"alone": func(ts *testscript.TestScript, _ bool, _ []string) {
			relayOf(ts).ledger.Store(ts.Getenv("SCHEMA") + "_ledger")
		},
		"mark": func(ts *testscript.TestScript, _ bool, _ []string) { relayOf(ts).forget() },
		"sent": func(ts *testscript.TestScript, _ bool, args []string) {
			if found := relayOf(ts).matching(args[1]); strconv.Itoa(len(found)) != args[0] {
				ts.Fatalf("%d were sent:\n%s", len(found), strings.Join(found, "\n"))
			}
		},
		"eventually": eventuallyCommand,
		"node": func(ts *testscript.TestScript, _ bool, args []string) {
			for _, name := range []string{"TRINO_HOME", "TRINO_DIR", "TRINO_PORT"} {
				ts.Setenv(name, os.Getenv(name))
			}
			here, err := os.Getwd()
			ts.Check(cmp.Or(err, ts.Exec(here+"/../../.ci/trino", args...)))
		},
	})
	return params
}

func eventuallyCommand(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(300 * time.Millisecond) {
		lines, err := queryScriptTarget(ts, args[0])
		if len(lines) == 1 && lines[0] == args[1] {
			return
		} else if time.Now().After(deadline) {
			ts.Fatalf("got %q, %v", lines, err)
		}
	}
}
