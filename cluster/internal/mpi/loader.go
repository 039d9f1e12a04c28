//go:build (linux || darwin) && (amd64 || arm64) && !android && !ios

package mpi

import "github.com/ebitengine/purego"

// canLoad says whether this system can load a library. The systems that can are
// all little-endian with 64-bit pointers, which [abi] and [scratch] rely on.
const canLoad = true

// dlopen loads a library. If global, later libraries can see its symbols, as an MPI's plugins must.
func dlopen(path string, global bool) (uintptr, error) {
	if global {
		return purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_GLOBAL)
	}
	return purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

// symbol returns the address of a name in a library, or 0 if it has none.
func symbol(library uintptr, name string) uintptr {
	address, _ := purego.Dlsym(library, name)
	return address
}

// processSymbol is [symbol] for the libraries that are loaded globally, such as the C library.
func processSymbol(name string) uintptr {
	return symbol(purego.RTLD_DEFAULT, name)
}

// invoke calls a C function that returns an int. It makes args escape.
func invoke(function uintptr, args []uintptr) int32 {
	result, _, _ := purego.SyscallN(function, args...)
	return int32(result)
}
