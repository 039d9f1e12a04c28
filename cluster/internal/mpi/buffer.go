package mpi

import "github.com/lockstep/lockstep/internal/elem"

// A Buffer is memory that the library has allocated, and the only kind that it is given.
// The zero Buffer is empty.
//
// On InfiniBand and RoCE an MPI remembers the pages that it has registered with the card, and
// learns of their release by hooking the C library. Go returns its pages straight to the
// kernel, so a message in Go's memory could go to or from pages that the process no longer has.
type Buffer struct {
	start            *byte
	length, capacity int32 // A message's length is a C int.
}

// Alloc returns n bytes, which hold anything, like MPI_Alloc_mem. n is positive.
func (w *World) Alloc(n int32) (Buffer, error) {
	if w.finalized.Load() {
		return Buffer{}, errFinalized
	}
	if err := w.lib.call(w.lib.allocMem, uintptr(n), w.lib.infoNull, address(&scratch.memory)); err != nil {
		return Buffer{}, err
	}
	return Buffer{scratch.memory, n, n}, nil
}

// Free gives back what [World.Alloc] returned, like MPI_Free_mem. No request may be using it.
func (w *World) Free(b Buffer) error {
	if w.finalized.Load() {
		return errFinalized
	}
	return w.lib.call(w.lib.freeMem, address(b.start))
}

// Bytes returns the memory, which lasts until it is freed.
func (b Buffer) Bytes() []byte { return elem.TypedAt[byte](b.start, b.Cap())[:b.length] }

// Cap returns how many bytes were allocated.
func (b Buffer) Cap() int { return int(b.capacity) }

// Resize returns the first n of those, and panics if there are not so many.
func (b Buffer) Resize(n int) Buffer {
	b.length = int32(len(b.Bytes()[:n]))
	return b
}
