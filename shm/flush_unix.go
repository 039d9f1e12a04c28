//go:build unix

package shm

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// flusher returns the function that makes a mapped file durable. It holds no
// file descriptor, so a program may map more files than it may open.
//
// msync writes the pages and the file's length, but the file's name belongs to
// its directory. On macOS, syncing the directory is also what empties the drive's
// own cache, so it comes second and is done every time.
func flusher(pages []byte, path string) func() error {
	dir, dirErr := directoryOf(path) // now, since the working directory may change
	return func() error {
		if len(pages) > 0 {
			if err := unix.Msync(pages, unix.MS_SYNC); err != nil {
				return os.NewSyscallError("msync", err)
			}
		}
		err := dirErr
		if err == nil {
			err = syncDirectory(dir)
		}
		if cannotBeSynced(err) {
			return nil
		}
		return err
	}
}

// directoryOf returns the absolute path of the directory that really holds a file.
func directoryOf(path string) (string, error) {
	if !filepath.IsAbs(path) {
		working, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = working + "/" + path // filepath.Join would misread ".." after a link
	}
	path, err := filepath.EvalSymlinks(path)
	return filepath.Dir(path), err
}

func syncDirectory(path string) error {
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0) // never wait, whatever has the name now
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// cannotBeSynced reports whether a directory is gone, may not be read, or is on a
// file system that does not sync directories. The elements are on the disk regardless.
func cannotBeSynced(err error) bool {
	return errors.Is(err, os.ErrNotExist) || errors.Is(err, os.ErrPermission) ||
		errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EBADF)
}
