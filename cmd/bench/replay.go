package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2/mapping"
	"golang.org/x/sync/errgroup"

	"xform/compiler/sqlscan"
)

// recording is what dbt sent for each node of a build, and what each node reads.
type recording struct {
	statements, parents map[string][]string
}

func linkedDuckDB() string { return mapping.LibraryVersion() }

// replay sends the statements of dbt's build in one folder to a new database in another. The
// time runs from opening the database to closing it.
func replay(ctx context.Context, from, dir string) (outcome, error) {
	r, err := record(from)
	if err != nil {
		return outcome{}, err
	}
	start := time.Now()
	err = r.play(ctx, filepath.Join(dir, databaseFile))
	return outcome{took: time.Since(start)}, err
}

// record reads the log and the manifest that dbt left.
func record(dir string) (r recording, err error) {
	log, err := os.ReadFile(filepath.Join(dir, "logs", "dbt.log"))
	if err != nil {
		return r, err
	}
	var manifest struct {
		Parents map[string][]string `json:"parent_map"`
		Nodes   map[string]struct{ Config struct{ Materialized string } }
	}
	if err := readJSON(filepath.Join(dir, "target", "manifest.json"), &manifest); err != nil {
		return r, err
	}
	r = recording{statements: loggedStatements(string(log)), parents: manifest.Parents}
	for id, node := range manifest.Nodes {
		if node.Config.Materialized != "ephemeral" && len(r.statements[id]) == 0 {
			return r, fmt.Errorf("dbt's log has no statement for %s", id)
		}
	}
	return r, nil
}

// loggedStatements returns each node's statements in order. It leaves out dbt's questions about
// the catalog, which are the tool's cost and not the work's.
func loggedStatements(log string) map[string][]string {
	header := regexp.MustCompile(`(?m)^(?:\x1b\[0m)?\d\d:\d\d:\d\d\.\d+ \[[a-z ]+\] \[[^\]\n]*\]: `)
	sent := regexp.MustCompile(`^On ((model|seed|test)\.\S+): `)
	statements := map[string][]string{}
	for _, entry := range header.Split(log, -1) {
		match := sent.FindStringSubmatch(entry)
		if match == nil {
			continue
		}
		id, kind := match[1], match[2]
		// A seed's statement is logged with dots after it.
		sql := strings.TrimSuffix(strings.TrimSpace(entry[len(match[0]):]), "...")
		earlier := statements[id]
		switch {
		case sql == "Close", kind != "test" && sqlscan.OnlyReads(sql):
		case sql == "COMMIT" && len(earlier) > 0 && earlier[len(earlier)-1] == sql: // logged twice
		default:
			statements[id] = append(earlier, sql)
		}
	}
	return statements
}

// play runs each node once its parents are done. It calls DuckDB's C API, as xform does, because
// database/sql would prepare every statement and so raise the floor.
func (r recording) play(ctx context.Context, file string) error {
	var config mapping.Config
	mapping.CreateConfig(&config)
	defer mapping.DestroyConfig(&config)
	var database mapping.Database
	var problem string
	if mapping.OpenExt(file, &database, config, &problem) != mapping.StateSuccess {
		return errors.New(problem)
	}
	defer mapping.Close(&database)
	idle := make(chan mapping.Connection, threads())
	for range cap(idle) {
		var connection mapping.Connection
		if mapping.Connect(database, &connection) != mapping.StateSuccess {
			return errors.New("cannot connect to " + file)
		}
		defer mapping.Disconnect(&connection)
		idle <- connection
	}

	done := map[string]chan struct{}{}
	for id := range r.parents {
		done[id] = make(chan struct{})
	}
	group, ctx := errgroup.WithContext(ctx)
	for id, parents := range r.parents {
		group.Go(func() error {
			for _, parent := range parents {
				select {
				case <-done[parent]:
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			connection := <-idle
			defer func() { idle <- connection }()
			for _, sql := range r.statements[id] {
				if err := send(ctx, connection, sql); err != nil {
					return fmt.Errorf("%s: %w", id, err)
				}
			}
			close(done[id])
			return nil
		})
	}
	return group.Wait()
}

func send(ctx context.Context, connection mapping.Connection, sql string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var result mapping.Result
	defer mapping.DestroyResult(&result)
	if mapping.Query(connection, sql, &result) != mapping.StateSuccess {
		return errors.New(mapping.ResultError(&result))
	}
	return nil
}
