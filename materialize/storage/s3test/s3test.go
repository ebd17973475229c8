// Package s3test points a test at the S3 server that `make test-s3` runs on loopback. That target
// runs every test with S3 in its name.
package s3test

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"
)

// The keys that the server accepts.
const (
	AccessKey = "xform-test-access"
	SecretKey = "xform-test-secret"
)

// Env returns the variables under which a process can reach one endpoint and no other host.
func Env(endpoint string) map[string]string {
	return map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_ENDPOINT_URL_S3": endpoint, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false",
		"AWS_ACCESS_KEY_ID": AccessKey, "AWS_SECRET_ACCESS_KEY": SecretKey, "AWS_SESSION_TOKEN": "",
		"AWS_REGION": "us-east-1", "AWS_PROFILE": "", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_SKIP_SIGNATURE": "", "AWS_VIRTUAL_HOSTED_STYLE_REQUEST": "", "AWS_ALLOW_HTTP": "true",
	}
}

// Use sets the variables of Env for the test and the processes that it starts.
func Use(t testing.TB, endpoint string) {
	for name, value := range Env(endpoint) {
		t.Setenv(name, value)
	}
}

// Folder returns the URL of an empty folder on the server, after Use. Outside `make test-s3` it
// skips the test.
func Folder(t testing.TB) string {
	endpoint := os.Getenv("XFORM_TEST_S3")
	if endpoint == "" {
		t.Skip("make test-s3 runs this test")
	}
	Use(t, endpoint)
	return "s3://xform-test/" + strings.ToLower(rand.Text())
}
