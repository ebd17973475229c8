package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/manifest"
)

// writeArtifact replaces a file in the target folder whole, so that no reader sees half of one.
func (s *session) writeArtifact(name string, write func(io.Writer) error) (err error) {
	defer func() { err = s.explainUnwritable(err) }()
	if !s.args.on("write_json") {
		return nil
	}
	path := name
	if !filepath.IsAbs(name) {
		path = filepath.Join(s.project.TargetPath, name)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	partial := path + "." + s.invocation.ID
	file, err := os.Create(partial)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<16)
	if err := errors.Join(write(out), out.Flush(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(partial))
	}
	return os.Rename(partial, path)
}

// explainUnwritable says what to do where err is a refusal to write an artifact.
func (s *session) explainUnwritable(err error) error {
	refusal, ok := errors.AsType[*fs.PathError](err)
	if !ok || !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EROFS) {
		return err
	}
	return diag.Errorf(diag.Pos{}, "cannot write in %s: %v", filepath.Dir(refusal.Path), refusal.Err).
		WithHint("choose a folder other than %s with --target-path", s.project.Relative(s.project.TargetPath))
}

func (s *session) writeManifest(results []*graph.Result) error {
	compiled := make(map[string]string, len(results))
	for _, result := range results {
		if result.SQL != "" {
			compiled[result.Node.ID] = result.SQL
		}
	}
	return s.writeArtifact("manifest.json", func(w io.Writer) error {
		return manifest.Write(w, manifest.Manifest{Project: s.project, Graph: s.program.Graph, Extras: s.program.DBT.Extras(), Compiled: compiled, Ready: s.encoded,
			State: s.outline().Encode(s.project.Target.Name, s.project.Redact)})
	})
}

// encodeMeanwhile starts on the manifest's entries that a run of selected cannot change, since a
// small run leaves a core idle. The returned function stops it.
func (s *session) encodeMeanwhile(selected []*graph.Node) (stop func()) {
	all := s.program.Graph.Nodes
	if !s.args.on("write_json") || 2*len(selected) > len(all) {
		return func() {}
	}
	runs := map[*graph.Node]bool{}
	for _, node := range selected {
		runs[node] = true
	}
	ctx, cancel := context.WithCancel(s.ctx)
	var work sync.WaitGroup
	work.Go(func() {
		s.encoded = manifest.EncodeAhead(ctx, slices.DeleteFunc(slices.Clone(all), func(node *graph.Node) bool { return runs[node] }))
	})
	return func() { cancel(); work.Wait() }
}

// finishRun writes a run's artifacts while the database closes.
func (s *session) finishRun(results []*graph.Result) error {
	var work errgroup.Group
	work.Go(s.closeDatabase)
	work.Go(func() error { return s.writeManifest(results) })
	work.Go(func() error {
		return s.writeArtifact("run_results.json", func(w io.Writer) error {
			return manifest.WriteRunResults(w, s.project, results, time.Since(s.invocation.Started))
		})
	})
	return work.Wait()
}

// writeCompiled writes each result's SQL under target/compiled, where dbt would.
func (s *session) writeCompiled(results []*graph.Result) error {
	folders := map[string]map[string]string{}
	for _, result := range results {
		if result.SQL == "" || result.Node.Path == "" {
			continue
		}
		folder, name := filepath.Split(filepath.Join(s.project.TargetPath, compiledPath(result.Node)))
		if folders[folder] == nil {
			folders[folder] = map[string]string{}
		}
		folders[folder][name] = s.project.Redact(result.SQL)
	}
	var work errgroup.Group
	work.SetLimit(4)
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		work.Go(func() error { return updateFolder(folder, folders[folder]) })
	}
	return s.explainUnwritable(work.Wait())
}

// updateFolder writes texts by file name. It leaves alone a file that already has its text:
// overwriting one makes the file system flush it, which costs more than all of compiling.
func updateFolder(folder string, texts map[string]string) error {
	isNew := os.Mkdir(folder, 0o777) == nil
	if !isNew {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return err
		}
	}
	for name, text := range texts {
		if !isNew {
			if old, err := os.ReadFile(folder + name); err == nil && string(old) == text {
				continue
			}
		}
		if err := os.WriteFile(folder+name, []byte(text), 0o666); err != nil {
			return err
		}
	}
	return nil
}

// compiledPath keeps a node's own path if its file holds nothing else, and otherwise makes a
// folder of that file.
func compiledPath(node *graph.Node) string {
	if node.SharesFile {
		return filepath.Join("compiled", filepath.Clean("/"+manifest.OutputPath(node, "")))
	}
	path := filepath.Clean("/" + node.Path)
	switch extension := filepath.Ext(path); {
	case filepath.Base(path) == node.Name+".sql" || (extension == ".sql" || extension == ".py") && node.Kind != graph.Snapshot:
	case extension == ".sqlx" && (node.Check == nil || node.Check.Subject == ""):
		path = path[:len(path)-1]
	case node.Kind == graph.Test && len(node.Name) >= 64:
		path = filepath.Join(path, filepath.Clean("/"+node.Relation.Name+".sql"))
	default:
		path = filepath.Join(path, filepath.Clean("/"+node.Name+".sql"))
	}
	return filepath.Join("compiled", node.Package, path)
}
