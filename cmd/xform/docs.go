package main

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"xform/cmd/internal/site"
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/manifest"
	"xform/materialize"
	"xform/materialize/bind"
	"xform/materialize/engine"
	"xform/materialize/history"
)

func catalogCommand() command {
	return command{
		name: "docs generate", summary: "write the site, target/index.html", example: "xform docs generate",
		flags: selectionFlags(
			flag{name: "compile", standard: true, usage: "add compiled SQL and column lineage; --no-compile leaves them out"},
			flag{name: "empty-catalog", usage: "do not read the database's tables or its runs"},
			flag{name: "static", usage: "also write the site under dbt's name, static_index.html"}),
		run: generateDocs,
	}
}

func documentedKinds() []graph.Kind {
	return []graph.Kind{graph.Model, graph.Snapshot, graph.Test, graph.Analysis, graph.Seed, graph.Source}
}

func generateDocs(s *session) error {
	invalid := s.compileForSite()
	if s.program == nil || s.program.Graph == nil {
		return invalid
	}
	selection, err := s.selectNodes(documentedKinds()...)
	if err != nil {
		return errors.Join(invalid, err)
	}
	nodes, in := selection.Nodes, s.siteInput(invalid)
	if s.args.on("compile") {
		err = s.renderForSite(&in, nodes)
	}
	if err == nil && !s.args.on("empty_catalog") {
		err = s.readForSite(&in, nodes)
	}
	// Tracing opens the database for itself, if it needs to.
	if err := errors.Join(err, s.closeDatabase()); err != nil {
		return errors.Join(invalid, err)
	}
	var work errgroup.Group
	work.Go(func() error {
		return s.writeArtifact("catalog.json", func(w io.Writer) error { return manifest.WriteCatalog(w, s.project, in.Graph, in.Catalog) })
	})
	if invalid == nil { // other commands take a manifest for the whole project
		work.Go(func() error { return s.writeManifest(in.Compiled) })
	}
	if s.args.on("compile") {
		s.traceForSite(&in, nodes)
	}
	if err := errors.Join(work.Wait(), s.ctx.Err()); err != nil {
		return err
	}
	if err := s.writeSite(site.Build(in)); err != nil || invalid != nil {
		return errors.Join(err, invalid)
	}
	return s.warn(asWarnings(errorsOf(in.Compiled))...)
}

// compileForSite compiles the project. If that fails, the program gets what can be shown of its graph.
func (s *session) compileForSite() error {
	err := s.compile()
	if err != nil && s.program != nil && s.program.Graph == nil && s.ctx.Err() == nil {
		s.program.Graph = s.program.Salvage(err)
	}
	return err
}

func (s *session) siteInput(invalid error) site.Input {
	in := site.Input{Project: s.project, Graph: s.program.Graph, Version: version, Problems: slices.Clone(s.program.Warnings)}
	in.Problems.Add(invalid)
	return in
}

func (s *session) renderForSite(in *site.Input, nodes []*graph.Node) error {
	runner, err := s.runner(nodes, s.report.ObserveLogs)
	if err == nil {
		runner.FailFast = false
		in.Compiled, in.SawRows = runner.Document(s.ctx, in.Workbench)
	}
	return cmp.Or(err, s.ctx.Err())
}

// readForSite reads the columns of what is built, and past runs.
func (s *session) readForSite(in *site.Input, nodes []*graph.Node) error {
	database, err := s.engine()
	if err != nil || !database.Exists() {
		return err
	}
	if in.Catalog, err = s.readCatalog(database, nodes); err != nil {
		return err
	}
	if in.Unbuilt, err = materialize.Unbuilt(s.ctx, database, s.project.Target.Schema, s.outline()); err != nil {
		return err
	}
	conn, err := database.Connect(s.ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	if in.Log, err = history.Read(s.ctx, conn, database.Database(), history.Query{Limit: site.MaxRuns, Owner: s.owner()}); err != nil {
		return err
	}
	in.Journal, err = history.ReadJournal(s.journalFile())
	return err
}

// traceForSite adds column lineage. The site is worth having without it.
func (s *session) traceForSite(in *site.Input, nodes []*graph.Node) {
	if !s.binds() {
		in.Problems = append(in.Problems, diag.Warnf(diag.Pos{}, "there is no column lineage for a %s target", s.project.Target.Type))
		return
	}
	options, err := s.bindOptions(nodes)
	if err == nil {
		options.Built = in.CurrentColumns()
		in.Lineage, err = bind.Lineage(s.ctx, options, false)
	}
	if err != nil && s.ctx.Err() == nil {
		in.Problems = append(in.Problems, diag.Warnf(diag.Pos{}, "there is no column lineage: %s", diag.Wrap(diag.Pos{}, err).Text))
	}
}

// binds reports whether the target's SQL is DuckDB's, in which lineage and checks are worked out.
func (s *session) binds() bool { return s.project.Target.Cluster == nil }

func (s *session) writeSite(page *site.Site) error {
	err := s.writeArtifact("index.html", page.WritePage)
	if err == nil && s.args.on("static") {
		err = s.writeArtifact("static_index.html", page.WritePage)
	}
	if err == nil && s.args.on("write_json") {
		s.report.Note("Wrote " + s.project.Relative(s.project.TargetPath) + "/index.html; open it in a browser, or run `xform docs serve`.")
	}
	return err
}

func asWarnings(err error) (warnings diag.List) {
	var errs diag.List
	errs.Add(err)
	for _, message := range errs {
		warning := *message
		warning.Warning, warning.Event = true, "NotCompiled"
		warnings = append(warnings, warning.WithNote(diag.Pos{}, "the docs have no compiled SQL for this node"))
	}
	return warnings
}

func (s *session) readCatalog(database engine.Engine, nodes []*graph.Node) ([]manifest.CatalogRelation, error) {
	conn, err := database.Connect(s.ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	wanted := map[graph.Relation]bool{}
	var stored []graph.Relation
	for _, node := range nodes {
		if wanted[node.Relation.Key()] = true; node.Relation.Name == "" {
			continue
		} else if found, _ := conn.Lookup(s.ctx, node.Relation); found != nil { // a source may be out of this user's reach
			stored = append(stored, found.Relation)
		}
	}
	var columns [][]any
	for _, query := range database.Syntax().ListColumns(stored) {
		rows, err := conn.Run(s.ctx, diag.Plain(query))
		if err != nil {
			return nil, err
		}
		columns = append(columns, rows.Values...)
	}
	var relations []manifest.CatalogRelation
	for _, row := range columns {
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
