package ledger

import (
	"maps"
	"slices"
	"strings"

	"xform/compiler/graph"
)

// Stream is how far a streaming table's flows have read.
type Stream struct {
	// Generation changes when the table starts from nothing.
	Generation string `json:"generation"`
	// Code is a hash of the table's definition.
	Code string `json:"code,omitempty"`
	// Method says how rows are applied. It cannot change within a generation.
	Method string `json:"method,omitempty"`
	// Commits counts the generation's transactions.
	Commits int             `json:"commits,omitempty"`
	Flows   map[string]Flow `json:"flows,omitempty"` // by folded name
	// Sides holds the keys of the side tables that the generation has made.
	Sides []string `json:"sides,omitempty"`
	// Lost says that nothing shows any more whether a killed run's later progress was published.
	Lost bool `json:"-"`
}

// Flow is the progress of one flow.
type Flow struct {
	Inputs []Input `json:"inputs,omitempty"`
	// Done marks a flow that runs once, and has.
	Done bool `json:"done,omitempty"`
	// Recomputed marks a flow whose query runs over all that it has ever read.
	Recomputed bool `json:"recomputed,omitempty"`
	// Snapshot is the version of the last snapshot applied.
	Snapshot string `json:"snapshot,omitempty"`
	// Retired marks a flow that the table no longer had at its last build.
	Retired bool `json:"retired,omitempty"`
}

// Input is a flow's progress in one thing that it streams. Either Name or Place identifies it, so
// that a project may move or be renamed.
type Input struct {
	Name     string `json:"name"`  // a node's ID, or a path from the project
	Place    string `json:"place"` // a relation, or an absolute path
	Position string `json:"position,omitempty"`
	// Recent counts the items that have not been moved to the table of settled ones.
	Recent int `json:"recent,omitempty"`
	// Generation is that of the streaming table read.
	Generation string `json:"generation,omitempty"`
	// Retired marks an input that the flow no longer read at its last build.
	Retired bool `json:"retired,omitempty"`
}

// Same reports whether the two are progress in one thing.
func (in Input) Same(other Input) bool { return in.Name == other.Name || in.Place == other.Place }

// Clone returns a copy to change. A Flow's Inputs are still shared.
func (s Stream) Clone() *Stream {
	flows := map[string]Flow{}
	maps.Copy(flows, s.Flows)
	s.Flows, s.Sides = flows, slices.Clone(s.Sides)
	return &s
}

// SideTable names a table in which a streaming table keeps what is too large for its record. The
// key's first word says what that is.
func SideTable(owner graph.Relation, key string) graph.Relation {
	role, _, _ := strings.Cut(key, " ")
	folded := owner.Key()
	return graph.Relation{Database: owner.Database, Schema: graph.LedgerSchema, Name: role + "_" + Hash(folded.Schema+"\x00"+folded.Name+"\x00"+key)}
}

// Keeps reports whether a database has a ledger that this run writes.
func (l *Ledger) Keeps(database string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, kept := l.sequence[graph.FoldName(database)]
	return kept
}
