package main

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/lockstep/lockstep/examples/cg/nascg"
	"github.com/lockstep/lockstep/ranks"
)

// A nasJob is NAS CG, with the making of its matrix. Its answer is zeta.
type nasJob struct {
	noInput
	class string
}

func (j nasJob) String() string   { return "nas/class=" + j.class }
func (nasJob) tolerance() float64 { return 1e-10 }

func (j nasJob) arguments(string) []string {
	class := nascg.Classes[j.class]
	return words("nas", class.N, class.Nonzeros, class.Shift, nascg.Rounds, nascg.Steps)
}

func (j nasJob) ours(ctx context.Context, e *entry) (answer []float64, err error) {
	class := nascg.Classes[j.class]
	err = ranks.Run(ctx, e.threads, func(c *ranks.Comm) error {
		zeta := class.Solve(c, class.Rows(c.Block(class.N)))
		if !class.Verify(zeta) {
			return fmt.Errorf("zeta is %v, and NASA's is %v", zeta, class.Zeta)
		}
		if c.Rank() == 0 {
			answer = []float64{zeta}
		}
		return nil
	})
	return answer, err
}

func (j nasJob) usual(e *entry) ([]float64, error) {
	class := nascg.Classes[j.class]
	s := newUsualCG(class.N, e.threads, func(lo, hi int) (m csr) {
		m.ptr, m.col, m.val = class.CSR(lo, hi)
		return m
	})
	b, zeta := slices.Repeat([]float64{1}, class.N), 0.0
	for range nascg.Rounds {
		s.solve(b, nascg.Steps)
		zeta = class.Shift + 1/nascg.Dot(b, s.x)
		norm := math.Sqrt(nascg.Dot(s.x, s.x))
		for i, x := range s.x {
			b[i] = x / norm
		}
	}
	return []float64{zeta}, nil
}
