package ranks_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/ranks"
)

func trueSum(x []float64) float64 {
	sum := new(big.Float).SetPrec(2300)
	for _, v := range x {
		sum.Add(sum, big.NewFloat(v))
	}
	rounded, _ := sum.Float64()
	return rounded
}

func checkExact(t *testing.T, x []float64, want float64) {
	t.Helper()
	halves, twos := tabulate(len(x), func(i int) float64 { return x[i] / 2 }), slices.Repeat([]float64{2}, len(x))
	halvable := !slices.ContainsFunc(x, func(v float64) bool { return v/2*2 != v })
	for _, n := range []int{1, 3} {
		run(t, n, func(c *ranks.Comm) {
			lo, hi := c.Block(len(x))
			results := []float64{ranks.ExactSum(c, x[lo:hi])}
			if halvable {
				results = append(results, ranks.ExactDot(c, halves[lo:hi], twos[lo:hi]))
			}
			for _, got := range results {
				check(math.Float64bits(got) == math.Float64bits(want) || math.IsNaN(got) && math.IsNaN(want),
					"%d values from %v: got %v, want %v", len(x), x[:min(4, len(x))], got, want)
			}
		})
	}
}

func TestExactSumFollowsIEEEAtTheEdges(t *testing.T) {
	inf, huge, tiny, minusZero := math.Inf(1), math.MaxFloat64, math.SmallestNonzeroFloat64, math.Copysign(0, -1)
	checkExact(t, nil, 0)
	for _, c := range []struct {
		x    []float64
		want float64
	}{
		{[]float64{minusZero}, minusZero}, {[]float64{minusZero, 0}, 0}, {[]float64{-1, 1}, 0},
		{[]float64{1, math.NaN()}, math.NaN()}, {[]float64{inf, -inf}, math.NaN()}, {[]float64{-inf, huge, huge}, -inf},
		{[]float64{huge, huge, -huge}, huge}, {[]float64{huge, 0x1p970}, inf}, {[]float64{huge, 0x1p970, -tiny}, huge}, {[]float64{-huge, -huge}, -inf},
		{[]float64{tiny, tiny, -0x1p-1022}, 2*tiny - 0x1p-1022},
		{[]float64{1, 0x1p-53}, 1}, {[]float64{1, 0x1p-53, tiny}, 1 + 0x1p-52}, {[]float64{-1 - 0x1p-52, -0x1p-53}, -1 - 0x1p-51},
	} {
		checkExact(t, c.x, c.want)
		checkExact(t, append(slices.Repeat([]float64{minusZero}, 4000), c.x...), c.want) // long enough for the bins
	}
	checkExact(t, slices.Repeat([]float64{inf}, 4096), inf) // whose bin would wrap to zero
}

func TestExactSumEqualsBigFloat(t *testing.T) {
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 0))
		spread, centre := []int{1, 60, 2100}[seed%3], r.IntN(2000)-1074
		x := tabulate([]int{2, 9, 999, 7000}[seed%4], func(int) float64 {
			return math.Ldexp(r.Float64()-float64(seed%5)/4, min(1020, centre+r.IntN(spread)-spread/2))
		})
		if seed%7 == 0 { // nearly everything cancels
			x = append(x, tabulate(len(x)-1, func(i int) float64 { return -x[i] })...)
		}
		if want := trueSum(x); want != 0 {
			checkExact(t, x, want)
		}
	}
}
