package mpi

import (
	"bytes"
	"unsafe"
)

// statusInts is the length of the longest MPI_Status, in C ints.
const statusInts = 8

// scratch is all the Go memory that C sees. It is a global,
// so that it never moves or dies. One is enough, since a process joins once and
// makes one call at a time.
var scratch struct {
	args [7]uintptr // MPI_Isend and MPI_Irecv take the most.
	// A handle of 32 bits is the low half of this word, so the word is cleared
	// before C makes a new handle in it.
	handle  uintptr
	status  [statusInts]int32 // aligned by the word before it, since Open MPI's holds a size_t.
	memory  *byte             // the result of MPI_Alloc_mem
	object  dlInfo
	ints    [2]int32
	text    [8192]byte // The longest MPI_MAX_LIBRARY_VERSION_STRING.
	actions [signalLimit]signalAction
}

// call calls a C function. Copying the arguments leaves the caller's on its
// stack, so that a call allocates nothing.
func call(function uintptr, args ...uintptr) int32 {
	n := copy(scratch.args[:], args)
	return invoke(function, scratch.args[:n])
}

// address returns a pointer as an argument for C. The garbage collector cannot
// follow the result, so p must point into [scratch] or outside Go's memory.
func address[T any](p *T) uintptr {
	return uintptr(unsafe.Pointer(p))
}

// scratchText returns the C string that the last call wrote in scratch.text.
func scratchText() string {
	text, _, _ := bytes.Cut(scratch.text[:], []byte{0})
	return string(text)
}
