//go:build !revision

package main

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/lockstep/lockstep/combine"
)

func foldRowsGroup() group {
	return group{name: "rows", about: "FoldRows of about 16,000 elements, by columns and stride.", races: slices.Concat(
		foldRows("Sum", combine.Sum, sumRows[float64]), foldRows("Sum", combine.Sum, sumRows[float32]),
		foldRows("Sum", combine.Sum, sumRows[int32]), foldRows("Max", combine.Max, maxRows[float64]),
		foldRows("Max", combine.Max, maxRows[int16]), foldRows("BitXor", combine.BitXor, xorRows[uint8]))}
}

func foldRows[T combine.Real](opName string, op combine.Op[T], plain func(dst, a []T, rows, stride int)) (races []race) {
	value := func(r *rand.Rand) T { return T(r.IntN(100)) }
	for _, cols := range []int{3, 7, 16, 37, 100, 288, 1000} {
		for _, stride := range []int{cols, cols + 5} {
			rows := 16_000 / cols
			races = append(races, race{fmt.Sprintf("%s/%T/%d/%d", opName, T(0), cols, stride), rows * cols, func() (lineUp, error) {
				dst, a := draw(cols, 1, value), draw(rows*stride, 2, value)
				return agreeing(dst,
					calling(ours, func() { _ = combine.FoldRows(dst, a, rows, stride, op) }), // a failure shows as a wrong answer
					calling(plainLoop, func() { plain(dst, a, rows, stride) }))
			}})
		}
	}
	return races
}

func sumRows[T combine.Real](dst, a []T, rows, stride int) {
	for i := range rows {
		for j, v := range a[i*stride:][:len(dst)] {
			dst[j] += v
		}
	}
}

func maxRows[T combine.Real](dst, a []T, rows, stride int) {
	for i := range rows {
		for j, v := range a[i*stride:][:len(dst)] {
			dst[j] = max(dst[j], v)
		}
	}
}

func xorRows[T combine.Integer](dst, a []T, rows, stride int) {
	for i := range rows {
		for j, v := range a[i*stride:][:len(dst)] {
			dst[j] ^= v
		}
	}
}
