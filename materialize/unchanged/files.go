package unchanged

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"xform/materialize/filestate"
)

const (
	// hashedBytes is the most that is read to version the files of one pattern. Above it their
	// states stand for them, so that a copy of the same bytes counts as a change.
	hashedBytes = 64 << 20
	// clockTick is the coarsest change time: a file written twice within one looks written once.
	clockTick = 2 * time.Second
	// bytesPerRow turns a file's size into a guess of its rows.
	bytesPerRow = 10
)

// WroteFiles notes that xform has replaced files.
func (p *Prover) WroteFiles() { p.writes.Statement([]string{}) }

func (p *Prover) filesWritten() int {
	written, _ := p.writes.ByUsers()
	return written
}

// fileVersion covers the names and the contents of the files that match a pattern.
func (r *reading) fileVersion(pattern string) string {
	if strings.Contains(pattern, "://") {
		r.unknown("it reads a URL")
		return ""
	}
	r.mu.Lock()
	k := r.files[pattern]
	if k == nil {
		k = &knowledge{}
		r.files[pattern] = k
	}
	r.mu.Unlock()
	k.Lock()
	defer k.Unlock()
	if k.state == nil || k.learnt < r.filesWritten() {
		k.learnt = r.writes.Now()
		files, err := r.conn.Glob(r.ctx, pattern)
		if k.state = nil; err == nil && len(files) > 0 {
			k.state, _ = filesState(files)
		}
	}
	if k.state == nil {
		r.unknown("the files of %s cannot be checked", pattern)
		return ""
	}
	r.saw(k.state.Rows)
	r.patterns[pattern] = k.state.Version
	return k.state.Version
}

// FilesVersion returns a text that is the same again only while the files' names and contents are.
func FilesVersion(files []string) (string, error) {
	state, err := filesState(files)
	if err != nil {
		return "", err
	}
	return state.Version, nil
}

func filesState(files []string) (*relationState, error) {
	states, total := make([]filestate.State, len(files)), int64(0)
	for i, file := range files {
		state, err := filestate.Of(file)
		if err != nil || !state.Regular {
			return nil, fmt.Errorf("%s is not a file", file)
		}
		states[i] = state
		total += state.Size
	}
	sum, buffer := sha256.New(), make([]byte, 32<<10)
	for i, file := range files {
		fmt.Fprintf(sum, "%q %d ", file, states[i].Size)
		if total > hashedBytes && time.Since(states[i].Changed) > clockTick {
			fmt.Fprint(sum, states[i])
		} else if err := copyFile(sum, file, buffer); err != nil {
			return nil, err
		}
	}
	return &relationState{Version: fmt.Sprintf("%.12x", sum.Sum(nil)), Rows: int(total / bytesPerRow)}, nil
}

func copyFile(to io.Writer, path string, buffer []byte) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.CopyBuffer(to, struct{ io.Reader }{file}, buffer) // a File would make a buffer of its own
	return err
}
