package ranks

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/kernel/exact"
)

// ExactSum returns the true sum of every rank's x, rounded once to the nearest
// float64. So the result does not depend on the order of the values, on how they
// are shared out, or on the number of ranks. Lengths may differ.
//
// As in IEEE addition, the result is NaN if any value is or if infinities of both
// signs occur, and -0 only if every value is. It overflows only if the true sum does.
func ExactSum(c *Comm, x []float64) float64 {
	r := c.enter(kind.ExactSum, elem.TypeOf[float64](), len(x), nil, comm.NoRoot)
	defer r.Leave()
	var sum [1]float64
	c.exactTotals(r, sum[:], [][]float64{x}, nil)
	return comm.Finished(r, sum[0])
}

// ExactDot is [ExactSum] of the products x[i]*y[i], each rounded to float64. Each
// rank passes only its own share of the two vectors.
func ExactDot(c *Comm, x, y []float64) float64 {
	r := c.enter(kind.ExactDot, elem.TypeOf[float64](), len(x), nil, comm.NoRoot)
	defer r.Leave()
	needLen("y", len(y), len(x))
	var sum [1]float64
	c.exactTotals(r, sum[:], [][]float64{x}, [][]float64{y})
	return comm.Finished(r, sum[0])
}

// ExactSums sets each dst[i] to the [ExactSum] of xs[i], for about the communication of one. Every rank passes as
// many vectors as dst has elements, and their lengths may differ. dst is written last, so it may overlap them.
func ExactSums(c *Comm, dst []float64, xs [][]float64) {
	r := c.enter(kind.ExactSums, elem.TypeOf[float64](), len(dst), nil, comm.NoRoot)
	defer r.Leave()
	needLen("xs", len(xs), len(dst))
	c.exactTotals(r, dst, xs, nil)
	r.Finish()
}

// ExactDots is [ExactSums] for the [ExactDot] of each xs[i] and ys[i].
func ExactDots(c *Comm, dst []float64, xs, ys [][]float64) {
	r := c.enter(kind.ExactDots, elem.TypeOf[float64](), len(dst), nil, comm.NoRoot)
	defer r.Leave()
	needLen("xs", len(xs), len(dst))
	needLen("ys", len(ys), len(dst))
	for i, y := range ys {
		if len(y) != len(xs[i]) {
			rejectLen(fmt.Sprintf("ys[%d]", i), len(y), len(xs[i]))
		}
	}
	c.exactTotals(r, dst, xs, ys)
	r.Finish()
}

func (c *Comm) exactTotals(r *comm.Rank, dst []float64, xs, ys [][]float64) {
	exact.Totals(dst, xs, ys, values[int64](r, exact.Scratch(len(dst))), func(words []int64, op *kernel.Kernel) {
		allreduceByKernel(c, words, op)
	})
}
