// Package shm provides typed buffers in memory-mapped pages: anonymous, or
// backed by a file that other processes can map.
//
// The collector does not see these pages. So element types must hold no
// pointers, and a buffer lasts until it is closed, whoever still has its slice.
// Touching it after that faults, which inside a rank is an error from Run. That
// holds for the most recent 64 closed buffers, up to 64 GiB of addresses; older
// addresses may be reused. Windows may reuse them at once.
//
// Under the race detector, which cannot see mapped memory either, [Alloc] takes
// its pages from the heap.
package shm

import (
	"errors"
	"fmt"
	"math"
	"os"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/race"
)

// Errors from this package wrap one of these, or the operating system's.
var (
	// ErrSize marks a length that is negative or overflows, or a file that is
	// no whole number of elements.
	ErrSize = errors.New("invalid size")
	// ErrType marks an element type that holds pointers.
	ErrType = errors.New("invalid element type")
	// ErrClosed marks the use of a closed handle.
	ErrClosed = errors.New("buffer is closed")
)

// A Buffer is a handle to a mapped array. Its methods are safe for concurrent
// use. The zero value is a closed handle.
type Buffer[T any] struct {
	array atomic.Pointer[array[T]] // nil once closed
}

type array[T any] struct {
	data    []T
	handles atomic.Int64
	release func() error // nil if nothing is mapped
}

// Alloc returns n zeroed elements that start on a page. No page is touched, so
// each lands on the NUMA node of its first user. Buffers of 2 MiB and more ask
// for huge pages.
func Alloc[T any](n int) (*Buffer[T], error) {
	size, err := sizeOf[T](n)
	if err != nil {
		return nil, fmt.Errorf("shm.Alloc: %w", err)
	}
	b, err := newBuffer[T](n, size, mapAnonymous)
	if err != nil {
		return nil, fmt.Errorf("shm.Alloc: %d elements (%d bytes): %w", n, size, err)
	}
	if race.Enabled && size > 0 { // the mapping has shown that the size can be had
		if err := b.Close(); err != nil {
			return nil, err
		}
		return newBuffer[T](n, size, func(size int) ([]byte, func() error, error) {
			return elem.Aligned(size, os.Getpagesize()), nil, nil
		})
	}
	return b, nil
}

// Create makes a new file of n zeroed elements and maps it. The file holds the
// bare elements in the machine's byte order. Its disk space is reserved, so a
// full disk is an error here and not a fault later. Create never overwrites: an
// existing path is [os.ErrExist]. On any failure it leaves no file behind.
func Create[T any](path string, n int) (*Buffer[T], error) {
	size, err := sizeOf[T](n)
	if err != nil {
		return nil, fmt.Errorf("shm.Create %q: %w", path, err)
	}
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, fmt.Errorf("shm.Create: %w", err)
	}
	b, err := newBuffer[T](n, size, func(size int) ([]byte, func() error, error) {
		if err := reserve(f, size); err != nil {
			return nil, nil, err
		}
		return mapFile(f, size)
	})
	_ = f.Close() // the mapping has its own hold on the file
	if err != nil {
		return nil, fmt.Errorf("shm.Create %q: %d elements (%d bytes): %w", path, n, size, errors.Join(err, os.Remove(path)))
	}
	return b, nil
}

// Open maps an existing file of bare elements for reading and writing.
func Open[T any](path string) (*Buffer[T], error) {
	b, err := open[T](path)
	if err != nil {
		return nil, fmt.Errorf("shm.Open %q: %w", path, err)
	}
	return b, nil
}

func open[T any](path string) (*Buffer[T], error) {
	t := elem.TypeOf[T]()
	if _, err := sizeOf[T](0); err != nil {
		return nil, err
	}
	if t.Size == 0 {
		return nil, fmt.Errorf("%w: a file cannot tell how many %s it holds", ErrType, t.Name)
	}
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%w: a file of mode %v has none", ErrSize, info.Mode())
	case info.Size() > math.MaxInt:
		return nil, fmt.Errorf("%w: %d bytes overflow", ErrSize, info.Size())
	case info.Size()%int64(t.Size) != 0:
		return nil, fmt.Errorf("%w: %d bytes are no whole number of %d-byte %s", ErrSize, info.Size(), t.Size, t.Name)
	}
	size := int(info.Size())
	return newBuffer[T](size/t.Size, size, func(size int) ([]byte, func() error, error) { return mapFile(f, size) })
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

func newBuffer[T any](n, size int, mapper func(size int) (pages []byte, release func() error, err error)) (*Buffer[T], error) {
	a := new(array[T])
	var pages []byte
	if size > 0 { // no system maps zero bytes
		var err error
		if pages, a.release, err = mapper(size); err != nil {
			return nil, err
		}
	}
	a.data = elem.TypedN[T](pages, n)
	a.handles.Store(1)
	return a.handle(), nil
}

func (a *array[T]) handle() *Buffer[T] {
	b := new(Buffer[T])
	b.array.Store(a)
	return b
}

// Slice returns the elements, or nil once the handle is closed.
func (b *Buffer[T]) Slice() []T {
	if a := b.array.Load(); a != nil {
		return a.data
	}
	return nil
}

// Share returns another handle to the same array, which stays mapped until
// every handle is closed. It fails with [ErrClosed] if b is.
func (b *Buffer[T]) Share() (*Buffer[T], error) {
	for a := b.array.Load(); a != nil; a = b.array.Load() {
		if n := a.handles.Load(); n > 0 && a.handles.CompareAndSwap(n, n+1) {
			return a.handle(), nil
		}
	}
	return nil, fmt.Errorf("shm.Share: %w", ErrClosed)
}

// Close gives up the handle, and unmaps the array if it was the last. Writes to
// a file are then visible to its readers, but not yet synced to the disk.
// Closing a handle again does nothing.
func (b *Buffer[T]) Close() error {
	a := b.array.Swap(nil)
	if a == nil || a.handles.Add(-1) > 0 || a.release == nil {
		return nil
	}
	if err := a.release(); err != nil {
		return fmt.Errorf("shm.Close: %w", err)
	}
	return nil
}
