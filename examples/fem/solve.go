package main

import (
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
)

const (
	// tolerance is the share of the first residual at which the iterations end.
	tolerance = 1e-10
	// mostIterations is several times what the largest mesh needs.
	mostIterations = 100_000
)

// solve returns the rank's part of the solution. It is conjugate gradients as Chronopoulos and Gear arranged
// them, with both dot products of an iteration in one call. Those are exact, so no bit depends on the ranks.
func (s system) solve(c *ranks.Comm) (u []float64, iterations int, err error) {
	n := len(s.load)
	withGhosts := make([]float64, s.columns)
	residual, ghosts := withGhosts[:n], withGhosts[n:]
	copy(residual, s.load)
	u = make([]float64, n)
	direction := make([]float64, n)
	ofResidual, ofDirection := make([]float64, n), make([]float64, n) // the matrix times each
	dots, xs, ys := make([]float64, 2), [][]float64{residual, residual}, [][]float64{residual, ofResidual}

	var first, last, step float64 // the first two are squares of the residual's length
	for ; iterations < mostIterations; iterations++ {
		ranks.FillGhosts(s.ghosts, ghosts, residual)
		if err := s.matrix.MulVec(ofResidual, withGhosts); err != nil {
			return nil, 0, err
		}
		ranks.ExactDots(c, dots, xs, ys)
		squared, energy, kept := dots[0], dots[1], 0.0
		if iterations == 0 {
			first = squared
		} else {
			kept = squared / last
			energy -= kept * squared / step
		}
		if squared <= tolerance*tolerance*first {
			return u, iterations, nil
		}
		last, step = squared, squared/energy
		if err := errors.Join(
			combine.Axpby(direction, 1, residual, kept, direction),
			combine.Axpby(ofDirection, 1, ofResidual, kept, ofDirection),
			combine.Axpby(u, 1, u, step, direction),
			combine.Axpby(residual, 1, residual, -step, ofDirection),
		); err != nil {
			return nil, 0, err
		}
	}
	return nil, 0, fmt.Errorf("it has not converged in %d iterations", iterations)
}
