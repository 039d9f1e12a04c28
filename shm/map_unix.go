//go:build unix

package shm

import (
	"errors"
	"math"
	"os"
	"unsafe" // x/sys maps and unmaps parts of a range only by their addresses

	"golang.org/x/sys/unix"
)

const (
	protReadWrite = unix.PROT_READ | unix.PROT_WRITE
	// One address space needs no more than a private mapping, and shared
	// anonymous mappings get no huge pages.
	anonymous = unix.MAP_PRIVATE | unix.MAP_ANON
)

var openFile = os.OpenFile

func mapAnonymous(size int) (mapping, error) {
	pages, err := mapAligned(size, hugePageWithin(size))
	if err != nil {
		return mapping{}, err
	}
	adviseHuge(pages)
	return mapping{pages: pages, release: func() error { return retired.add(pages) }}, nil
}

// mapAligned maps size bytes that start at a multiple of align, by mapping more
// and trimming both ends. Where there is no room for more, any start will do.
func mapAligned(size, align int) ([]byte, error) {
	page := os.Getpagesize()
	if align > page && size <= math.MaxInt-2*align {
		whole := (size + page - 1) / page * page
		if spacious, err := mmap(-1, whole+align, protReadWrite, anonymous); err == nil {
			start := gapBefore(spacious, align)
			if err := errors.Join(munmap(spacious[:start]), munmap(spacious[start+whole:])); err != nil {
				// A trimmed end may have been mapped again by now, so only the middle is unmapped.
				return nil, errors.Join(err, munmap(spacious[start:][:whole]))
			}
			return spacious[start:][:size:size], nil
		}
	}
	return mmap(-1, size, protReadWrite, anonymous)
}

func mapFile(f *os.File, size, flag int) (mapping, error) {
	prot := protReadWrite
	if flag == os.O_RDONLY {
		prot = unix.PROT_READ
	}
	var m mapping
	if size > 0 { // no system maps zero bytes
		pages, err := mmap(int(f.Fd()), size, prot, unix.MAP_SHARED)
		if err != nil {
			return mapping{}, err
		}
		m = mapping{pages: pages, release: func() error { return retired.add(pages) }}
	}
	if flag == os.O_RDWR {
		m.flush = flusher(m.pages, f.Name())
	}
	return m, nil
}

// mmap maps a new range, if need be in the room that retired ranges took.
func mmap(fd, size, prot, flags int) ([]byte, error) {
	if addressesAreLimited() { // ranges may have been retired before the limit was set
		if err := retired.clear(); err != nil {
			return nil, err
		}
	}
	start, err := unix.MmapPtr(fd, 0, nil, uintptr(size), prot, flags)
	if errors.Is(err, unix.ENOMEM) {
		if err := retired.clear(); err != nil {
			return nil, err
		}
		start, err = unix.MmapPtr(fd, 0, nil, uintptr(size), prot, flags)
	}
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	return unsafe.Slice((*byte)(start), size), nil
}

// makeInaccessible drops the pages' memory or file, but keeps their addresses.
func makeInaccessible(pages []byte) error {
	_, err := unix.MmapPtr(-1, 0, unsafe.Pointer(unsafe.SliceData(pages)), uintptr(len(pages)), unix.PROT_NONE, anonymous|unix.MAP_FIXED)
	return os.NewSyscallError("mmap", err)
}

func munmap(pages []byte) error {
	if len(pages) == 0 {
		return nil
	}
	return os.NewSyscallError("munmap", unix.MunmapPtr(unsafe.Pointer(unsafe.SliceData(pages)), uintptr(len(pages))))
}
