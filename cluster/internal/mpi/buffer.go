package mpi

import "github.com/lockstep/lockstep/internal/elem"

// A Buffer is memory that the library has allocated, and the only kind that it is given.
// The zero Buffer is empty.
//
// On InfiniBand and RoCE an MPI remembers the pages that it has registered with the card, and
// learns of their release by hooking the C library. Go returns its pages straight to the
// kernel, so a message in Go's memory could go to or from pages that the process no longer has.
type Buffer struct{ bytes []byte }

// Alloc returns n bytes that are not cleared, like MPI_Alloc_mem. n is positive, and is an
// int32 because a message's length is a C int.
func (w *World) Alloc(n int32) (Buffer, error) {
	if err := w.lib.call(w.lib.allocMem, uintptr(n), w.lib.infoNull, address(&scratch.memory)); err != nil {
		return Buffer{}, err
	}
	return Buffer{elem.BytesAt(scratch.memory, int(n))}, nil
}

// Free gives back what [World.Alloc] returned, like MPI_Free_mem. No request may be using it.
func (w *World) Free(b Buffer) error { return w.lib.call(w.lib.freeMem, b.address()) }

// Bytes returns the memory, which lasts until it is freed.
func (b Buffer) Bytes() []byte { return b.bytes }

// Cap returns how many bytes were allocated.
func (b Buffer) Cap() int { return cap(b.bytes) }

// Resize returns the first n of the allocated bytes, and panics if there are not so many.
func (b Buffer) Resize(n int) Buffer { return Buffer{b.bytes[:n]} }

func (b Buffer) address() uintptr { return address(elem.First(b.bytes)) }
