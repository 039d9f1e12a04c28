//go:build !purego

package asm

import (
	"math"

	"golang.org/x/sys/cpu"

	"github.com/lockstep/lockstep/internal/elem"
)

// flaggedFrom is the length from which an AVX2 Fold of floats with Min or Max learns of NaN from the
// CPU's invalid flag. Reading that takes as long as watching a shorter x does. gen has the same value.
const flaggedFrom = 4096

// keepsFlag is false under an emulator that lacks the flag, such as Valgrind. It is then never relied on.
var keepsFlag = true //nolint:unused // only the assembly reads it

func init() {
	keepsFlag = cpu.X86.HasAVX2 && cpu.X86.HasFMA &&
		findsNaN[float32](foldMinFloat32AVX2) && findsNaN[float32](foldMaxFloat32AVX2) &&
		findsNaN[float64](foldMinFloat64AVX2) && findsNaN[float64](foldMaxFloat64AVX2)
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
	return math.IsNaN(float64(elem.FromWord[T](lo)))
}
