package trino

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/value"
	"xform/materialize/engine"
)

const oneRow = `{"id": "q", "columns": [{"name": "n", "typeSignature": {"rawType": "integer"}}], "data": [[1]]}`

func serve(t *testing.T, config *tls.Config, handle http.HandlerFunc) *httptest.Server {
	server := httptest.NewUnstartedServer(handle)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	if server.TLS = config; config == nil {
		server.Start()
	} else {
		server.StartTLS()
	}
	t.Cleanup(server.Close)
	return server
}

// connect reads a profile for the server. Its folder has the server's certificate and key, which
// serve as the client's too.
func connect(t *testing.T, server *httptest.Server, settings string) *conn {
	folder := t.TempDir()
	files := map[string][]byte{
		"dbt_project.yml": []byte("name: p\nprofile: p\n"),
		"profiles.yml": fmt.Appendf(nil, "p: {target: dev, outputs: {dev: {type: trino, host: 127.0.0.1, port: %s, catalog: c, schema: s, %s}}}",
			server.URL[strings.LastIndex(server.URL, ":")+1:], strings.ReplaceAll(settings, "DIR", folder)),
	}
	if server.TLS != nil {
		key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
		must(t, err)
		files["cert.pem"] = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
		files["key.pem"] = pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	}
	for name, text := range files {
		must(t, os.WriteFile(filepath.Join(folder, name), text, 0o600))
	}
	p, err := project.Load(project.Options{Dir: folder, ProfilesDir: folder, Invocation: project.Invocation{Args: value.NewDict()}})
	must(t, err)
	return New(p.Target).connect()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got %v, want an error with %q", err, part)
	}
}

func run(c *conn, sql string) (*graph.Rows, error) {
	return c.Query(context.Background(), diag.Plain(sql))
}

// queued answers as the coordinator does to a new statement.
func queued(w http.ResponseWriter, next string) { fmt.Fprintf(w, `{"id": "q", "nextUri": %q}`, next) }

func TestAuthentication(t *testing.T) {
	for settings, want := range map[string]string{
		"method: ldap, user: ann, password: pw":                          "Basic YW5uOnB3, ann, 0",
		"method: ldap, user: ann, password: pw, impersonation_user: etl": "Basic YW5uOnB3, etl, 0",
		"method: jwt, jwt_token: abc, http_scheme: http":                 "Bearer abc, , 0",
		"user: ann, password: pw, http_scheme: https":                    ", ann, 0",

		"method: certificate, client_certificate: DIR/cert.pem, client_private_key: DIR/key.pem": ", , 1",
	} {
		server := serve(t, &tls.Config{ClientAuth: tls.RequestClientCert}, func(w http.ResponseWriter, r *http.Request) {
			if got := fmt.Sprintf("%s, %s, %d", r.Header.Get("Authorization"), r.Header.Get("X-Trino-User"), len(r.TLS.PeerCertificates)); got != want {
				http.Error(w, got, http.StatusUnauthorized)
			} else if r.Method == http.MethodPost {
				queued(w, "https://"+r.Host+"/next")
			} else {
				fmt.Fprint(w, oneRow)
			}
		})
		rows, err := run(connect(t, server, settings+", cert: DIR/cert.pem"), "select 1")
		if must(t, err); rows.Values[0][0] != 1 {
			t.Errorf("%s: got %v", settings, rows.Values)
		}
	}
}

func TestCredentialsStayOnVerifiedTLS(t *testing.T) {
	const login = "method: ldap, user: ann, password: hunter2"
	exposed := func(http.ResponseWriter, *http.Request) { t.Error("a request came where none may") }
	plain := serve(t, nil, exposed)
	_, err := run(connect(t, plain, login), "select 1")
	wantError(t, err, "credentials go only over TLS")
	_, err = run(connect(t, serve(t, &tls.Config{}, exposed), login), "select 1")
	wantError(t, err, "unknown authority")

	for _, handle := range []http.HandlerFunc{
		func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, plain.URL, http.StatusTemporaryRedirect)
		},
		func(w http.ResponseWriter, _ *http.Request) { queued(w, plain.URL) },
		func(w http.ResponseWriter, r *http.Request) {
			queued(w, "https://"+strings.Replace(r.Host, "127.0.0.1", "localhost", 1))
		},
	} {
		_, err = run(connect(t, serve(t, &tls.Config{}, handle), login+", cert: DIR/cert.pem"), "select 1")
		wantError(t, err, "where xform does not follow")
	}
}

func TestOnlySafeStatementsAreRepeated(t *testing.T) {
	var statements, polls atomic.Int32
	c := connect(t, serve(t, nil, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			statements.Add(1)
			queued(w, "http://"+r.Host+"/next")
		} else if polls.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			fmt.Fprint(w, `{"id": "q", "error": {"errorName": "REMOTE_HOST_GONE", "message": "gone"}}`)
		}
	}), "user: ann, retries: 2")
	for sql, want := range map[string]int32{"select 1": 2, "insert into t values (1)": 1, "create table t as select 1": 1} {
		statements.Store(0)
		if _, err := run(c, sql); !engine.Transient(err) || statements.Load() != want {
			t.Errorf("%s was sent %d times, and gave %v", sql, statements.Load(), err)
		}
	}
}

func TestDeadServer(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	c := connect(t, serve(t, nil, func(http.ResponseWriter, *http.Request) {
		requests.Add(1)
		panic(http.ErrAbortHandler)
	}), "user: ann")
	_, err := run(c, "select 1")
	wantError(t, err, "cannot reach Trino")
	before := requests.Load()
	if _, err := run(c, "select 2"); !engine.Transient(err) || requests.Load() != before {
		t.Errorf("the next statement made %d requests, and gave %v", requests.Load()-before, err)
	}
}

func TestCancelStopsTheQuery(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var deleted atomic.Bool
	c := connect(t, serve(t, nil, func(w http.ResponseWriter, r *http.Request) {
		switch r.Method {
		case http.MethodPost:
			queued(w, "http://"+r.Host+"/next")
		case http.MethodDelete:
			deleted.Store(true)
		default:
			cancel()
			<-r.Context().Done()
		}
	}), "user: ann")
	if _, err := c.Run(ctx, diag.Plain("select 1")); !errors.Is(err, context.Canceled) || !deleted.Load() {
		t.Errorf("got %v; cancelled on the server: %t", err, deleted.Load())
	}
}

func TestSessionFollowsTheServer(t *testing.T) {
	var seen atomic.Value
	c := connect(t, serve(t, nil, func(w http.ResponseWriter, r *http.Request) {
		seen.Store(fmt.Sprint(r.Header.Values(propertyHeader), r.Header.Values(roleHeader), r.Header.Get(schemaHeader), " ", r.Header.Get("X-Team")))
		w.Header().Set("X-Trino-Set-Session", "b=2")
		w.Header().Set("X-Trino-Set-Schema", "other")
		fmt.Fprint(w, oneRow)
	}), "user: ann, session_properties: {a: 'x,y', c: yes}, roles: {hive: admin}, http_headers: {X-Team: data}")
	_, err := run(c, "begin; use other; select 1; commit")
	if must(t, err); seen.Load() != "[a=x%2Cy b=2 c=true] [hive=ROLE%7Badmin%7D]other data" {
		t.Errorf("got %v", seen.Load())
	}
}
