package ranks

import (
	"github.com/lockstep/lockstep/combine"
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
	defer c.enter(callExactSum, elem.TypeOf[float64](), len(x), nil, noRoot).leave()
	var sum exact.Sum
	sum.Add(x)
	return finished(c.self, c.round(&sum))
}

// ExactDot is [ExactSum] of the products x[i]*y[i], each rounded to float64. Each
// rank passes only its own share of the two vectors.
func ExactDot(c *Comm, x, y []float64) float64 {
	t := elem.TypeOf[float64]()
	defer c.enter(callExactDot, t, len(x), nil, noRoot).leave()
	needLen("y", len(y), len(x))
	const block = 512 // products, which stay in L1 beside the bins
	var sum exact.Sum
	products, times := values[float64](c.self, block), kernelOf(combine.Prod[float64])
	sum.AddBlocks(len(x), block, func(lo, hi int) []float64 {
		times.Apply(elem.Bytes(products[:hi-lo]), elem.Bytes(x[lo:hi]), elem.Bytes(y[lo:hi]))
		return products[:hi-lo]
	})
	return finished(c.self, c.round(&sum))
}

func (c *Comm) round(sum *exact.Sum) float64 {
	words := values[int64](c.self, len(sum))
	copy(words, sum[:])
	allreduceOwn(c, words, combine.Sum)
	copy(sum[:], words)
	return sum.Round()
}
