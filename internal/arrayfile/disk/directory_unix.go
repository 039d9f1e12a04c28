//go:build unix

package disk

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// SyncDirectory returns once the names in a directory are on the disk, if they can be put there.
func SyncDirectory(path string) error {
	directory, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0) // never wait, whatever has the name now
	if err == nil {
		defer directory.Close()
		err = directory.Sync()
	}
	if CannotBeSynced(err) {
		return nil
	}
	return err
}

// CannotBeSynced reports whether a directory is gone, may not be read, or is on a
// file system that does not sync directories. Its files' bytes are on the disk regardless.
func CannotBeSynced(err error) bool {
	return errors.Is(err, os.ErrNotExist) || errors.Is(err, os.ErrPermission) ||
		errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EBADF)
}
