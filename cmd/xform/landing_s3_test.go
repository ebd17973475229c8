package main

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"xform/materialize/storage"
	"xform/materialize/storage/s3test"
)

// TestS3Landing runs the scripts in testdata/s3_landing. They have a folder's URL in $BUCKET, and
// the command `put FILE NAME`, which writes an object there.
func TestS3Landing(t *testing.T) {
	folder := s3test.Folder(t)
	env := s3test.Env(os.Getenv("AWS_ENDPOINT_URL"))
	env["BUCKET"] = folder
	params := scriptsIn("testdata/s3_landing", env)
	params.Cmds["put"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(new(storage.Store).Replace(t.Context(), storage.Join(folder, args[1]), []byte(ts.ReadFile(args[0]))))
	}
	testscript.Run(t, params)
}
