package materialize

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/value"
	"xform/materialize/strategy"
)

// output is an external model's rows, kept aside until the tests pass.
type output interface {
	publish(ctx context.Context) error
	// finish clears up, once the database has committed or will not.
	finish(ctx context.Context, committed bool)
}

func (t *transaction) stageOutput(ctx context.Context, job strategy.Job) error {
	if t.node.Delta() != nil {
		return t.stageDelta(ctx, job)
	}
	return t.stageFiles(ctx, job)
}

func (t *transaction) finishFiles(ctx context.Context, committed bool) {
	if t.files != nil {
		t.files.finish(ctx, committed)
		t.files = nil
	}
}

// stagedFiles is an external model's output, written beside its place until the tests pass.
type stagedFiles struct {
	t        *transaction
	job      strategy.Job
	location string // the file or the folder
	staging  string // a folder of xform's own
	rows     graph.Relation
	fields   []graph.Field
	written  []string // relative to the output; "." for a single file
}

func (f *stagedFiles) output() string { return filepath.Join(f.staging, filepath.Base(f.location)) }

func (f *stagedFiles) finish(context.Context, bool) {
	_ = os.RemoveAll(f.staging) // the next build clears it again
}

// beside names a hidden file next to the location.
func (f *stagedFiles) beside(suffix string) string {
	return filepath.Join(filepath.Dir(f.location), "."+filepath.Base(f.location)+".xform-"+suffix)
}

func isURL(location string) bool { return strings.Contains(location, "://") }

// stageFiles writes the files aside, and points the model's view at them for the tests to read.
func (t *transaction) stageFiles(ctx context.Context, job strategy.Job) (err error) {
	config := t.node.Config.External
	f := &stagedFiles{t: t, job: job, location: filepath.Clean(config.Location)}
	f.staging = f.beside("staged")
	if err := t.spareSourceFiles(config.Location); err != nil {
		return err
	}
	if isURL(config.Location) {
		if len(config.Partitions()) > 0 || value.Truthy(config.Options.At("per_thread_output")) {
			return diag.Errorf(t.node.Pos, "an external model of several files at a URL is not supported, because it cannot be replaced whole")
		}
		f.staging = filepath.Join(os.TempDir(), "xform-"+t.Invocation.ID+"-"+t.node.Name)
	}
	t.files = f
	f.finish(ctx, false)
	if err := os.MkdirAll(f.staging, 0o777); err != nil {
		return err
	}
	if err := t.execute(ctx, strategy.StageRows(job, func(rows graph.Relation, fields []graph.Field) strategy.Plan {
		f.rows, f.fields = rows, fields
		return strategy.Plan{{SQL: diag.Plain(job.Syntax.WriteFile(rows, fields, f.output(), config))}}
	})); err != nil {
		return err
	}
	if f.written, err = filesUnder(f.output()); err != nil {
		return err
	}
	return f.view(ctx, f.output())
}

func (f *stagedFiles) view(ctx context.Context, root string) error {
	t := f.t
	var paths []string
	// Only Parquet keeps the types of an empty result.
	if t.node.Config.External.Format == "parquet" || t.result.RowsAffected == nil || *t.result.RowsAffected > 0 {
		for _, file := range f.written {
			paths = append(paths, strings.TrimSuffix(root+"/"+filepath.ToSlash(file), "/."))
		}
	}
	t.evidence.View = t.engine.Syntax().ReadFiles(paths, f.fields, t.node.Config.External)
	err := t.execute(ctx, strategy.ViewFiles(f.job, t.evidence.View))
	f.job.Existing = &graph.Stored{Relation: t.node.Relation, IsView: true}
	return err
}

// publish puts the tested files in their place.
func (f *stagedFiles) publish(ctx context.Context) (err error) {
	t, config := f.t, f.t.node.Config.External
	switch {
	case isURL(config.Location):
		_, err = t.conn.Run(ctx, diag.Plain(t.engine.Syntax().WriteFile(f.rows, f.fields, config.Location, config)))
	case slices.Equal(f.written, []string{"."}):
		if err = syncFile(f.output()); err == nil {
			err = os.Rename(f.output(), f.location)
		}
	default:
		err = f.replaceFolder()
	}
	if err != nil {
		return err
	}
	// The files are out, so the view must follow them.
	ctx = context.WithoutCancel(ctx)
	if _, err := t.conn.Run(ctx, diag.Plain("drop table "+f.rows.SQL())); err != nil {
		return err
	}
	return f.view(ctx, config.Location)
}

// replaceFolder swaps the folder for the staged one. Files that xform did not write move over
// with it; a list beside the folder tells which those are.
func (f *stagedFiles) replaceFolder() error {
	list := f.beside("files")
	earlier, err := os.ReadFile(list)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	ours := map[string]bool{}
	for _, file := range slices.Concat(strings.Split(string(earlier), "\n"), f.written) {
		ours[file] = true
	}
	present, err := filesUnder(f.location)
	if err != nil {
		return err
	}
	if slices.Equal(present, []string{"."}) {
		return errors.New(f.location + " is a file, but the model writes a folder there; move or delete it")
	}
	steps := []error{os.MkdirAll(f.output(), 0o777), os.MkdirAll(f.location, 0o777)}
	for _, file := range f.written {
		steps = append(steps, syncFile(filepath.Join(f.output(), file)))
	}
	for _, file := range present {
		if kept := filepath.Join(f.output(), file); !ours[file] {
			steps = append(steps, os.MkdirAll(filepath.Dir(kept), 0o777), os.Link(filepath.Join(f.location, file), kept))
		}
	}
	// Until the swap is certain, the list names the files of both sides.
	current := strings.Join(f.written, "\n")
	if err := errors.Join(append(steps, os.WriteFile(list, append(earlier, "\n"+current...), 0o666))...); err != nil {
		return err
	}
	if err := exchange(f.output(), f.location); err != nil {
		return err
	}
	return os.WriteFile(list, []byte(current), 0o666)
}

// filesUnder lists the files at or below root, relative to it. A missing root has none.
func filesUnder(root string) (files []string, err error) {
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			path, err = filepath.Rel(root, path)
			files = append(files, path)
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return files, err
}

func syncFile(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
