package main

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"xform/compiler"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/value"
)

// completionPatience is how long a shell waits for a project to compile.
const completionPatience = time.Second

// projectNames finds the names that completion offers. It reports no error, and opens no database.
type projectNames struct {
	ctx   context.Context
	given map[string]string // the flags typed so far, by name
}

func (n projectNames) setting(name string) string {
	return cmp.Or(n.given[name], os.Getenv(flag{name: name}.variable()))
}

func (n projectNames) load() *project.Project {
	p, _ := project.Load(project.Options{
		Dir: n.setting("project-dir"), ProfilesDir: n.setting("profiles-dir"), Profile: n.setting("profile"), Target: n.setting("target"),
		Vars: value.NewDict(), Invocation: project.Invocation{Started: time.Now(), Command: "ls", Args: value.NewDict()},
	})
	return p
}

func (n projectNames) targets() []string {
	if p := n.load(); p != nil {
		return p.TargetNames
	}
	return nil
}

// nodes returns what selects the project's nodes, and its tags.
func (n projectNames) nodes() (names, tags []string) {
	nodes, whole := n.compile()
	if !whole {
		nodes = append(nodes, n.guess()...)
	}
	for _, node := range nodes {
		switch tags = append(tags, node.Tags...); node.Kind {
		case graph.Model, graph.Seed, graph.Snapshot:
			names = append(names, node.Name)
		case graph.Source:
			names = append(names, "source:"+node.SourceName, "source:"+node.SourceName+"."+node.Name)
		}
	}
	return names, tags
}

func (n projectNames) compile() (nodes []*graph.Node, whole bool) {
	p := n.load()
	if p == nil {
		return nil, false
	}
	p.Python.Environment = os.DevNull // pressing Tab must not run a project's Python
	ctx, cancel := context.WithTimeout(n.ctx, completionPatience)
	defer cancel()
	program, err := compiler.Compile(ctx, p)
	defer func() { program.Close() }() // there is a program even after an error
	if err == nil {
		return program.Graph.Nodes, true
	}
	if salvaged := program.Salvage(err); salvaged != nil {
		return salvaged.Nodes, false
	}
	return nil, false
}

// guess names the nodes of a project that does not compile, by its last manifest and its files.
func (n projectNames) guess() (nodes []*graph.Node) {
	start, _ := filepath.Abs(n.setting("project-dir")) // Find refuses what this leaves empty
	dir, err := project.Find(start)
	if err != nil {
		return nil
	}
	var last struct {
		Nodes map[string]struct {
			Kind graph.Kind `json:"resource_type"`
			Name string
			Tags []string
		}
	}
	if content, err := os.ReadFile(filepath.Join(dir, "target", "manifest.json")); err == nil && json.Unmarshal(content, &last) == nil {
		for _, node := range last.Nodes {
			nodes = append(nodes, &graph.Node{Kind: node.Kind, Name: node.Name, Tags: node.Tags})
		}
	}
	p := &project.Project{Dir: dir, Root: &project.Package{Dir: dir}}
	files, _ := p.Files(p.Root, []string{"models", "seeds", "definitions"})
	for _, file := range files {
		if name := filepath.Base(file.Path); slices.Contains([]string{".sql", ".sqlx", ".csv"}, file.Ext) {
			nodes = append(nodes, &graph.Node{Kind: graph.Model, Name: strings.TrimSuffix(name, filepath.Ext(name))})
		}
	}
	return nodes
}
