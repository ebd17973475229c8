package production

import (
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/state"
)

// Find returns the target for which a state was written. It returns nil if there is none, but the
// project's own target opens the database that holds most of the state's relations.
func Find(p *project.Project, saved *state.Saved) (*project.Target, error) {
	database, schemas := home(saved.Relations)
	if database == "" || p.Target.Cluster != nil { // a cluster reads the relations by their names
		return nil, nil
	}
	var candidates []project.Target
	for _, name := range p.TargetNames {
		// A target that lacks its environment variables here is not one that can be read.
		if other, err := p.ForTarget(name); err == nil && opens(other.Target, database) {
			candidates = append(candidates, other.Target)
		}
	}
	for _, prefer := range []func(project.Target) bool{
		func(t project.Target) bool { return t.Name == saved.Target },
		func(t project.Target) bool { return graph.FoldName(t.Database) == database },
		func(t project.Target) bool {
			return slices.ContainsFunc(schemas, func(schema string) bool { return strings.HasPrefix(schema, graph.FoldName(t.Schema)) })
		},
		func(t project.Target) bool { return t.Name != p.Target.Name },
	} {
		if preferred := slices.DeleteFunc(slices.Clone(candidates), func(t project.Target) bool { return !prefer(t) }); len(preferred) > 0 {
			candidates = preferred
		}
	}
	if len(candidates) == 0 {
		if opens(p.Target, database) {
			return nil, nil
		}
		return nil, diag.Errorf(diag.Pos{}, "the state's relations are in the database '%s', which no target of the profile opens", database).
			WithHint("add a target whose path is production's file and name it with --defer-to, or attach that file as '%s'", database)
	}
	first, _ := named(candidates[0], database)
	for _, other := range candidates[1:] {
		if file, _ := named(other, database); !sameLocation(first, file) {
			return nil, diag.Errorf(diag.Pos{}, "the state may describe the target '%s' or '%s': each has a database '%s'", candidates[0].Name, other.Name, database).
				WithHint("name one with --defer-to")
		}
	}
	return &candidates[0], nil
}

// home returns the database that holds most of the built relations, and their schemas there.
func home(relations map[string]graph.Relation) (database string, schemas []string) {
	byDatabase := map[string][]string{}
	for id, relation := range relations {
		if key := relation.Key(); !strings.HasPrefix(id, string(graph.Source)+".") {
			byDatabase[key.Database] = append(byDatabase[key.Database], key.Schema)
		}
	}
	for name, found := range byDatabase {
		if len(found) > len(schemas) || len(found) == len(schemas) && name < database {
			database, schemas = name, found
		}
	}
	return database, schemas
}
