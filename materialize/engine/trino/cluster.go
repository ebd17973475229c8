// Package trino is the engine for a Trino cluster over Iceberg. It speaks the client protocol itself,
// so that it knows a query's ID before the query starts and decides where credentials go.
//
// Trino has no transactions across statements. A connection therefore keeps a draft of each table
// that it builds, points statements that name the table at the draft, and publishes it with one
// statement.
package trino

import (
	"cmp"
	"context"
	"sync"

	"xform/compiler/project"
	"xform/materialize/delta"
	"xform/materialize/engine"
)

// Cluster is a Trino target.
type Cluster struct {
	target  project.Target
	zone    string
	client  func() (*client, error)
	catalog catalog
	stamps  stamps
	staging *staging
	writes  engine.Writes
}

// New returns the target's engine without contacting it.
func New(target project.Target) *Cluster {
	k := &Cluster{target: target, zone: cmp.Or(target.Cluster.TimeZone, localZone()), staging: newStaging()}
	k.client = sync.OnceValues(func() (*client, error) { return newClient(&k.target) })
	return k
}

// Connect implements engine.Engine.
func (k *Cluster) Connect(context.Context) (engine.Conn, error) { return k.connect(), nil }

func (k *Cluster) connect() *conn {
	return &conn{Cluster: k, session: newSession(&k.target, k.staging.run, k.zone), scratch: map[string]string{}}
}

// Database implements engine.Engine.
func (k *Cluster) Database() string { return k.target.Database }

// Exists implements engine.Engine.
func (*Cluster) Exists() bool { return true }

// Syntax implements engine.Engine.
func (k *Cluster) Syntax() engine.Syntax { return syntax{&k.target} }

// Attaches implements engine.Engine.
func (*Cluster) Attaches() bool { return false }

// Writes implements engine.Engine.
func (k *Cluster) Writes() *engine.Writes { return &k.writes }

// Lake implements engine.Engine.
func (*Cluster) Lake() *delta.Lake { return nil }

// Seal implements engine.Engine. Nothing rules out other writers.
func (*Cluster) Seal(context.Context, bool) string { return "" }

// Leave implements engine.Engine.
func (k *Cluster) Leave() error { return k.Close() }

// Close implements engine.Engine.
func (k *Cluster) Close() error {
	k.staging.close()
	return nil
}
