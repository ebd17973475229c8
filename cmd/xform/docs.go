package main

import (
	"errors"
	"io"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/manifest"
	"xform/materialize/engine"
)

func catalogCommand() command {
	return command{
		name: "docs generate", summary: "write target/catalog.json and target/manifest.json", example: "xform docs generate",
		flags: selectionFlags(
			flag{name: "compile", standard: true, usage: "put compiled SQL in the manifest; --no-compile leaves it out"},
			flag{name: "empty-catalog", usage: "do not read the database's tables"}),
		run: generateDocs,
	}
}

func generateDocs(s *session) error {
	nodes, err := s.compileAndSelect(graph.Model, graph.Snapshot, graph.Test, graph.Analysis, graph.Seed, graph.Source)
	if err != nil {
		return err
	}
	runner, err := s.runner(nodes, s.report.ObserveLogs)
	if err != nil {
		return err
	}
	var results []*graph.Result
	if s.args.on("compile") {
		results = runner.Compile(s.ctx)
	}
	var relations []manifest.CatalogRelation
	if !s.args.on("empty_catalog") && s.database.Exists() {
		relations, err = s.readCatalog(s.database, nodes)
	}
	if err := errors.Join(err, errorsOf(results), s.writeManifest(results)); err != nil {
		return err
	}
	s.report.Note("Wrote catalog.json and manifest.json to " + s.project.Relative(s.project.TargetPath) + ".")
	return s.writeArtifact("catalog.json", func(w io.Writer) error { return manifest.WriteCatalog(w, s.project, s.program.Graph, relations) })
}

func (s *session) readCatalog(database engine.Engine, nodes []*graph.Node) ([]manifest.CatalogRelation, error) {
	conn, err := database.Connect(s.ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	rows, err := conn.Run(s.ctx, diag.Plain(database.Syntax().ListColumns()))
	if err != nil {
		return nil, err
	}
	wanted := map[graph.Relation]bool{}
	for _, node := range nodes {
		wanted[node.Relation.Key()] = true
	}
	var relations []manifest.CatalogRelation
	for _, row := range rows.Values {
		text := func(i int) string { text, _ := row[i].(string); return text }
		relation := graph.Relation{Database: text(0), Schema: text(1), Name: text(2)}
		if !wanted[relation.Key()] {
			continue
		}
		if len(relations) == 0 || relations[len(relations)-1].Relation != relation {
			relations = append(relations, manifest.CatalogRelation{Relation: relation, IsView: row[3] == true, Comment: text(4)})
		}
		last := &relations[len(relations)-1]
		last.Columns = append(last.Columns, manifest.CatalogColumn{Name: text(5), Type: text(6), Comment: text(7)})
	}
	return relations, nil
}
