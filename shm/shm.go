// Package shm provides typed buffers in memory-mapped pages: anonymous, or
// backed by a file that other processes can map.
//
// The collector does not see these pages. So element types must hold no
// pointers, and a buffer lasts until it is closed, whoever still has its slice.
// Touching it after that faults, which inside a rank is an error from Run.
//
// So that it does, the addresses of the last 64 closed buffers stay reserved, up to
// 64 GiB in all, or 256 MiB on a 32-bit system. They are given up if a new
// buffer needs the room. None are kept on Windows, or while the address space is
// limited, as by ulimit -v. A stale slice may then reach whatever is mapped next.
//
// Under the race detector, which cannot see mapped memory either, [Alloc] takes
// its pages from the heap. On WebAssembly nothing can be mapped, so Alloc uses the
// heap there too, and the calls that map files fail with [errors.ErrUnsupported].
package shm

import (
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/lockstep/lockstep/internal/arrayfile/npy"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
)

// Errors from this package wrap one of these, or the operating system's.
var (
	// ErrSize marks a length that is negative or overflows, or a file that is
	// no whole number of elements.
	ErrSize = errors.New("invalid size")
	// ErrType marks an element type that holds pointers, or that does not suit the file.
	ErrType = errors.New("invalid element type")
	// ErrClosed marks the use of a closed handle.
	ErrClosed = errors.New("buffer is closed")
)

// Alloc returns n zeroed elements that start on a page. No page is touched, so
// each lands on the NUMA node of its first user.
//
// On Linux, a buffer of 2 MiB or more starts on a huge page and asks for huge
// pages. One write then makes a whole huge page resident, on one node: 256
// scattered writes can make all of 512 MiB resident. So Alloc does not suit a
// large array that is meant to stay mostly untouched.
func Alloc[T any](n int) (*Buffer[T], error) {
	size, err := sizeOf[T](n)
	if err != nil {
		return nil, fmt.Errorf("shm.Alloc: %w", err)
	}
	m, err := allocate(size)
	if err != nil {
		return nil, fmt.Errorf("shm.Alloc: %d elements (%d bytes): %w", n, size, err)
	}
	return newBuffer[T](m, n), nil
}

func allocate(size int) (mapping, error) {
	if size == 0 { // no system maps zero bytes
		return mapping{}, nil
	}
	m, err := mapAnonymous(size)
	if err != nil || !race.Enabled {
		return m, err
	}
	// The mapping has shown that the size can be had, which the heap cannot do
	// without ending the process.
	if err := m.close(); err != nil {
		return mapping{}, err
	}
	return onHeap(size), nil
}

// Create makes a new file of n zeroed elements and maps it. The file holds the
// bare elements in the machine's byte order. Create never overwrites: an existing
// path is [os.ErrExist]. On any failure it leaves no file behind. Neither the
// file nor its elements are sure to survive a power cut until [Buffer.Sync].
//
// The file's disk space is reserved, so a full disk is an error here and not a
// fault later. A file system that copies on write cannot promise that. On ZFS in
// particular, fallocate succeeds but reserves nothing.
func Create[T any](path string, n int) (*Buffer[T], error) {
	size, err := sizeOf[T](n)
	if err != nil {
		return nil, fmt.Errorf("shm.Create %q: %w", path, err)
	}
	f, err := openFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, fmt.Errorf("shm.Create: %w", err)
	}
	var m mapping
	err = reserve(f, size)
	if err == nil {
		m, err = mapFile(f, size, os.O_RDWR)
	}
	_ = f.Close() // the mapping keeps its own reference to the file
	if err != nil {
		err = errors.Join(err, os.Remove(path))
		return nil, fmt.Errorf("shm.Create %q: %d elements (%d bytes): %w", path, n, size, err)
	}
	return newBuffer[T](m, n), nil
}

// Open maps an existing file of bare elements for reading and writing. NumPy's .npy
// has a header, and so is [ErrType] unless T is a byte: see [OpenArray].
func Open[T any](path string) (*Buffer[T], error) {
	return open[T]("Open", path, os.O_RDWR)
}

// OpenReadOnly is [Open] for reading alone, and needs only the right to read the
// file. The slice shows what others write to the file. Writing to the slice
// faults, which inside a rank is an error from Run.
func OpenReadOnly[T any](path string) (*Buffer[T], error) {
	return open[T]("OpenReadOnly", path, os.O_RDONLY)
}

func open[T any](call, path string, flag int) (_ *Buffer[T], err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("shm.%s %q: %w", call, path, err)
		}
	}()
	t := elem.TypeOf[T]()
	if _, err := sizeOf[T](0); err != nil {
		return nil, err
	}
	if t.Size == 0 {
		return nil, fmt.Errorf("%w: a file cannot tell how many %s it holds", ErrType, t.Name)
	}
	if flag == os.O_RDONLY {
		// Opening a named pipe only to read would wait for a writer.
		if info, err := os.Stat(path); err == nil && info.Mode()&os.ModeNamedPipe != 0 {
			return nil, notRegular(info)
		}
	}
	f, err := openFile(path, flag, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, notRegular(info)
	case info.Size() > math.MaxInt:
		return nil, fmt.Errorf("%w: %d bytes overflow", ErrSize, info.Size())
	}
	if header := npy.MisreadHeader[T](f); header > 0 {
		return nil, fmt.Errorf("%w: the file is NumPy's .npy, whose header of %d bytes would be mapped as %s; "+
			"use OpenArray, or map it as bytes", ErrType, header, t.Name)
	}
	if info.Size()%int64(t.Size) != 0 {
		return nil, fmt.Errorf("%w: %d bytes are no whole number of %d-byte %s", ErrSize, info.Size(), t.Size, t.Name)
	}
	size := int(info.Size())
	m, err := mapFile(f, size, flag)
	if err != nil {
		return nil, err
	}
	return newBuffer[T](m, size/t.Size), nil
}

func notRegular(info os.FileInfo) error {
	return fmt.Errorf("%w: a file of mode %v has none", ErrSize, info.Mode())
}

func sizeOf[T any](n int) (int, error) {
	switch t := elem.TypeOf[T](); {
	case t.Pointers:
		return 0, fmt.Errorf("%w: %s holds pointers, which the collector would not see", ErrType, t.Name)
	case n < 0:
		return 0, fmt.Errorf("%w: %d elements", ErrSize, n)
	case t.Size > 0 && n > math.MaxInt/t.Size:
		return 0, fmt.Errorf("%w: %d elements of %d bytes overflow", ErrSize, n, t.Size)
	default:
		return n * t.Size, nil
	}
}
