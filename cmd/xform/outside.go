package main

import (
	"context"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/materialize"
	"xform/materialize/storage"
)

// outside implements project.Outside.
type outside struct{ *session }

// Peek implements project.Outside. It creates no database, and opens none a second time.
func (o outside) Peek(ctx context.Context, target project.Target) (*graph.Scope, func(), error) {
	if o.supervision != nil {
		o.supervision.readRows = true // a program may read them from files too
	}
	if o.database != nil && target.Path == o.project.Target.Path && target.Type == o.project.Target.Type {
		return materialize.Peek(ctx, o.database, func() {})
	}
	database := materialize.Open(target)
	if !database.Exists() {
		target.Path = ":memory:"
		database = materialize.Open(target)
	}
	return materialize.Peek(ctx, database, func() { _ = database.Close() }) // nothing was written
}

// List implements project.Outside.
func (outside) List(ctx context.Context, location string) ([]project.Listed, error) {
	var store storage.Store
	defer store.Close()
	if file, err := store.Stat(ctx, location); err == nil {
		return []project.Listed{{Size: file.Size, Modified: file.Modified}}, nil
	}
	files, err := store.List(ctx, location, storage.ListOptions{})
	if len(files) == 0 && err == nil && storage.IsURL(location) {
		return nil, fs.ErrNotExist
	}
	entries := map[string]project.Listed{}
	for _, file := range files {
		if folder, _, nested := strings.Cut(file.Name, "/"); nested {
			entries[folder+"/"] = project.Listed{Name: folder + "/"}
		} else {
			entries[file.Name] = project.Listed{Name: file.Name, Size: file.Size, Modified: file.Modified}
		}
	}
	return slices.Collect(maps.Values(entries)), err
}
