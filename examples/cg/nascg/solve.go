package nascg

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/examples/internal/must"
	"github.com/lockstep/lockstep/ranks"
)

// Solve runs the benchmark, and returns zeta. a is the caller's block of rows.
func (class Class) Solve(c *ranks.Comm, a Rows) (zeta float64) {
	// Every rank reads all of the search direction, so that vector is shared.
	// Each writes only its own part, p.
	shared := ranks.Shared[float64](c, class.N)
	defer shared.Close()
	lo, hi := c.Block(class.N)
	p := shared.Slice()[lo:hi]
	x := slices.Repeat([]float64{1}, len(p))
	z, r, q := make([]float64, len(p)), make([]float64, len(p)), make([]float64, len(p))
	dot := func(x, y []float64) float64 { return ranks.AllreduceValue(c, combine.Dot(x, y), combine.Sum) }

	for range Rounds {
		clear(z)
		copy(r, x)
		copy(p, x)
		rho := dot(r, r)
		for range Steps {
			c.Barrier() // every part of p is written
			a.Times(q, shared.Slice())
			alpha := rho / dot(p, q) // and after this, every part has been read
			must.Fit(combine.Axpby(z, 1, z, alpha, p))
			must.Fit(combine.Axpby(r, 1, r, -alpha, q))
			next := dot(r, r)
			must.Fit(combine.Axpby(p, 1, r, next/rho, p))
			rho = next
		}
		zeta = class.Shift + 1/dot(x, z)
		norm := math.Sqrt(dot(z, z))
		for i := range x {
			x[i] = z[i] / norm
		}
	}
	return zeta
}
