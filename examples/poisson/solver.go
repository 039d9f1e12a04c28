package main

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/examples/internal/must"
	"github.com/lockstep/lockstep/ranks"
)

// This is the pipelined conjugate gradient method of Ghysels and Vanroose. Plain CG needs
// two reductions in an iteration, and can do nothing during either. By keeping three more
// vectors this needs one, and applies the stencil meanwhile.

// A state is all that one iteration hands to the next, and so all that a checkpoint holds.
type state struct {
	scalars
	// x is the answer so far, r its residual, and p the direction. With A for the stencil,
	// w is Ar, s is Ap, and z is As. Only w's ghosts are ever other than zero.
	x, r, w, p, s, z []float64
}

// The scalars are the same on every rank. They are exported for encoding/binary.
type scalars struct {
	Iterations   int64
	FirstGamma   float64 // r·r before any iteration
	Gamma, Alpha float64 // r·r before the latest iteration, and the length of its step
}

func (s *state) vectors() []*[]float64 { return []*[]float64{&s.x, &s.r, &s.w, &s.p, &s.s, &s.z} }

func (s state) clone() state {
	for _, v := range s.vectors() {
		*v = slices.Clone(*v)
	}
	return s
}

func (t *tile) zeroState() (s state) {
	for _, v := range s.vectors() {
		*v = t.newVector()
	}
	return s
}

// firstState starts from x = 0.
func (t *tile) firstState() state {
	s := t.zeroState()
	for at, point := range t.points {
		_, s.r[at] = t.exact(point)
	}
	withGhosts := slices.Clone(s.r)
	ranks.ExchangeHalo(t.grid, withGhosts, t.shape, 1)
	t.apply(s.w, withGhosts, t.whole)
	return s
}

// A solver is one rank's side of one solution.
type solver struct {
	*tile
	state
	exactSums, overlap bool
	q                  []float64 // Aw
	dots               []float64 // r·r and w·r
}

func (t *tile) newSolver(s state, exactSums, overlap bool) *solver {
	return &solver{tile: t, state: s, exactSums: exactSums, overlap: overlap, q: t.newVector(), dots: make([]float64, 2)}
}

// measure begins an iteration: it finds the dots and q, and changes no state. It returns
// the norm of the residual, as a share of the first.
func (s *solver) measure() float64 {
	sums := s.startDots()
	if s.overlap {
		halo := ranks.IexchangeHalo(s.grid, s.w, s.shape, 1)
		s.apply(s.q, s.w, s.core)
		halo.Wait()
		for _, b := range s.shell {
			s.apply(s.q, s.w, b)
		}
	} else {
		ranks.ExchangeHalo(s.grid, s.w, s.shape, 1)
		s.apply(s.q, s.w, s.whole)
	}
	sums.Wait()
	if s.Iterations == 0 {
		return 1
	}
	return math.Sqrt(s.dots[0] / s.FirstGamma)
}

// startDots returns a request that is already complete, unless the sums can overlap.
func (s *solver) startDots() ranks.Request {
	if s.exactSums { // r's ghosts are zero, so whole vectors will do
		ranks.ExactDots(s.grid, s.dots, [][]float64{s.r, s.w}, [][]float64{s.r, s.r})
		return ranks.Request{}
	}
	var rr, wr float64
	for lo, hi := range s.rows(s.whole) {
		w := s.w[lo:hi]
		for k, r := range s.r[lo:hi] {
			rr += float64(r * r)
			wr += float64(w[k] * r)
		}
	}
	s.dots[0], s.dots[1] = rr, wr
	if s.overlap {
		return ranks.Iallreduce(s.grid, s.dots, s.dots, combine.Sum)
	}
	ranks.Allreduce(s.grid, s.dots, s.dots, combine.Sum)
	return ranks.Request{}
}

// piece is how many cells advance updates at a time. So many of seven vectors fit in an L1 cache.
const piece = 512

// advance ends the iteration that measure began. It does not communicate.
func (s *solver) advance() {
	gamma, delta := s.dots[0], s.dots[1]
	alpha, beta := gamma/delta, 0.0
	if s.Iterations == 0 {
		s.FirstGamma = gamma
	} else {
		beta = gamma / s.Gamma
		alpha = gamma / (delta - beta*gamma/s.Alpha)
	}
	// Ghosts that are zero in every vector stay so, and then the updates need not stop at each row.
	first, end := s.clearBetweenRows(s.w)
	for lo := first; lo < end; lo += piece {
		hi := min(lo+piece, end)
		x, r, w, q := s.x[lo:hi], s.r[lo:hi], s.w[lo:hi], s.q[lo:hi]
		p, ap, z := s.p[lo:hi], s.s[lo:hi], s.z[lo:hi]
		must.Fit(combine.Axpby(z, 1, q, beta, z))
		must.Fit(combine.Axpby(ap, 1, w, beta, ap))
		must.Fit(combine.Axpby(p, 1, r, beta, p))
		must.Fit(combine.Axpby(x, 1, x, alpha, p))
		must.Fit(combine.Axpby(r, 1, r, -alpha, ap))
		must.Fit(combine.Axpby(w, 1, w, -alpha, z))
	}
	s.Gamma, s.Alpha = gamma, alpha
	s.Iterations++
}
