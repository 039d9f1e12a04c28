//go:build !revision

package main

import (
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/ebitengine/purego"
	"github.com/viterin/vek"
	"github.com/viterin/vek/vek32"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/floats"

	"github.com/lockstep/lockstep/combine"
)

// A library is one way to do each job. All are called through these fields, so the harness costs each
// the same. A failure of ours shows as a wrong answer.
type library[T float] struct {
	name    string
	dot     func(x, y []T) T
	axpy    func(y, x, spare []T)      // y = 2x + y
	axpby   func(dst, x, y, spare []T) // dst = 2x + 3y
	matVecs []func(dst, a, x []T)
}

var gonumBLAS gonum.Implementation

var libraries64 = []library[float64]{
	{ours, func(x, y f64) float64 { return combine.Dot(x, y) },
		func(y, x, _ f64) { _ = combine.Axpby(y, 2, x, 1, y) },
		func(dst, x, y, _ f64) { _ = combine.Axpby(dst, 2, x, 3, y) },
		ways(func(dst, a, x f64) { _ = combine.MatVec(dst, a, len(x), x) })},
	{peers, floats.Dot,
		func(y, x, _ f64) { floats.AddScaled(y, 2, x) },
		func(dst, x, y, _ f64) { floats.AddScaled(floats.ScaleTo(dst, 3, y), 2, x) },
		ways(func(dst, a, x f64) { gonumBLAS.Dgemv(blas.NoTrans, len(dst), len(x), 1, a, len(x), x, 1, 0, dst, 1) })},
	{peers, vek.Dot,
		func(y, x, spare f64) { vek.Add_Inplace(y, vek.MulNumber_Into(spare, x, 2)) },
		func(dst, x, y, spare f64) {
			vek.Add_Inplace(vek.MulNumber_Into(dst, y, 3), vek.MulNumber_Into(spare, x, 2))
		},
		vekMatVecs(vek.Dot, vek.MatMul_Into)},
}

var libraries32 = []library[float32]{
	{ours, func(x, y f32) float32 { return combine.Dot(x, y) },
		func(y, x, _ f32) { _ = combine.Axpby(y, 2, x, 1, y) },
		func(dst, x, y, _ f32) { _ = combine.Axpby(dst, 2, x, 3, y) },
		ways(func(dst, a, x f32) { _ = combine.MatVec(dst, a, len(x), x) })},
	{peers, func(x, y f32) float32 { return gonumBLAS.Sdot(len(x), x, 1, y, 1) },
		func(y, x, _ f32) { gonumBLAS.Saxpy(len(x), 2, x, 1, y, 1) },
		func(dst, x, y, _ f32) {
			gonumBLAS.Sscal(copy(dst, y), 3, dst, 1)
			gonumBLAS.Saxpy(len(x), 2, x, 1, dst, 1)
		},
		ways(func(dst, a, x f32) { gonumBLAS.Sgemv(blas.NoTrans, len(dst), len(x), 1, a, len(x), x, 1, 0, dst, 1) })},
	{peers, vek32.Dot,
		func(y, x, spare f32) { vek32.Add_Inplace(y, vek32.MulNumber_Into(spare, x, 2)) },
		func(dst, x, y, spare f32) {
			vek32.Add_Inplace(vek32.MulNumber_Into(dst, y, 3), vek32.MulNumber_Into(spare, x, 2))
		},
		vekMatVecs(vek32.Dot, vek32.MatMul_Into)},
}

// vekMatVecs are a Dot for each row, and MatMul on as many rows at a time as it keeps to one goroutine.
func vekMatVecs[T float](dot func(x, y []T) T, matMul func(dst, a, x []T, n int) []T) []func(dst, a, x []T) {
	const parallelFrom = 100_000 // elements
	return ways(func(dst, a, x []T) {
		for i := range dst {
			dst[i] = dot(a[i*len(x):][:len(x)], x)
		}
	}, func(dst, a, x []T) {
		for part := range slices.Chunk(dst, max(1, (parallelFrom-1)/len(x))) {
			matMul(part, a[:len(part)*len(x)], x, len(x))
			a = a[len(part)*len(x):]
		}
	})
}

