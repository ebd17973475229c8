// Package python runs a project's Python in child processes. A process never opens the database:
// it asks for what it reads, and rows cross as Parquet files.
package python

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"xform/compiler/project"
	"xform/compiler/tempdir"
	"xform/templates"
)

// patience is how long a job waits for a busy worker before it starts another, which costs about as much.
const patience = 400 * time.Millisecond

// maxIdle bounds the workers that are kept, far above the number that run at once.
const maxIdle = 1024

// Pool is the workers of one project. It starts nothing until it is used.
type Pool struct {
	project *project.Project
	idle    chan *worker
	files   sync.Map // by path, a func() *diag.File

	moduleFolders func() []string

	mu      sync.Mutex
	folder  string          // of the runner's code and of the jobs' files
	scratch *tempdir.Folder // holds folder
	workers []*worker
	closed  bool
	unwatch func() bool
}

// NewPool returns a pool that lasts until Close, or else until ctx or the process ends.
func NewPool(ctx context.Context, p *project.Project) *Pool {
	pool := &Pool{project: p, idle: make(chan *worker, maxIdle)}
	pool.moduleFolders = sync.OnceValue(func() []string { return findModuleFolders(p) })
	pool.mu.Lock()
	defer pool.mu.Unlock()
	pool.unwatch = context.AfterFunc(ctx, pool.Close)
	return pool
}

// Warm starts a first worker, which imports modules while it waits for a job.
func (p *Pool) Warm(modules []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.workers) > 0 {
		return
	}
	if w, err := p.start(modules); err == nil { // else the job that needs it says why
		p.idle <- w
	}
}

// Close ends every process and removes the files. It accepts a nil receiver.
func (p *Pool) Close() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unwatch()
	for _, w := range p.workers {
		w.kill()
	}
	_ = p.scratch.Remove() // a later process tries again
	p.workers, p.closed = nil, true
}

func (p *Pool) take(ctx context.Context) (*worker, error) {
	p.mu.Lock()
	if len(p.workers) > 0 {
		p.mu.Unlock()
		select {
		case w := <-p.idle:
			if w.alive() {
				return w, nil
			}
			p.retire(w)
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(patience):
		}
		p.mu.Lock()
	}
	defer p.mu.Unlock()
	return p.start(nil)
}

func (p *Pool) put(w *worker) {
	if w.alive() && len(p.idle) < maxIdle {
		p.idle <- w
		return
	}
	p.retire(w)
}

func (p *Pool) retire(w *worker) {
	w.kill()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.workers = slices.DeleteFunc(p.workers, func(other *worker) bool { return other == w })
}

// start needs the lock.
func (p *Pool) start(modules []string) (*worker, error) {
	if p.closed {
		return nil, errors.New("the command has ended, so Python cannot run")
	}
	interpreter, err := findInterpreter(p.project)
	if err != nil {
		return nil, err
	}
	if p.folder == "" {
		if p.scratch, err = tempdir.Make("python"); err != nil {
			return nil, err
		}
		p.folder = p.scratch.Path
		if err := os.CopyFS(filepath.Join(p.folder, codeFolder), templates.Python()); err != nil {
			return nil, err
		}
	}
	w, err := startWorker(interpreter, p.folder, p.project, modules)
	if err == nil {
		p.workers = append(p.workers, w)
	}
	return w, err
}
