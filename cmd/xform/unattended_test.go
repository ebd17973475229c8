package main

import (
	"bytes"
	"fmt"
	"io"
	"mime"
	"mime/quotedprintable"
	"net/http"
	"net/mail"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// folder is a project in a folder of its own.
type folder struct {
	workshop
	env []string
}

func newFolder(t *testing.T, pathsAndTexts ...string) *folder {
	f := &folder{workshop: workshop{t, filepath.Join(t.TempDir(), "shop")}}
	f.write(pathsAndTexts...)
	return f
}

// write puts each file in place whole.
func (f *folder) write(pathsAndTexts ...string) {
	f.Helper()
	for i := 0; i < len(pathsAndTexts); i += 2 {
		path, aside := filepath.Join(f.dir, pathsAndTexts[i]), filepath.Join(f.dir, ".aside")
		f.must(os.MkdirAll(filepath.Dir(path), 0o777))
		f.must(os.WriteFile(aside, []byte(pathsAndTexts[i+1]), 0o666))
		f.must(os.Rename(aside, path))
	}
}

// process is a running xform, with what it has printed.
type process struct {
	*exec.Cmd
	f      *folder
	mu     sync.Mutex
	output bytes.Buffer
}

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(text)
}

func (p *process) text() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

func (f *folder) start(arguments ...string) *process {
	p := &process{Cmd: exec.Command("xform", arguments...), f: f}
	p.Dir, p.Env, p.Stdout, p.Stderr = f.dir, append(append(os.Environ(), "HOME="+f.dir), f.env...), p, p
	f.must(p.Start())
	f.Cleanup(func() { _ = p.Process.Kill() })
	return p
}

func (p *process) until(what string, holds func() bool) {
	p.f.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.f.Fatalf("waited in vain for %s:\n%s", what, p.text())
		}
	}
}

func (p *process) await(text string, times int) {
	p.f.Helper()
	p.until(text, func() bool { return strings.Count(p.text(), text) >= times })
}

// ends waits for the process, and returns its output, in which no secret may be.
func (p *process) ends(code int) string {
	p.f.Helper()
	if _ = p.Wait(); p.ProcessState.ExitCode() != code {
		p.f.Fatalf("exit code %d, want %d:\n%s", p.ProcessState.ExitCode(), code, p.text())
	}
	p.f.lacks(p.text(), "hooksecret", "mailsecret")
	return p.text()
}

func (p *process) stop() string {
	p.f.Helper()
	p.f.must(p.Process.Signal(syscall.SIGTERM))
	return p.ends(0)
}

func (f *folder) has(text string, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			f.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func (f *folder) lacks(text string, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			f.Errorf("%q is in:\n%s", part, text)
		}
	}
}

func (f *folder) received(in *inbox, count int) []string {
	f.Helper()
	messages, _ := in.read()
	if len(messages) != count {
		f.Fatalf("got %d messages, want %d: %q", len(messages), count, messages)
	}
	return messages
}

const (
	hookSettings = "notifications:\n  - {when: [failure, warning, recovery], timeout: 50s, webhook: \"{{ env_var('DBT_ENV_SECRET_HOOK') }}\"}\n"
	uniqueID     = "models:\n  - {name: a, columns: [{name: id, data_tests: [unique]}]}\n"
)

func (f *folder) hooked(answer func(int) int) *inbox {
	url, in := webhook(f.T, answer)
	f.env = []string{"DBT_ENV_SECRET_HOOK=" + url}
	return in
}

