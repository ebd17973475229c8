package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"xform/cmd/internal/watch"
	"xform/compiler/graph"
	"xform/compiler/value"
	"xform/materialize/history"
	"xform/materialize/ledger"
)

func watchFlags() []flag {
	return []flag{{name: "watch", usage: "at each save, run again what it changed and what follows from that, until stopped"}, {name: "watch-memory", kind: text}}
}

// watchMemory is what the passes of --watch know of each other. Each is a process of its own, so
// the database is free between them.
type watchMemory struct {
	// Digests holds the nodes' definitions at the last pass, by ID. Without it all nodes run.
	Digests map[string]string
	// Unfinished holds the IDs of the nodes that failed or were skipped.
	Unfinished map[string]bool
	// Files holds the files that define nodes, by absolute path.
	Files map[string]bool
	// Doubtful says that the last pass may itself have made the change.
	Doubtful bool
}

func readWatchMemory(path string) (m watchMemory, err error) {
	content, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(content, &m)
	}
	return m, err
}

func (m watchMemory) write(path string) error {
	content, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(path+".tmp", content, 0o600), os.Rename(path+".tmp", path))
}

// isCode reports a path whose every effect shows in the nodes' definitions.
func (m watchMemory) isCode(path string) bool {
	return m.Files[path] || slices.Contains([]string{"", ".sql", ".sqlx", ".js", ".yml", ".yaml", ".md", ".jinja"}, strings.ToLower(filepath.Ext(path)))
}

// watchSaves runs the command, and then again after each save.
func watchSaves(s *session) error {
	if s.args.on("continuous") || s.args.on("notify") {
		return errors.New("--watch is for editing, and goes with neither --continuous nor --notify")
	}
	job, err := s.job()
	if err == nil {
		err = s.loadQuietly()
	}
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "xform-watch-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	// The memory's name ends as a temporary file's, so the watcher passes over it.
	w := &saves{session: s, memoryFile: filepath.Join(folder, "memory.tmp"), marker: filepath.Join(folder, "pass-ended")}
	options := watch.Project(s.project)
	options.Dirs = append(options.Dirs, folder)
	if w.watcher, err = watch.New(options); err != nil {
		return err
	}
	defer w.watcher.Close()
	job.Arguments = append(slices.Clone(job.Arguments), "--watch-memory="+w.memoryFile)
	for err = (watchMemory{}).write(w.memoryFile); err == nil; {
		outcome := job.Run(s.ctx)
		s.reportCrash(outcome)
		err = w.awaitAfter(outcome.Run)
	}
	if s.ctx.Err() != nil {
		return s.stopped()
	}
	return err
}

// saves is the side of --watch that waits.
type saves struct {
	*session
	watcher            *watch.Watcher
	memoryFile, marker string
}

// awaitAfter returns when another pass is due, with the memory ready for it.
func (w *saves) awaitAfter(pass *history.Run) error {
	m, err := readWatchMemory(w.memoryFile)
	if err = errors.Join(err, w.ctx.Err()); err != nil {
		return err
	}
	for _, node := range pass.Nodes {
		if !node.Status.Failed() && node.Status != graph.Skipped {
			delete(m.Unfinished, node.ID)
		}
	}
	w.say("\nWatching for saves; Ctrl-C stops.")
	saved, err := w.changedSoFar()
	// Models, hooks and a redirected log write files too, so of a pass's changes only code counts.
	saved = slices.DeleteFunc(saved, func(path string) bool { return !m.isCode(path) || filepath.Ext(path) == "" || isOwnOutput(path) })
	m.Doubtful = len(saved) > 0
	for len(saved) == 0 && err == nil {
		saved, err = w.watcher.Next(w.ctx)
		saved = slices.DeleteFunc(saved, func(path string) bool { return path == w.marker })
	}
	if err != nil {
		return err
	}
	if slices.ContainsFunc(saved, func(path string) bool { return !m.isCode(path) }) {
		m.Digests = nil // any node may read it; the proofs for skipping say which do not
	}
	// What has no extension is a folder, or a file through which another was saved.
	if files := slices.DeleteFunc(slices.Clone(saved), func(path string) bool { return filepath.Ext(path) == "" }); len(files) > 0 {
		saved = files
	}
	name := w.project.Relative(saved[0])
	if len(saved) > 1 {
		name += fmt.Sprintf(" and %d more", len(saved)-1)
	}
	w.say("\nChanged: %s", name)
	return m.write(w.memoryFile)
}

func isOwnOutput(path string) bool {
	file, err := os.Stat(path)
	return err == nil && slices.ContainsFunc([]*os.File{os.Stdout, os.Stderr}, func(stream *os.File) bool {
		own, err := stream.Stat()
		return err == nil && os.SameFile(file, own)
	})
}

// changedSoFar returns the changes made up to now. Events come in order, so they are those before
// that of a file which it writes itself.
func (w *saves) changedSoFar() (changed []string, err error) {
	err = os.WriteFile(w.marker, []byte("."), 0o600)
	for err == nil && !slices.Contains(changed, w.marker) {
		var batch []string
		batch, err = w.watcher.Next(w.ctx)
		changed = append(changed, batch...)
	}
	return changed, err
}

// buildChanged builds the selection or, in a pass of --watch, what has changed of it since the
// last pass and what that left unfinished.
func (s *session) buildChanged(selected []*graph.Node) error {
	path := s.args.text("watch_memory")
	if path == "" {
		return s.buildNodes(selected, nil)
	}
	last, err := readWatchMemory(path)
	if err != nil {
		return err
	}
	now := watchMemory{Digests: map[string]string{}, Unfinished: map[string]bool{}, Files: map[string]bool{}}
	surroundings := ledger.Hash(s.environment() + s.project.Target.Path + value.Repr(s.project.Root.Settings.Get("mounts").Value()))
	for _, node := range s.program.Graph.Nodes {
		if node.Pos.InUserFile() {
			now.Files[filepath.Join(s.project.Dir, node.Pos.File.Path)] = true
		}
	}
	digests, changed := s.outline().Digests(), false
	database, err := s.engine()
	if err != nil {
		return err
	}
	// What is left out must still be there, and be read from there.
	whole := !database.Exists() || strings.HasPrefix(s.project.Target.Path, ":memory:") || s.args.on("favor_state")
	// A model that is built again faces all its tests again, those that passed too.
	follows := func(id string) bool { _, runs := now.Unfinished[id]; return runs }
	var nodes []*graph.Node
	for _, node := range selected {
		now.Digests[node.ID] = digests[node.ID] + surroundings
		differs := now.Digests[node.ID] != last.Digests[node.ID]
		if changed = changed || differs; whole || differs || last.Unfinished[node.ID] || slices.ContainsFunc(node.DependsOn, follows) {
			nodes, now.Unfinished[node.ID] = append(nodes, node), !node.Inlined()
		}
	}
	if err := now.write(path); err != nil {
		return err
	}
	if len(selected) > 0 && (len(nodes) == 0 || last.Doubtful && !changed) {
		s.report.Note("No selected node has changed.")
		return nil
	}
	return s.buildNodes(nodes, nil)
}
