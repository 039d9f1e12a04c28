//go:build !amd64 || purego

package goid

// CurrentAsking is [Current], or 0 if that is not Quick. On amd64 it also prefetches.
func CurrentAsking(*uintptr) uint64 {
	if Quick {
		return Current()
	}
	return 0
}
