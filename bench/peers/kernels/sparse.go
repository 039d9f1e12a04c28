//go:build !revision

package main

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/examples/fem/mesh"
)

// A pattern is where a square matrix has entries, in CSR. It is made once, when it is first needed.
type pattern struct {
	name string
	rows int
	csr  func() (ptr, col []int32)
}

// newPattern takes a function that returns each row's columns.
func newPattern(name string, rows int, columns func(rows int) [][]int32) pattern {
	return pattern{name, rows, sync.OnceValues(func() (ptr, col []int32) {
		ptr = []int32{0}
		for _, row := range columns(rows) {
			slices.Sort(row)
			col = append(col, slices.Compact(row)...)
			ptr = append(ptr, int32(len(col)))
		}
		return ptr, col
	})}
}

var (
	meshes = []pattern{
		newPattern("mesh", 4096, triangles), newPattern("mesh", 20_000, triangles), newPattern("mesh", 65_536, triangles),
		newPattern("mesh", 1_000_000, triangles), newPattern("stencil", 40*40*40, stencil),
	}
	powerLaws = []pattern{newPattern("power-law", 4096, powerLaw), newPattern("power-law", 65_536, powerLaw)}
)

func triangles(rows int) [][]int32 {
	m, err := mesh.New(rows, 1)
	if err != nil {
		panic(err) // the sizes are those above
	}
	columns := make([][]int32, rows)
	for _, t := range m.Triangles {
		for _, node := range t {
			columns[node] = append(columns[node], int32(t[0]), int32(t[1]), int32(t[2]))
		}
	}
	return columns
}

// stencil joins each point of a cube to its six neighbours.
func stencil(rows int) [][]int32 {
	columns, side := make([][]int32, rows), int(math.Round(math.Cbrt(float64(rows))))
	for i := range columns {
		columns[i] = append(columns[i], int32(i))
		for _, step := range []int{1, side, side * side} {
			if i/step%side > 0 {
				columns[i], columns[i-step] = append(columns[i], int32(i-step)), append(columns[i-step], int32(i))
			}
		}
	}
	return columns
}

// powerLaw gives most rows two or three entries and a few rows thousands, in random columns.
func powerLaw(rows int) [][]int32 {
	return draw(rows, 1, func(r *rand.Rand) []int32 {
		length := min(2*math.Pow(1-r.Float64(), -1/1.2), float64(rows))
		return draw(int(length), r.Uint64(), func(r *rand.Rand) int32 { return r.Int32N(int32(rows)) })
	})
}

func sparseGroups() []group {
	return []group{
		{name: "sparse", about: "MulVec on triangle meshes and a 3-D stencil, by rows. The plain loop is over CSR with int32 columns.",
			races: append(sparse(meshes, mulVec[float64]), sparse(meshes, mulVec[float32])...)},
		{name: "sparse-power-law", about: "MulVec where the rows' lengths follow a power law.",
			races: append(sparse(powerLaws, mulVec[float64]), sparse(powerLaws, mulVec[float32])...)},
		{name: "sparse-new", about: "NewSparse, against the time of one product by the plain loop.",
			races: sparse(slices.Concat(meshes, powerLaws), newSparse[float64])},
	}
}

// A product is dst = Ax, with A in CSR.
type product[T float] struct {
	ptr, col    []int32
	val, dst, x []T
}

func sparse[T float](patterns []pattern, enter func(product[T]) (lineUp, error)) (races []race) {
	for _, p := range patterns {
		races = append(races, race{fmt.Sprintf("%s/%T/%d", p.name, T(0), p.rows), p.rows, func() (lineUp, error) {
			ptr, col := p.csr()
			return enter(product[T]{ptr, col, draw(len(col), 1, small[T]), make([]T, p.rows), draw(p.rows, 2, small[T])})
		}})
	}
	return races
}

func (p product[T]) plain() {
	ptr, col, val, dst, x := p.ptr, p.col, p.val, p.dst, p.x
	for i := range dst {
		var sum T
		cols := col[ptr[i]:ptr[i+1]]
		for k, v := range val[ptr[i]:][:len(cols)] {
			sum += v * x[cols[k]]
		}
		dst[i] = sum
	}
}

func (p product[T]) newSparse() (*combine.Sparse[T], error) {
	return combine.NewSparse(p.ptr, p.col, p.val, len(p.x))
}

func mulVec[T float](p product[T]) (lineUp, error) {
	m, err := p.newSparse()
	if err != nil {
		return lineUp{}, err
	}
	return agreeing(p.dst, calling(ours, func() { _ = m.MulVec(p.dst, p.x) }), calling(plainLoop, p.plain)) // a failure shows as a wrong answer
}

func newSparse[T float](p product[T]) (lineUp, error) {
	l, err := mulVec(p) // which checks the matrix
	if err != nil {
		return lineUp{}, err
	}
	l.entrants[0] = calling(ours, func() { _, _ = p.newSparse() })
	live, allocated := heapBytes()
	m, err := p.newSparse()
	liveAfter, allocatedAfter := heapBytes()
	runtime.KeepAlive(m)
	csr := float64(binary.Size(p.ptr) + binary.Size(p.col) + binary.Size(p.val))
	l.remark = fmt.Sprintf("(keeps %.2f× the CSR's memory, and allocates %.2f×)", (liveAfter-live)/csr, (allocatedAfter-allocated)/csr)
	return l, err
}

func heapBytes() (live, allocated float64) {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc), float64(m.TotalAlloc)
}
