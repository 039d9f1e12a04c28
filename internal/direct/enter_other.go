//go:build !amd64 || purego

package direct

// Into is never called, since this build has no loops.
func Into(_, _, _ *byte, _ int, _ Loop) { panic("lockstep: no such loop") }

// Float64 is never called either.
func Float64(*byte, int, Loop, float64) float64 { panic("lockstep: no such loop") }

// Float32 is never called either.
func Float32(*byte, int, Loop, float32) float32 { panic("lockstep: no such loop") }
