package graph

import "xform/compiler/diag"

// Check is a data test's policy. The node's Template gives the failing rows.
type Check struct {
	// Subject is the ID of the node that the test is declared on, if any.
	Subject string
	// Generic is the name of a generic test, and empty for a test written as a query.
	Generic string

	WarnOnly        bool
	FailCalc        string // empty: count(*)
	WarnIf, ErrorIf string // empty: != 0
	Limit           int    // 0: none

	// Store is Table or View where the failing rows are kept under the node's Relation.
	Store Materialization
	// NeverStore overrides the --store-failures flag.
	NeverStore bool

	// Rule, if set, says when the Template gives no rows, so that a pass can be proved in one
	// scan with the subject's other rules. Without a proof the Template decides.
	Rule *Rule
}

// RuleKind is a common form of test.
type RuleKind int

// The forms of test that have a cheaper proof.
const (
	NotNull        RuleKind = iota // Columns[0] is never NULL
	Unique                         // no two rows agree on Columns; a NULL key is the Template's matter
	AcceptedValues                 // Columns[0] is NULL or among Values
	Relationship                   // Columns[0] is NULL or among the values of Field in Target
	Conditions                     // no expression in Values is false
)

// Rule describes a test of its subject's rows. Columns and Field are names or expressions.
type Rule struct {
	Kind    RuleKind
	Columns []string
	Values  []string // SQL
	Target  string   // a node's ID
	Field   string
}

// Unit is a unit test. The node's Template renders the model under the test's overrides.
type Unit struct {
	Model  string    // ID
	Given  []Fixture // one for the model's own ID stands for `this`
	Expect Fixture
	// Ordered compares rows in order, and all columns.
	Ordered bool
	// Incremental renders the model's incremental branch.
	Incremental bool
}

// Fixture is a query, or else rows whose other columns are NULL.
type Fixture struct {
	Node    string // the ID of the input it stands for
	Query   diag.Text
	Columns []string
	Rows    [][]any // template values, cast to the types of the real relation
	Pos     diag.Pos
}
