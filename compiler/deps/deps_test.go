package deps

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"xform/compiler/project"
)

// world is a project called shop, with a hub on the loopback interface.
type world struct {
	*testing.T
	url     string
	served  map[string][]byte
	entries map[string]map[string]any
	log     string
}

func newWorld(t *testing.T) *world {
	w := &world{T: t, served: map[string][]byte{}, entries: map[string]map[string]any{}}
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if entry, ok := w.entries[strings.TrimSuffix(strings.TrimPrefix(r.URL.Path, "/api/v1/"), ".json")]; ok {
			_ = json.NewEncoder(out).Encode(entry)
		} else if body, ok := w.served[r.URL.Path]; ok {
			_, _ = out.Write(body)
		} else {
			http.NotFound(out, r)
		}
	}))
	t.Cleanup(server.Close)
	w.url = server.URL
	t.Setenv("DBT_PACKAGE_HUB_URL", server.URL)
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Chdir(t.TempDir())
	w.write("shop/xform.yml", "name: shop")
	t.Chdir("shop")
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) write(name, text string) {
	w.Helper()
	w.must(os.MkdirAll(filepath.Dir(name), 0o777))
	w.must(os.WriteFile(name, []byte(text), 0o666))
}

func read(name string) string {
	data, _ := os.ReadFile(name)
	return string(data)
}

// archive packs files, whose text is in Linkname, and links.
func archive(headers ...tar.Header) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	packed := tar.NewWriter(zipped)
	for _, header := range headers {
		var text string
		if header.Typeflag == 0 {
			text, header.Linkname, header.Size = header.Linkname, "", int64(len(header.Linkname))
		}
		_ = packed.WriteHeader(&header)
		_, _ = packed.Write([]byte(text))
	}
	_, _ = packed.Close(), zipped.Close()
	return out.Bytes()
}

// publish puts a version on the hub. needs holds pairs of a package and its range.
func (w *world) publish(id, version string, needs ...string) map[string]any {
	owner, name, _ := strings.Cut(id, "/")
	if w.entries[id] == nil {
		w.entries[id] = map[string]any{"name": name, "namespace": owner, "versions": map[string]any{}}
	}
	packages := []any{}
	for i := 0; i < len(needs); i += 2 {
		packages = append(packages, map[string]any{"package": needs[i], "version": strings.Fields(needs[i+1])})
	}
	file := "/" + id + "/" + version + ".tgz"
	w.served[file] = archive(tar.Header{Name: "top/dbt_project.yml", Linkname: "name: " + name}, tar.Header{Name: "top/version", Linkname: version})
	release := map[string]any{"name": name, "packages": packages, "downloads": map[string]any{"tarball": w.url + file}}
	w.entries[id]["versions"].(map[string]any)[version] = release
	return release
}

func (w *world) install(list string, o Options) error {
	w.Helper()
	w.write("packages.yml", "packages: ["+list+"]")
	p, err := project.Load(project.Options{SettingsOnly: true})
	w.must(err)
	o.Log = func(line string) { w.log += line + "\n" }
	return Install(w.Context(), p, o)
}

// expect checks the installed packages, each with the text of its file "version".
func (w *world) expect(want string) {
	w.Helper()
	var got []string
	children, _ := os.ReadDir("dbt_packages")
	for _, child := range children {
		if child.Name() != recordFile {
			got = append(got, child.Name()+"="+read("dbt_packages/"+child.Name()+"/version"))
		}
	}
	w.has("<"+strings.Join(got, " ")+">", "<"+want+">")
}

