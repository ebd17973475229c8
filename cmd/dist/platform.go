package main

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
)

// platform is the oldest Linux on which a binary runs.
type platform struct{ machine, glibc string }

func (p platform) tag() string {
	return "manylinux_" + strings.ReplaceAll(p.glibc, ".", "_") + "_" + p.machine
}

func platformOf(binary string) (p platform, err error) {
	file, err := elf.Open(binary)
	if err != nil {
		return p, fmt.Errorf("packages are made only of Linux builds; elsewhere use `make install`: %w", err)
	}
	defer file.Close()
	if p.machine = map[elf.Machine]string{elf.EM_X86_64: "x86_64", elf.EM_AARCH64: "aarch64"}[file.Machine]; p.machine == "" {
		return p, fmt.Errorf("no package is defined for %s", file.Machine)
	}
	libraries, err := file.ImportedLibraries()
	if err != nil {
		return p, err
	}
	for _, library := range libraries {
		name, _, _ := strings.Cut(library, ".so")
		if !strings.HasPrefix(name, "ld-linux") && !slices.Contains([]string{"libc", "libm", "libdl", "libpthread", "libresolv", "librt", "libgcc_s", "libstdc++"}, name) {
			return p, fmt.Errorf("the binary needs %s, which not every Linux has", library)
		}
	}
	symbols, err := file.ImportedSymbols()
	if err != nil {
		return p, err
	}
	var versions []string
	for _, symbol := range symbols {
		versions = append(versions, symbol.Version)
	}
	p.glibc, err = oldestGlibc(versions)
	return p, err
}

// oldestGlibc returns the first manylinux level that has all the versions of symbols. A level is
// named for its glibc, but promises only the C++ library that distributions shipped beside it.
func oldestGlibc(versions []string) (string, error) {
	var lacking string
	for _, level := range []map[string]string{
		{"GLIBC": "2.28", "GLIBCXX": "3.4.24", "CXXABI": "1.3.11", "GCC": "7.0.0"},
		{"GLIBC": "2.31", "GLIBCXX": "3.4.28", "CXXABI": "1.3.12", "GCC": "7.0.0"},
		{"GLIBC": "2.34", "GLIBCXX": "3.4.29", "CXXABI": "1.3.13", "GCC": "7.0.0"},
		{"GLIBC": "2.35", "GLIBCXX": "3.4.30", "CXXABI": "1.3.13", "GCC": "12.0.0"},
		{"GLIBC": "2.39", "GLIBCXX": "3.4.33", "CXXABI": "1.3.15", "GCC": "14.0.0"},
		{"GLIBC": "2.41", "GLIBCXX": "3.4.33", "CXXABI": "1.3.15", "GCC": "14.0.0"},
	} {
		at := slices.IndexFunc(versions, func(version string) bool {
			library, number, _ := strings.Cut(version, "_")
			return version != "" && semver.Compare("v"+number, "v"+level[library]) > 0
		})
		if at < 0 {
			return level["GLIBC"], nil
		}
		lacking = versions[at]
	}
	return "", fmt.Errorf("the binary needs %s, which no known manylinux level has; build on an older distribution", lacking)
}
