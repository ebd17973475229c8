package storage_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"xform/materialize/storage"
	"xform/materialize/storage/s3test"
)

func TestDisk(t *testing.T) { exercise(t, t.TempDir()) }
func TestS3(t *testing.T)   { exercise(t, s3test.Folder(t)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exercise(t *testing.T, root string) {
	ctx, store := t.Context(), &storage.Store{}
	names := []string{"a b/it's [1]*.csv", "k=%2F/売上+.json", "top"}
	for _, name := range append(names, "skipped/x", "a b/skipped") {
		must(t, store.Create(ctx, storage.Join(root, "in/"+name), []byte(name)))
	}
	must(t, store.Create(ctx, storage.Join(root, "inner"), nil))
	objects, err := store.List(ctx, storage.Join(root, "in"), storage.ListOptions{Skip: func(name string, _ bool) bool { return strings.HasSuffix(name, "skipped") }})
	must(t, err)
	slices.SortFunc(objects, func(a, b storage.Object) int { return strings.Compare(a.Name, b.Name) })
	if !slices.EqualFunc(objects, names, func(o storage.Object, name string) bool {
		return o.Name == name && o.Size == int64(len(name)) && !o.Modified.IsZero() && o.Version != ""
	}) {
		t.Errorf("listed %v", objects)
	}

	paths, err := store.Local(ctx, []string{storage.Join(root, "in/"+names[1])})
	must(t, err)
	if data, _ := os.ReadFile(paths[0]); string(data) != names[1] {
		t.Errorf("the local copy holds %q", data)
	}
	copied := storage.Join(root, "out/deep/copy")
	must(t, store.Upload(ctx, paths[0], copied))
	if found, err := store.Stat(ctx, copied); err != nil || found.Size != int64(len(names[1])) {
		t.Errorf("uploaded %v, %v", found, err)
	}
	must(t, store.Replace(ctx, copied, []byte("new")))
	if data, _ := store.Read(ctx, copied); string(data) != "new" {
		t.Errorf("replaced by %q", data)
	}
	must(t, errors.Join(store.Delete(ctx, copied), store.Delete(ctx, copied)))
	if _, err := store.Read(ctx, copied); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after Delete: %v", err)
	}

	var writers sync.WaitGroup
	contested, winners := storage.Join(root, "log/0.json"), make(chan string, 4)
	for i := range cap(winners) {
		writers.Go(func() {
			if err := store.Create(ctx, contested, fmt.Append(nil, i)); err == nil {
				winners <- fmt.Sprint(i)
			} else if !errors.Is(err, fs.ErrExist) {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if data, _ := store.Read(ctx, contested); len(winners) != 1 || <-winners != string(data) {
		t.Errorf("the file holds %q, and other writers think they won", data)
	}
	must(t, store.Close())
	if _, err := os.Stat(paths[0]); storage.IsURL(root) == (err == nil) {
		t.Errorf("after Close, %s: %v", paths[0], err)
	}
}

func TestLinksAreFollowedButNotInCircles(t *testing.T) {
	root, other := t.TempDir(), t.TempDir()
	must(t, errors.Join(os.WriteFile(filepath.Join(other, "x"), nil, 0o666), os.Symlink(other, filepath.Join(root, "in")),
		os.Symlink(root, filepath.Join(other, "back")), os.Symlink("nothing", filepath.Join(root, "broken"))))
	objects, err := new(storage.Store).List(t.Context(), root, storage.ListOptions{})
	if err != nil || len(objects) != 1 || objects[0].Name != "in/x" {
		t.Errorf("listed %v, %v", objects, err)
	}
}

func TestRefusedURLs(t *testing.T) {
	for location, want := range map[string]string{
		"gs://b/k": "gs://", "abfss://c@a/k?sig=hunter2": "abfss://", "s3://key:hunter2/x@b/k": "AWS_ACCESS_KEY_ID", "s3:///k": "bucket",
	} {
		if got := fmt.Sprint(storage.Check(location)); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: %s", location, got)
		}
	}
}

func TestErrorsHoldNoCredentials(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, "<Error><Code>AccessDenied</Code><Message>%s</Message></Error>", r.Header.Get("Authorization"))
	}))
	s3test.Use(t, server.URL)
	for _, want := range []string{"AccessDenied", "cannot reach the server of s3://b/k/"} {
		_, err := new(storage.Store).List(t.Context(), "s3://b/k", storage.ListOptions{})
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, s3test.AccessKey) {
			t.Errorf("got %s, want %s", got, want)
		}
		server.Close()
	}
}

func TestCreateKnowsItsOwnObjectAfterALostAnswer(t *testing.T) {
	const header = "X-Amz-Meta-Xform-Writer"
	var writer atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodHead:
			w.Header().Set(header, fmt.Sprint(writer.Load()))
		case writer.CompareAndSwap(nil, r.Header.Get(header)):
			w.WriteHeader(http.StatusBadGateway)
		default:
			w.WriteHeader(http.StatusPreconditionFailed)
		}
	}))
	defer server.Close()
	s3test.Use(t, server.URL)
	store := &storage.Store{}
	must(t, store.Create(t.Context(), "s3://b/k", []byte("first")))
	if err := store.Create(t.Context(), "s3://b/k", []byte("second")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second writer got %v", err)
	}
}
