// Package state answers which nodes differ from an earlier version of the project: one that a
// manifest.json describes, or the one that was built in a database.
package state

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"xform/compiler/graph"
	"xform/compiler/value"
)

// Aspects is a set of the parts of a definition.
type Aspects uint

// The parts of a definition.
const (
	Body Aspects = 1 << iota
	Macros
	Vars
	Relation
	Contract
	Config
	Descriptions // those that are stored in the database

	aspectCount = iota
)

// hashLength is how many hex digits of each hash are kept.
const hashLength = 12

// definition is a hash for each aspect, in their order, joined by dots.
type definition string

func (d definition) differences(other definition) (aspects Aspects) {
	if d == other {
		return 0
	}
	ours, theirs := strings.Split(string(d), "."), strings.Split(string(other), ".")
	if len(ours) != len(theirs) {
		return 1<<aspectCount - 1
	}
	for i := range ours {
		if ours[i] != theirs[i] {
			aspects |= 1 << i
		}
	}
	return aspects
}

// hash is empty for no text at all.
func hash(parts ...string) string {
	text := strings.Join(parts, "\x00")
	if len(text) < len(parts) || text == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:hashLength/2])
}

func short(hash string) string { return hash[:min(len(hash), hashLength)] }

func define(node *graph.Node) definition {
	var f graph.Fingerprint
	if node.Fingerprint != nil {
		f = node.Fingerprint()
	}
	config := short(f.Config)
	if limits := node.Freshness; limits != nil {
		config = hash(config, fmt.Sprint(limits.Field, limits.Filter, limits.WarnAfter, limits.ErrorAfter))
	} else if node.Kind == graph.Model {
		// These decide what a ref to the model means, and who may write one.
		config = hash(config, value.Str(node.Latest), node.Access)
	}
	return definition(strings.Join([]string{
		short(f.Body), short(f.Macros), short(f.Vars), short(f.Relation), contract(node), config, descriptions(node),
	}, "."))
}

func contract(node *graph.Node) string {
	if !node.Config.Contract {
		return ""
	}
	parts := []string{"enforced"}
	add := func(constraints []graph.Constraint) {
		for _, c := range constraints {
			parts = append(parts, c.Type, c.Name, c.Expression, c.To, fmt.Sprint(c.Columns, c.ToColumns))
		}
	}
	for _, column := range node.Columns {
		parts = append(parts, column.Name, column.Type)
		add(column.Constraints)
	}
	add(node.Config.Constraints)
	return hash(parts...)
}

func descriptions(node *graph.Node) string {
	var parts []string
	if node.Config.CommentRelation {
		parts = append(parts, node.Description)
	}
	for _, column := range node.Columns {
		if node.Config.CommentColumns && column.Description != "" {
			parts = append(parts, column.Name, column.Description)
		}
	}
	return hash(parts...)
}

// Outline holds the definitions of a graph's nodes, as they were when it was made.
type Outline struct {
	graph       *graph.Graph
	definitions []definition
	// fillers gives, for a source, the seed or model that writes its table.
	fillers map[*graph.Node]*graph.Node
}

// Describe hashes every node's definition, the files of seeds included.
func Describe(g *graph.Graph) *Outline {
	o := &Outline{graph: g, definitions: make([]definition, len(g.Nodes)), fillers: Fillers(g)}
	inParallel(len(g.Nodes), func(i int) { o.definitions[i] = define(g.Nodes[i]) })
	return o
}

// Graph returns the graph that the outline describes.
func (o *Outline) Graph() *graph.Graph { return o.graph }

func (o *Outline) of(node *graph.Node) definition { return o.definitions[o.graph.Index(node)] }

// Fillers gives, for each source whose table the project itself writes, the node that does.
func Fillers(g *graph.Graph) map[*graph.Node]*graph.Node {
	sources := map[graph.Relation][]*graph.Node{}
	for _, node := range g.Nodes {
		if node.Kind == graph.Source && node.Location == "" {
			sources[node.Relation.Key()] = append(sources[node.Relation.Key()], node)
		}
	}
	fillers := map[*graph.Node]*graph.Node{}
	for _, node := range g.Nodes {
		if len(sources) > 0 && node.Builds() && node.Writes() {
			for _, source := range sources[node.Relation.Key()] {
				fillers[source] = node
			}
		}
	}
	return fillers
}

func inParallel(count int, work func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				work(i)
			}
		})
	}
	workers.Wait()
}
