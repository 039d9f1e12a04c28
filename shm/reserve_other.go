//go:build !linux

package shm

import "os"

func reserve(f *os.File, size int) error { return writeZeros(f, size) }
