//go:build !revision

package main

import (
	"context"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
)

// This file has the calls that older revisions lack.

// newerContestants returns one that starts each collective and waits for it at once, and one that does not copy.
func newerContestants(ctx context.Context, team *ranks.Team) []contestant {
	twin := lockstepWith(ctx, team, kindStarted, func(c *ranks.Comm, w *worker) func(root int) {
		src, dst, ring, shape := w.src, w.dst, haloRing(c), []int{w.bytes / 8, w.bytes / 8}
		return [...]func(int){
			barrier:   func(int) { c.Ibarrier().Wait() },
			allreduce: func(int) { ranks.Iallreduce(c, dst, src, combine.Sum).Wait() },
			inPlace:   func(int) { ranks.Iallreduce(c, src, src, combine.Sum).Wait() },
			bcast:     func(root int) { ranks.Ibcast(c, src, root).Wait() },
			allgather: func(int) { ranks.Iallgather(c, dst, src).Wait() },
			alltoall:  func(int) { ranks.Ialltoall(c, dst, src).Wait() },
			halo:      func(int) { ranks.IexchangeHalo(ring, src, shape, 1).Wait() },
		}[w.call]
	})
	twin.Can = func(j job) bool { return j.call == halo || j.inGrid() && j.call != reduce && j.call != sendrecv }
	return []contestant{twin, readingInPlace(ctx, team)}
}

// overlapping returns an Allreduce that is hidden behind the worker's work.
func overlapping(c *ranks.Comm, w *worker) func(root int) {
	return func(int) {
		r := ranks.Iallreduce(c, w.dst, w.src, combine.Sum)
		w.work()
		r.Wait()
	}
}
