// Package combine applies reduction operators to slices, with AVX2, AVX-512 or
// NEON where the CPU has them. It needs no ranks.
//
// The arithmetic is Go's, on every instruction set. Integers wrap. Min and Max
// act as the builtins: NaN wins, and -0 < +0. Nothing is fused or flushed to
// zero. Only the payload of a NaN is left open.
//
// An operator is passed uncalled, as in Into(dst, a, b, combine.Sum).
package combine

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/tuning/isa"
)

// ISA returns the instruction set in use: "generic", "avx2", "avx512" or "neon".
// It is the best that the CPU has, unless the environment variable LOCKSTEP_ISA
// names a lower one at start-up. If that variable holds any other word, ISA
// panics with [ErrISA].
func ISA() string {
	if isa.Err != nil {
		panic(fmt.Errorf("combine.ISA: %w", isa.Err))
	}
	return isa.Chosen
}
