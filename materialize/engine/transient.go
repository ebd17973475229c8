package engine

import (
	"errors"
	"net"

	"xform/compiler/diag"
)

// ErrTransient marks a fault that may pass by itself: a lock, the network, or a lack of memory.
var ErrTransient = diag.ErrTransient

// Transient reports whether trying again later could succeed with nothing changed.
func Transient(err error) bool {
	_, network := errors.AsType[*net.OpError](err)
	return network || errors.Is(err, ErrTransient) || errors.Is(err, ErrConflict)
}
