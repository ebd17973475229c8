//go:build trino

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

type relayKey struct{}

// relay passes requests to the coordinator, notes their statements, and can hold one back or fail it.
type relay struct {
	coordinator string
	ledger      atomic.Value // the schema to put in the place of _xform, if any
	doomed      sync.Map     // by query ID, the fault that replaces its last answer

	mu         sync.Mutex
	statements []string
	trap       *trap
	faults     []*fault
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
		return false
	default:
	}
	// A release too is answered so, since only a client that is alive may start the query.
	select {
	case <-t.released:
	case <-time.After(time.Second):
	}
	fmt.Fprintf(w, `{"id": %q, "nextUri": "http://%s%s"}`, t.query, request.Host, request.URL.Path)
	return true
}

func (r *relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	statement := string(body)
	var spoilt *fault
	if request.Method == http.MethodPost {
		if spoilt = r.note(statement); spoilt != nil && !spoilt.after {
			spoilt.answer(w, "unsent")
			return
		}
	}
	if ledger, alone := r.ledger.Load().(string); alone {
		statement = strings.NewReplacer(`"_xform"`, `"`+ledger+`"`, "'_xform'", "'"+ledger+"'").Replace(statement)
	}
	if r.holds(w, request, false) {
		return
	}
	onward, _ := http.NewRequest(request.Method, r.coordinator+request.URL.Path, strings.NewReader(statement))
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
		if r.trap != nil && r.trap.query == "" && r.trap.pattern.MatchString(statement) {
			r.trap.query = answer.ID
		}
		r.mu.Unlock()
	}
	if spoilt != nil {
		r.doomed.Store(answer.ID, spoilt)
	}
	if doom, doomed := r.doomed.Load(answer.ID); doomed && answer.NextURI == "" {
		doom.(*fault).answer(w, answer.ID)
	} else if answer.NextURI != "" || !r.holds(w, request, true) {
		maps.Copy(w.Header(), response.Header)
		w.WriteHeader(response.StatusCode)
		_, _ = w.Write(text)
	}
}

// fault is how some statements are to fail.
type fault struct {
	pattern *regexp.Regexp
	left    int
	after   bool
	how     string
}

func (r *relay) spoil(f *fault) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.faults = append(r.faults, f)
}

// note records a statement, and returns its fault if it is to have one.
func (r *relay) note(statement string) *fault {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.statements = append(r.statements, statement)
	for _, f := range r.faults {
		if f.left > 0 && f.pattern.MatchString(statement) {
			f.left--
			return f
		}
	}
	return nil
}

func (f *fault) answer(w http.ResponseWriter, id string) {
	name, thrown := f.how, "io.trino.spi.TrinoException"
	if strings.HasSuffix(f.how, "Exception") {
		name, thrown = "GENERIC_INTERNAL_ERROR", "org.apache.iceberg.exceptions."+f.how
	}
	fmt.Fprintf(w, `{"id": %q, "error": {"message": "as the script asks", "errorName": %q, "failureInfo": {"type": %q}}}`, id, name, thrown)
}
