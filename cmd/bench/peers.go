package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// peers returns what xform is compared with. Only wheels are installed: the source packages of
// some dbt releases download a binary from elsewhere, and so fail where only PyPI is in reach.
func peers(o options) []*tool {
	plan := []string{"plan", "--auto-apply", "--no-prompts"}
	return []*tool{{
		name: "dbt", program: o.dbt, executable: "dbt", forgetful: true,
		requirements: []string{"dbt-core>=1.11,<2", "dbt-duckdb"},
		packages:     []string{"dbt-core", "dbt-duckdb", "duckdb"},
		// The replay needs the log in one piece.
		environment: []string{"DBT_LOG_FILE_MAX_BYTES=0"},
	}, {
		name: "replay", replays: "dbt",
	}, {
		name: "dbt2", executable: "dbt", forgetful: true, convert: forDBT2,
		note:         "It is given the seeds' types.",
		requirements: []string{"--pre", "dbt>=2.0.0a1,<3"},
		packages:     []string{"dbt"},
		driver:       o.driver,
		environment:  []string{"DBT_DISABLE_VERSION_CHECK=1", "LD_LIBRARY_PATH=" + o.driver},
		commands: map[string][]string{
			"compile": {"compile", "--static-analysis", "off"},
			"build":   {"build", "--static-analysis", "off"},
		},
	}, {
		name: "sqlbuild", executable: "sqb", convert: forSQLBuild,
		note:         "Its models have audits, macros written out, and views in place of ephemerals.",
		requirements: []string{"sqlbuild"},
		packages:     []string{"sqlbuild", "duckdb"},
		hint:         "; it needs Python 3.12, see -python",
		commands: map[string][]string{
			"compile": {"compile", "--no-sql-analysis", "--lineage-mode", "none"},
			"build":   {"build", "--no-sql-analysis"},
		},
	}, {
		name: "sqlmesh", executable: "sqlmesh", convert: forSQLMesh,
		note:         "Its models have audits and macros written out. It has no `compile`; `info` loads every model and writes no SQL.",
		requirements: []string{"sqlmesh"},
		packages:     []string{"sqlmesh", "duckdb"},
		environment:  []string{"SQLMESH__DISABLE_ANONYMIZED_ANALYTICS=true"},
		commands:     map[string][]string{"compile": {"info", "--skip-connection"}, "build": plan},
	}, trinoPeer(o), sparkPeer(o), pythonPeer()}
}

// setUp finds or installs a peer, and reads its version.
func (t *tool) setUp(ctx context.Context, o options) (err error) {
	if t.replays != "" {
		t.version = "DuckDB " + linkedDuckDB()
		return nil
	}
	if t.program != "" {
		t.program, err = locate(t.program)
	} else {
		t.program, err = t.install(ctx, o)
	}
	if err != nil {
		return err
	}
	// The first timed command should not pay for reading the program from disk.
	if _, err := t.run(ctx, "", "--help"); err != nil {
		return err
	}
	// `dbt --version` would go online to look for a newer one.
	const versions = "import importlib.metadata as m, sys; print(', '.join(p + ' ' + m.version(p) for p in sys.argv[1:]))"
	python := tool{program: filepath.Join(filepath.Dir(t.program), "python3")}
	done, err := python.run(ctx, "", append([]string{"-c", versions}, t.packages...)...)
	t.version = done.printed
	if libraries, _ := filepath.Glob(filepath.Join(t.driver, "libduckdb.*")); err == nil && t.driver != "" && len(libraries) > 0 {
		const version = "import ctypes as c, sys; f = c.CDLL(sys.argv[1]).duckdb_library_version; f.restype = c.c_char_p; print(f().decode())"
		done, err = python.run(ctx, "", "-c", version, libraries[0])
		t.version += ", libduckdb " + done.printed
	}
	return err
}

// install makes the peer's virtual environment, unless an earlier run did.
func (t *tool) install(ctx context.Context, o options) (string, error) {
	dir := filepath.Join(o.dir, "peers", t.name)
	program := filepath.Join(dir, "bin", t.executable)
	if _, err := os.Stat(program); err == nil {
		return program, nil
	}
	progress("installing %s into %s", strings.Join(t.requirements, " "), dir)
	python, pip := tool{program: o.python}, tool{program: filepath.Join(dir, "bin", "pip")}
	if _, err := python.run(ctx, "", "-m", "venv", "--clear", dir); err != nil {
		return "", err
	}
	args := []string{"install", "--quiet", "--disable-pip-version-check", "--only-binary", ":all:"}
	_, err := pip.run(ctx, "", append(args, t.requirements...)...)
	return program, err
}

// setUpTools returns xform and then the chosen peers that the steps name. A peer that cannot be
// installed is among them, with its problem.
func setUpTools(ctx context.Context, o options, named map[string]bool) ([]*tool, error) {
	chosen, err := choose(peers(o), o.peers)
	if err != nil {
		return nil, err
	}
	xform := &tool{name: own}
	if xform.program, err = locate(o.xform); err != nil {
		return nil, err
	}
	done, err := xform.run(ctx, "", "--version")
	if err != nil {
		return nil, err
	}
	xform.version = strings.Join(strings.Fields(done.printed), " ")
	tools := []*tool{xform}
	for _, t := range chosen {
		if !named[t.name] {
			continue
		}
		if err := t.setUp(ctx, o); err != nil {
			progress("%s: %v", t.name, err)
			t.problem = fmt.Sprintf("cannot be installed: %s%s", oneLine(err), t.hint)
		}
		tools = append(tools, t)
	}
	return tools, nil
}

func locate(program string) (string, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return "", err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", err
	}
	return filepath.Abs(path)
}
