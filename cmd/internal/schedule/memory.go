package schedule

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"xform/compiler/diag"
)

// Memory is when each schedule last ran, kept in a file so that a missed run is made up.
type Memory struct {
	path  string
	marks map[string]mark
}

// mark is the time up to which a schedule has been served, under the times that it then had.
type mark struct {
	Times   string    `json:"times"`
	Through time.Time `json:"through"`
}

// Recall reads the file at path. A missing one remembers nothing.
func Recall(path string) (*Memory, error) {
	m := &Memory{path: path, marks: map[string]mark{}}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return m, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &m.marks)
	}
	if err != nil || m.marks == nil {
		return nil, diag.Errorf(diag.Pos{}, "cannot read %s: %v", path, err).WithHint("delete it; xform then makes up no run that was missed so far")
	}
	return m, nil
}

// Lock keeps a second scheduler from the file at path until unlock is called or the process ends.
func Lock(path string) (unlock func(), err error) {
	file, err := os.OpenFile(path+".lock", os.O_CREATE|os.O_RDWR, 0o666)
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = file.Close() }
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		unlock()
		return nil, diag.Errorf(diag.Pos{}, "another `xform schedule` is running for this project and target").WithHint("stop it first; it sees changes to the schedules by itself")
	}
	return unlock, nil
}

// maxSetBack is how far the clock may go back before the times that were served count as wrong.
const maxSetBack = 3 * time.Hour

// Due returns when a schedule runs next, which for a missed run is in the past. One that is new or
// has new times starts from now.
func (m *Memory) Due(e *Entry, now time.Time) (due time.Time, isNew bool) {
	last, known := m.marks[e.Name]
	if !known || last.Times != e.spec() || last.Through.After(now.Add(maxSetBack)) {
		return e.Next(now), true
	}
	return e.Next(last.Through), false
}

func (e *Entry) spec() string { return e.Cron + " " + e.Zone.String() }

// serve notes that a schedule owes no run up to the given time.
func (m *Memory) serve(e *Entry, through time.Time) error {
	m.marks[e.Name] = mark{e.spec(), through.Round(0)}
	text, err := json.MarshalIndent(m.marks, "", "  ")
	if err != nil {
		return err
	}
	file, err := os.Create(m.path + ".new")
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), m.path)
}
