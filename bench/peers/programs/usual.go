package main

import (
	"sync"

	"github.com/lockstep/lockstep/examples/cg/nascg"
	"github.com/lockstep/lockstep/topo"
)

// This file is what the programs in the usual Go share.

// fork calls f for each of n parts at once. The caller takes one itself.
func fork(n int, f func(part int)) {
	var group sync.WaitGroup
	for part := 1; part < n; part++ {
		group.Go(func() { f(part) })
	}
	f(0)
	group.Wait()
}

// A csr is some rows of a matrix, as compressed sparse rows.
type csr struct {
	ptr, col []int32
	val      []float64
}

// times sets q to the rows times x, and returns p·q.
func (m csr) times(q, x, p []float64) (pq float64) {
	const longRow = 32
	if len(m.val) >= longRow*len(q) {
		return m.timesLongRows(q, x, p)
	}
	start := m.ptr[0]
	for i, end := range m.ptr[1:] {
		sum, val := 0.0, m.val[start:end]
		for k, col := range m.col[start:end][:len(val)] {
			sum += val[k] * x[col]
		}
		q[i], start = sum, end
		pq += p[i] * sum
	}
	return pq
}

// timesLongRows keeps four sums, so that no addition waits for the last.
func (m csr) timesLongRows(q, x, p []float64) (pq float64) {
	for i := range q {
		var a, b, c, d float64
		val := m.val[m.ptr[i]:m.ptr[i+1]]
		col, k := m.col[m.ptr[i]:][:len(val)], 0
		for ; k < len(val)-3; k += 4 {
			a += val[k] * x[col[k]]
			b += val[k+1] * x[col[k+1]]
			c += val[k+2] * x[col[k+2]]
			d += val[k+3] * x[col[k+3]]
		}
		for ; k < len(val); k++ {
			a += val[k] * x[col[k]]
		}
		q[i] = a + b + (c + d)
		pq += p[i] * q[i]
	}
	return pq
}

// A usualCG solves by conjugate gradients, with a goroutine for each part of the rows.
type usualCG struct {
	parts      []csr
	sums       []float64 // by part
	x, r, p, q []float64
}

func newUsualCG(n, parts int, build func(lo, hi int) csr) *usualCG {
	vector := func() []float64 { return make([]float64, n) }
	s := &usualCG{make([]csr, parts), make([]float64, parts), vector(), vector(), vector(), vector()}
	fork(parts, func(part int) { s.parts[part] = build(topo.Block(n, parts, part)) })
	return s
}

// sum returns the sum of f over the parts, which run at once.
func (s *usualCG) sum(f func(part, lo, hi int) float64) (sum float64) {
	fork(len(s.parts), func(part int) {
		lo, hi := topo.Block(len(s.x), len(s.parts), part)
		s.sums[part] = f(part, lo, hi)
	})
	for _, v := range s.sums {
		sum += v
	}
	return sum
}

// sweep is sum for a loop over vectors. If they are short, that takes less time than a fork.
func (s *usualCG) sweep(f func(lo, hi int) float64) float64 {
	const worthAFork = 1 << 15
	if len(s.x) < worthAFork {
		return f(0, len(s.x))
	}
	return s.sum(func(_, lo, hi int) float64 { return f(lo, hi) })
}

// solve sets x to so many steps towards A⁻¹b.
func (s *usualCG) solve(b []float64, steps int) {
	clear(s.x)
	copy(s.r, b)
	copy(s.p, b)
	rho := nascg.Dot(b, b)
	for range steps {
		alpha := rho / s.sum(func(part, lo, hi int) float64 { return s.parts[part].times(s.q[lo:hi], s.p, s.p[lo:hi]) })
		next := s.sweep(func(lo, hi int) (rr float64) {
			r := s.r[lo:hi]
			for i, q := range s.q[lo:hi] {
				r[i] -= alpha * q
				rr += r[i] * r[i]
			}
			return rr
		})
		beta := next / rho
		s.sweep(func(lo, hi int) float64 {
			x, p := s.x[lo:hi], s.p[lo:hi]
			for i, r := range s.r[lo:hi] {
				x[i] += alpha * p[i]
				p[i] = r + beta*p[i]
			}
			return 0
		})
		rho = next
	}
}