func TestWebhookTellsOfFailureWarningAndRecovery(t *testing.T) {
	t.Parallel()
	f := newFolder(t, "xform.yml", hookSettings, "models/a.sql", "select unnest(['private', 'private']) as id", "models/a.yml", uniqueID,
		"models/<!channel> & @all.sql", "{{ config(materialized='table') }} select 'private'::int as n")
	f.start("build").ends(1)
	in := f.hooked(always(http.StatusOK))
	f.start("build", "--notify").ends(1)
	alert := f.received(in, 1)[0]
	f.has(alert, "xform: shop build failed", "FAIL test unique_a_id at models/a.yml:2:", "ERROR model a at models/a.sql", "Conversion Error", "&lt;!channel&gt; &amp; @", "3 failed")
	f.lacks(alert, "private", "<!", "@all")

	f.write("models/a.sql", "select 1 as id", "models/<!channel> & @all.sql", "select 1 as n")
	f.start("build", "--notify").ends(0)
	f.start("build", "--notify").ends(0)
	f.has(f.received(in, 2)[1], "shop build recovered")

	f.write("tests/odd.sql", "{{ config(severity='warn') }} select 'private'")
	f.start("build", "--notify").ends(0)
	f.has(f.received(in, 3)[2], "succeeded with warnings", "WARN test odd")

	f.write("models/a.sql", "select * from {{ ref('nothing') }}")
	f.start("build", "--notify").ends(2)
	f.has(f.received(in, 4)[3], "ERROR at models/a.sql:1:", "nothing")
	f.has(f.start("runs", "last").ends(0), "models/a.sql:1:", "nothing")
}

func TestFailedDeliveryLeavesTheResult(t *testing.T) {
	for name, c := range map[string]struct {
		answers        []int
		taken          int
		inOutput, wait string
	}{
		"recovers":   {[]int{503, 429, 200}, 1, "Done.", "50s"},
		"slow":       {[]int{0, 200}, 1, "Done.", "1s"},
		"down":       {[]int{500, 500, 500, 500}, 0, "was not delivered to the webhook: it answered 500", "50s"},
		"refuses":    {[]int{404}, 0, "xform.yml:2:", "50s"},
		"redirected": {[]int{307}, 0, "it answered 307", "50s"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, in := webhook(t, func(try int) int { return c.answers[min(try, len(c.answers))-1] })
			f := newFolder(t, "xform.yml", fmt.Sprintf("notifications:\n  - {when: success, timeout: %s, webhook: '%s'}\n", c.wait, url), "models/a.sql", "select 1")
			f.has(f.start("build", "--notify").ends(0), c.inOutput)
			messages, tries := in.read()
			if late := tries - len(c.answers); name == "slow" && late > 0 {
				c.taken, tries = c.taken+late, tries-late // on a busy machine an answer too may come late
			}
			if len(messages) != c.taken || tries != len(c.answers) {
				t.Errorf("%d messages in %d tries", len(messages), tries)
			}
		})
	}
}

func TestMail(t *testing.T) {
	for name, c := range map[string]struct {
		mode, settings   string
		deferrals, tries int
		complaint        string
	}{
		"starttls":       {"starttls", "ca_file: ca.pem, password: mailsecret", 0, 1, ""},
		"implicit":       {"implicit", "ca_file: ca.pem, password: mailsecret, tls: implicit", 0, 1, ""},
		"put off":        {"starttls", "ca_file: ca.pem, password: mailsecret", 1, 2, ""},
		"wrong password": {"starttls", "ca_file: ca.pem, password: not-mailsecret", 0, 1, "535"},
		"untrusted":      {"starttls", "password: mailsecret", 0, 0, "certificate"},
		"no TLS":         {"plain", "password: mailsecret", 0, 0, "STARTTLS"},
		"silent":         {"silent", "password: mailsecret", 0, 0, "did not answer within"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, timeout := serveMail(t, c.mode, c.deferrals), map[bool]string{true: "50ms", false: "50s"}[c.mode == "silent"]
			f := newFolder(t, "ca.pem", string(server.certificate), "models/売上.sql", "select nothing", "xform.yml", fmt.Sprintf(`
schedules: [{name: "夜間\r\nBcc: other@example.com", cron: "@every 100ms", command: build}]
notifications:
  - timeout: %s
    email: {to: "a@example.com, b@example.com", from: xform@example.com, host: 127.0.0.1, port: %d, user: ops, %s}
`, timeout, server.port, c.settings))
			f.has(f.start("build", "--notify").ends(1), c.complaint)
			if messages, tries := server.read(); tries != c.tries || (len(messages) == 1) != (c.complaint == "") {
				t.Fatalf("%d mails in %d logins", len(messages), tries)
			}
			if name != "starttls" {
				return
			}
			p := f.start("schedule")
			p.until("a mail", func() bool { messages, _ := server.read(); return len(messages) > 1 })
			p.stop()
			messages, _ := server.read()
			message, err := mail.ReadMessage(strings.NewReader(messages[1]))
			f.must(err)
			subject, err := new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
			f.must(err)
			body, err := io.ReadAll(quotedprintable.NewReader(message.Body))
			f.must(err)
			f.has(subject+string(body), "xform: shop 夜間  Bcc: other@example.com failed", "ERROR model 売上 at models/売上.sql:1:8: Binder Error")
			if to := message.Header["Delivered-To"]; len(to) != 2 || message.Header.Get("Bcc") != "" {
				t.Errorf("delivered to %q:\n%s", to, messages[1])
			}
		})
	}
}

