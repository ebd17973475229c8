// Package graph is what the front ends make and everything else reads: nodes, the DAG between
// them, and the scope in which a node renders its SQL.
package graph

import (
	"strings"
	"time"

	"xform/compiler/diag"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

// Kind is a node's resource type, in dbt's spelling.
type Kind string

// The kinds of node.
const (
	Model         Kind = "model"
	Seed          Kind = "seed"
	Snapshot      Kind = "snapshot"
	Source        Kind = "source"
	Test          Kind = "test"
	UnitTest      Kind = "unit_test"
	Analysis      Kind = "analysis"
	Operation     Kind = "operation" // an on-run-start or on-run-end hook, or a macro run alone
	Exposure      Kind = "exposure"
	Metric        Kind = "metric"
	SemanticModel Kind = "semantic_model"
	SavedQuery    Kind = "saved_query"
)

// Node is one resource of a project. Nothing changes it once it is in a Graph.
type Node struct {
	ID         string // dbt's unique_id
	Kind       Kind
	Name       string
	Package    string
	FQN        []string
	Path       string   // the defining file, relative to its package
	PatchPath  string   // the property file that describes it, relative to its package
	Pos        diag.Pos // the definition; its file's path is relative to the project
	DependsOn  []string // IDs, without repeats
	Relation   Relation // where it is stored, or a test's failing rows are
	Project    string   // Dataform's name for Relation.Database
	SourceName string   // of a source's table
	Version    any      // of a versioned model: int, float64 or string
	Latest     any      // the model's latest version
	Qualified  string   // "schema.name", where its code names a schema; that selects it too
	SharesFile bool     // its .sql or .py file may define other models
	Group      string
	Access     string

	Description string
	Columns     []Column
	Tags        []string

	// Template gives the node's query, or a script's statements.
	Template Template
	// Fingerprint tells whether the node's definition changed. It is computed on demand, is
	// safe for concurrent use, and may be nil for a node that has only Settings.
	Fingerprint func() Fingerprint

	Config    Config
	Check     *Check     // of a Test
	Unit      *Unit      // of a UnitTest
	Freshness *Freshness // of a Source
	// Location is the SQL that reads a source kept outside the database, such as a file.
	Location string
	// Refusals says what the node uses that the target does not have.
	Refusals diag.List

	// Settings is what the user configured, merged, under dbt's keys. Selectors and artifacts
	// read it; the runner reads Config.
	Settings *value.Dict
	// Details gives further fields of the node's entry in manifest.json. It may be nil.
	Details func() *value.Dict
}

// Builds reports whether the node writes to the database when it is run.
func (n *Node) Builds() bool {
	return (n.Kind == Model || n.Kind == Seed || n.Kind == Snapshot) && !n.Inlined()
}

// Inlined reports whether the node is ephemeral: a CTE in each query that reads it.
func (n *Node) Inlined() bool { return n.Config.Materialized == Ephemeral }

// IsTest reports whether the node is a data test or a unit test.
func (n *Node) IsTest() bool { return n.Kind == Test || n.Kind == UnitTest }

// Fingerprint holds hashes of a node's definition. Comments, layout, line ends, the target and
// the clock change none of them.
type Fingerprint struct {
	Body   string // the node's own code, or a seed's file
	Macros string // every macro or include that the code can reach
	Vars   string // the values of the variables that it can read
	Config string // its settings, but not descriptions, tags or meta
	// Relation covers the settings and the macros that name its relation.
	Relation string
}

// Relation names a table or a view. Empty parts are left out of its SQL.
type Relation struct {
	Database, Schema, Name string
}

// SQL returns the quoted name.
func (r Relation) SQL() string {
	var out strings.Builder
	for _, part := range [...]string{r.Database, r.Schema, r.Name} {
		if part == "" {
			continue
		}
		if out.Len() > 0 {
			out.WriteByte('.')
		}
		out.WriteString(sqlscan.QuoteName(part))
	}
	return out.String()
}

// String returns "schema.name", for messages.
func (r Relation) String() string { return strings.TrimPrefix(r.Schema+"."+r.Name, ".") }

// Key returns a value that is equal for two spellings of one relation.
func (r Relation) Key() Relation {
	return Relation{FoldName(r.Database), FoldName(r.Schema), FoldName(r.Name)}
}

// FoldName lowers the letters whose case the engines ignore in names: the ASCII ones.
func FoldName(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}

// Column is a column as the project declares it.
type Column struct {
	Name        string
	Type        string // SQL; may be empty
	Description string
	Constraints []Constraint
	Pos         diag.Pos
	// Details holds further fields of the column's entry in manifest.json. It may be nil.
	Details *value.Dict
}

// Constraint is part of an enforced contract.
type Constraint struct {
	Type       string // not_null, unique, primary_key, foreign_key, check or custom
	Name       string
	Expression string
	Columns    []string // of a constraint on the whole model
	To         string   // the ID of the node that a foreign key points at
	ToColumns  []string
	Pos        diag.Pos
}

// Freshness says how old a source's newest row may be.
type Freshness struct {
	Field      string   // an expression for when a row was loaded
	Query      Template // or a query that gives the newest time
	Filter     string
	WarnAfter  Age
	ErrorAfter Age
}

// Age is a number of periods. The zero value sets no limit.
type Age struct {
	Count  int
	Period string // minute, hour or day
}

// Duration returns the length of the age.
func (a Age) Duration() time.Duration {
	unit := map[string]time.Duration{"minute": time.Minute, "hour": time.Hour, "day": 24 * time.Hour}[a.Period]
	return time.Duration(a.Count) * unit
}
