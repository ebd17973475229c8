package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const noticesFile = "THIRD_PARTY_NOTICES.txt"

type member struct {
	name    string
	mode    fs.FileMode
	content []byte
}

// packedAt is every member's time, so that the same binary gives the same packages.
func packedAt() time.Time { return time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC) }

// archive holds a folder with the binary, the notices and the manual.
func (r release) archive() (name string, content []byte, err error) {
	folder := "xform-" + r.version + "-linux-" + r.platform.machine
	members := []member{{"xform", 0o755, r.binary}, {noticesFile, 0o644, r.notices}}
	pages, _ := filepath.Glob("docs/*.*") // the pattern is well formed
	for _, page := range append(pages, "README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			return "", nil, err
		}
		members = append(members, member{page, 0o644, text})
	}
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	files := tar.NewWriter(compressed)
	for _, m := range members {
		if err := files.WriteHeader(&tar.Header{Name: folder + "/" + m.name, Mode: int64(m.mode), Size: int64(len(m.content)), ModTime: packedAt()}); err != nil {
			return "", nil, err
		}
		if _, err := files.Write(m.content); err != nil {
			return "", nil, err
		}
	}
	err = errors.Join(files.Close(), compressed.Close())
	return folder + ".tar.gz", out.Bytes(), err
}

// wheel holds the binary as a script, so installers put it on PATH and no Python starts before it.
func (r release) wheel() (name string, content []byte, err error) {
	stem, tag := "xform-"+r.version, "py3-none-"+r.platform.tag()
	info := stem + ".dist-info/"
	members := []member{
		{stem + ".data/scripts/xform", 0o755, r.binary},
		{info + "licenses/" + noticesFile, 0o644, r.notices},
		{info + "METADATA", 0o644, []byte("Metadata-Version: 2.4\nName: xform\nVersion: " + r.version + "\nSummary: Build and test SQL models\nLicense-File: " + noticesFile + "\n")},
		{info + "WHEEL", 0o644, []byte("Wheel-Version: 1.0\nGenerator: xform-dist\nRoot-Is-Purelib: false\nTag: " + tag + "\n")},
	}
	var record []byte
	for _, m := range members {
		sum := sha256.Sum256(m.content)
		record = fmt.Appendf(record, "%s,sha256=%s,%d\n", m.name, base64.RawURLEncoding.EncodeToString(sum[:]), len(m.content))
	}
	var out bytes.Buffer
	files := zip.NewWriter(&out)
	for _, m := range append(members, member{info + "RECORD", 0o644, append(record, info+"RECORD,,\n"...)}) {
		header := &zip.FileHeader{Name: m.name, Method: zip.Deflate, Modified: packedAt()}
		header.SetMode(m.mode)
		file, err := files.CreateHeader(header)
		if err == nil {
			_, err = file.Write(m.content)
		}
		if err != nil {
			return "", nil, err
		}
	}
	err = files.Close()
	return stem + "-" + tag + ".whl", out.Bytes(), err
}
