//go:build unix

package shm

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/lockstep/lockstep/internal/arrayfile/disk"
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
		switch {
		case dirErr == nil:
			return disk.SyncDirectory(dir)
		case disk.CannotBeSynced(dirErr):
			return nil
		}
		return dirErr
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