// hungry runs out of memory while the file hunger holds a large number.
const hungry = `{{ config(materialized='table') }}
select len(list(md5(i::text))) as n from range((select n from read_csv('hunger', header = false, columns = {n: bigint}))) t(i)`

const smallProfile = "shop:\n  target: dev\n  outputs:\n    dev: {type: duckdb, path: shop.duckdb, threads: 1, config_options: {memory_limit: 96MB, temp_directory: ''}}\n"

func TestRetriesOnlyWhatMayPass(t *testing.T) {
	t.Parallel()
	f := newFolder(t, "xform.yml", "profile: shop", "profiles.yml", smallProfile, "hunger", "9000000", "models/hungry.sql", hungry,
		"models/after_hungry.sql", "from {{ ref('hungry') }}", "models/wrong.sql", "select nothing",
		"models/a.sql", "select unnest([1, 1]) as id", "models/a.yml", uniqueID, "models/after_both.sql", "from {{ ref('a') }}, {{ ref('hungry') }}",
		"models/once.sql", "{{ config(materialized='incremental') }} select random() as r")
	f.lacks(f.start("build", "--select", "hungry").ends(1), "trying again")
	f.lacks(f.start("build", "--select", "wrong", "a", "--retries", "3").ends(1), "trying again")

	p := f.start("build", "--retries", "20", "--retry-wait", "100ms")
	p.await("trying again in 200ms", 1)
	f.write("hunger", "3")
	output := p.ends(1)
	for _, line := range []string{"ERROR  view main.wrong\nmodels", "FAIL   test unique_a_id, 1 failure", "OK     incremental main.once", "OK     view main.after_hungry"} {
		if first, _, _ := strings.Cut(output, "trying again"); !strings.Contains(output, line) || strings.HasPrefix(line, "OK") && strings.Count(output, line) != 1 {
			t.Errorf("%q is not once in:\n%s\n\n%s", line, output, first)
		}
	}
	f.has(output, "Done. PASS=3 WARN=0 ERROR=3 SKIP=1 NO-OP=0 TOTAL=7")
	f.has(fmt.Sprint(f.query("select (select count(*) from once), (from hungry), (select count(distinct started_at) from _xform.event_log where name = 'wrong')")), "1|3|2")
	f.has(f.start("runs", "last").ends(0), "| error ", "ERROR model wrong")
}

func TestAlertsNameTheCauseAndNoValue(t *testing.T) {
	t.Parallel()
	const value = "{% set v = run_query('select a from ' ~ ref('s')).columns[0][0] if execute else '' %}"
	f := newFolder(t, "xform.yml", hookSettings, "seeds/s.csv", "a\nPRIVATE\n", "models/kept.sql", "{{ config(materialized='incremental') }} select 1 as n",
		"models/lost.sql", "from 'lost.csv'", "models/typo.sql", "select nmae from {{ ref('s') }}", "models/spliced.sql", value+"select {{ v }} from {{ ref('s') }}",
		"models/raised.sql", value+"{% if v %}{{ exceptions.raise_compiler_error(v ~ ': bad') }}{% endif %} select 1")
	in := f.hooked(always(http.StatusOK))
	f.start("build", "--select", "kept").ends(0)
	f.write("models/kept.sql", "{{ config(materialized='incremental') }} select 2 as n")
	f.start("build", "--notify").ends(1)
	alert := f.received(in, 1)[0]
	f.has(alert, "a file is missing", "the logic of … differs", "nmae", "model spliced", "model raised")
	f.lacks(alert, "PRIVATE")

	f.write("models/b.sql", "{{ config(materialized='table') }} select sum(i) from range(1000000000000) t(i)")
	f.start("build", "--notify", "--select", "b", "--timeout", "200ms").ends(2)
	f.has(f.received(in, 2)[1], "stopped by --timeout")
}

