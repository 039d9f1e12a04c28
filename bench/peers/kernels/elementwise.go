package main

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/viterin/vek"
	"github.com/viterin/vek/vek32"
	"gonum.org/v1/gonum/floats"

	"github.com/lockstep/lockstep/combine"
)

func elementwiseGroups() []group {
	sizes, short := []int{1 << 10, 8 << 10, 64 << 10, 1 << 20, 16 << 20}, []int{1 << 10, 8 << 10}
	return []group{
		{name: "elementwise", about: "Into and Fold, by bytes.", races: slices.Concat(bySize(doubles, peers, sizes), bySize(singles, peers, sizes))},
		{name: "elementwise-plain", about: "Into and Fold, by bytes, from 8 elements.", races: slices.Concat(
			bySize(append(loops[float64](), namedFold...), plainLoop, append([]int{64}, short...)),
			bySize(loops[float32](), plainLoop, append([]int{32}, short...)))},
	}
}

func bySize[T float](jobs []job[T], rival string, sizes []int) (races []race) {
	for _, j := range jobs {
		for _, bytes := range sizes {
			n := bytes / binary.Size(T(0))
			races = append(races, race{fmt.Sprintf("%s/%T/%d", j.name, T(0), bytes), n, func() (lineUp, error) {
				dst, a, b := draw(n, 1, sign[T]), draw(n, 2, sign[T]), draw(n, 3, sign[T])
				var entrants []entrant
				for _, way := range j.ways {
					entrants = append(entrants, looping(rival, func(count int) {
						for range count {
							way(dst, a, b)
						}
					}))
				}
				entrants[0].name = ours
				return agreeing(dst, entrants...)
			}})
		}
	}
	return races
}

// A job is one operation, as ours and then as each peer that has it would do it.
type job[T any] struct {
	name string
	ways []func(dst, a, b []T)
}

func ways[T any](f ...func(dst, a, b []T)) []func(dst, a, b []T) { return f }

type (
	f64 = []float64
	f32 = []float32
)

// Every entrant names its operation in its own closure, so that the harness costs each the same.
var doubles = []job[float64]{
	{"Sum", ways(
		func(d, a, b f64) { _ = combine.Into(d, a, b, combine.Sum) },
		func(d, a, b f64) { vek.Add_Into(d, a, b) },
		func(d, a, b f64) { floats.AddTo(d, a, b) },
	)},
	{"Sum in place", ways(
		func(d, a, _ f64) { _ = combine.Into(d, d, a, combine.Sum) },
		func(d, a, _ f64) { vek.Add_Inplace(d, a) },
		func(d, a, _ f64) { floats.Add(d, a) },
	)},
	{"Prod", ways(
		func(d, a, b f64) { _ = combine.Into(d, a, b, combine.Prod) },
		func(d, a, b f64) { vek.Mul_Into(d, a, b) },
		func(d, a, b f64) { floats.MulTo(d, a, b) },
	)},
	{"Min", ways(
		func(d, a, b f64) { _ = combine.Into(d, a, b, combine.Min) },
		func(d, a, b f64) { vek.Minimum_Into(d, a, b) },
	)},
	{"Max", ways(
		func(d, a, b f64) { _ = combine.Into(d, a, b, combine.Max) },
		func(d, a, b f64) { vek.Maximum_Into(d, a, b) },
	)},
	{"Max in place", ways(
		func(d, a, _ f64) { _ = combine.Into(d, d, a, combine.Max) },
		func(d, a, _ f64) { vek.Maximum_Inplace(d, a) },
	)},
	{"Fold Sum", ways(
		func(d, a, _ f64) { d[0] = combine.Fold(0, a, combine.Sum) },
		func(d, a, _ f64) { d[0] = vek.Sum(a) },
		func(d, a, _ f64) { d[0] = floats.Sum(a) },
	)},
	{"Fold Prod", ways(
		func(d, a, _ f64) { d[0] = combine.Fold(1, a, combine.Prod) },
		func(d, a, _ f64) { d[0] = vek.Prod(a) },
		func(d, a, _ f64) { d[0] = floats.Prod(a) },
	)},
	{"Fold Min", ways(
		func(d, a, _ f64) { d[0] = combine.Fold(9, a, combine.Min) },
		func(d, a, _ f64) { d[0] = vek.Min(a) },
		func(d, a, _ f64) { d[0] = floats.Min(a) },
	)},
	{"Fold Max", ways(
		func(d, a, _ f64) { d[0] = combine.Fold(0, a, combine.Max) },
		func(d, a, _ f64) { d[0] = vek.Max(a) },
		func(d, a, _ f64) { d[0] = floats.Max(a) },
	)},
}

var singles = []job[float32]{
	{"Sum", ways(
		func(d, a, b f32) { _ = combine.Into(d, a, b, combine.Sum) },
		func(d, a, b f32) { vek32.Add_Into(d, a, b) },
	)},
	{"Sum in place", ways(
		func(d, a, _ f32) { _ = combine.Into(d, d, a, combine.Sum) },
		func(d, a, _ f32) { vek32.Add_Inplace(d, a) },
	)},
	{"Min", ways(
		func(d, a, b f32) { _ = combine.Into(d, a, b, combine.Min) },
		func(d, a, b f32) { vek32.Minimum_Into(d, a, b) },
	)},
	{"Fold Sum", ways(
		func(d, a, _ f32) { d[0] = combine.Fold(0, a, combine.Sum) },
		func(d, a, _ f32) { d[0] = vek32.Sum(a) },
	)},
	{"Fold Max", ways(
		func(d, a, _ f32) { d[0] = combine.Fold(0, a, combine.Max) },
		func(d, a, _ f32) { d[0] = vek32.Max(a) },
	)},
}

//go:noinline
func into[T any](op combine.Op[T]) func(dst, a, b []T) {
	return func(dst, a, b []T) { _ = combine.Into(dst, a, b, op) }
}

//go:noinline
func fold[T any](init T, op combine.Op[T]) func(dst, a, b []T) {
	return func(dst, a, _ []T) { dst[0] = combine.Fold(init, a, op) }
}

func loops[T float]() []job[T] {
	return []job[T]{
		{"Sum", ways(into(combine.Sum[T]), func(dst, a, b []T) {
			for i := range dst {
				dst[i] = a[i] + b[i]
			}
		})},
		{"Min", ways(into(combine.Min[T]), func(dst, a, b []T) {
			for i := range dst {
				dst[i] = min(a[i], b[i])
			}
		})},
		{"Max", ways(into(combine.Max[T]), func(dst, a, b []T) {
			for i := range dst {
				dst[i] = max(a[i], b[i])
			}
		})},
		{"Fold Sum", ways(fold(0, combine.Sum[T]), plainSum[T]())},
	}
}

// namedFold is the job of Fold Sum again, from code that is not generic, which finds its operator sooner.
var namedFold = []job[float64]{
	{"Fold Sum, named", ways(func(d, a, _ f64) { d[0] = combine.Fold(0, a, combine.Sum) }, plainSum[float64]())},
}

//go:noinline
func plainSum[T float]() func(dst, a, b []T) {
	return func(dst, a, _ []T) {
		var sum T
		for _, v := range a {
			sum += v
		}
		dst[0] = sum
	}
}
