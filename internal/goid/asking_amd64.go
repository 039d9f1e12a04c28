//go:build !purego

package goid

// CurrentAsking is [Current], or 0 if that is not Quick. It also starts to fetch for writing the line whose
// address is at p, unless p is nil. That address need not be valid, and may race with its writer.
//
// The shortest calls need both, and a second call into assembly would be a twentieth of their instructions.
//
//go:noescape
func CurrentAsking(p *uintptr) uint64
