package landing

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"xform/materialize/storage"
)

func TestAFileThatGrowsGivesEachRowOnce(t *testing.T) {
	const cutShort = "this row was cut short"
	conn := connect(t)
	for _, c := range []struct{ name, first, added, want string }{
		{"a.csv", "a\n1\n", "2\n3\n", "a INTEGER; R / 2 - / 3 -"},
		{"a.csv", "a\r\n1\r", "\n2\r\n", "a INTEGER; R / 2 -"},
		{"a.csv", "a\n1", "\n2", "a INTEGER; R / 2 -"},
		{"a.csv", "a\n", "x\n", "a VARCHAR; R / x -"},
		{"a.csv", "a,b\n1,\"x\ny\"\n", "2,z\n", "b VARCHAR; R / 2 z -"},
		{"a.csv", "a\n" + strings.Repeat("1234567\n", largeFile/4), "2\n", "a INTEGER; R / 2 -"},
		{"a.json", `{"a":1}`, "\n" + `{"a":2,"b":3}`, "b BIGINT; R / 2 3 -"},
		{"a.txt", "x\n\n", "y\n", "value VARCHAR / y"},
		{"a.csv", "a\n1\n2", "3\n4\n", cutShort},
		{"a.txt", "x", "y\n", cutShort},
	} {
		s := &stream{conn: conn, folder: t.TempDir(), given: settings{}}
		write(t, s.folder, files{c.name: c.first})
		if source, err := NewSource(inputAt(s.folder, s.given)); err == nil {
			_, err = source.Next(t.Context(), conn, &s.progress)
			must(t, err)
			must(t, source.Close())
		}
		s.expect(t, files{c.name: c.first + c.added}, c.want)
		if c.want != cutShort {
			s.expect(t, nil, "")
		}
	}

	// A time that goes back does not bring back rows.
	s := &stream{conn: conn, folder: t.TempDir(), given: settings{}}
	for i, text := range []string{"a\n0\n", "a\n0\n1\n", "a\n0\n1\n2\n"} {
		write(t, s.folder, files{"a.csv": text})
		must(t, os.Chtimes(filepath.Join(s.folder, "a.csv"), time.Time{}, time.Unix(int64(9-i), 0)))
		s.expect(t, nil, fmt.Sprintf("R / %d -", i))
		s.expect(t, nil, "")
	}
}

func TestAFileThatGrowsUnderTheEngineIsNotCommitted(t *testing.T) {
	folder, text := t.TempDir(), "a\n"+strings.Repeat("1234567\n", largeFile/4)
	write(t, folder, files{"a.csv": text})
	source, err := NewSource(inputAt(folder, settings{}))
	must(t, err)
	defer source.Close()
	batch, err := source.Next(t.Context(), connect(t), &memory{})
	must(t, err)
	must(t, batch.Confirm(t.Context()))
	write(t, folder, files{"a.csv": text + "2\n"})
	if err := batch.Confirm(t.Context()); err == nil || !strings.Contains(err.Error(), "changed while it was read") {
		t.Errorf("got %v", err)
	}

	// One that has grown before the engine starts is copied, as far as it was listed.
	batch, err = source.Next(t.Context(), connect(t), &memory{})
	must(t, err)
	must(t, batch.Confirm(t.Context()))
}

func TestTheRowsAfterOneThatWasCutShortCanBeTaken(t *testing.T) {
	s := &stream{conn: connect(t), folder: t.TempDir(), given: settings{}}
	s.expect(t, files{"a.csv": "a\n1\n2"}, "R / 1 - / 2 -")
	s.expect(t, files{"a.csv": "a\n1\n23\n4\n"}, "a.csv:3:1")
	s.given["allowOverwrites"] = "false"
	s.expect(t, nil, "R / 4 - ! this row was cut short")
	delete(s.given, "allowOverwrites")
	s.expect(t, files{"a.csv": "a\n1\n23\n4\n5\n"}, "R / 5 -")
}

func TestAFileOfTheSameSizeIsKnownByItsBytes(t *testing.T) {
	s := &stream{conn: connect(t), folder: t.TempDir(), given: settings{}}
	for i, c := range [][2]string{{"a\n1\n", "R / 1 -"}, {"a\n1\n", ""}, {"a\n2\n", "not only by rows added"}, {"a\n1\n", ""}} {
		write(t, s.folder, files{"a.csv": c[0]})
		must(t, os.Chtimes(filepath.Join(s.folder, "a.csv"), time.Time{}, time.Unix(int64(i+1), 0)))
		s.expect(t, nil, c[1])
	}
}

func TestAFileThatIsFinishedAfterItWasListedIsLeft(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, files{"a.csv": "a\n1"})
	source, err := NewSource(inputAt(folder, settings{}))
	must(t, err)
	defer source.Close()
	must(t, source.findNew(t.Context(), &memory{}, sweep{}))
	write(t, folder, files{"a.csv": "a\n12\n"})
	if must(t, source.leaveUnfinished(t.Context())); len(source.waiting) > 0 {
		t.Error("it would be read up to the middle of a row")
	}
}

func TestOldFilesGoUncheckedOnlySoonAfterASweep(t *testing.T) {
	var items []string
	for i := range 50_000 {
		f := file{Object: storage.Object{Modified: time.Unix(int64(i*7919%50_000), 0)}}
		items = append(items, f.item().text("x"))
	}
	now := time.Unix(1e9, 0)
	for name, last := range map[string]sweep{
		"never": {}, "long ago": {now.Add(-time.Hour), 50_000}, "the clock went back": {now.Add(time.Hour), 50_000}, "many came since": {now, 40_000},
	} {
		if last.watchedFrom(items, now) != "" {
			t.Errorf("%s: some files are not checked", name)
		}
	}
	if (sweep{now, largeFolder}).watchedFrom(items[:largeFolder], now) != "" {
		t.Error("some files of a small folder are not checked")
	}
	from := sweep{now.Add(-time.Minute), 49_999}.watchedFrom(items, now)
	if watched := len(slices.DeleteFunc(items, func(text string) bool { return text < from })); watched < watchedFiles/2 || watched > 2*watchedFiles {
		t.Errorf("%d files are watched", watched)
	}
}
