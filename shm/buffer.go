package shm

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/elem"
)

// A Buffer is a handle to a mapped array. Its methods are safe for concurrent
// use. The zero value is a closed handle. A copy of a Buffer is the same handle,
// so closing either closes both; [Buffer.Share] makes another.
type Buffer[T any] struct {
	// The handle is behind a pointer so that copies cannot each close it. It
	// holds nil once it is closed.
	handle *atomic.Pointer[array[T]]
}

// An array is what the handles share.
type array[T any] struct {
	data    []T
	mapping mapping
	handles atomic.Int64 // how many are open; it never rises from zero
	inUse   sync.RWMutex // Sync holds it to read, and the last Close to write
}

func newBuffer[T any](m mapping, n int) *Buffer[T] {
	a := &array[T]{data: elem.TypedN[T](m.pages, n), mapping: m}
	a.handles.Store(1)
	return a.newHandle()
}

func (a *array[T]) newHandle() *Buffer[T] {
	b := &Buffer[T]{handle: new(atomic.Pointer[array[T]])}
	b.handle.Store(a)
	return b
}

// array returns nil if the handle is closed.
func (b *Buffer[T]) array() *array[T] {
	if b.handle == nil {
		return nil
	}
	return b.handle.Load()
}

// Slice returns the elements, or nil once the handle is closed.
func (b *Buffer[T]) Slice() []T {
	if a := b.array(); a != nil {
		return a.data
	}
	return nil
}

// Share returns another handle to the same array, which stays mapped until
// every handle is closed. It fails with [ErrClosed] if b is.
func (b *Buffer[T]) Share() (*Buffer[T], error) {
	for a := b.array(); a != nil; a = b.array() {
		if n := a.handles.Load(); n > 0 && a.handles.CompareAndSwap(n, n+1) {
			return a.newHandle(), nil
		}
	}
	return nil, fmt.Errorf("shm.Share: %w", ErrClosed)
}

// Sync returns once the elements written so far, through any handle, are on the
// disk. It also syncs the directory in which the file was created or opened, if
// it may read that, so a new file's name survives a power cut too. Whoever
// renames the file must sync its new directory.
//
// Sync does nothing for a buffer from [Alloc] or [OpenReadOnly]. It fails with
// [ErrClosed] if b is closed.
func (b *Buffer[T]) Sync() error {
	err := ErrClosed
	if a := b.array(); a != nil {
		err = a.sync()
	}
	if err != nil {
		return fmt.Errorf("shm.Sync: %w", err)
	}
	return nil
}

func (a *array[T]) sync() error {
	a.inUse.RLock()
	defer a.inUse.RUnlock()
	switch {
	case a.handles.Load() == 0: // the last Close came first
		return ErrClosed
	case a.mapping.flush == nil:
		return nil
	}
	return a.mapping.flush()
}

// Close gives up the handle. If it was the last, Close waits for any Sync under
// way and unmaps the array. Writes to a file are then visible to its readers, but
// only [Buffer.Sync] puts them on the disk. Closing a handle again does nothing.
func (b *Buffer[T]) Close() error {
	if b.handle == nil {
		return nil
	}
	a := b.handle.Swap(nil)
	if a == nil || a.handles.Add(-1) > 0 {
		return nil
	}
	a.inUse.Lock()
	defer a.inUse.Unlock()
	if err := a.mapping.close(); err != nil {
		return fmt.Errorf("shm.Close: %w", err)
	}
	return nil
}
