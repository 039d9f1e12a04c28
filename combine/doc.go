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
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/internal/tuning/isa"
)

// Errors from this package wrap one of these. A call that fails writes nothing.
var (
	// ErrLength marks lengths that differ, or are no whole number of records.
	ErrLength = errors.New("invalid length")
	// ErrOverlap marks operands that overlap where they may not.
	ErrOverlap = errors.New("overlapping operands")
	// ErrType marks an unknown Datatype.
	ErrType = errors.New("invalid type")
	// ErrOp marks an operator that is nil, unknown, or not defined on the type.
	ErrOp = errors.New("invalid operator")
	// ErrISA marks a LOCKSTEP_ISA that names no instruction set. Every call with
	// a built-in operator then fails with it.
	ErrISA = isa.ErrUnknown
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

func fail(call string, kind error, format string, args ...any) error {
	return fmt.Errorf("combine.%s: %w: %s", call, kind, fmt.Sprintf(format, args...))
}
