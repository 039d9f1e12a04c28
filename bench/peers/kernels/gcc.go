//go:build !revision

package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"unsafe" // only for Sizeof

	"github.com/lockstep/lockstep/combine"
)

var gccLoops = sync.OnceValues(func() (uintptr, error) {
	flags := []string{"-fwrapv", "-fcx-limited-range"} // Go's integers wrap, and its complex products do not look for NaN
	if combine.ISA() == "avx2" {
		flags = append(flags, "-mno-avx512f") // since LOCKSTEP_ISA may have denied us the same
	}
	return loadC("loops.c", flags...)
})

func gccGroup() group {
	float16, bfloat16 := either[uint16](0x3c00, 0xbc00), either[uint16](0x3f80, 0xbf80) // 1 and -1
	return group{name: "gcc", about: "Into and Fold with every built-in operator and type, by elements.", races: slices.Concat(
		integers[int8](), integers[int16](), integers[int32](), integers[int64](),
		integers[uint8](), integers[uint16](), integers[uint32](), integers[uint64](),
		reals(whole[float32], sign[float32]), reals(whole[float64], sign[float64]),
		complexes[complex64](), complexes[complex128](),
		againstGCC("And", "bool", combine.And, either(false, true)),
		againstGCC("Or", "bool", combine.Or, either(false, true)),
		againstGCC("Xor", "bool", combine.Xor, either(false, true)),
		againstGCC("Sum", "float16", combine.SumFloat16, float16),
		againstGCC("Min", "float16", combine.MinFloat16, float16),
		againstGCC("Max", "float16", combine.MaxFloat16, float16),
		againstGCC("Sum", "bfloat16", combine.SumBFloat16, bfloat16),
		againstGCC("Min", "bfloat16", combine.MinBFloat16, bfloat16),
		againstGCC("Max", "bfloat16", combine.MaxBFloat16, bfloat16),
	)}
}

func either[T any](values ...T) func(*rand.Rand) T {
	return func(r *rand.Rand) T { return values[r.IntN(len(values))] }
}

// whole has few enough digits that a float32 holds the sums exactly.
func whole[T float](r *rand.Rand) T { return T(r.IntN(2001) - 1000) }

func integers[T combine.Integer]() []race {
	name, value := fmt.Sprintf("%T", T(0)), func(r *rand.Rand) T { return T(r.Uint64()) }
	odd := func(r *rand.Rand) T { return value(r) | 1 } // so that no product is 0
	return slices.Concat(reals(value, odd),
		againstGCC("BitAnd", name, combine.BitAnd, value),
		againstGCC("BitOr", name, combine.BitOr, value),
		againstGCC("BitXor", name, combine.BitXor, value))
}

func reals[T combine.Real](value, factor func(*rand.Rand) T) []race {
	name := fmt.Sprintf("%T", T(0))
	loc := func(r *rand.Rand) combine.Loc[T] { return combine.Loc[T]{Value: value(r), Index: r.Int()} }
	return slices.Concat(
		againstGCC("Sum", name, combine.Sum, value), againstGCC("Prod", name, combine.Prod, factor),
		againstGCC("Min", name, combine.Min, value), againstGCC("Max", name, combine.Max, value),
		againstGCC("MinLoc", name, combine.MinLoc, loc), againstGCC("MaxLoc", name, combine.MaxLoc, loc))
}

func complexes[T complex64 | complex128]() []race {
	name, unit := fmt.Sprintf("%T", T(0)), either[T](1, 1i, -1, -1i)
	return slices.Concat(againstGCC("Sum", name, combine.Sum, unit), againstGCC("Prod", name, combine.Prod, unit))
}

// againstGCC races one operator on one type: with short and long remainders, with none, and beyond 256 KiB.
func againstGCC[T comparable](opName, typeName string, op combine.Op[T], value func(*rand.Rand) T) (races []race) {
	for _, call := range []string{"Into", "Fold"} {
		for _, n := range []int{1000, 1023, 4096, 9001, 300<<10/int(unsafe.Sizeof(*new(T))) + 1} {
			races = append(races, race{fmt.Sprintf("%s/%s/%s/%d", call, opName, typeName, n), n, func() (lineUp, error) {
				library, err := gccLoops()
				if err != nil {
					return lineUp{}, err
				}
				dst, a, b := make([]T, n), draw(n, 1, value), draw(n, 2, value)
				rival, err := inC("gcc -O3 -march=native", library, call+"_"+opName+"_"+typeName, dst, a, b)
				if err != nil {
					return lineUp{}, err
				}
				return agreeing(dst, looping(ours, func(count int) {
					folds := call == "Fold"
					for range count {
						if folds {
							dst[0] = combine.Fold(b[0], a, op)
						} else {
							_ = combine.Into(dst, a, b, op) // a failure shows as a wrong answer
						}
					}
				}), rival)
			}})
		}
	}
	return races
}
