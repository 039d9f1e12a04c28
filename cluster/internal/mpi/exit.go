package mpi

import (
	"cmp"
	"runtime"

	"github.com/lockstep/lockstep/internal/elem"
)

// runExitHandlers runs the handlers that the library itself has given to atexit, and no other's.
// Go's exit skips them. MPICH takes leave of its launcher in one, and without that the launcher
// kills the processes that are still running.
func (lib *library) runExitHandlers() {
	dladdr, finalize := processSymbol("dladdr"), processSymbol("__cxa_finalize")
	// The MPI_ name may belong to a profiling library in front of the real one.
	inside := cmp.Or(symbol(lib.handle, "PMPI_Finalize"), lib.finalize.entry)
	if dladdr == 0 || finalize == 0 || call(dladdr, inside, address(&scratch.object)) == 0 {
		return
	}
	for _, handle := range dsoHandles(scratch.object.base) {
		call(finalize, handle)
	}
}

// A dlInfo is C's Dl_info, in which dladdr tells of the library that holds an address.
type dlInfo struct {
	_    uintptr
	base *byte
	_    [2]uintptr
}

// dsoHandles returns addresses in the library at base, among which is its __dso_handle. The C
// library files a library's exit handlers under that address, and has none under the others.
//
// On macOS it is the base. In ELF it is not exported, but it is a variable that holds its own address.
func dsoHandles(base *byte) (handles []uintptr) {
	if runtime.GOOS == "darwin" {
		return []uintptr{address(base)}
	}
	const loaded, writable = 1, 2 // PT_LOAD and PF_W
	from := func(offset uint64) *byte { return &elem.TypedAt[byte](base, int(offset)+1)[offset] }
	header := &elem.TypedAt[elfHeader](base, 1)[0]
	for _, s := range elem.TypedAt[elfSegment](from(header.segmentsAt), int(header.segments)) {
		if s.kind != loaded || s.flags&writable == 0 {
			continue
		}
		const word = 8
		first, end := (s.at+word-1)/word, (s.at+s.initialisedBytes)/word
		words := elem.TypedAt[uintptr](base, int(end))[first:]
		for i := range words {
			if words[i] == address(&words[i]) {
				handles = append(handles, words[i])
			}
		}
	}
	return handles
}

// An elfHeader is an Elf64_Ehdr.
type elfHeader struct {
	_          [32]byte
	segmentsAt uint64
	_          [16]byte
	segments   uint16
}

// An elfSegment is an Elf64_Phdr. A shared library's addresses count from its base.
type elfSegment struct {
	kind, flags      uint32
	_                uint64
	at               uint64
	_                uint64
	initialisedBytes uint64
	_                [2]uint64
}
