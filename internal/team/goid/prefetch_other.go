//go:build !amd64 || purego

package goid

// CurrentPrefetching is [IfQuick]. On amd64 it also prefetches.
func CurrentPrefetching(*uintptr) uint64 { return IfQuick() }
