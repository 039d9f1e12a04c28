//go:build !(amd64 || arm64) || purego

package frames

import "runtime"

// ReturnAddress returns where the caller will return to if depth is 0, where that
// function will if it is 1, and so on. It is 0 beyond the end of the stack.
func ReturnAddress(depth int) uintptr {
	var address [1]uintptr
	runtime.Callers(depth+3, address[:])
	return address[0]
}
