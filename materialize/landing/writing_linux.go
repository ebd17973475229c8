package landing

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

// isOpenForWriting asks for a read lease, which the kernel denies while any process may write the
// file. It can tell only for the user's own files.
func isOpenForWriting(path string) bool {
	descriptor, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(descriptor)
	if _, err = unix.FcntlInt(uintptr(descriptor), unix.F_SETLEASE, unix.F_RDLCK); !errors.Is(err, unix.EAGAIN) {
		return false
	}
	// Network file systems deny leases for reasons of their own.
	var system unix.Statfs_t
	return unix.Fstatfs(descriptor, &system) == nil &&
		!slices.Contains([]uint32{unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC}, uint32(system.Type))
}
