package shm

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Before 2024, tmpfs undid a whole fallocate at any signal, so under a profiler
// a long one never ended. A chunk takes far less than a profiler's 10 ms.
const (
	usualChunk    = 4 << 20
	smallestChunk = 4 << 10
)

// reserve gives an empty file size bytes of disk space.
func reserve(f *os.File, size int) error {
	fd, chunk := int(f.Fd()), usualChunk
	if exceedsFreeSpace(fd, size) {
		chunk = size // lets the file system refuse at once, where chunks would fill it first
	}
	err := inChunks(size, chunk, func(offset, length int) error {
		return unix.Fallocate(fd, 0, int64(offset), int64(length))
	})
	if errors.Is(err, errors.ErrUnsupported) {
		return writeZeros(f, size)
	}
	return os.NewSyscallError("fallocate", err)
}

func exceedsFreeSpace(fd, size int) bool {
	var stat unix.Statfs_t
	err := unix.Fstatfs(fd, &stat)
	reportsSpace := err == nil && stat.Blocks > 0 && stat.Bsize > 0
	return reportsSpace && uint64(size)/uint64(stat.Bsize) > stat.Bavail
}

// inChunks calls allocate on consecutive parts of size bytes. It halves the chunk
// whenever a signal interrupts one, until chunks fit between the signals.
func inChunks(size, chunk int, allocate func(offset, length int) error) error {
	for done := 0; done < size; {
		length := min(chunk, size-done)
		err := allocate(done, length)
		switch {
		case err == nil:
			done += length
		case errors.Is(err, unix.EINTR):
			chunk = max(length/2, smallestChunk)
		default:
			return err
		}
	}
	return nil
}
