package main

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
)

// A cyclic deals indices to a communicator's ranks, a block at a time.
type cyclic struct {
	*ranks.Comm
	block int
}

func (c cyclic) owner(index int) int { return index / c.block % c.Size() }
func (c cyclic) owns(index int) bool { return c.owner(index) == c.Rank() }

// before returns how many of the rank's indices lie below index. If it owns
// index, that is where it keeps it.
func (c cyclic) before(index int) int {
	round := c.block * c.Size()
	return index/round*c.block + min(max(index%round-c.Rank()*c.block, 0), c.block)
}

func (c cyclic) global(local int) int {
	return (local/c.block*c.Size()+c.Rank())*c.block + local%c.block
}

// A system is one rank's share of the n × (n+1) matrix [A | b].
type system struct {
	n     int
	grid  *ranks.Comm
	rows  cyclic // over the rank's column of the grid
	cols  cyclic // over its row
	local blas64.General
	u     blas64.General // the rows of U that are being applied
}

// entry is a fixed random function, so that any rank can make any element, twice.
func entry(row, column int) float64 {
	var source rand.PCG
	source.Seed(uint64(row), uint64(column))
	source.Uint64()
	return float64(source.Uint64()>>11)/(1<<53) - 0.5
}

func newSystem(grid *ranks.Comm, n, block int) *system {
	s := &system{n: n, grid: grid, rows: cyclic{grid.Along(0), block}, cols: cyclic{grid.Along(1), block}}
	s.local = dense(s.rows.before(n), s.cols.before(n+1), nil)
	for i := range s.local.Rows {
		for j := range s.local.Cols {
			s.row(i)[j] = entry(s.rows.global(i), s.cols.global(j))
		}
	}
	return s
}

func (s *system) row(i int) []float64 { return s.local.Data[i*s.local.Stride:][:s.local.Cols] }

// dense returns a matrix in room, or in new memory if that is too small.
func dense(rows, cols int, room []float64) blas64.General {
	if cap(room) < rows*cols {
		room = make([]float64, rows*cols)
	}
	return blas64.General{Rows: rows, Cols: cols, Stride: cols, Data: room[:rows*cols]}
}

// view returns the part of m that has this corner and size.
func view(m blas64.General, i, j, rows, cols int) blas64.General {
	if rows == 0 || cols == 0 {
		return blas64.General{Rows: rows, Cols: cols, Stride: max(1, cols)}
	}
	return blas64.General{Rows: rows, Cols: cols, Stride: m.Stride, Data: m.Data[i*m.Stride+j:]}
}

func assign(dst, src blas64.General) {
	for i := 0; i < src.Rows && src.Cols > 0; i++ {
		copy(dst.Data[i*dst.Stride:][:dst.Cols], src.Data[i*src.Stride:])
	}
}

// residual returns HPL's scaled residual of x, against a matrix made afresh.
func (s *system) residual(x []float64) float64 {
	var norms [4]float64 // of Ax - b, A, x and b
	lo, hi := s.grid.Block(s.n)
	for i := lo; i < hi; i++ {
		b := entry(i, s.n)
		miss, width := -b, 0.0
		for j := range x {
			miss, width = miss+entry(i, j)*x[j], width+math.Abs(entry(i, j))
		}
		for k, v := range []float64{miss, width, x[i], b} {
			norms[k] = max(norms[k], math.Abs(v))
		}
	}
	ranks.Allreduce(s.grid, norms[:], norms[:], combine.Max)
	return norms[0] / (0x1p-53 * (norms[1]*norms[2] + norms[3]) * float64(s.n))
}
