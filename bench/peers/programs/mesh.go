package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/examples/cg/nascg"
	"github.com/lockstep/lockstep/ranks"
)

// A meshJob solves −∇²u = 1 on the unit square, with u = 0 on its sides, by linear finite elements.
// It assembles the matrix and takes so many steps of CG. Its answer is ∫u and u·u.
type meshJob struct {
	rows, steps int
	converges   bool // the steps take the residual below 10⁻⁹ of the first
}

func (j meshJob) String() string { return fmt.Sprintf("mesh/rows=%d/steps=%d", j.rows, j.steps) }

// tolerance allows for CG's way of magnifying rounding errors on its way to the solution.
func (j meshJob) tolerance() float64 {
	if j.converges {
		return 1e-9
	}
	return 5e-3
}

func (j meshJob) arguments(dir string) []string { return words("mesh", j.path(dir), j.rows, j.steps) }

// ours has exact dots, so its answer has the same bits on any number of ranks. The rivals' have not.
func (j meshJob) ours(ctx context.Context, e *entry) (answer []float64, err error) {
	m, err := j.readInput(e)
	if err != nil {
		return nil, err
	}
	err = ranks.Run(ctx, e.threads, func(c *ranks.Comm) error {
		lo, hi := c.Block(j.rows)
		b := make([]float64, hi-lo)
		rows := m.assemble(lo, hi, b)
		a, err := combine.NewSparse(rows.ptr, rows.col, rows.val, j.rows)
		if err != nil {
			return err
		}
		x, err := j.solve(c, a, b)
		if err != nil {
			return err
		}
		if bx, xx := ranks.ExactDot(c, b, x), ranks.ExactDot(c, x, x); c.Rank() == 0 {
			answer = []float64{bx, xx}
		}
		return nil
	})
	return answer, err
}

// solve returns the caller's part of the solution, given its rows of a and its part of b.
func (j meshJob) solve(c *ranks.Comm, a *combine.Sparse[float64], b []float64) ([]float64, error) {
	shared := ranks.Shared[float64](c, j.rows) // the direction, of which each rank writes its own part
	defer shared.Close()
	lo, hi := c.Block(j.rows)
	x, r, p, q := make([]float64, len(b)), slices.Clone(b), shared.Slice()[lo:hi], make([]float64, len(b))
	copy(p, b)
	rho := ranks.ExactDot(c, r, r)
	for range j.steps {
		c.Barrier() // every part of p is written
		if err := a.MulVec(q, shared.Slice()); err != nil {
			return nil, err
		}
		alpha := rho / ranks.ExactDot(c, p, q) // and after this, every part has been read
		if err := combine.Axpby(r, 1, r, -alpha, q); err != nil {
			return nil, err
		}
		next := ranks.ExactDot(c, r, r)
		const piece = 1024 // so that the second update finds p in the L1 cache
		for lo := 0; lo < len(p); lo += piece {
			hi := min(lo+piece, len(p))
			x, r, p := x[lo:hi], r[lo:hi], p[lo:hi]
			if err := cmp.Or(combine.Axpby(x, 1, x, alpha, p), combine.Axpby(p, 1, r, next/rho, p)); err != nil {
				return nil, err
			}
		}
		rho = next
	}
	return x, nil
}

func (j meshJob) usual(e *entry) ([]float64, error) {
	m, err := j.readInput(e)
	if err != nil {
		return nil, err
	}
	b := make([]float64, j.rows)
	s := newUsualCG(j.rows, e.threads, func(lo, hi int) csr { return m.assemble(lo, hi, b[lo:hi]) })
	s.solve(b, j.steps)
	return []float64{nascg.Dot(b, s.x), nascg.Dot(s.x, s.x)}, nil
}
