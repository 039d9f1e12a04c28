// Package bench times code that runs on ranks, with go test -bench.
//
// Its own benchmarks cover lockstep's kernels and calls, beside the same jobs
// done with plain goroutines and channels. Their names are key=value pairs, so
// benchstat can pivot them:
//
//	go test -run '^$' -bench Collective -count 6 ./bench | benchstat -col /impl -
package bench

import (
	"testing"

	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/ranks"
)

// Run times b.N steps on n ranks, or on one for each core if n is 0, and fails b
// if the run fails. Each rank calls setup once, untimed, and then the step that
// it returned, b.N times. The time is that of the slowest rank.
//
// A profile, from [ranks.WithProfile], counts the steps alone. It sums them over
// all the values of b.N that package testing tries.
func Run(b *testing.B, n int, setup func(*ranks.Comm) (step func()), opts ...ranks.Option) {
	b.Helper()
	err := ranks.Run(b.Context(), n, func(c *ranks.Comm) error {
		step := setup(c)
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
		return nil
	}, opts...)
	if err != nil {
		b.Fatal(err)
	}
}