func (w *world) has(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func (w *world) refuses(list string, parts ...string) string {
	w.Helper()
	err := w.install(list, Options{})
	if err == nil {
		w.Fatalf("%s is installed", list)
	}
	w.has(err.Error(), parts...)
	return err.Error()
}

func (w *world) git(args ...string) string {
	w.Helper()
	out, err := exec.Command("git", append([]string{"-C", "../repo", "-c", "user.name=test", "-c", "user.email=test@example.invalid"}, args...)...).CombinedOutput()
	if err != nil {
		w.Fatalf("%v: %s", err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestHubVersions(t *testing.T) {
	w := newWorld(t)
	for _, version := range []string{"0.9.0", "1.2.0", "1.10.0", "1.11.0-b1", "2.0.0-rc1", "junk"} {
		w.publish("o/a", version)
	}
	w.publish("o/a", "1.10.1")["require_dbt_version"] = []string{">=2.0.0"}
	for version, want := range map[string]string{
		"1.2.0": "1.2.0", "['>=1.0.0', '<2.0.0']": "1.10.0", "'>0.1.0, <=1.2.0'": "1.2.0", "1.10.1": "1.10.1", "1.11.0b1": "1.11.0-b1",
		"'<2.0.0', install_prerelease: true": "1.11.0-b1", "'>=1.0.0', install-prerelease: true": "2.0.0-rc1",
	} {
		w.must(w.install("{package: o/a, version: "+version+"}", Options{}))
		w.expect("a=" + want)
	}
}

func TestTransitivePackagesAndTheLock(t *testing.T) {
	w := newWorld(t)
	w.publish("o/a", "1.0.0", "o/b", ">=1.0.0 <2.0.0")
	w.publish("o/b", "1.0.0", "o/a", "1.0.0")
	w.publish("o/b", "2.0.0")
	list := "{package: o/b, version: '>=1.0.0'}, {package: o/a, version: 1.0.0}"
	w.must(w.install(list, Options{LockOnly: true}))
	w.expect("")
	w.has(read(lockFile), "packages:\n  - name: b\n    package: o/b\n    version: 1.0.0\n  - name: a\n")
	w.publish("o/b", "1.1.0")
	w.must(w.install(list, Options{}))
	w.expect("a=1.0.0 b=1.0.0")
	w.must(w.install(list, Options{Upgrade: true}))
	w.expect("a=1.0.0 b=1.1.0")
	w.refuses("{package: o/a, version: 1.0.0}, {package: o/b, version: 2.0.0}", "shop wants 2.0.0", "o/a 1.0.0 wants >=1.0.0, <2.0.0")
	w.must(w.install("{package: o/b, version: 2.0.0}", Options{}))
	w.expect("b=2.0.0")
	w.must(w.install("", Options{}))
	w.expect("")
}

func TestRenamedPackage(t *testing.T) {
	w := newWorld(t)
	w.publish("old/a", "1.0.0")
	w.publish("new/a", "2.0.0")
	w.entries["old/a"]["redirectnamespace"] = "new"
	w.must(w.install("{package: old/a, version: '>=1.0.0'}", Options{}))
	w.expect("a=1.0.0")
	w.has(w.log, "old/a is now called new/a")
	w.refuses("{package: old/a, version: 1.0.0}, {package: new/a, version: 2.0.0}", "two packages are named 'a'")
	w.entries["old/a"]["versions"] = map[string]any{}
	w.must(w.install("{package: old/a, version: 2.0.0}", Options{}))
	w.expect("a=2.0.0")
}

// The hash is the one that dbt-core 1.11 computes for this list.
func TestHashIsDbts(t *testing.T) {
	w := newWorld(t)
	w.write("packages.yml", `packages:
  - local: ../größe
  - {package: o/a, version: [">=1.0.0", "<2.0.0"]}
  - {package: o/b, version: 1.0.0, install_prerelease: true}
  - {git: "{{ env_var('UNSET', 'u') }}", revision: 1.5, warn-unpinned: false}
  - {git: v, subdirectory: s}
  - {git: w, revision: 3}
  - {tarball: t, name: n}`)
	p, err := project.Load(project.Options{SettingsOnly: true})
	w.must(err)
	listed, err := (&installer{project: p, redactor: p}).listedBy(p.Root)
	w.must(err)
	w.has(listHash(listed), "cc5c0fece27ef534824c54ca75b49b9ed6119e2e")
}

func TestLocalPackageIsLinked(t *testing.T) {
	w := newWorld(t)
	w.publish("o/a", "1.0.0")
	w.write("../lib/dbt_project.yml", "name: library")
	w.write("../lib/dependencies.yml", "packages: [{package: o/a, version: 1.0.0}, {local: ../lib/}]")
	w.must(w.install("{local: ../lib}", Options{}))
	w.write("../lib/version", "edited")
	w.expect("a=1.0.0 library=edited")
	w.must(w.install("{package: o/a, version: 1.0.0}", Options{}))
	w.has(read("../lib/version"), "edited")
}

func TestGit(t *testing.T) {
	w := newWorld(t)
	commit := func(version string) string {
		w.write("../repo/sub/version", version)
		w.git("add", ".")
		w.git("commit", "-m", version)
		return w.git("rev-parse", "HEAD")
	}
	w.write("../repo/sub/dbt_project.yml", "name: g")
	w.git("init", "-b", "main")
	first := commit("1")
	w.git("tag", "-a", "v1", "-m", "v1")
	commit("2")
	for _, c := range [][2]string{{"v1", "1"}, {first, "1"}, {"null", "2"}, {"main", "2"}} {
		w.must(w.install("{git: ../repo, subdirectory: sub, revision: "+c[0]+"}", Options{}))
		w.expect("g=" + c[1])
	}
	w.has(w.log, "follows main")
	third := commit("3")
	w.must(w.install("{git: ../repo, subdirectory: sub, revision: main}", Options{}))
	w.expect("g=2")
	w.must(w.install("{git: ../repo, subdirectory: sub, revision: main}", Options{Upgrade: true}))
	w.has(read(lockFile), "revision: "+third, "subdirectory: sub")
	w.refuses("{git: ../repo, revision: nosuch}", "cannot fetch ../repo at nosuch")
	w.refuses("{git: ../repo}", "is not a package")
	w.refuses("{git: --version}", "cannot fetch --version")
	w.refuses("{git: ../repo, revision: v1}, {git: ../repo.git, revision: main}", "two revisions: v1 by shop, and main by shop")
	w.expect("g=3")
}

func TestBadLists(t *testing.T) {
	w := newWorld(t)
	w.served["/api/v1/index.json"] = []byte(`["o/utils"]`)
	w.served["/api/v1/o/html.json"] = []byte("<html>")
	w.publish("o/odd", "1.0.0")["name"] = "../models"
	for list, want := range map[string]string{
		"{package: o/utlis, version: 1.0.0}": "did you mean 'o/utils'?",
		"{package: o/html, version: 1.0.0}":  "not what a package hub gives",
		"{package: o/odd, version: 1.0.0}":   "no usable name",
		"{package: utils, version: 1.0.0}":   "owner/name",
		"{package: o/a}":                     "needs a 'version'",
		"{package: o/a, version: 1.2}":       "packages.yml:1:36: error: '1.2' is not a version",
		"{git: a, revison: b}":               "did you mean 'revision'?",
		"{git: a, revision: --all}":          "not a branch",
		"{git: a, subdirectory: ../b}":       "inside the repository",
		"{tarball: a, name: ../b}":           "needs a 'name'",
		"{private: a/b}":                     "does not support 'private'",
		"{local: nosuch}":                    "is not a package",
		"{local: .}":                         "project's own name",
		"text":                               "needs a value",
	} {
		w.refuses(list, want)
	}
}

func TestFailureChangesNothing(t *testing.T) {
	w := newWorld(t)
	for _, id := range []string{"o/a", "o/b"} {
		w.publish(id, "1.0.0")
		w.publish(id, "2.0.0")
	}
	w.must(w.install("{package: o/a, version: 1.0.0}", Options{}))
	lock := read(lockFile)
	whole := w.served["/o/b/2.0.0.tgz"]
	w.served["/o/b/2.0.0.tgz"] = whole[:len(whole)-4]
	w.refuses("{package: o/a, version: 2.0.0}, {package: o/b, version: 2.0.0}", "cannot download o/b", "damaged")
	w.expect("a=1.0.0")
	w.must(os.Mkdir("."+lockFile+".new", 0o777))
	w.refuses("{package: o/a, version: 2.0.0}, {package: o/b, version: 1.0.0}", lockFile)
	w.expect("a=1.0.0")
	w.has(read(lockFile), lock)
}

func TestUsersFilesAreKept(t *testing.T) {
	w := newWorld(t)
	w.publish("o/a", "1.0.0")
	list := "{package: o/a, version: 1.0.0}"
	for _, path := range []string{".", "..", "models"} {
		w.write("xform.yml", "packages-install-path: "+path)
		w.refuses(list, "xform.yml:1:24", "holds the project's own files")
	}
	w.write("xform.yml", "packages-install-path: vendor")
	w.write("vendor/mine/dbt_project.yml", "name: mine")
	w.write("vendor/a/dbt_project.yml", "name: a")
	w.refuses(list, "vendor/a is in the way")
	w.must(os.RemoveAll("vendor/a"))
	w.must(w.install(list, Options{}))
	w.must(w.install(list, Options{}))
	w.has(read("vendor/mine/dbt_project.yml")+read("vendor/a/version"), "name: mine1.0.0")

	w.write("xform.yml", "")
	w.write("dbt_packages/mine/dbt_project.yml", "name: mine")
	w.refuses("{local: dbt_packages/mine}", "lies in the folder of installed packages")
	w.expect("mine=")
}

func TestSecretsInURLs(t *testing.T) {
	w := newWorld(t)
	t.Setenv("DBT_ENV_SECRET_TOKEN", "hunter1")
	t.Setenv("TOKEN", "hunter2")
	w.publish("o/a", "1.0.0")
	for _, token := range []string{"{{ env_var('DBT_ENV_SECRET_TOKEN') }}", "me:{{ env_var('TOKEN') }}", "me:hunter3", "hunter4"} {
		base := strings.Replace(w.url, "://", "://"+token+"@", 1)
		list := `{name: t, tarball: "` + base + `/o/a/1.0.0.tgz?token=hunter5"}`
		w.must(w.install(list, Options{}))
		w.log = ""
		w.must(w.install(list, Options{}))
		w.expect("t=1.0.0")
		seen := w.log + read(lockFile) + w.refuses(`{name: t, tarball: "`+base+`/nosuch"}`, "404") + w.refuses(`{git: "`+base+`/nosuch.git"}`, "cannot fetch") + w.log
		if strings.Contains(seen, "hunter") || strings.Contains(seen, "Wrote") {
			t.Errorf("a secret shows, or the lock was not used:\n%s", seen)
		}
	}
}

func TestArchiveStaysInItsFolder(t *testing.T) {
	w := newWorld(t)
	outside, err := filepath.Abs("outside")
	w.must(err)
	w.write("outside/file", "mine")
	link := func(kind byte, name, target string) tar.Header {
		return tar.Header{Typeflag: kind, Name: name, Linkname: target}
	}
	for name, headers := range map[string][]tar.Header{
		"dots":      {{Name: "../outside/file", Linkname: "x"}},
		"absolute":  {{Name: outside + "/file", Linkname: "x"}},
		"symlink":   {link(tar.TypeSymlink, "l", "../outside"), {Name: "l/file", Linkname: "x"}},
		"file link": {link(tar.TypeSymlink, "l", outside+"/file"), {Name: "l", Linkname: "x"}},
		"hard link": {link(tar.TypeLink, "l", "../outside/file"), {Name: "l", Linkname: "x"}},
		"too big":   {{Name: "a", Linkname: "123456"}, {Name: "b", Linkname: "123456"}},
	} {
		w.must(os.Mkdir(name, 0o777))
		if err := unpack(bytes.NewReader(archive(headers...)), name, 10); err == nil || read("outside/file") != "mine" {
			t.Errorf("%s: %v", name, err)
		}
	}
	w.must(os.Mkdir("links", 0o777))
	w.must(unpack(bytes.NewReader(archive(tar.Header{Name: "a", Linkname: "x"}, link(tar.TypeSymlink, "in", "a"), link(tar.TypeSymlink, "out", "../outside/file"))), "links", 10))
	w.has("<"+read("links/in")+read("links/out")+">", "<x>")
}

func FuzzParseBound(f *testing.F) {
	for _, seed := range []string{">=1.2.3", "1.0.0b1", "<2.0.0-rc.1+x", "01.2.3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if b, ok := parseBound(text); ok && b.allows(b.version) == (b.operator == "<" || b.operator == ">") {
			t.Fatalf("%v is wrong about its own version", b)
		}
	})
}
