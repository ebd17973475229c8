package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

// Entry is one line of a journal. One field is set.
type Entry struct {
	Began    *Run   `json:"began,omitempty"`
	Started  string `json:"started,omitempty"` // a node's ID
	Finished *Node  `json:"finished,omitempty"`
	Ended    *Run   `json:"ended,omitempty"` // without its nodes
}

// Journal is the file to which a run appends its events, for other processes to follow. It is
// safe for concurrent use, and a nil one drops them.
type Journal struct {
	file *os.File
	// writing keeps batches in order, without holding up Add.
	writing sync.Mutex

	mu      sync.Mutex
	held    []Entry
	pending *time.Timer
}

// journalDelay batches the entries of a fast build.
const journalDelay = 50 * time.Millisecond

// StartJournal replaces the journal at path. A reader of the old one keeps its file.
func StartJournal(path string) (*Journal, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return ContinueJournal(path)
}

// ContinueJournal adds to the journal at path.
func ContinueJournal(path string) (*Journal, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, err
	}
	// The lock tells a running build from a killed one.
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Journal{file: file}, nil
}

// Add appends an entry.
func (j *Journal) Add(entry Entry) {
	if j == nil {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.held = append(j.held, entry); j.pending == nil {
		j.pending = time.AfterFunc(journalDelay, j.Flush)
	}
}

// Flush writes what is held back. A journal only informs, so a failure stops nothing.
func (j *Journal) Flush() {
	if j == nil {
		return
	}
	j.writing.Lock()
	defer j.writing.Unlock()
	j.mu.Lock()
	held := j.held
	j.held, j.pending = nil, nil
	j.mu.Unlock()
	if len(held) == 0 {
		return
	}
	finished := map[string]bool{}
	for _, entry := range held {
		if entry.Finished != nil {
			finished[entry.Finished.ID] = true
		}
	}
	// The first line end parts these from a line that a kill cut short.
	out := bytes.NewBufferString("\n")
	encoder := json.NewEncoder(out)
	for _, entry := range held {
		if !finished[entry.Started] {
			_ = encoder.Encode(entry)
		}
	}
	_, _ = j.file.Write(out.Bytes())
}

// Close ends the journal.
func (j *Journal) Close() {
	if j != nil {
		j.Flush()
		_ = j.file.Close()
	}
}

// Progress is what a journal says of a run.
type Progress struct {
	Run
	// Running holds the IDs of the nodes that have started and not finished. It is nil once the
	// run has noted its own end.
	Running map[string]bool
	// Live reports that the run is still going. One that was killed has the status Interrupted.
	Live bool
}

// ReadJournal returns the runs in the journal at path, oldest first, and none if there is no file.
// To follow a build, read it again whenever it changes.
func ReadJournal(path string) ([]*Progress, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	live := syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
	text, err := io.ReadAll(file)
	runs := parseJournal(text)
	for i, run := range runs {
		if run.Status != "" {
			continue
		}
		last := run.Started
		if len(run.Nodes) > 0 && run.Nodes[len(run.Nodes)-1].Finished.After(last) {
			last = run.Nodes[len(run.Nodes)-1].Finished
		}
		if run.End(last, true); live && i == len(runs)-1 {
			run.Live, run.Status, run.Finished = true, "", time.Time{}
		}
	}
	return runs, err
}

func parseJournal(text []byte) (runs []*Progress) {
	for line := range bytes.Lines(text) {
		var entry Entry
		if json.Unmarshal(line, &entry) != nil {
			continue
		}
		if entry.Began != nil {
			runs = append(runs, &Progress{Run: *entry.Began, Running: map[string]bool{}})
		}
		if len(runs) == 0 {
			continue
		}
		switch run := runs[len(runs)-1]; {
		case entry.Started != "":
			run.Running[entry.Started] = true
		case entry.Finished != nil:
			run.Nodes = append(run.Nodes, *entry.Finished)
			delete(run.Running, entry.Finished.ID)
		case entry.Ended != nil:
			entry.Ended.Nodes = run.Nodes
			run.Run, run.Running = *entry.Ended, nil
		}
	}
	return runs
}

// Killed returns the run of the journal at path if it neither ended nor is still going.
func Killed(path string) *Run {
	text, err := os.ReadFile(path)
	if err != nil || bytes.Contains(text, []byte("\n"+`{"ended":`)) {
		return nil
	}
	if runs, _ := ReadJournal(path); len(runs) == 1 && runs[0].Status == Interrupted {
		return &runs[0].Run
	}
	return nil
}
