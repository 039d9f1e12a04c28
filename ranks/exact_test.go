package ranks_test

import (
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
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

func TestSeveralExactSumsEqualBigFloat(t *testing.T) {
	for _, n := range []int{1, 2, 3, 7, 16} {
		for _, count := range []int{0, 1, 23, 1100} { // 23 short sums are as long as one wide one
			r := rand.New(rand.NewPCG(uint64(n), uint64(count)))
			draw := func(i int) []float64 {
				return tabulate(i%40, func(int) float64 { return math.Ldexp(r.NormFloat64(), r.IntN(1+i%23/22*400)) })
			}
			xs, ys := tabulate(count, draw), tabulate(count, draw)
			sums := tabulate(count, func(i int) float64 { return trueSum(xs[i]) })
			dots := tabulate(count, func(i int) float64 {
				return trueSum(tabulate(len(xs[i]), func(j int) float64 { return xs[i][j] * ys[i][j] }))
			})
			run(t, n, func(c *ranks.Comm) {
				share := func(all [][]float64) [][]float64 {
					return tabulate(count, func(i int) []float64 {
						lo, hi := c.Block(len(all[i]))
						return all[i][lo:hi]
					})
				}
				dst := make([]float64, count)
				for range 2 { // the second time is replayed
					ranks.ExactSums(c, dst, share(xs))
					check(slices.Equal(dst, sums), "%d sums: got %v, want %v", count, dst, sums)
					ranks.ExactDots(c, dst, share(xs), share(ys))
					check(slices.Equal(dst, dots), "%d dots: got %v, want %v", count, dst, dots)
				}
			})
		}
	}
}

func TestExactSumsMayOverwriteTheirInput(t *testing.T) {
	const count = 1500
	run(t, 3, func(c *ranks.Comm) {
		x := tabulate(count, func(i int) float64 { return float64(i) })
		ranks.ExactSums(c, x, tabulate(count, func(i int) []float64 { return x[count-1-i:][:1] }))
		check(slices.Equal(x, tabulate(count, func(i int) float64 { return float64(3 * (count - 1 - i)) })), "got %v", x)
	})
}

func TestBadExactSumsNameTheValueAndWriteNothing(t *testing.T) {
	vectors := func(lengths ...int) [][]float64 {
		return tabulate(len(lengths), func(i int) []float64 { return slices.Repeat([]float64{1}, lengths[i]) })
	}
	for _, bad := range []struct {
		count  int
		xs, ys [][]float64
		want   error
		text   string
	}{
		{2, vectors(1), vectors(1, 1), ranks.ErrArgument, "xs has 1 element, and needs 2"},
		{2, vectors(1, 1), nil, ranks.ErrArgument, "ys has 0 elements, and needs 2"},
		{2, vectors(1, 5), vectors(1, 4), ranks.ErrArgument, "ys[1] has 4 elements, and needs 5"},
		{0, nil, nil, ranks.ErrMismatch, "ExactDots"},
		{3, vectors(1, 1, 1), vectors(1, 1, 1), ranks.ErrMismatch, "ExactDots"},
	} {
		dst := make([]float64, 9)
		err := ranks.Run(t.Context(), 3, func(c *ranks.Comm) error {
			if own := dst[3*c.Rank():]; c.Rank() == 1 {
				ranks.ExactDots(c, own[:bad.count], bad.xs, bad.ys)
			} else {
				ranks.ExactDots(c, own[:2], vectors(1, 2), vectors(1, 2))
			}
			return nil
		})
		if !errors.Is(err, bad.want) || !strings.Contains(err.Error(), bad.text) || !strings.Contains(err.Error(), "rank 1") || slices.Max(dst) != 0 {
			t.Errorf("got %v and %v, want %v with %q", dst, err, bad.want, bad.text)
		}
	}
	err := try(t, 1, func(c *ranks.Comm) { ranks.ExactSums(c, make([]float64, 2), vectors(1, 1, 1)) })
	wantError(t, err, ranks.ErrArgument, "ExactSums|xs has 3 elements, and needs 2")
}
