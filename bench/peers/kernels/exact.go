package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
)

// exactData gives element i of each kind of data.
var exactData = map[string]func(r *rand.Rand, i int) float64{
	"ordinary":   func(r *rand.Rand, _ int) float64 { return r.NormFloat64() },
	"30-decades": func(r *rand.Rand, _ int) float64 { return r.NormFloat64() * math.Pow(10, 30*r.Float64()-15) },
	"all-exponents": func(r *rand.Rand, _ int) float64 {
		return math.Ldexp(2*r.Float64()-1, r.IntN(2098)-1074)
	},
	"subnormal":  func(r *rand.Rand, _ int) float64 { return r.NormFloat64() * 0x1p-1040 },
	"some-NaN":   sprinkled(math.NaN()),
	"some-Inf":   sprinkled(math.Inf(1)),
	"zeros":      func(*rand.Rand, int) float64 { return 0 },
	"half-zeros": func(r *rand.Rand, _ int) float64 { return r.NormFloat64() * float64(r.IntN(2)) },
	// The scale changes every 1,000 values, by hundreds of binades up or down.
	"jumping": func(r *rand.Rand, i int) float64 { return math.Ldexp(r.NormFloat64(), i/1000*733%1800-900) },
}

func sprinkled(special float64) func(*rand.Rand, int) float64 {
	return func(r *rand.Rand, _ int) float64 {
		if r.IntN(500) == 0 {
			return special
		}
		return r.NormFloat64()
	}
}

func exactGroups(ctx context.Context, earlier *revision) (groups []group) {
	for _, g := range []struct {
		name, about string
		ranks       int
		data        []string
		lengths     []int
	}{
		{"exact", "Ordinary data, in cache.", 1, []string{"ordinary"}, []int{8192, 20_000, 65_536}},
		{"exact-spread", "Data spread over 30 decades, in cache.", 1, []string{"30-decades"}, []int{8192, 20_000, 65_536}},
		{"exact-hard", "Hard data, in cache.", 1,
			[]string{"all-exponents", "subnormal", "some-NaN", "some-Inf", "zeros", "half-zeros", "jumping"}, []int{20_000}},
		{"exact-memory", "Beyond the caches.", 1, []string{"ordinary", "30-decades"}, []int{8 << 20}},
		{"exact-short", "Short sums.", 1, []string{"ordinary"}, []int{8, 64, 200, 512, 1000}},
		{"exact-two", "Short sums on each of two ranks. The plain loop ends with AllreduceValue.", 2, []string{"ordinary"}, []int{64, 512}},
	} {
		var races []race
		for _, data := range g.data {
			for _, n := range g.lengths {
				for _, call := range []string{"ExactSum", "ExactDot"} {
					c := exactCase{call, data, n, g.ranks}
					races = append(races, race{c.String(), n, func() (lineUp, error) { return c.lineUp(ctx, earlier) }})
				}
			}
		}
		groups = append(groups, group{g.name, g.about, races, 8 * time.Millisecond})
	}
	return groups
}

// An exactCase says enough for another process to make the same operands.
type exactCase struct {
	call, data string
	n, ranks   int // n values on each rank
}

func (c exactCase) String() string { return fmt.Sprintf("%s/%s/%d", c.call, c.data, c.n) }

// An exactJob is a case with the operands of all its ranks. A sum has no y.
type exactJob struct {
	exactCase
	x, y []float64
}

func (c exactCase) job() exactJob {
	j, i := exactJob{exactCase: c}, -1
	j.x = draw(c.n*c.ranks, 1, func(r *rand.Rand) float64 { i++; return exactData[c.data](r, i) })
	if c.call == "ExactDot" { // factors a little under 1, so that the products are of the same kind as x
		j.y = draw(len(j.x), 2, func(r *rand.Rand) float64 { return 1 - r.Float64()/2 })
	}
	return j
}

// A summer is what a rank does with its share of x and y.
type summer func(c *ranks.Comm, x, y []float64) float64

func exactly(c *ranks.Comm, x, y []float64) float64 {
	if y == nil {
		return ranks.ExactSum(c, x)
	}
	return ranks.ExactDot(c, x, y)
}

func plainly(c *ranks.Comm, x, y []float64) (sum float64) {
	if y == nil {
		for _, v := range x {
			sum += v
		}
	} else {
		y = y[:len(x)]
		for i, v := range x {
			sum += v * y[i]
		}
	}
	if c.Size() > 1 {
		return ranks.AllreduceValue(c, sum, combine.Sum)
	}
	return sum
}

// time returns rank 0's fastest pass, and its answer.
func (j exactJob) time(ctx context.Context, f summer, count, passes int) (best time.Duration, answer float64, err error) {
	err = ranks.Run(ctx, j.ranks, func(c *ranks.Comm) error {
		lo, hi := c.Block(len(j.x))
		x, y, sum := j.x[lo:hi], j.y, 0.0
		if y != nil {
			y = y[lo:hi]
		}
		elapsed := fastest(count, passes, func(count int) {
			for range count {
				sum = f(c, x, y)
			}
		})
		if c.Rank() == 0 {
			best, answer = elapsed, sum
		}
		return nil
	})
	return best, answer, err
}

func (c exactCase) lineUp(ctx context.Context, earlier *revision) (lineUp, error) {
	j := c.job()
	_, want, err := j.time(ctx, exactly, 1, 1)
	if err != nil {
		return lineUp{}, err
	}
	enter := func(name string, f summer, tolerance float64) entrant {
		return entrant{name, func(count, passes int) (time.Duration, error) {
			elapsed, got, err := j.time(ctx, f, count, passes)
			if err == nil && (math.Abs(got-want) > tolerance || math.IsNaN(want) && !math.IsNaN(got)) {
				err = fmt.Errorf("the sum is %v, and ours is %v", got, want)
			}
			return elapsed, err
		}}
	}
	entrants := []entrant{enter(ours, exactly, 0), enter(plainLoop, plainly, j.roundingBound())}
	if earlier.name != "" {
		entrants = append(entrants, earlier.entrant(ctx, c, want))
	}
	return lineUp{entrants: entrants}, nil
}

// roundingBound is more than a plain loop can lose.
func (j exactJob) roundingBound() (bound float64) {
	for _, v := range j.x {
		bound += math.Abs(v)
	}
	return float64(len(j.x)) * (bound*0x1p-52 + math.SmallestNonzeroFloat64)
}
