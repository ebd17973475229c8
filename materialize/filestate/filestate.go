// Package filestate tells whether a file has been written without reading it.
package filestate

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// State changes whenever its file does. Unlike the modification time, the change time cannot be
// set back by a program.
type State struct {
	Device, Inode uint64
	Size          int64
	Changed       time.Time
	Modified      time.Time
	Regular       bool
}

// Of returns the state of the file at path.
func Of(path string) (State, error) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return State{}, fmt.Errorf("%s: %w", path, err)
	}
	device := uint64(stat.Dev) //nolint:unconvert // it is narrower on macOS
	return State{device, stat.Ino, stat.Size, time.Unix(stat.Ctim.Unix()), time.Unix(stat.Mtim.Unix()), stat.Mode&unix.S_IFMT == unix.S_IFREG}, nil
}

func (s State) String() string {
	return fmt.Sprint(s.Device, ":", s.Inode, ":", s.Size, ":", s.Changed.UnixNano())
}
