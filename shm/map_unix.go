//go:build unix

package shm

import (
	"errors"
	"math/bits"
	"os"
	"sync"
	"unsafe" // a range is replaced by its address

	"golang.org/x/sys/unix"
)

// mapAnonymous maps privately: one address space needs no more, and shared
// anonymous mappings get no huge pages.
func mapAnonymous(size int) ([]byte, func() error, error) {
	pages, release, err := mmap(-1, size, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err == nil {
		adviseHuge(pages)
	}
	return pages, release, err
}

func mapFile(f *os.File, size int) ([]byte, func() error, error) {
	return mmap(int(f.Fd()), size, unix.MAP_SHARED)
}

func mmap(fd, size, flags int) ([]byte, func() error, error) {
	pages, err := unix.Mmap(fd, 0, size, unix.PROT_READ|unix.PROT_WRITE, flags)
	return pages, func() error { return retire(pages) }, os.NewSyscallError("mmap", err)
}

// The kernel hands an unmapped range to the very next mmap, so a stale slice
// would quietly write into another buffer. Closed ranges therefore stay
// reserved and inaccessible for a while. They cost addresses, but no memory.
const (
	retiredRanges = 64
	retiredBytes  = 1 << (20 + bits.UintSize/4) // 64 GiB, or 256 MiB of a 32-bit space
)

var retired struct {
	sync.Mutex
	ranges [][]byte // oldest first
	bytes  int
}

func retire(pages []byte) error {
	_, err := unix.MmapPtr(-1, 0, unsafe.Pointer(&pages[0]), uintptr(len(pages)),
		unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_FIXED)
	if err != nil {
		return unix.Munmap(pages)
	}
	retired.Lock()
	defer retired.Unlock()
	retired.ranges = append(retired.ranges, pages)
	retired.bytes += len(pages)
	for len(retired.ranges) > retiredRanges || retired.bytes > retiredBytes && len(retired.ranges) > 1 {
		oldest := retired.ranges[0]
		retired.ranges, retired.bytes = retired.ranges[1:], retired.bytes-len(oldest)
		err = errors.Join(err, unix.Munmap(oldest))
	}
	return err
}
