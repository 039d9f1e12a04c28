//go:build (amd64 || arm64) && !purego

package frames

// ReturnAddress returns where the caller will return to if depth is 0, where that
// function will if it is 1, and so on. It is 0 beyond the end of the stack. An inlined
// function may have no address of its own.
func ReturnAddress(depth int) uintptr
