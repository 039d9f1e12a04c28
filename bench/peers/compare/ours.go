package main

import (
	"context"
	"runtime"

	"github.com/lockstep/lockstep/bench/peers/harness"

	"github.com/lockstep/lockstep/bench/internal/channels"
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

type contestant = harness.Contestant[job]

// The kinds of contestant, besides the harness's.
const (
	kindStarted     = "started"
	kindBlocking    = "lockstep-blocking"
	kindInPlace     = "lockstep-in-place"
	kindOpenMP      = "openmp"
	kindBare        = "bare"
	kindBareInPlace = "in-place-bare"
	kindAdopting    = "in-place-adopting"
	kindShowingCopy = "in-place-copy"
	kindTuned       = "tuned"
	kindChannels    = "channels"
)

func lockstep(ctx context.Context, team *ranks.Team) contestant {
	c := lockstepWith(ctx, team, harness.Ours, ourCall)
	inOneRun := c.Run
	c.Run = func(j job, count int) (harness.Result, error) {
		if j.call == region {
			return timeRuns(ctx, team, count)
		}
		return inOneRun(j, count)
	}
	return c
}

// timeRuns times whole runs, in each of which the ranks add up their numbers.
func timeRuns(ctx context.Context, team *ranks.Team, count int) (r harness.Result, err error) {
	total := new(struct {
		_   [128]byte
		sum float64
		_   [128]byte
	})
	f := func(c *ranks.Comm) error { //nolint:unparam // Run asks for this signature
		if sum := ranks.AllreduceValue(c, float64(c.Rank()+1), combine.Sum); c.Rank() == 0 {
			total.sum += sum
		}
		return nil
	}
	runs := func(count int) float64 {
		total.sum = 0
		for i := 0; i < count && err == nil; i++ {
			err = team.Run(ctx, f)
		}
		return total.sum
	}
	runs(warmUp(count))
	r = harness.TimeInBatches(count, runs)
	return r, err
}

// blockingBesideWork is our other way of doing the overlap case.
func blockingBesideWork(ctx context.Context, team *ranks.Team) contestant {
	c := lockstepWith(ctx, team, kindBlocking, func(c *ranks.Comm, w *worker) func(int) {
		return func(int) {
			ranks.Allreduce(c, w.dst, w.src, combine.Sum)
			w.work()
		}
	})
	c.Can = func(j job) bool { return j.call == overlap }
	return c
}

func lockstepWith(ctx context.Context, team *ranks.Team, name string, call func(*ranks.Comm, *worker) func(root int)) contestant {
	return contestant{Name: name, Kind: name, Run: func(j job, count int) (harness.Result, error) {
		defer runtime.GC() // now, and not while another is timed
		var all harness.Tally
		err := team.Run(ctx, func(c *ranks.Comm) error {
			w := newWorker(j, c.Rank(), c.Size(), c.Barrier)
			w.do = call(c, w)
			all.Add(w.measure(count))
			return nil
		})
		return all.Result, err
	}}
}

func ourCall(c *ranks.Comm, w *worker) func(root int) {
	src, dst, n := w.src, w.dst, w.bytes/8
	next, prev, peer := (w.rank+1)%w.size, (w.rank+w.size-1)%w.size, w.rank^1
	if peer == w.size {
		peer = topo.NoRank
	}
	ring, shape := haloRing(c), []int{n, n}
	return [...]func(int){
		barrier:   func(int) { c.Barrier() },
		allreduce: func(int) { ranks.Allreduce(c, dst, src, combine.Sum) },
		inPlace:   func(int) { ranks.Allreduce(c, src, src, combine.Sum) },
		reduce:    func(root int) { ranks.Reduce(c, dst, src, combine.Sum, root) },
		bcast:     func(root int) { ranks.Bcast(c, src, root) },
		allgather: func(int) { ranks.Allgather(c, dst, src) },
		alltoall:  func(int) { ranks.Alltoall(c, dst, src) },
		sendrecv:  func(int) { ranks.Sendrecv(c, dst, prev, src, next, 0) },
		pingPong: func(int) {
			if w.rank%2 == 1 {
				ranks.Recv(c, dst, peer, 0)
			}
			if ranks.Send(c, src, peer, 0); w.rank%2 == 0 {
				ranks.Recv(c, dst, peer, 0)
			}
		},
		halo:    func(int) { ranks.ExchangeHalo(ring, src, shape, 1) },
		local:   func(int) { _ = combine.ReduceLocal(src, dst, combine.Sum) },
		overlap: overlapping(c, w),
		value:   func(int) { dst[0] = ranks.AllreduceValue(c, src[0], combine.Sum) },
		empty:   func(int) {},
	}[w.call]
}

func haloRing(c *ranks.Comm) *ranks.Comm {
	grid, _ := topo.NewCart([]int{1, c.Size()}, []bool{false, true})
	return c.Cart(grid)
}

func baseline(n int) contestant {
	return contestant{Name: kindChannels, Kind: kindChannels, Can: func(j job) bool { return j.call <= sendrecv }, Run: func(j job, count int) (harness.Result, error) {
		defer runtime.GC()
		var all harness.Tally
		channels.Run(n, func(p *channels.Peer) {
			w := newWorker(j, p.Rank, n, p.Barrier)
			w.do = [...]func(int){
				barrier:   func(int) { p.Barrier() },
				allreduce: func(int) { p.Reduce(w.dst, w.src, -1) },
				inPlace:   func(int) { p.Reduce(w.src, w.src, -1) },
				reduce:    func(root int) { p.Reduce(w.dst, w.src, root) },
				bcast:     func(root int) { p.Bcast(w.src, root) },
				allgather: func(int) { p.Allgather(w.dst, w.src) },
				alltoall:  func(int) { p.Alltoall(w.dst, w.src) },
				sendrecv:  func(int) { p.Shift(w.dst, w.src) },
			}[j.call]
			all.Add(w.measure(count))
		})
		return all.Result, nil
	}}
}
