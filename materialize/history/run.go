// Package history keeps what runs did: in the event log of the target's database, and while a run
// holds that database, in a journal file. docs/runs.md describes both.
package history

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/engine"
)

// Interrupted is the status of a run that a signal or a kill ended.
const Interrupted graph.Status = "interrupted"

// Run is one command that built or tested.
type Run struct {
	ID       string `json:"id"`
	Owner    string `json:"owner,omitempty"` // the project and its target's schema, since many may share a log
	Command  string `json:"command"`
	Schedule string `json:"schedule,omitempty"`
	Attempt  int    `json:"attempt,omitempty"`  // counts retries
	Selected int    `json:"selected,omitempty"` // how many nodes; only a journal says
	// Status is Success, Warn, Error or Interrupted, and empty until the run ends.
	Status   graph.Status `json:"status,omitempty"`
	Started  time.Time    `json:"started"`
	Finished time.Time    `json:"finished,omitzero"`
	Counts   Counts       `json:"counts"`
	// Fault is what stopped the run as a whole.
	Fault
	// Nodes is in the order of finishing. The event log leaves out what was unchanged and the
	// tests that passed, which Counts covers.
	Nodes []Node `json:"nodes,omitempty"`
}

// Counts is how many nodes ended in each way. The unchanged ones are among the passed.
type Counts struct {
	Passed    int `json:"passed"`
	Warned    int `json:"warned"`
	Failed    int `json:"failed"`
	Skipped   int `json:"skipped"`
	Unchanged int `json:"unchanged"`
}

// Fault is what went wrong.
type Fault struct {
	// Message may quote values from the data. Summary never does, so it may leave the database.
	Message string `json:"message,omitempty"`
	Summary string `json:"summary,omitempty"`
	Where   string `json:"where,omitempty"` // file:line:column
	// Transient marks a fault that may pass by itself.
	Transient bool `json:"transient,omitempty"`
}

// Node is what became of one node.
type Node struct {
	ID        string       `json:"id"`
	Kind      graph.Kind   `json:"kind"`
	Name      string       `json:"name"`
	Relation  string       `json:"relation,omitempty"` // schema.name
	Status    graph.Status `json:"status"`
	Unchanged bool         `json:"unchanged,omitempty"`
	Started   time.Time    `json:"started,omitzero"`
	Finished  time.Time    `json:"finished,omitzero"`
	// Rows is how many the run wrote, and TableRows how many the table then held, where known.
	Rows      *int          `json:"rows,omitempty"`
	TableRows *int          `json:"table_rows,omitempty"`
	Dropped   int           `json:"dropped,omitempty"`
	Failures  *int          `json:"failures,omitempty"`
	Tallies   []graph.Tally `json:"expectations,omitempty"`
	// Method is how a node that builds is materialized, and Reads the IDs of its parents.
	Method string   `json:"method,omitempty"`
	Reads  []string `json:"reads,omitempty"`
	// Earlier marks what a retry left as an earlier attempt had it.
	Earlier bool `json:"earlier,omitempty"`
	// HeldBack marks a model whose only fault is that a test did not pass.
	HeldBack bool `json:"held_back,omitempty"`
	// Folders is where on this machine its streams find new files.
	Folders []string `json:"folders,omitempty"`
	// Left is the batches still to build, of a microbatch model that committed some.
	Left []graph.Batch `json:"left,omitempty"`
	Fault
}

// Of returns the record of a result. redact masks secrets.
func Of(result *graph.Result, redact func(string) string) Node {
	node := result.Node
	n := Node{
		ID: node.ID, Kind: node.Kind, Name: node.Name, Status: result.Status, Unchanged: result.Unchanged,
		Started: result.Started, Finished: result.Finished, Rows: result.RowsAffected, TableRows: result.TableRows,
		Dropped: result.Dropped, Failures: result.Failures, Tallies: result.Tallies,
	}
	if node.Builds() && node.Writes() || node.Kind == graph.Source {
		n.Relation = node.Relation.String()
	}
	if node.Builds() {
		n.Method, n.Reads = string(node.Config.Materialized), node.DependsOn
	}
	n.HeldBack = node.Builds() && result.Status == graph.Error && result.Err == nil
	for _, input := range result.Streams {
		if folder := localFolder(input); folder != "" {
			n.Folders = append(n.Folders, folder)
		}
	}
	if len(result.Done) > 0 {
		n.Left = result.Left
	}
	switch {
	case result.Err != nil:
		n.Fault = FaultOf(result.Err, redact)
	case len(result.Alerts) > 0 && result.Status == graph.Success:
		n.Status, n.Message = graph.Warn, strings.Join(result.Alerts, "; ")
		n.Summary, n.Where = n.Message, node.Pos.String()
	case result.Status.Failed() || result.Status == graph.Warn || result.Status == graph.Skipped:
		n.Message, n.Summary, n.Where = redact(result.Message), redact(verdictOf(result)), node.Pos.String()
	}
	return n
}

// localFolder returns the nearest folder that holds all of an input's files, or "".
func localFolder(input graph.Input) (path string) {
	if input.Files != nil {
		path = input.Files.Path
	} else if input.Delta != nil {
		path = input.Delta.Path
	}
	for ; filepath.IsAbs(path); path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil {
			if info.IsDir() {
				return path
			}
		} else if !strings.ContainsAny(path, "*?[{") {
			break
		}
	}
	return ""
}

// FaultOf returns the record of an error.
func FaultOf(err error, redact func(string) string) Fault {
	var all diag.List
	all.Add(err)
	first := all[0]
	return Fault{
		Message: redact(first.Text), Summary: redact(withoutValues(first)), Where: placeOf(first.Pos),
		Transient: !slices.ContainsFunc(all, func(m *diag.Message) bool { return !engine.Transient(m) }),
	}
}

// End sets the run's time, counts and status from its nodes and its fault.
func (r *Run) End(at time.Time, interrupted bool) {
	r.Finished, r.Counts = at, Counts{}
	for _, node := range r.Nodes {
		switch {
		case node.Status.Failed():
			r.Counts.Failed++
		case node.Status == graph.Warn:
			r.Counts.Warned++
		case node.Status == graph.Skipped:
			r.Counts.Skipped++
		default:
			r.Counts.Passed++
		}
		if node.Unchanged {
			r.Counts.Unchanged++
		}
	}
	switch {
	case interrupted:
		r.Status = Interrupted
	case r.Counts.Failed > 0 || r.Message != "":
		r.Status = graph.Error
	case r.Counts.Warned > 0:
		r.Status = graph.Warn
	default:
		r.Status = graph.Success
	}
}
