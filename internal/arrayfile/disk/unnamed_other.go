//go:build !linux

package disk

import (
	"errors"
	"io/fs"
	"os"
)

// Only Linux has files with no name.

func createUnnamed(string, fs.FileMode) *os.File { return nil }

func link(*os.File, string) error { return errors.ErrUnsupported }
