package project

import (
	"context"
	"time"

	"xform/compiler/graph"
)

// Outside is the data as the code of a project sees it while that is compiled. Only Python that
// asks for rows or files at its top level makes use of it.
type Outside interface {
	// Peek returns a scope without a graph, which opens the target when it is first asked something.
	Peek(ctx context.Context, target Target) (scope *graph.Scope, release func(), err error)
	// List returns what a folder holds, or a file itself with no name.
	List(ctx context.Context, location string) ([]Listed, error)
}

// Listed is an entry of a folder. The name of a folder ends with a slash.
type Listed struct {
	Name     string
	Size     int64
	Modified time.Time
}

// Mounts returns each mount's path and what that stands for.
func (p *Project) Mounts() [][2]string {
	pairs := make([][2]string, len(p.mounts))
	for i, m := range p.mounts {
		pairs[i] = [2]string{m.from, m.to}
	}
	return pairs
}
