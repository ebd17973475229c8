//go:build trino

package main

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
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

type relayKey struct{}

// relay passes requests to the coordinator, notes their statements, and can hold one back.
type relay struct {
	coordinator string

	mu         sync.Mutex
	statements []string
	trap       *trap
}

type trap struct {
	pattern          *regexp.Regexp
	after            bool
	query            string // its ID, once it has come
	caught, released chan struct{}
	catch, free      sync.Once
}

func (r *relay) set(after bool, pattern string) {
	r.release()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.trap = &trap{pattern: regexp.MustCompile("(?s)" + pattern), after: after, caught: make(chan struct{}), released: make(chan struct{})}
}

func (r *relay) release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if t := r.trap; t != nil {
		t.free.Do(func() { close(t.released) })
	}
}

func (r *relay) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.statements = nil
}

func (r *relay) matching(pattern string) (found []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	wanted := regexp.MustCompile("(?s)" + pattern)
	for _, statement := range r.statements {
		if wanted.MatchString(statement) {
			found = append(found, statement)
		}
	}
	return found
}

// holds reports whether the request polls the trapped query, which is then answered as one that
// has no news.
func (r *relay) holds(w http.ResponseWriter, request *http.Request, after bool) bool {
	r.mu.Lock()
	t := r.trap
	trapped := t != nil && t.query != "" && t.after == after && request.Method == http.MethodGet && strings.Contains(request.URL.Path, t.query)
	r.mu.Unlock()
	if !trapped {
		return false
	}
	t.catch.Do(func() { close(t.caught) })
	select {
	case <-t.released:
		return request.Context().Err() != nil
	case <-time.After(time.Second):
	}
	fmt.Fprintf(w, `{"id": %q, "nextUri": "http://%s%s"}`, t.query, request.Host, request.URL.Path)
	return true
}

func (r *relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	statement, _ := io.ReadAll(request.Body)
	if r.holds(w, request, false) {
		return
	}
	onward, _ := http.NewRequest(request.Method, r.coordinator+request.URL.Path, bytes.NewReader(statement))
	onward.Header, onward.Host = request.Header.Clone(), request.Host
	onward.Header.Del("Accept-Encoding")
	response, err := http.DefaultClient.Do(onward)
	if err != nil {
		panic(http.ErrAbortHandler) // the client is to see a dead server
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	var answer struct{ ID, NextURI string }
	_ = json.Unmarshal(text, &answer)
	if request.Method == http.MethodPost {
		r.mu.Lock()
		if r.statements = append(r.statements, string(statement)); r.trap != nil && r.trap.query == "" && r.trap.pattern.Match(statement) {
			r.trap.query = answer.ID
		}
		r.mu.Unlock()
	}
	if answer.NextURI != "" || !r.holds(w, request, true) {
		maps.Copy(w.Header(), response.Header)
		w.WriteHeader(response.StatusCode)
		_, _ = w.Write(text)
	}
}
