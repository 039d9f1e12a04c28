package ranks

import (
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/elem"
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
	var sum exact.Sum
	sum.Add(x)
	return comm.Finished(r, c.round(r, &sum))
}

// ExactDot is [ExactSum] of the products x[i]*y[i], each rounded to float64. Each
// rank passes only its own share of the two vectors.
func ExactDot(c *Comm, x, y []float64) float64 {
	t := elem.TypeOf[float64]()
	r := c.enter(kind.ExactDot, t, len(x), nil, comm.NoRoot)
	defer r.Leave()
	needLen("y", len(y), len(x))
	const block = 512 // products, which stay in L1 beside the bins
	var sum exact.Sum
	products, times := values[float64](r, block), kernelOf(combine.Prod[float64])
	sum.AddBlocks(len(x), block, func(lo, hi int) []float64 {
		times.Apply(elem.Bytes(products[:hi-lo]), elem.Bytes(x[lo:hi]), elem.Bytes(y[lo:hi]))
		return products[:hi-lo]
	})
	return comm.Finished(r, c.round(r, &sum))
}

func (c *Comm) round(r *comm.Rank, sum *exact.Sum) float64 {
	words := values[int64](r, len(sum))
	copy(words, sum[:])
	allreduceOwn(c, words, combine.Sum)
	copy(sum[:], words)
	return sum.Round()
}
