//go:build !purego

package goid

// CurrentPrefetching is [Current]. It also starts to fetch for writing the line whose address is at p,
// unless p is nil. That address need not be valid, so the read of *p may race with a writer.
//
// The shortest calls need both, and a second call into assembly would be a twentieth of their instructions.
//
//go:noescape
func CurrentPrefetching(p *uintptr) uint64
