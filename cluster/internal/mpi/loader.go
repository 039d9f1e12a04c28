//go:build (linux || darwin) && (amd64 || arm64) && !android && !ios

package mpi

import "github.com/ebitengine/purego"

// canLoad says whether this system can load a library. The systems that can are
// all little-endian with 64-bit pointers, which [abi] and [scratch] rely on.
const canLoad = true

// openPrivately loads a library without offering its symbols to later ones.
func openPrivately(path string) (uintptr, error) {
	return purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

// openGlobally offers a library's symbols to later ones. An MPI's plugins need that.
func openGlobally(path string) (uintptr, error) {
	return purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_GLOBAL)
}

// symbol returns the address of a name in a library, or 0 if it has none.
func symbol(library uintptr, name string) uintptr {
	address, _ := purego.Dlsym(library, name)
	return address
}

// processSymbol is like [symbol] for the C library, and all else that is global.
func processSymbol(name string) uintptr {
	return symbol(purego.RTLD_DEFAULT, name)
}

// invoke calls a C function that returns an int. It makes args escape.
func invoke(function uintptr, args []uintptr) int32 {
	result, _, _ := purego.SyscallN(function, args...)
	return int32(result)
}
