package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const ingestion = `
CREATE STREAMING TABLE bronze AS SELECT * FROM STREAM read_files('landing', format => 'csv', schema => 'n INT, k INT', header => true, maxFilesPerTrigger => 2);
CREATE STREAMING TABLE silver (CONSTRAINT uneven EXPECT (n % 5 <> 0) ON VIOLATION QUARANTINE) AS SELECT n, k FROM STREAM(bronze);
CREATE STREAMING TABLE latest FLOW AUTO CDC FROM STREAM(bronze) KEYS (k) SEQUENCE BY n;
CREATE STREAMING TABLE totals AS SELECT k, count(*) AS seen FROM STREAM read_files('landing', format => 'csv', schema => 'n INT, k INT', header => true) GROUP BY k;
`

// TestStressIngestion lands files under random names between builds that are killed at random
// moments. Each row must then be in each table once.
func TestStressIngestion(t *testing.T) {
	t.Parallel()
	const rowsPerFile, keys = 50, 7
	w, random, rows := pipelineShop(t, map[string]string{"models/ingest.sql": ingestion}), rand.New(rand.NewPCG(1, 7)), 0
	land := func() {
		for range 1 + random.IntN(4) {
			text := "n,k\n"
			for range rowsPerFile {
				text += fmt.Sprintf("%d,%d\n", rows, rows%keys)
				rows++
			}
			w.write(fmt.Sprintf("landing/%x.csv", random.Uint64()), text)
		}
	}
	interrupted := 0
	for range stressRounds(2, 60) {
		land()
		started := time.Now()
		w.build()
		took := time.Since(started)
		for range 4 {
			land()
			command := w.update()
			w.must(command.Start())
			time.Sleep(time.Duration(float64(took) * random.Float64()))
			_ = command.Process.Kill() // it may have finished
			if command.Wait() != nil {
				interrupted++
			}
		}
	}
	w.build()
	got := w.query(`select concat_ws(' ', count(*), count(distinct n)) from bronze
		union all select concat_ws(' ', count(*), count(distinct n)) from (select n from silver union all select n from silver_quarantine)
		union all select concat_ws(' ', count(*), min(n)) from latest union all select concat_ws(' ', count(*), sum(seen)) from totals`)
	if want := []string{fmt.Sprint(rows, rows), fmt.Sprint(rows, rows), fmt.Sprint(keys, rows-keys), fmt.Sprint(keys, rows)}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	t.Logf("%d builds were killed, over %d rows", interrupted, rows)
}
