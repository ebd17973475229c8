package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"xform/cmd/internal/site"
	"xform/compiler/diag"
	"xform/compiler/project"
	"xform/materialize/engine/duckdb"
)

// shop is a copy of testdata/site/shop.txtar, with its workbench once that is served.
type shop struct {
	*testing.T
	dir, address string
}

func newShop(t *testing.T) *shop {
	s := &shop{T: t, dir: t.TempDir()}
	archive, err := txtar.ParseFile("testdata/site/shop.txtar")
	s.check(err)
	s.check(txtar.Write(archive, s.dir))
	s.xform("deps")
	s.xform("build")
	return s
}

func (s *shop) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *shop) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.Context(), "xform", args...)
	cmd.Dir = s.dir
	return cmd
}

func (s *shop) xform(args ...string) string {
	s.Helper()
	out, err := s.command(args...).CombinedOutput()
	if err != nil {
		s.Fatalf("xform %s: %v\n%s", args, err, out)
	}
	return string(out)
}

// save writes a file as many editors do: under another name first.
func (s *shop) save(name, text string) {
	path := filepath.Join(s.dir, name)
	s.check(os.MkdirAll(filepath.Dir(path), 0o777))
	s.check(os.WriteFile(path+"~", []byte(text), 0o666))
	s.check(os.Rename(path+"~", path))
}

func (s *shop) serve() {
	cmd := s.command("docs", "serve", "--port", "0", "--no-browser")
	cmd.Stderr, cmd.Cancel = os.Stderr, func() error { return cmd.Process.Signal(os.Interrupt) }
	out, err := cmd.StdoutPipe()
	s.check(err)
	s.check(cmd.Start())
	s.Cleanup(func() {
		if _ = cmd.Wait(); !cmd.ProcessState.Success() {
			s.Errorf("the workbench ended with %s", cmd.ProcessState)
		}
	})
	line, err := bufio.NewReader(out).ReadString('\n')
	s.check(err)
	_, err = fmt.Sscanf(line, "The workbench is at %s", &s.address)
	s.check(err)
}

