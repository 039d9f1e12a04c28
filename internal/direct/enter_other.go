//go:build !amd64 || purego

package direct

// Into is never called, since this build has no loops.
func Into(_, _, _ *byte, _ int, _ Loop) { panic("lockstep: no such loop") }

// Fold is never called either.
func Fold(*byte, Loop) { panic("lockstep: no such loop") }
