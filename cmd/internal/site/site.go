// Package site makes the documentation site, one HTML file, and serves it as the workbench.
// templates/site/types.d.ts describes the same data for the page's scripts.
package site

import (
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/lineage"
	"xform/compiler/manifest"
	"xform/compiler/project"
	"xform/compiler/state"
	"xform/materialize/history"
)

// MaxRuns is how many past runs the site shows.
const MaxRuns = 20

// Input is what is known of a project. Any of it but Project may be missing.
type Input struct {
	Project *project.Project
	Graph   *graph.Graph
	Version string

	Compiled []*graph.Result
	// SawRows holds the nodes whose templates read rows from the database.
	SawRows map[*graph.Node]bool
	Catalog []manifest.CatalogRelation
	// Unbuilt says how the nodes differ from what is built.
	Unbuilt state.Changes
	Lineage *lineage.Graph
	// Log is the event log's runs, and Journal the last run with all of its nodes.
	Log     []*history.Run
	Journal []*history.Progress

	// Problems are about the project's code. Those of Compiled are added to them.
	Problems diag.List
	// Workbench marks a page that only its own user sees, and that can ask for rows.
	Workbench bool
	Notice    string
	// Plots keeps charts from one Build to the next. It may be nil.
	Plots *Plots
}

// Site is the data of the page. Times are in milliseconds.
type Site struct {
	Project   string            `json:"project"`
	Target    string            `json:"target"`
	Version   string            `json:"version"`
	Generated int64             `json:"generated"`
	Nodes     []*resource       `json:"nodes"`
	Files     map[string]string `json:"files"`
	Runs      []run             `json:"runs,omitempty"`
	Timeline  []span            `json:"timeline,omitempty"`
	Charts    []*chart          `json:"charts,omitempty"`
	Plots     []string          `json:"plots,omitempty"`
	Problems  []Problem         `json:"problems,omitempty"`
	Workbench bool              `json:"workbench,omitempty"`
	Notice    string            `json:"notice,omitempty"`
}

type builder struct {
	Input
	site     *Site
	secrets  *secrets
	markdown *markdown
}

// Build gathers the page's data, without secrets and without rows.
func Build(in Input) *Site {
	if in.Graph == nil {
		in.Graph, _ = graph.New(graph.Parts{}) // no nodes, so no errors
	}
	if in.Plots == nil {
		in.Plots = &Plots{}
	}
	b := &builder{Input: in, secrets: findSecrets(in.Project, in.Graph), markdown: newMarkdown()}
	b.site = &Site{
		Project: in.Project.Root.Name, Target: b.secrets.mask(in.Project.Target.Name), Version: in.Version, Generated: time.Now().UnixMilli(),
		Nodes: make([]*resource, len(in.Graph.Nodes)), Files: map[string]string{}, Workbench: in.Workbench, Notice: b.secrets.mask(in.Notice),
	}
	for i, node := range in.Graph.Nodes {
		b.site.Nodes[i] = b.describe(node)
	}
	b.addSQL()
	b.addColumns()
	b.addRuns()
	b.addProblems()
	return b.site
}

// resource returns the entry of a node, or nil if the graph has none of that ID.
func (b *builder) resource(id string) *resource {
	if node := b.Graph.Node(id); node != nil {
		return b.site.Nodes[b.Graph.Index(node)]
	}
	return nil
}