func (s *shop) request(method, path, body string, header ...string) (int, string) {
	request, err := http.NewRequest(method, s.address+path, strings.NewReader(body))
	s.check(err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func (s *shop) preview(node, way string) string {
	_, text := s.request(http.MethodPost, "/preview", url.Values{"node": {node}, "mode": {way}}.Encode())
	return text
}

func (s *shop) eventually(get func() string, want string) string {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(30 * time.Millisecond) {
		if got := get(); strings.Contains(got, want) {
			return got
		} else if time.Now().After(deadline) {
			s.Fatalf("want %s in %.3000s", want, got)
		}
	}
}

// shows waits for the workbench's data to hold a text.
func (s *shop) shows(want string) (page site.Site) {
	s.Helper()
	s.check(json.Unmarshal([]byte(s.eventually(func() string { _, text := s.request(http.MethodGet, "/site.json", ""); return text }, want)), &page))
	return page
}

func (s *shop) previews(node, way, want string) {
	s.Helper()
	s.eventually(func() string { return s.preview(node, way) }, want)
}

func TestWorkbench(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.serve()
	step := func(name string, test func()) {
		t.Run(name, func(inner *testing.T) {
			defer func() { s.T = t }()
			s.T = inner
			test()
		})
	}

	step("answers only its own page", func() {
		port := s.address[strings.LastIndexByte(s.address, ':'):]
		for want, headers := range map[int][][]string{
			http.StatusOK: {{}, {"Host", "localhost" + port}, {"Origin", s.address, "Sec-Fetch-Site", "same-origin"}},
			http.StatusForbidden: {
				{"Host", "other.example" + port}, {"Host", "localhost.example" + port}, {"Host", "localhost"}, {"Origin", "null"},
				{"Origin", "http://other.example"}, {"Origin", "http://127.0.0.1"}, {"Sec-Fetch-Site", "same-site"}, {"Sec-Fetch-Site", "cross-site"},
			},
		} {
			for _, header := range headers {
				for path, method := range map[string]string{"/": http.MethodGet, "/site.json": http.MethodGet, "/preview": http.MethodPost} {
					if got, _ := s.request(method, path, "", header...); got != want {
						s.Errorf("%s with %q: %d, want %d", path, header, got, want)
					}
				}
			}
		}
		if got, _ := s.request(http.MethodGet, "/profiles.yml", ""); got != http.StatusNotFound {
			s.Errorf("a file of the project: %d", got)
		}
	})

	step("shows errors at their lines", func() {
		for text, want := range map[string]string{"select 1,\n{{ ref('nowhere') }}": "nowhere", "select id,\nlost from {{ ref('orders') }}": "lost", "select 1\n{% endif %}": "endif"} {
			s.save("models/new/draft.sql", text)
			problems := s.shows(want).Problems
			if len(problems) != 1 || problems[0].Path != "models/new/draft.sql" || problems[0].Line != 2 || problems[0].Node != "model.shop.draft" {
				s.Errorf("%q gives %+v", text, problems)
			}
		}
		s.save("models/new/draft.sql", "select 'mended' as a")
		if problems := s.shows("mended").Problems; len(problems) > 0 {
			s.Errorf("still %+v", problems)
		}
	})

	step("previews never write", func() {
		s.previews("model.shop.orders", site.FromStored, `["2","40",null]`)
		for i, text := range []string{
			`{% if execute %}{% do run_query("drop table orders") %}{% endif %} select 1`,
			`{% if execute %}{% do run_query("copy orders to 'leak.csv'") %}{% endif %} select 1`,
			`select 1) as a; copy orders to 'leak.csv'; select * from (select 1`,
		} {
			s.save("models/new/draft.sql", fmt.Sprintf("-- version %d\n%s", i, text))
			s.shows(fmt.Sprint("-- version ", i))
			s.previews("model.shop.draft", site.FromQuery, "runs no statement that may write")
		}
		if _, err := os.Stat(filepath.Join(s.dir, "leak.csv")); err == nil {
			s.Error("a preview wrote a file")
		}
		s.previews("model.shop.orders", site.FromStored, `["2","40",null]`)
	})

	step("a build wins over a preview", func() {
		s.save("models/new/draft.sql", "select count(*) from range(1000000000000000) where hash(range) = 1 -- endless")
		s.shows("endless")
		s.eventually(func() string {
			answer := make(chan string, 1)
			go func() { answer <- s.preview("model.shop.draft", site.FromQuery) }()
			for len(answer) == 0 {
				s.xform("run", "--force", "--select", "orders")
			}
			return <-answer
		}, "another program is using the database")
	})

	step("saves show while the database is locked", func() {
		holder := duckdb.New(project.Target{Path: filepath.Join(s.dir, "shop.duckdb")})
		conn, _ := holder.Connect(s.Context())
		_, err := conn.Run(s.Context(), diag.Plain("select 1"))
		s.check(err)
		s.save("models/new/other.sql", "select 1 as while_locked")
		if page := s.shows(`"name":"while_locked"`); page.Notice == "" || len(page.Runs) == 0 {
			s.Errorf("the notice is %q, with %d runs", page.Notice, len(page.Runs))
		}
		conn.Release()
		s.check(holder.Close())
		s.eventually(func() string { return "«" + s.shows("while_locked").Notice + "»" }, "«»")
	})

	step("a save wins over a preview", func() {
		s.eventually(func() string {
			answer := make(chan string, 1)
			go func() { answer <- s.preview("model.shop.draft", site.FromQuery) }()
			for len(answer) == 0 {
				mark := fmt.Sprint("-- saved at ", time.Now().UnixNano())
				s.save("models/new/other.sql", "select 1 "+mark)
				s.shows(mark)
			}
			return <-answer
		}, "have changed")
	})
}

func TestWorkbenchMakesNoDatabase(t *testing.T) {
	t.Parallel()
	s := &shop{T: t, dir: t.TempDir()}
	s.save("xform.yml", "name: bare")
	s.save("models/a.sql", "{{ config(materialized='incremental') }} select 41 + 1 as n")
	s.serve()
	if page := s.shows(`"name":"n","type":"INTEGER"`); page.Notice != "" || len(page.Problems) > 0 {
		t.Errorf("%s %+v", page.Notice, page.Problems)
	}
	s.previews("model.bare.a", site.FromQuery, `[["42"]]`)
	s.save("xform.yml", "name: [")
	if page := s.shows("as it last compiled"); len(page.Nodes) != 1 || page.Problems[0].Path != "xform.yml" {
		t.Errorf("%d nodes, %+v", len(page.Nodes), page.Problems)
	}
	if made, _ := filepath.Glob(filepath.Join(s.dir, "*.duckdb*")); len(made) > 0 {
		t.Errorf("it made %s", made)
	}
}
