package production

import (
	"encoding/hex"
	"maps"
	"path/filepath"
	"slices"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
)

// Viewer returns a target in memory that has the databases of another, read-only.
func Viewer(target project.Target) project.Target {
	own := target.Databases()[0]
	target.Setup = replaceAttachments(target.Setup, protected)
	if own, kept := protected(own); kept && !own.InMemory() {
		target.Setup = append(target.Setup, own.Statement())
	}
	target.Path, target.Database = ":memory:", "memory"
	return target
}

// Blank returns a target in memory with the settings, extensions and secrets of another. A cluster's
// stays as it is.
func Blank(target project.Target) project.Target {
	if target.Cluster != nil {
		return target
	}
	target.Setup = replaceAttachments(target.Setup, func(database project.Attachment) (project.Attachment, bool) { return database, false })
	target.Path, target.Database = ":memory:", "memory"
	return target
}

// Scratch returns a target like the given one that writes only in folder. Each database that a
// node of g writes is a new file there, under the same name, and the others are read-only.
func Scratch(target project.Target, g *graph.Graph, folder string) project.Target {
	written := map[string]bool{graph.FoldName(target.Database): true}
	for _, node := range g.Nodes {
		if node.Writes() {
			written[graph.FoldName(node.Relation.Database)] = true
		}
	}
	file := func(name string) string { return filepath.Join(folder, hex.EncodeToString([]byte(name))+".attached") }
	target.Setup = replaceAttachments(target.Setup, func(database project.Attachment) (project.Attachment, bool) {
		if !written[graph.FoldName(database.Name)] {
			return protected(database)
		}
		return project.Attachment{Name: database.Name, Location: file(database.Name), Pos: database.Pos}, true
	})
	// With its name taken, a database that a hook attaches cannot be written by mistake.
	for _, name := range slices.Sorted(maps.Keys(written)) {
		if name != "" && !opens(target, name) {
			target.Setup = append(target.Setup, project.Attachment{Name: name, Location: file(name), Pos: target.Pos}.Statement())
		}
	}
	target.Path = filepath.Join(folder, target.Databases()[0].Name+".duckdb")
	return target
}

// protected reports false for a file that is missing, which attaching would create.
func protected(database project.Attachment) (project.Attachment, bool) {
	if database.InMemory() {
		return database, true
	}
	return database.ReadOnly(), !database.IsFile() || exists(database)
}

func replaceAttachments(setup []diag.Text, replace func(project.Attachment) (_ project.Attachment, kept bool)) (replaced []diag.Text) {
	for _, statement := range setup {
		if database, attaches := project.AttachmentOf(statement); !attaches {
			replaced = append(replaced, statement)
		} else if database, kept := replace(database); kept {
			replaced = append(replaced, database.Statement())
		}
	}
	return replaced
}
