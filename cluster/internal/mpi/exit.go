package mpi

import (
	"cmp"
	"debug/elf"
	"runtime"

	"github.com/lockstep/lockstep/internal/elem"
)

// runExitHandlers runs the handlers that the library itself has given to atexit, and no other's.
// Go's exit skips them. MPICH disconnects from its launcher in one, and without that the launcher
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
	// A shared library's offsets and addresses count from its base.
	header := &elem.TypedAt[elf.Header64](base, 1)[0]
	table := elem.BytesAt(base, int(header.Phoff)+int(header.Phnum)*elem.Size[elf.Prog64]())[header.Phoff:]
	for _, s := range elem.Typed[elf.Prog64](table) {
		if elf.ProgType(s.Type) != elf.PT_LOAD || elf.ProgFlag(s.Flags)&elf.PF_W == 0 {
			continue
		}
		const word = 8
		first, end := (s.Vaddr+word-1)/word, (s.Vaddr+s.Filesz)/word
		words := elem.TypedAt[uintptr](base, int(end))[first:]
		for i := range words {
			if words[i] == address(&words[i]) {
				handles = append(handles, words[i])
			}
		}
	}
	return handles
}
