//go:build (amd64 || arm64) && !purego

package goid

// current returns the address of the runtime's record of this goroutine.
func current() uint64

// Quick says that Current takes a nanosecond, so that every call can afford it.
const Quick = true
