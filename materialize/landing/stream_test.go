package landing

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"xform/compiler/diag"
	"xform/materialize/engine"
	"xform/materialize/storage"
	"xform/materialize/storage/s3test"
)

// memory is progress that commits by being copied.
type memory struct {
	position string
	items    []string
}

func (m *memory) Position() string                        { return m.position }
func (m *memory) SetPosition(text string)                 { m.position = text }
func (m *memory) Items(context.Context) ([]string, error) { return m.items, nil }
func (m *memory) AddItems(names []string)                 { m.items = slices.Concat(m.items, names) }

// stream is a flow's input over several builds.
type stream struct {
	conn     engine.Conn
	folder   string
	given    settings
	quiet    time.Duration
	progress memory
}

// build gives each batch's table and warnings, or the error.
func (s *stream) build(t *testing.T) string {
	source, err := NewSource(inputAt(s.folder, s.given))
	must(t, err)
	defer source.Close()
	source.Quiet = s.quiet
	var batches []string
	for more := true; more; {
		progress := s.progress
		batch, err := source.Next(t.Context(), s.conn, &progress)
		text := ""
		if err != nil {
			text = err.Error()
		} else if !batch.Empty {
			text, err = table(t.Context(), s.conn, batch.SQL)
			must(t, err)
		}
		for _, warning := range batch.Warnings {
			text += " ! " + warning.Text
		}
		s.progress, batches, more = progress, append(batches, text), batch.More
	}
	return strings.NewReplacer(s.folder+"/", "", "; _rescued_data VARCHAR", "; R").Replace(strings.Join(batches, " | "))
}

func (s *stream) expect(t *testing.T, arrivals files, want string) {
	t.Helper()
	var store storage.Store
	for name, text := range arrivals {
		must(t, store.Replace(t.Context(), storage.Join(s.folder, name), []byte(text)))
	}
	if got := s.build(t); got != want && (want == "" || !strings.Contains(got, want)) {
		t.Errorf("%v:\n got %s\nwant %s", s.given, got, want)
	}
}

func TestEvolution(t *testing.T) {
	conn := connect(t)
	for mode, want := range map[string]string{
		"addNewColumns":    `a INTEGER; b VARCHAR; R / - y {"a":"x","_file_path":"2.csv"}`,
		"rescue":           `a INTEGER; R / - {"a":"x","b":"y","_file_path":"2.csv"}`,
		"failOnNewColumns": "the files have new columns: b",
		"none":             `column a: "x" cannot be read as INTEGER`,
	} {
		s := &stream{conn: conn, folder: t.TempDir(), given: settings{"schemaEvolutionMode": mode}}
		s.expect(t, nil, "")
		s.expect(t, files{"1.csv": "a\n1\n"}, "a INTEGER")
		s.expect(t, files{"2.csv": "a,b\nx,y\n"}, want)
		if mode == "failOnNewColumns" {
			s.given["hints"] = "b VARCHAR"
			s.expect(t, nil, `/ - y {"a":"x"`)
		}
	}
}

func TestATitleAboveAnEmptyRowIsNoHeader(t *testing.T) {
	s := &stream{conn: connect(t), folder: t.TempDir(), given: settings{}}
	s.expect(t, files{"a.csv": "Report,,\n,,\na,b,c\n1,2,3\n"}, "looks like a title")
}

func TestArrivals(t *testing.T)   { testArrivals(t, t.TempDir) }
func TestArrivalsS3(t *testing.T) { testArrivals(t, func() string { return s3test.Folder(t) }) }

func testArrivals(t *testing.T, folder func() string) {
	conn := connect(t)
	s := &stream{conn: conn, folder: folder(), given: settings{"maxFilesPerTrigger": "1"}}
	s.expect(t, files{"[b] 売上.csv": "a\n1\n", "c.csv": "a\n1.5\n", "later.csv": ""}, "a DOUBLE; R / 1.5 -")
	s.expect(t, nil, "")
	s.expect(t, files{"later.csv": "a\n3\n"}, "a DOUBLE; R / 3.0 -")
	s.expect(t, files{"A.csv": "a\n\"4\n"}, "not closed")
	s.expect(t, files{"A.csv": "a\n4\n"}, "a DOUBLE; R / 4.0 -")
	s.expect(t, files{"A.csv": "a\n5\n6\n"}, "not only by rows added to its end: A.csv")
	s.given["allowOverwrites"] = "false"
	s.expect(t, nil, " ! A.csv changed after it was read")
	s.expect(t, files{"d.json": "{}"}, "do not tell one format")

	s = &stream{conn: conn, folder: folder(), given: settings{"allowOverwrites": "true", "includeExistingFiles": "false"}}
	s.expect(t, nil, "includeExistingFiles is false, and no file")
	s.expect(t, files{"old.json": `{"a":1}`}, "")
	s.expect(t, files{"k=1/new.json": `{"a":2}`}, "a BIGINT; k INTEGER; R / 2 1 -")
	s.expect(t, files{"old.json": `{"a":30}`}, "a BIGINT; k INTEGER; R / 30 - -")
	s.expect(t, nil, "")
}

func TestAFileThatIsOpenIsLeft(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells")
	}
	s := &stream{conn: connect(t), folder: t.TempDir(), given: settings{"format": "csv"}}
	open, err := os.Create(filepath.Join(s.folder, "a.csv"))
	must(t, err)
	fmt.Fprint(open, "a\n1")
	s.expect(t, nil, " ! a.csv is still being written")
	s.quiet = 10 * time.Millisecond
	s.expect(t, nil, "")
	fmt.Fprint(open, "2\n")
	must(t, open.Close())
	s.expect(t, nil, "a INTEGER; R / 12 -")
}

func TestEachFileOnceWhateverIsRolledBack(t *testing.T) {
	conn, ctx := connect(t), t.Context()
	for seed := range 8 {
		rapid.Custom(func(r *rapid.T) bool {
			folder := t.TempDir()
			input := inputAt(folder, settings{"format": "csv", "maxFilesPerTrigger": fmt.Sprint(rapid.IntRange(1, 3).Draw(r, "limit"))})
			names := rapid.SliceOfNDistinct(rapid.StringMatching(`[a-b売 *?\[\]{'"\\%\n]{1,3}`), 2, 8, rapid.ID).Draw(r, "names")
			var committed memory
			var got, want []int
			for build := 0; build <= len(names); build++ {
				if build < len(names) {
					write(t, folder, files{names[build]: fmt.Sprintf("n\n%d\n", build)})
					at := time.Unix(rapid.Int64Range(0, 2e9).Draw(r, "time"), 0)
					must(t, os.Chtimes(filepath.Join(folder, names[build]), at, at))
					want = append(want, build)
				}
				source, err := NewSource(input)
				must(t, err)
				for more := true; more; {
					progress := committed
					batch, err := source.Next(ctx, conn, &progress)
					must(t, err)
					if fate := rapid.IntRange(0, 2).Draw(r, "fate"); build < len(names) && fate < 2 {
						more = fate == 1 // killed, or tried again
						continue
					}
					rows, err := conn.Run(ctx, diag.Plain("select n from "+batch.SQL))
					must(t, err)
					for _, row := range rows.Values {
						got = append(got, row[0].(int))
					}
					committed, more = progress, batch.More
				}
				must(t, source.Close())
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Errorf("%q: read %v", names, got)
			}
			return true
		}).Example(seed)
	}
}
