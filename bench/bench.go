// Package bench times code that runs on ranks, with go test -bench.
//
// Its own benchmarks cover lockstep's kernels and calls, beside the same jobs
// done with plain goroutines and channels. Their names are key=value pairs, so
// benchstat can pivot them:
//
//	go test -run '^$' -bench Collective -count 6 ./bench | benchstat -col /impl -
package bench

import (
	"sync"
	"testing"
	"time"

	"github.com/lockstep/lockstep/bench/internal/cores"
	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/ranks"
)

// Run times b.N steps on n ranks, or on one for each core if n is 0, and fails b
// if the run fails. Each rank calls setup once, untimed, and then the step that
// it returned, b.N times. The time is that of the slowest rank.
//
// Between the two, the ranks spin for 8 ms, since a core that has just woken is
// slow. That calls no step, so it does not warm the step's own data.
//
// The metric ns/crossing is the time that a bare cache line takes between ranks
// 0 and 1: the mean of one measurement before the steps and one after. If it
// differs between two results, the cores have moved. It is left out unless those
// two ranks ran at once.
//
// A profile, from [ranks.WithProfile], counts the steps alone. It sums them over
// all the values of b.N that package testing tries.
func Run(b *testing.B, n int, setup func(*ranks.Comm) (step func()), opts ...ranks.Option) {
	b.Helper()
	var before, after cores.Line
	setupEnded := sync.OnceValue(time.Now)
	err := ranks.Run(b.Context(), n, func(c *ranks.Comm) error {
		step := setup(c)
		c.Barrier()
		cores.WarmUp(setupEnded())
		first := before.Crossing(c.Rank())
		if c.Barrier(); c.Rank() == 0 {
			b.ResetTimer()
			b.StartTimer()
		}
		c.Barrier()
		(*comm.Comm)(c).Self().ProfileOnly(func() {
			for range b.N {
				step()
			}
		})
		if c.Barrier(); c.Rank() == 0 {
			b.StopTimer()
		}
		if last := after.Crossing(c.Rank()); c.Rank() == 0 && first > 0 && last > 0 {
			b.ReportMetric((first+last)/2, "ns/crossing")
		}
		return nil
	}, opts...)
	if err != nil {
		b.Fatal(err)
	}
}
