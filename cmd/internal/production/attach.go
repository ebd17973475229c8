// Package production lets one target read another's databases, and never write them.
package production

import (
	"context"
	"os"
	"slices"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/materialize"
)

// Attach adds the databases of the target from to the Setup of into, read-only. relations says by
// ID where from stores the nodes; the result says where into finds them.
func Attach(ctx context.Context, into *project.Target, from project.Target, relations map[string]graph.Relation) (*materialize.Deferral, error) {
	if into.Cluster != nil || from.Cluster != nil {
		return onCluster(*into, from, relations)
	}
	databases := from.Databases()
	if own := databases[0]; own.InMemory() && own.Name == from.Database {
		return nil, diag.Errorf(from.Pos, "the target '%s' keeps nothing to read: its database is in memory", from.Name).WithHint("give it a path")
	} else if own.IsFile() && !exists(own) && !sameLocation(own, into.Databases()[0]) {
		return nil, diag.Errorf(from.Pos, "the database of the target '%s' does not exist: there is no file %s", from.Name, own.Location).
			WithHint("put a copy there, or build it with `xform build --target %s`", from.Name)
	}
	used := map[string]bool{}
	for _, relation := range relations {
		used[graph.FoldName(relation.Database)] = true
	}
	names := map[string]string{} // under which into has each of from's databases
	for _, database := range databases {
		// Views may read a file that no node is stored in.
		if key := graph.FoldName(database.Name); !database.InMemory() && (used[key] || exists(database)) {
			names[key] = attach(into, database)
		}
	}
	readable, err := mirrorViews(ctx, into, names)
	if err != nil {
		return nil, err
	}
	deferral := Unchanged(relations)
	deferral.Origin = "the target '" + from.Name + "'"
	deferral.Databases = map[string]materialize.Deferred{}
	for key, name := range names {
		deferral.Databases[key] = materialize.Deferred{Read: graph.Relation{Database: readable[key]}, Stored: graph.Relation{Database: name}}
	}
	if own, kept := deferral.Databases[graph.FoldName(from.Database)]; kept {
		deferral.Databases[graph.FoldName(into.Database)] = own
	}
	for id, relation := range relations {
		key := graph.FoldName(relation.Database)
		if name, moved := names[key]; moved {
			read, stored := relation, relation
			read.Database, stored.Database = readable[key], name
			deferral.Relations[id] = materialize.Deferred{Read: read, Stored: stored}
		}
	}
	return deferral, nil
}

// Unchanged returns a deferral to relations in databases that the target opens itself.
func Unchanged(relations map[string]graph.Relation) *materialize.Deferral {
	deferral := &materialize.Deferral{Origin: "the state", Relations: make(map[string]materialize.Deferred, len(relations))}
	for id, relation := range relations {
		deferral.Relations[id] = materialize.Deferred{Read: relation, Stored: relation}
	}
	return deferral
}

// attach returns the name under which into has the database. Its own name is best, since views
// may spell that.
func attach(into *project.Target, database project.Attachment) string {
	open := into.Databases()
	if i := slices.IndexFunc(open, func(other project.Attachment) bool { return sameLocation(other, database) }); i >= 0 {
		return open[i].Name
	}
	if database.Name = freeName(into, database.Name); !database.IsFile() || exists(database) {
		into.Setup = append(slices.Clip(into.Setup), database.ReadOnly().Statement())
	}
	return database.Name
}

func freeName(in *project.Target, name string) string {
	for opens(*in, name) {
		name += "_deferred"
	}
	return name
}

func opens(target project.Target, name string) bool {
	_, found := named(target, name)
	return found
}

func named(target project.Target, name string) (project.Attachment, bool) {
	for _, database := range target.Databases() {
		if graph.FoldName(database.Name) == graph.FoldName(name) {
			return database, true
		}
	}
	return project.Attachment{}, false
}

func exists(database project.Attachment) bool {
	_, err := os.Stat(database.Location)
	return database.IsFile() && err == nil
}

func sameLocation(a, b project.Attachment) bool {
	return project.RealPath(a.Location) == project.RealPath(b.Location)
}
