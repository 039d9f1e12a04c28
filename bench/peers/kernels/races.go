package main

import (
	"github.com/viterin/vek"
	"github.com/viterin/vek/vek32"
	"gonum.org/v1/gonum/floats"

	"github.com/lockstep/lockstep/combine"
)

// A race is one job, as ours and then as each peer that has it would do it.
type race[T any] struct {
	name     string
	entrants []func(dst, a, b []T)
}

func entrants[T any](f ...func(dst, a, b []T)) []func(dst, a, b []T) { return f }

type (
	f64 = []float64
	f32 = []float32
)

// Every entrant names its operation in its own closure, so that the harness costs each the same.
var doubles = []race[float64]{
	{"Sum", entrants(
		func(d, a, b f64) { _ = combine.Into(d, a, b, combine.Sum) },
		func(d, a, b f64) { vek.Add_Into(d, a, b) },
		func(d, a, b f64) { floats.AddTo(d, a, b) },
	)},
	{"Sum in place", entrants(
		func(d, a, _ f64) { _ = combine.Into(d, d, a, combine.Sum) },
		func(d, a, _ f64) { vek.Add_Inplace(d, a) },
		func(d, a, _ f64) { floats.Add(d, a) },
	)},
	{"Prod", entrants(
		func(d, a, b f64) { _ = combine.Into(d, a, b, combine.Prod) },
		func(d, a, b f64) { vek.Mul_Into(d, a, b) },
		func(d, a, b f64) { floats.MulTo(d, a, b) },
	)},
	{"Min", entrants(
		func(d, a, b f64) { _ = combine.Into(d, a, b, combine.Min) },
		func(d, a, b f64) { vek.Minimum_Into(d, a, b) },
	)},
	{"Max", entrants(
		func(d, a, b f64) { _ = combine.Into(d, a, b, combine.Max) },
		func(d, a, b f64) { vek.Maximum_Into(d, a, b) },
	)},
	{"Max in place", entrants(
		func(d, a, _ f64) { _ = combine.Into(d, d, a, combine.Max) },
		func(d, a, _ f64) { vek.Maximum_Inplace(d, a) },
	)},
	{"Fold Sum", entrants(
		func(d, a, _ f64) { d[0] = combine.Fold(0, a, combine.Sum) },
		func(d, a, _ f64) { d[0] = vek.Sum(a) },
		func(d, a, _ f64) { d[0] = floats.Sum(a) },
	)},
	{"Fold Prod", entrants(
		func(d, a, _ f64) { d[0] = combine.Fold(1, a, combine.Prod) },
		func(d, a, _ f64) { d[0] = vek.Prod(a) },
		func(d, a, _ f64) { d[0] = floats.Prod(a) },
	)},
	{"Fold Min", entrants(
		func(d, a, _ f64) { d[0] = combine.Fold(9, a, combine.Min) },
		func(d, a, _ f64) { d[0] = vek.Min(a) },
		func(d, a, _ f64) { d[0] = floats.Min(a) },
	)},
	{"Fold Max", entrants(
		func(d, a, _ f64) { d[0] = combine.Fold(0, a, combine.Max) },
		func(d, a, _ f64) { d[0] = vek.Max(a) },
		func(d, a, _ f64) { d[0] = floats.Max(a) },
	)},
}

var singles = []race[float32]{
	{"Sum", entrants(
		func(d, a, b f32) { _ = combine.Into(d, a, b, combine.Sum) },
		func(d, a, b f32) { vek32.Add_Into(d, a, b) },
	)},
	{"Sum in place", entrants(
		func(d, a, _ f32) { _ = combine.Into(d, d, a, combine.Sum) },
		func(d, a, _ f32) { vek32.Add_Inplace(d, a) },
	)},
	{"Min", entrants(
		func(d, a, b f32) { _ = combine.Into(d, a, b, combine.Min) },
		func(d, a, b f32) { vek32.Minimum_Into(d, a, b) },
	)},
	{"Fold Sum", entrants(
		func(d, a, _ f32) { d[0] = combine.Fold(0, a, combine.Sum) },
		func(d, a, _ f32) { d[0] = vek32.Sum(a) },
	)},
	{"Fold Max", entrants(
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

func loops[T float32 | float64]() []race[T] {
	return []race[T]{
		{"Sum", entrants(into(combine.Sum[T]), func(dst, a, b []T) {
			for i := range dst {
				dst[i] = a[i] + b[i]
			}
		})},
		{"Min", entrants(into(combine.Min[T]), func(dst, a, b []T) {
			for i := range dst {
				dst[i] = min(a[i], b[i])
			}
		})},
		{"Max", entrants(into(combine.Max[T]), func(dst, a, b []T) {
			for i := range dst {
				dst[i] = max(a[i], b[i])
			}
		})},
		{"Fold Sum", entrants(fold(0, combine.Sum[T]), plainSum[T]())},
	}
}

// namedFold is the race of Fold Sum again, from code that is not generic, which finds its operator sooner.
var namedFold = []race[float64]{
	{"Fold Sum, named", entrants(func(d, a, _ f64) { d[0] = combine.Fold(0, a, combine.Sum) }, plainSum[float64]())},
}

//go:noinline
func plainSum[T float32 | float64]() func(dst, a, b []T) {
	return func(dst, a, _ []T) {
		var sum T
		for _, v := range a {
			sum += v
		}
		dst[0] = sum
	}
}
