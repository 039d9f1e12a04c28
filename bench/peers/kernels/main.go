// Command kernels races combine against gonum's floats and viterin/vek, on
// ordinary slices, and prints our speed-up over the faster of the two.
package main

import (
	"encoding/binary"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/cpuid/v2"
	"github.com/viterin/vek"
	"github.com/viterin/vek/vek32"
	"gonum.org/v1/gonum/floats"

	"github.com/lockstep/lockstep/bench/peers/stats"
	"github.com/lockstep/lockstep/combine"
)

// A race is one job, as ours and then as each peer that has it would do it.
type race[T any] struct {
	name     string
	entrants []func(dst, a, b []T)
}

//go:noinline
func into[T any](op combine.Op[T]) func(dst, a, b []T) {
	return func(dst, a, b []T) { _ = combine.Into(dst, a, b, op) }
}

//go:noinline
func inPlace[T any](op combine.Op[T]) func(dst, a, b []T) {
	return func(dst, a, _ []T) { _ = combine.Into(dst, dst, a, op) }
}

//go:noinline
func fold[T any](init T, op combine.Op[T]) func(dst, a, b []T) {
	return func(dst, a, _ []T) { dst[0] = combine.Fold(init, a, op) }
}

func entrants[T any](f ...func(dst, a, b []T)) []func(dst, a, b []T) { return f }

type (
	f64 = []float64
	f32 = []float32
)

var doubles = []race[float64]{
	{"Sum", entrants(into(combine.Sum[float64]), func(d, a, b f64) { vek.Add_Into(d, a, b) }, func(d, a, b f64) { floats.AddTo(d, a, b) })},
	{"Sum in place", entrants(inPlace(combine.Sum[float64]), func(d, a, _ f64) { vek.Add_Inplace(d, a) }, func(d, a, _ f64) { floats.Add(d, a) })},
	{"Prod", entrants(into(combine.Prod[float64]), func(d, a, b f64) { vek.Mul_Into(d, a, b) }, func(d, a, b f64) { floats.MulTo(d, a, b) })},
	{"Min", entrants(into(combine.Min[float64]), func(d, a, b f64) { vek.Minimum_Into(d, a, b) })},
	{"Max", entrants(into(combine.Max[float64]), func(d, a, b f64) { vek.Maximum_Into(d, a, b) })},
	{"Max in place", entrants(inPlace(combine.Max[float64]), func(d, a, _ f64) { vek.Maximum_Inplace(d, a) })},
	{"Fold Sum", entrants(fold(0, combine.Sum[float64]), func(d, a, _ f64) { d[0] = vek.Sum(a) }, func(d, a, _ f64) { d[0] = floats.Sum(a) })},
	{"Fold Prod", entrants(fold(1, combine.Prod[float64]), func(d, a, _ f64) { d[0] = vek.Prod(a) }, func(d, a, _ f64) { d[0] = floats.Prod(a) })},
	{"Fold Min", entrants(fold(9, combine.Min[float64]), func(d, a, _ f64) { d[0] = vek.Min(a) }, func(d, a, _ f64) { d[0] = floats.Min(a) })},
	{"Fold Max", entrants(fold(0, combine.Max[float64]), func(d, a, _ f64) { d[0] = vek.Max(a) }, func(d, a, _ f64) { d[0] = floats.Max(a) })},
}

var singles = []race[float32]{
	{"Sum", entrants(into(combine.Sum[float32]), func(d, a, b f32) { vek32.Add_Into(d, a, b) })},
	{"Sum in place", entrants(inPlace(combine.Sum[float32]), func(d, a, _ f32) { vek32.Add_Inplace(d, a) })},
	{"Min", entrants(into(combine.Min[float32]), func(d, a, b f32) { vek32.Minimum_Into(d, a, b) })},
	{"Fold Sum", entrants(fold(0, combine.Sum[float32]), func(d, a, _ f32) { d[0] = vek32.Sum(a) })},
	{"Fold Max", entrants(fold(0, combine.Max[float32]), func(d, a, _ f32) { d[0] = vek32.Max(a) })},
}

var sizes = []int{1 << 10, 8 << 10, 64 << 10, 1 << 20, 16 << 20}

func main() {
	rounds := flag.Int("rounds", 15, "rounds of each case")
	flag.Parse()
	fmt.Printf("%s, %s. Speed-up over the faster peer; medians of %d rounds.\n\n", cpuid.CPU.BrandName, combine.ISA(), *rounds)
	fmt.Printf("| | 1 KiB | 8 KiB | 64 KiB | 1 MiB | 16 MiB |\n|%s\n", strings.Repeat("---|", 1+len(sizes)))
	ratios := append(run(os.Stdout, doubles, sizes, max(1, *rounds)), run(os.Stdout, singles, sizes, max(1, *rounds))...)
	fmt.Printf("\nGeometric mean %.2f×, worst %.2f×.\n", stats.Geomean(ratios), slices.Min(ratios))
	fmt.Print("\nSpeed-up over a plain Go loop.\n\n| | 8 elements | 1 KiB | 8 KiB |\n|---|---|---|---|\n")
	run(os.Stdout, loops[float64](), []int{64, 1 << 10, 8 << 10}, max(1, *rounds))
	run(os.Stdout, loops[float32](), []int{32, 1 << 10, 8 << 10}, max(1, *rounds))
	if combine.ISA() != "generic" {
		fmt.Print("\nOur loop with no checks and no last step, over the faster peer.\n\n| | 1 KiB | 8 KiB |\n|---|---|---|\n")
		run(os.Stdout, unchecked(), sizes[:2], max(1, *rounds))
	}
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
		{"Fold Sum", entrants(fold(0, combine.Sum[T]), func(dst, a, _ []T) {
			var sum T
			for _, v := range a {
				sum += v
			}
			dst[0] = sum
		})},
	}
}

// operands returns values near 1, whose products neither overflow nor vanish.
func operands[T float32 | float64](n int) (dst, a, b []T) {
	dst, a, b = make([]T, n), make([]T, n), make([]T, n)
	for i := range n {
		dst[i], a[i], b[i] = 1, T(math.Exp(rand.NormFloat64()/1e4)), T(math.Exp(rand.NormFloat64()/1e4))
	}
	return dst, a, b
}

func run[T float32 | float64](out io.Writer, races []race[T], sizes []int, rounds int) (all []float64) {
	for _, r := range races {
		fmt.Fprintf(out, "| %s, %T |", r.name, T(0))
		for _, bytes := range sizes {
			var ratios []float64
			for range rounds {
				dst, a, b := operands[T](bytes / binary.Size(T(0)))
				times := stats.Round(len(r.entrants), func(i int) float64 {
					best := math.Inf(1)
					for range 4 { // the first pass warms the caches, and the host may interrupt any
						start := time.Now()
						for range 1 + (8<<20)/(bytes+256) {
							r.entrants[i](dst, a, b)
						}
						best = min(best, float64(time.Since(start)))
					}
					return best
				})
				ratios = append(ratios, slices.Min(times[1:])/times[0])
			}
			all = append(all, stats.Median(ratios))
			fmt.Fprintf(out, " %.2f |", stats.Median(ratios))
		}
		fmt.Fprintln(out)
	}
	return all
}
