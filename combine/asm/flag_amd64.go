//go:build !purego

package asm

import (
	"math"

	"golang.org/x/sys/cpu"

	"github.com/lockstep/lockstep/internal/elem"
)

// flaggedFrom is the length from which an AVX2 Fold of floats with Min or Max learns of
// NaN from the CPU's invalid flag. Reading that takes as long as testing a shorter x does.
var flaggedFrom = 1024

// An emulator, such as Valgrind, may not keep the flag. It is then never relied on.
func init() {
	if cpu.X86.HasAVX2 && !(findsNaN[float32](foldMinFloat32AVX2) && findsNaN[float32](foldMaxFloat32AVX2) &&
		findsNaN[float64](foldMinFloat64AVX2) && findsNaN[float64](foldMaxFloat64AVX2)) {
		flaggedFrom = math.MaxInt
	}
}

// findsNaN tries a NaN that x86's instruction drops.
func findsNaN[T float32 | float64](fold func(x *byte, n int) (lo, hi uint64)) bool {
	x := make([]T, flaggedFrom/elem.Size[T]())
	for i := range x {
		x[i] = 1
	}
	fold(elem.First(x), flaggedFrom) // which leaves the flag down
	x[0] = T(math.NaN())
	lo, _ := fold(elem.First(x), flaggedFrom)
	return lo == math.MaxUint64
}
