package project

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"xform/compiler/diag"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

func TestProfileSecrets(t *testing.T) {
	t.Setenv("DBT_ENV_SECRET_A", "from-env")
	workspace(t, withTarget(
		"schema: analytics",
		`settings: {s3_secret_access_key: in-settings, s3_region: eu-west-1, s3_session_token: "{{ env_var('DBT_ENV_SECRET_A') | upper }}"}`,
		`secrets: [{type: postgres, host: db, user: me, password: analytics}, {type: s3, secret: "odd{{one"}]`,
		`attach: [{path: "host=h password='in path'", type: postgres, alias: a, secret: named}, {path: "postgres://me:in%40url@h/db", alias: b}]`,
	))
	p := load(t, Options{})
	equal(t, strings.Join(slices.Compact(slices.Sorted(slices.Values(p.Secrets))), "|"), "analytics|from-env|in path|in%40url|in-settings|in@url|odd{{one")
	equal(t, p.Target.Settings[2].Body, "set s3_session_token = 'from-env'")
	equal(t, p.Target.Fields.At("schema"), "analytics")
	p.Target.Fields.Delete("schema")
	fields := value.Repr(p.Target.Fields)
	equal(t, p.Redact(fields), fields)
	equal(t, strings.Contains(fields, "eu-west-1"), true)
}

func TestErrorsShowNoSecret(t *testing.T) {
	t.Setenv("DBT_ENV_SECRET_A", "hunter2")
	for _, lines := range [][]string{
		{"secrets: [{type: s3, secret: hunter3, persistent: maybe}]"},
		{"secrets:", "- secret: hunter3: x"},
		{"secrets:", "- secret: \"hunter3\xff\""},
		{"secrets:", "- secret: *hunter3"},
		{"secrets:", "- secret: hunter3"},
		{"path: md:x?motherduck_token=hunter3"},
		{"attach:", "- path: host=h password=hunter3", "  alias: temp"},
		{`database: "{{ env_var('DBT_ENV_SECRET_A') }}"`},
		{"database: hunter2"},
	} {
		workspace(t, withTarget(lines...))
		if _, err := Load(Options{}); err == nil || strings.Contains(err.Error(), "hunter") || !strings.Contains(err.Error(), "profiles.yml:") {
			t.Errorf("%q gives: %v", lines, err)
		}
	}
}

func TestRedactErrorMasksPartOfASecret(t *testing.T) {
	secret := strings.Repeat("abc", 60)
	file := &diag.File{Path: "m.sql", Text: "x " + secret}
	err := (&Project{Secrets: []string{secret}}).RedactError(diag.Errorf(file.At(0), "bad"))
	equal(t, strings.Contains(err.Error(), "abc"), false)
}

func TestRedactOverlappingSecrets(t *testing.T) {
	p := &Project{Secrets: []string{"abcd", "cdef", " "}}
	equal(t, p.Redact("1 abcdef 2 abcd"), "1 ***** 2 *****")
}

func TestRedactCoversQuotedForms(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := "A" + rapid.StringOf(rapid.RuneFrom([]rune("'\"\\\n<é😀x"))).Draw(t, "middle") + "Z"
		encoded, _ := json.Marshal(sqlscan.QuoteString(secret))
		for _, text := range []string{secret, sqlscan.QuoteString(secret), string(encoded), string(value.AppendJSONString(nil, secret)), value.Repr(secret)} {
			if masked := (&Project{Secrets: []string{secret}}).Redact(text); strings.Trim(masked, `'"`) != Mask {
				t.Fatalf("%q became %q", text, masked)
			}
		}
	})
}

func TestMaskingKeepsPositions(t *testing.T) {
	workspace(t, withTarget("settings: {s3_secret_access_key: größer-名前}", "schema: a: b"))
	_, err := Load(Options{})
	contains(t, err, "profiles.yml:7:7")
}
