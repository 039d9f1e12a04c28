// Package disk replaces files so that a crash leaves the old one or the new one.
package disk

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrNotRegular marks a path that names a directory, a device or the like, which is never replaced.
var ErrNotRegular = errors.New("no regular file")

// A Draft is a temporary file that will take a path's place. Its owner calls Create, writes
// the File, and calls Sync and then Commit. It calls Discard in any case.
//
// Where the system can, the file has no name until it is committed, so a process that is
// killed leaves nothing behind.
type Draft struct {
	File              *os.File
	target, temporary string // paths in one directory
	named             bool   // the temporary path exists
}

// Create starts a draft for path, or for the file that path is a symbolic link to. That keeps
// its permissions if it exists, and otherwise gets 0666 less the umask.
func (d *Draft) Create(path string) error { return d.create(path, createUnnamed) }

func (d *Draft) create(path string, unnamed func(directory string, mode fs.FileMode) *os.File) (err error) {
	var old fs.FileInfo
	if d.target, old, err = follow(path); err != nil {
		return err
	}
	mode := fs.FileMode(0o666)
	if old != nil {
		if !old.Mode().IsRegular() {
			return fmt.Errorf("%w: it has the mode %v", ErrNotRegular, old.Mode())
		}
		mode = old.Mode().Perm()
	}
	// The name has no part of the target's, which may be as long as a name can be.
	d.temporary = directoryOf(d.target) + ".lockstep-" + rand.Text() + ".tmp"
	if d.File = unnamed(directoryOf(d.target), mode); d.File == nil {
		if d.File, err = os.OpenFile(d.temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode); err != nil {
			return err
		}
		d.named = true
	}
	if old == nil {
		return nil
	}
	if made, err := d.File.Stat(); err != nil || made.Mode().Perm() == mode {
		return err
	}
	return d.File.Chmod(mode) // the umask has taken some away
}

// follow returns the path at which symbolic links end, and the file there, or nil if there is none.
func follow(path string) (string, fs.FileInfo, error) {
	const mostLinks = 40 // as on Linux
	for range mostLinks {
		info, err := os.Lstat(path)
		if errors.Is(err, fs.ErrNotExist) && path != "" {
			return path, nil, nil
		}
		if err != nil || info.Mode()&fs.ModeSymlink == 0 {
			return path, info, err
		}
		link, err := os.Readlink(path)
		if err != nil {
			return "", nil, err
		}
		if !filepath.IsAbs(link) {
			link = directoryOf(path) + link
		}
		path = link
	}
	return "", nil, fmt.Errorf("%w: it leads through more than %d symbolic links", ErrNotRegular, mostLinks)
}

// directoryOf returns what a name is appended to. filepath.Dir and Join would misread ".." after a link.
func directoryOf(path string) string {
	directory, _ := filepath.Split(path)
	return cmp.Or(directory, "."+string(filepath.Separator))
}

// Sync returns once all that has been written is on the disk.
func (d *Draft) Sync() error { return d.File.Sync() }

// Commit puts the draft in the path's place, and returns once that is on the disk too.
func (d *Draft) Commit() error {
	if !d.named {
		if err := link(d.File, d.temporary); err != nil {
			return err
		}
		d.named = true
		if err := d.Sync(); err != nil { // for its count of links
			return err
		}
	}
	if err := d.File.Close(); err != nil {
		return err
	}
	if err := os.Rename(d.temporary, d.target); err != nil {
		return err
	}
	d.named = false
	return SyncDirectory(directoryOf(d.target))
}

// Discard removes a draft that has not been committed, and does nothing to any other.
// Its caller is already reporting a failure, which matters more than any here.
func (d *Draft) Discard() {
	_ = d.File.Close()
	if d.named {
		_ = os.Remove(d.temporary)
	}
}