func denseGroup() group {
	return group{name: "dense", about: "Dot, Axpby and MatVec, by elements. Axpby-in-place is y = 2x + y, which gonum does in one pass.",
		races: append(dense(libraries64), dense(libraries32)...)}
}

func dense[T float](libraries []library[T]) (races []race) {
	for _, call := range []struct {
		name string
		bind func(l library[T], dst, x, y, spare []T) func()
	}{
		{"Dot", func(l library[T], dst, x, y, _ []T) func() { return func() { dst[0] = l.dot(x, y) } }},
		{"Axpby", func(l library[T], dst, x, y, spare []T) func() { return func() { l.axpby(dst, x, y, spare) } }},
		{"Axpby-in-place", func(l library[T], dst, x, _, spare []T) func() { return func() { l.axpy(dst, x, spare) } }},
	} {
		for _, n := range []int{30, 100, 288, 1000, 2048, 10_007, 100_000, 6_000_000} {
			races = append(races, race{fmt.Sprintf("%s/%T/%d", call.name, T(0), n), n, func() (lineUp, error) {
				dst, x, y, spare := draw(n, 1, small[T]), draw(n, 2, small[T]), draw(n, 3, small[T]), make([]T, n)
				var entrants []entrant
				for _, l := range libraries {
					entrants = append(entrants, calling(l.name, call.bind(l, dst, x, y, spare)))
				}
				return agreeing(dst, entrants...)
			}})
		}
	}
	for _, shape := range [][2]int{{10, 10}, {200, 24}, {64, 64}, {128, 128}, {288, 288}, {768, 288}, {50, 1001}, {1000, 1000}, {4000, 4096}} {
		rows, cols := shape[0], shape[1]
		races = append(races, race{fmt.Sprintf("MatVec/%T/%dx%d", T(0), rows, cols), rows * cols,
			func() (lineUp, error) { return matVec(libraries, rows, cols) }})
	}
	return races
}

func matVec[T float](libraries []library[T], rows, cols int) (lineUp, error) {
	dst, a, x := make([]T, rows), draw(rows*cols, 1, small[T]), draw(cols, 2, small[T])
	var entrants []entrant
	for _, l := range libraries {
		for _, way := range l.matVecs {
			entrants = append(entrants, calling(l.name, func() { way(dst, a, x) }))
		}
	}
	if library, name := openBLAS(); library != 0 {
		rival, err := inC(name, library, fmt.Sprintf("MatVec_%T", T(0)), dst, a, x)
		if err != nil {
			return lineUp{}, err
		}
		entrants = append(entrants, rival)
	}
	return agreeing(dst, entrants...)
}

// openBLAS returns the library and its name, or 0 if it is not installed.
var openBLAS = sync.OnceValues(func() (uintptr, string) {
	_ = os.Setenv("OPENBLAS_NUM_THREADS", "1")
	// On a CPU newer than itself OpenBLAS falls back to SSE, so it is told to use the instructions that we do.
	if core, known := map[string]string{"avx2": "Haswell", "avx512": "SkylakeX"}[combine.ISA()]; known && os.Getenv("OPENBLAS_CORETYPE") == "" {
		_ = os.Setenv("OPENBLAS_CORETYPE", core)
	}
	library, err := loadC("gemv.c", "-lopenblas")
	if err != nil {
		fmt.Fprintln(os.Stderr, "skipping OpenBLAS:", err)
		return 0, ""
	}
	var core func() string
	var threads func() int32
	purego.RegisterLibFunc(&core, library, "openblas_get_corename")
	purego.RegisterLibFunc(&threads, library, "openblas_get_num_threads")
	return library, fmt.Sprintf("OpenBLAS (%s, %d thread)", core(), threads())
})
