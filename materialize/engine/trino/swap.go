package trino

import (
	"context"
	"fmt"
	"strings"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// No statement puts a view in a table's place, or a table in a view's. So the old relation is renamed
// aside and the new one takes the name, and the old one goes back unless that succeeds.

const (
	// asideNumber ends the name of a relation that stands aside. Staged ones count from 1.
	asideNumber = "0"
	// maxAsideName is the longest name that leaves room for the suffix in a metastore's 128 characters.
	maxAsideName = 90
	// swapTime is far longer than the two statements take.
	swapTime = time.Minute
)

func kindOf(stored *graph.Stored) string {
	if stored.IsView {
		return "view"
	}
	return "table"
}

func renameStatement(kind string, from, to graph.Relation) diag.Text {
	return plain("alter %s %s rename to %s", kind, from.SQL(), to.SQL())
}

// asideName returns a staged name from which the whole of name can be read, if that fits.
func (s *staging) asideName(name string) string {
	staged := s.name(name)
	if len(name) > maxAsideName {
		return staged
	}
	return fmt.Sprintf("%s__xform_%010d_%s_%s", name, time.Now().Unix(), s.run, asideNumber)
}

// swap makes a publication that displaces a relation. Once begun, it outlasts Ctrl-C.
func (c *conn) swap(ctx context.Context, d *draft) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), swapTime)
	defer stop()
	aside := &stagedTable{Relation: d.target, kind: kindOf(d.publication.displaced), standsFor: d.target.Name}
	aside.Name = c.staging.asideName(d.target.Name)
	_, _, err := c.exec(ctx, renameStatement(aside.kind, d.target, aside.Relation))
	if err == nil {
		err = c.finishPublication(ctx, d)
	}
	if err == nil {
		c.staged = append(c.staged, aside)
	} else if _, _, undone := c.exec(ctx, renameStatement(aside.kind, aside.Relation, d.target)); undone != nil {
		c.staging.untidy.Store(true)
	}
	return err
}

// formerName returns the name that a staged relation had, if it stands aside and nothing has taken that.
func (c *conn) formerName(ctx context.Context, staged graph.Relation, suffix string) (name graph.Relation, missing bool) {
	if !strings.HasSuffix(suffix, "_"+asideNumber) {
		return name, false
	}
	name = staged
	name.Name = strings.TrimSuffix(staged.Name, suffix)
	found, err := c.lookupPublished(ctx, name)
	return name, found == nil || err != nil
}

// restore gives a relation the name that it had before a run was killed in a swap.
func (c *conn) restore(ctx context.Context, aside *graph.Stored, name graph.Relation) error {
	defer c.catalog.doubt(name, false)
	_, _, err := c.exec(ctx, renameStatement(kindOf(aside), aside.Relation, name))
	return err
}
