package main

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
)

// A panel is the columns from k on, once factored, and the rows that were swapped in.
type panel struct {
	k        int
	rows     blas64.General // the rank's, from row k on
	pivots   []int
	arriving [2]ranks.Request
}

// factor turns [A | b] into [U | y], by elimination with partial pivoting, one
// panel of columns at a time.
//
// It looks one panel ahead, as HPL does. The ranks that own the next panel update
// it first, factor it and start to send it, and only then update their other
// columns. So nobody stands idle while a panel is being factored.
func (s *system) factor() {
	now, next := new(panel), new(panel)
	s.startPanel(now, 0)
	for now.k < s.n {
		ranks.WaitAll(now.arriving[:]...)
		ahead := now.k + now.rows.Cols
		first, rest := s.cols.before(ahead), s.cols.before(min(ahead+s.cols.block, s.n))
		s.update(now, first, rest)
		s.startPanel(next, ahead)
		s.update(now, rest, s.local.Cols)
		now, next = next, now
	}
}

// startPanel has the panel's column of ranks factor it, and starts to broadcast it along the rows.
func (s *system) startPanel(p *panel, k int) {
	p.k = k
	if k == s.n {
		return
	}
	w, top := min(s.cols.block, s.n-k), s.rows.before(k)
	p.rows, p.pivots = dense(s.local.Rows-top, w, p.rows.Data), slices.Grow(p.pivots[:0], w)[:w]
	if s.cols.owns(k) {
		home := view(s.local, top, s.cols.before(k), p.rows.Rows, w)
		assign(p.rows, home)
		s.factorPanel(p.rows, k, p.pivots)
		assign(home, p.rows)
	}
	p.arriving[0] = ranks.Ibcast(s.cols.Comm, p.rows.Data, s.cols.owner(k))
	p.arriving[1] = ranks.Ibcast(s.cols.Comm, p.pivots, s.cols.owner(k))
}

// update applies a panel to the rank's columns [lo, hi). The ranks of a column all have the same.
func (s *system) update(p *panel, lo, hi int) {
	if lo == hi {
		return
	}
	k, w, top := p.k, p.rows.Cols, s.rows.before(p.k)
	for j, pivot := range p.pivots {
		s.swap(k+j, pivot, func(i int) []float64 { return s.row(i)[lo:hi] })
	}

	// The panel's row of ranks finishes these rows of U, and hands them down the columns.
	s.u = dense(w, hi-lo, s.u.Data)
	if s.rows.owns(k) {
		home := view(s.local, top, lo, w, hi-lo)
		blas64.Trsm(blas.Left, blas.NoTrans, 1, blas64.Triangular{Uplo: blas.Lower, Diag: blas.Unit, N: w, Data: p.rows.Data, Stride: w}, home)
		assign(s.u, home)
	}
	ranks.Bcast(s.rows.Comm, s.u.Data, s.rows.owner(k))

	below := s.rows.before(k + w)
	rows := s.local.Rows - below
	subtractProduct(view(s.local, below, lo, rows, hi-lo), view(p.rows, below-top, 0, rows, w), s.u)
}

// factorPanel factors the columns from k on, of which rows holds the rank's rows from k on.
func (s *system) factorPanel(rows blas64.General, k int, pivots []int) {
	top, w := s.rows.before(k), rows.Cols
	row := func(i int) []float64 { return rows.Data[(i-top)*w:][:w] }
	pivotRow := make([]float64, w)
	for j := range pivots {
		best := combine.Loc[float64]{Value: -1}
		for i := s.rows.before(k + j); i < s.local.Rows; i++ {
			if v := math.Abs(row(i)[j]); v > best.Value {
				best = combine.Loc[float64]{Value: v, Index: s.rows.global(i)}
			}
		}
		pivots[j] = max(k+j, ranks.AllreduceValue(s.rows.Comm, best, combine.MaxLoc).Index)
		if s.swap(k+j, pivots[j], row); s.rows.owns(k) {
			copy(pivotRow, row(top+j))
		}
		ranks.Bcast(s.rows.Comm, pivotRow, s.rows.owner(k))
		for i := s.rows.before(k + j + 1); i < s.local.Rows; i++ {
			r := row(i)
			r[j] /= pivotRow[j]
			blas64.Implementation().Daxpy(w-j-1, -r[j], pivotRow[j+1:], 1, r[j+1:], 1)
		}
	}
}

// swap exchanges the parts of rows a and b that row gives, by local index.
func (s *system) swap(a, b int, row func(i int) []float64) {
	if s.rows.owns(b) {
		a, b = b, a
	}
	if a == b || !s.rows.owns(a) {
		return
	}
	if x := row(s.rows.before(a)); s.rows.owns(b) {
		blas64.Implementation().Dswap(len(x), x, 1, row(s.rows.before(b)), 1)
	} else {
		ranks.Sendrecv(s.rows.Comm, x, s.rows.owner(b), x, s.rows.owner(b), 0)
	}
}

// subtractProduct sets c -= a·b. gonum spreads a product over goroutines once it
// has four 64 × 64 tiles of c, so this asks for three, and stays on the rank's core.
func subtractProduct(c, a, b blas64.General) {
	for j := 0; j < c.Cols; j += 192 {
		for i := 0; i < c.Rows; i += 64 {
			rows, cols := min(64, c.Rows-i), min(192, c.Cols-j)
			blas64.Gemm(blas.NoTrans, blas.NoTrans, -1, view(a, i, 0, rows, a.Cols), view(b, 0, j, b.Rows, cols), 1, view(c, i, j, rows, cols))
		}
	}
}

// solve returns, on every rank, the x with Ux = y.
func (s *system) solve() []float64 {
	// The rank's part of x is followed by -1 for y's column, so that a row's
	// product with it is what the unknowns still have to make up.
	x, mine := make([]float64, s.n), make([]float64, s.local.Cols)
	if s.cols.owns(s.n) {
		mine[len(mine)-1] = -1
	}
	for k := (s.n - 1) / s.cols.block * s.cols.block; k >= 0; k -= s.cols.block {
		w := min(s.cols.block, s.n-k)
		part, top, right := x[k:k+w], s.rows.before(k), s.cols.before(k+w)
		if s.rows.owns(k) {
			for i := range part {
				part[i] = -blas64.Implementation().Ddot(len(mine)-right, s.row(top + i)[right:], 1, mine[right:], 1)
			}
			if ranks.Reduce(s.cols.Comm, part, part, combine.Sum, s.cols.owner(k)); s.cols.owns(k) {
				blas64.Implementation().Dtrsv(blas.Upper, blas.NoTrans, blas.NonUnit, w, view(s.local, top, right-w, w, w).Data, s.local.Stride, part, 1)
			}
		}
		if ranks.Bcast(s.grid, part, s.rows.owner(k)*s.cols.Size()+s.cols.owner(k)); s.cols.owns(k) {
			copy(mine[right-w:], part)
		}
	}
	return x
}
