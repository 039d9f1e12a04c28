package disk

import (
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// createUnnamed returns a new file in a directory that link can name later, or nil if there can be none.
func createUnnamed(directory string, mode fs.FileMode) *os.File {
	f, err := os.OpenFile(directory, os.O_WRONLY|unix.O_TMPFILE, mode)
	if err != nil {
		return nil
	}
	if _, err := os.Stat(procPath(f)); err != nil {
		_ = f.Close() // nothing was written
		return nil
	}
	return f
}

func link(f *os.File, path string) error {
	return os.NewSyscallError("linkat", unix.Linkat(unix.AT_FDCWD, procPath(f), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW))
}

// procPath returns the one path to an unnamed file that needs no privilege.
func procPath(f *os.File) string { return fmt.Sprint("/proc/self/fd/", f.Fd()) }
