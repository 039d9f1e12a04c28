package bench_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
)

// A yardstick runs a loop's body on the rank's Block of n, and returns the time that For should take.
type yardstick func(c *ranks.Comm, n int, body func(lo, hi int)) time.Duration

// idealTime is the ranks' mean, with no waiting in it.
func idealTime(c *ranks.Comm, n int, body func(lo, hi int)) time.Duration {
	start := time.Now()
	body(c.Block(n))
	return ranks.AllreduceValue(c, time.Since(start), combine.Sum) / time.Duration(c.Size())
}

// blockTime lasts until a Barrier.
func blockTime(c *ranks.Comm, n int, body func(lo, hi int)) time.Duration {
	start := time.Now()
	body(c.Block(n))
	c.Barrier()
	return time.Since(start)
}

// BenchmarkFor times For, with a grain of 0, by turns with its yardstick, so that both see
// the same machine. It reports the median of their ratios. Each case's size is the ideal
// time of one loop, on a rank for each core.
func BenchmarkFor(b *testing.B) {
	for _, load := range []struct {
		name, unit string
		yardstick  yardstick
		weight     func(x float64) float64 // of the index that is so far through the loop, with a mean of 1
	}{
		{"even", "x-Block", blockTime, func(float64) float64 { return 1 }},
		{"triangle", "x-ideal", idealTime, func(x float64) float64 { return 2 * x }},
		{"heavy-first-tenth", "x-ideal", idealTime, heavyTenth(0)},
		{"heavy-inner-tenth", "x-ideal", idealTime, heavyTenth(0.33)},
		{"heavy-last-tenth", "x-ideal", idealTime, heavyTenth(0.9)},
	} {
		for _, size := range []time.Duration{50 * time.Microsecond, 100 * time.Microsecond, time.Millisecond} {
			b.Run(fmt.Sprintf("work=%s/size=%dus", load.name, size.Microseconds()), func(b *testing.B) {
				ratio, each := raceFor(b, size, load.weight, load.yardstick)
				b.ReportMetric(float64(each), "ns/op")
				b.ReportMetric(ratio, load.unit)
			})
		}
	}
}

// heavyTenth puts 82% of the work in one tenth of the loop.
func heavyTenth(from float64) func(float64) float64 {
	return func(x float64) float64 {
		if from <= x && x < from+0.1 {
			return 8.2
		}
		return 0.2
	}
}

// costFor returns the length of a chain of which so many take d. Short chains overlap in the
// CPU, so it corrects the figure for one long chain by timing them.
func costFor(d time.Duration, chains int) float64 {
	cost := float64(d) / float64(chains) / perUnit()
	for range 4 {
		times := make([]time.Duration, 21)
		for i := range times {
			start := time.Now()
			for range chains {
				chain(int(cost))
			}
			times[i] = time.Since(start)
		}
		cost *= float64(d) / float64(slices.Min(times))
	}
	return cost
}

// raceFor returns the medians, on rank 0, of For's time over the yardstick's and of For's time.
func raceFor(b *testing.B, size time.Duration, weight func(float64) float64, yardstick yardstick) (float64, time.Duration) {
	const indicesEach, warmUp = 1000, 8 * time.Millisecond
	mean := costFor(size, indicesEach)
	ratios, times := make([]float64, 0, b.N), make([]time.Duration, 0, b.N)
	must(b, ranks.Run(b.Context(), 0, func(c *ranks.Comm) error {
		costs := make([]int, indicesEach*c.Size())
		for i := range costs {
			costs[i] = int(mean * weight(float64(i)/float64(len(costs))))
		}
		body := func(lo, hi int) {
			for _, cost := range costs[lo:hi] {
				chain(cost)
			}
		}
		for round := -int(warmUp / size); round < b.N; round++ {
			c.Barrier()
			want := yardstick(c, len(costs), body)
			c.Barrier()
			start := time.Now()
			c.For(len(costs), 0, body)
			got := time.Since(start)
			if c.Rank() == 0 && round >= 0 {
				ratios, times = append(ratios, float64(got)/float64(want)), append(times, got)
			}
		}
		return nil
	}))
	slices.Sort(ratios)
	slices.Sort(times)
	return ratios[b.N/2], times[b.N/2]
}