func TestScheduler(t *testing.T) {
	t.Parallel()
	const often = "schedules:\n  - {name: often, cron: '@every 100ms', command: xform build}\n"
	f := newFolder(t, "xform.yml", hookSettings+often, "models/a.sql", "{{ config(materialized='table') }} select {{ var('n') }} as id")
	f.has(f.start("schedule").ends(2), "xform.yml:2:", "DBT_ENV_SECRET_HOOK is not set")
	f.has(f.start("schedule", "list").ends(0), "often", "@every 100ms")
	in := f.hooked(always(http.StatusOK))
	p := f.start("schedule", "--vars", "{n: 7}")
	p.await("Ended often: success", 2)
	f.has(f.start("schedule").ends(2), "another `xform schedule` is running")
	f.has(f.start("schedule", "--target", "dev").ends(2), "another `xform schedule` is running")

	f.write("xform.yml", "name: [")
	p.await("Ended often: error", 2)
	f.write("models/a.sql", "{{ config(materialized='table') }} select {{ var('n') }} + 1 as id", "xform.yml", hookSettings+often)
	p.until("a recovery", func() bool {
		messages, _ := in.read()
		return strings.Contains(fmt.Sprint(messages), "often recovered")
	})
	f.has(fmt.Sprint(f.query("from a")), "[8]")

	f.write("models/b.sql", "{{ config(materialized='table') }} {{ log('endless', info=true) }} select sum(i) from range(1000000000000) t(i)")
	p.await("endless", 1)
	p.until("the run in its journal", func() bool { return strings.Contains(f.start("runs", "last").ends(0), "running") })
	f.has(f.start("runs").ends(0), "running", "cannot be read until this one ends")
	f.has(p.stop(), "Ended often: interrupted", "Stopped.")
	messages, _ := in.read()
	f.has(messages[0], "shop often failed", "xform.yml:1:")
	f.has(messages[len(messages)-1], "recovered")
	f.has(f.start("runs").ends(0), "build (often)", "interrupted")
}

func TestKilledSchedulerTakesItsRunAlong(t *testing.T) {
	t.Parallel()
	f := newFolder(t, "xform.yml", "schedules: [{name: often, cron: '@every 100ms', command: build}]",
		"models/b.sql", "{{ config(materialized='table') }} {{ log('endless', info=true) }} select sum(i) from range(1000000000000) t(i)")
	p := f.start("schedule")
	p.await("endless", 1)
	f.must(p.Process.Kill())
	f.has(p.ends(-1), "interrupted")
	f.has(f.start("schedule", "list").ends(0), "now; due")
}

func TestKilledRunReachesTheEventLog(t *testing.T) {
	t.Parallel()
	f := newFolder(t, "xform.yml", "name: shop", "models/a.sql", "{{ config(materialized='table') }} select 1 as id",
		"models/b.sql", "{{ config(materialized='table') }} select sum(i) from range(1000000000000) t(i), {{ ref('a') }}")
	p := f.start("build")
	p.until("the journal", func() bool {
		journals, _ := filepath.Glob(f.dir + "/target/journals/*")
		text, _ := os.ReadFile(strings.Join(journals, ""))
		return bytes.Contains(text, []byte(`"started":"model.shop.b"`))
	})
	f.has(f.start("runs", "last").ends(0), "running", "model a")
	f.must(p.Process.Kill())
	p.ends(-1)
	f.start("build", "--select", "a").ends(0)
	f.has(fmt.Sprint(f.query("select name, status, rows_written from _xform.event_log order by run_started_at, event_type limit 2")), "[a|success|1 build|interrupted|NULL]")
}
