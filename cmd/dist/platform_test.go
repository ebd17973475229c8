package main

import (
	"strings"
	"testing"
)

func TestTheTagCoversTheCXXLibrary(t *testing.T) {
	for needs, want := range map[string]string{
		"GLIBC_2.2.5 GLIBCXX_3.4.9": "2.28",
		"GLIBC_2.34 GLIBCXX_3.4.29": "2.34",
		"GLIBC_2.34 GLIBCXX_3.4.30": "2.35",
		"GLIBC_2.38 CXXABI_1.3":     "2.39",
		"GLIBC_2.99":                "",
		"OPENSSL_3.0.0":             "",
	} {
		if got, err := oldestGlibc(strings.Fields(needs)); got != want || (err == nil) != (want != "") {
			t.Errorf("%s gives %q, %v; want %q", needs, got, err, want)
		}
	}
}
