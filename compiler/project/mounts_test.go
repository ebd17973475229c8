package project

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func loadMounts(t *testing.T, mounts string) (*Project, error) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, xformFile), []byte("mounts:\n"+mounts), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(Options{Dir: dir})
}

func TestDataPath(t *testing.T) {
	p, err := loadMounts(t, "  /mnt/raw/: landing\n  dbfs:/mnt/raw/big: s3a://bucket/big/\n  abfss://c@a.net/x: /data\n")
	if err != nil {
		t.Fatal(err)
	}
	for spelled, want := range map[string]string{
		"/mnt/raw":               p.Dir + "/landing",
		"dbfs:/mnt/raw/a/*.csv":  p.Dir + "/landing/a/*.csv",
		"/dbfs/mnt/raw//a/":      p.Dir + "/landing/a",
		"/mnt/raw/big/a":         "s3://bucket/big/a",
		"/mnt/rawer":             "/mnt/rawer",
		"/mnt/raw/../other":      "/mnt/other",
		"abfss://c@a.net/x/y":    "/data/y",
		"file:///var/in":         "/var/in",
		"file:/var/in":           "/var/in",
		"in/10:30":               p.Dir + "/in/10:30",
		"S3://bucket/key/":       "s3://bucket/key",
		"gs://bucket/key":        "error: xform does not support gs:// URLs (Google Cloud Storage)",
		"abfss://c@a.net/xy":     "error: xform does not support abfss:// URLs (Azure Storage)",
		"dbfs:/FileStore/tables": "error: no mount holds dbfs:/FileStore/tables",
		"":                       "error: the path is empty",
	} {
		got, err := p.DataPath(spelled)
		if err != nil {
			got, _, _ = strings.Cut(err.Error(), "\n")
		}
		if got != want {
			t.Errorf("%q gives %q, not %q", spelled, got, want)
		}
	}
}

func TestBadMounts(t *testing.T) {
	_, err := loadMounts(t, "  raw: a\n  /a:\n  /b: gs://b\n  /c: c\n  dbfs:/c/: d\n")
	for _, want := range []string{"2:3: error: the mount 'raw' is neither", "3:3: error: the mount '/a' needs", "4:7: error: xform does not support gs", "6:3: error: /c is mounted twice"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("no %q in %v", want, err)
		}
	}
}
