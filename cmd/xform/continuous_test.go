package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
)

func TestContinuous(t *testing.T) {
	t.Parallel()
	f := newFolder(t, "xform.yml", hookSettings, "landing/1.csv", "id\n1\n", "models/clock.sql", "{{ config(materialized='table') }} select now() as at",
		"models/pipeline.sql", `
create streaming table events (constraint small expect (id < 100) on violation fail update) as select * from stream read_files('landing', format => 'csv');
create materialized view total as select sum(id) as n, current_timestamp() as at from events;`)
	in := f.hooked(always(http.StatusOK))
	f.has(f.start("build", "--continuous", "--select", "clock").ends(2), "needs a streaming table")

	p := f.start("build", "--continuous", "--notify", "--quiet-period", "50ms", "--full-refresh")
	p.await("Waiting for new data", 1)
	slow, err := os.Create(filepath.Join(f.dir, "landing/0.csv"))
	f.must(err)
	_, err = slow.WriteString("id\n2")
	f.must(err)
	f.write("landing/2.csv", "id\n3\n")
	p.await("main.total, 1 row", 2)
	f.has(fmt.Sprint(f.query("select n from total")), "[4]")
	_, err = slow.WriteString("0\n")
	f.must(err)
	f.must(slow.Close())
	p.await("main.total, 1 row", 3)
	f.has(fmt.Sprint(f.query("select n from total")), "[24]")
	f.has(fmt.Sprint(f.query("select count(*) filter (name = 'clock'), count(*) filter (name = 'total'), count(distinct run_id) from _xform.event_log")), "[1|3|3]")

	f.write("landing/3.csv", "id\n500\n")
	p.await("ERROR=1", 2)
	f.write("landing/3.csv", "id\n50\n")
	p.until("a recovery", func() bool { messages, _ := in.read(); return len(messages) > 1 })
	f.has(p.stop(), "Stopped.")
	messages := f.received(in, 2)
	f.has(messages[0], "failed", "small")
	f.has(messages[1], "recovered")
	f.has(fmt.Sprint(f.query("select n from total")), "[74]")
}
