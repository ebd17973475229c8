// Package dataform is the front end for .sqlx files and Dataform projects: files in, nodes out.
//
// A session runs the project's scripts once, in one JavaScript runtime, and leaves plain
// actions. Scripts see names as Dataform spells them, in backticks, because they cut and
// compare them; a template swaps each for what the scope reads. Where an answer needs other
// settings (a fingerprint, a replay, the printed graph), another session runs on demand.
package dataform

import (
	"context"
	"sync"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
)

// Frontend is a project's compiled Dataform actions.
type Frontend struct {
	project  *project.Project
	sources  *sources
	foreign  *foreignIndex
	variants variants
	limits   limits

	folderSettings FolderSettings

	live            *session
	nodes, disabled []*graph.Node
	byID            map[string]*graph.Node

	mu     sync.Mutex
	others map[string]func() *session // by the key of their settings
}

// Compile runs a project's scripts. They may refer to the foreign nodes, which other front ends
// made. The list holds errors and warnings, and the Frontend is never nil.
func Compile(ctx context.Context, p *project.Project, foreign []*graph.Node, folders FolderSettings) (*Frontend, diag.List) {
	return compile(ctx, p, foreign, folders, defaultLimits())
}

func compile(ctx context.Context, p *project.Project, foreign []*graph.Node, folders FolderSettings, limits limits) (*Frontend, diag.List) {
	f := &Frontend{project: p, folderSettings: folders, limits: limits, live: &session{}, others: map[string]func() *session{}}
	var errs diag.List
	f.sources, errs = findSources(p)
	if p.DataformSettings == nil && len(f.sources.definitions) == 0 {
		return f, errs
	}
	variants, problems := readSettings(p)
	f.variants, f.foreign = variants, indexForeign(foreign)
	if errs = append(errs, problems...); problems.Err() == nil {
		go f.sources.prefetch(ctx)
		f.live = f.evaluate(ctx, variants.live)
		errs = append(errs, f.live.errs...)
		f.makeNodes()
	}
	f.live.errs = errs
	return f, errs
}

// Nodes returns the enabled actions.
func (f *Frontend) Nodes() []*graph.Node { return f.nodes }

// Disabled returns the actions that are never run.
func (f *Frontend) Disabled() []*graph.Node { return f.disabled }

// under returns the session for other settings, and runs it the first time.
func (f *Frontend) under(other settings) *session {
	key := other.key()
	f.mu.Lock()
	if f.others[key] == nil {
		// The result is shared, so one caller's cancellation must not spoil it. The limits end it.
		f.others[key] = sync.OnceValue(func() *session { return f.evaluate(context.Background(), other) })
	}
	run := f.others[key]
	f.mu.Unlock()
	return run()
}
