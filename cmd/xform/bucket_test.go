package main

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"xform/materialize/storage/s3test"
)

// TestBucketScriptsOnS3 runs the files in testdata/bucket, in which $BUCKET is the URL of an empty folder.
func TestBucketScriptsOnS3(t *testing.T) {
	folder := s3test.Folder(t)
	variables := s3test.Env(os.Getenv("AWS_ENDPOINT_URL"))
	variables["BUCKET"] = folder
	testscript.Run(t, scriptsIn("testdata/bucket", variables))
}
