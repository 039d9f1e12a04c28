//go:build linux

package main

import (
	"context"
	"os"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/wait"
	"github.com/lockstep/lockstep/ranks"
)

type call struct {
	name   string
	budget int // on amd64, or 0 if it has none
	length int // of dst and of src
	do     func(c *ranks.Comm, dst, src []float64)
}

var calls = []call{
	{"nothing", 0, 0, func(*ranks.Comm, []float64, []float64) {}},
	{"Barrier", 220, 0, func(c *ranks.Comm, _, _ []float64) { c.Barrier() }},
	{"AllreduceValue", 300, 0, func(c *ranks.Comm, _, _ []float64) { ranks.AllreduceValue(c, 1.5, combine.Sum) }},
	{"Allreduce, 8 B", 350, 1, allreduce},
	{"BcastValue", 0, 0, func(c *ranks.Comm, _, _ []float64) { ranks.BcastValue(c, 1.5, 1) }},
	{"Ibarrier and Wait", 0, 0, func(c *ranks.Comm, _, _ []float64) { c.Ibarrier().Wait() }},
	{"Iallreduce and Wait, 8 B", 0, 1, iallreduce},
	{"Allreduce, 256 B", 0, 32, allreduce},
	{"Iallreduce and Wait, 256 B", 0, 32, iallreduce},
	{"Bcast, 256 B", 0, 32, func(c *ranks.Comm, dst, _ []float64) { ranks.Bcast(c, dst, 1) }},
	{"Allgather, 8 B", 0, 2, func(c *ranks.Comm, dst, src []float64) { ranks.Allgather(c, dst, src[:1]) }},
	{"Alltoall, 8 B", 0, 2, func(c *ranks.Comm, dst, src []float64) { ranks.Alltoall(c, dst, src) }},
	{"ExchangeHalo, 8 B", 0, 3, func(c *ranks.Comm, dst, _ []float64) { ranks.ExchangeHalo(c, dst, []int{1}, 1) }},
	{"Ibcast and Wait, 8 KiB", 0, 1024, func(c *ranks.Comm, dst, _ []float64) { ranks.Ibcast(c, dst, 1).Wait() }},
	{"Ibcast and Wait, 16 KiB", 0, 2048, func(c *ranks.Comm, dst, _ []float64) { ranks.Ibcast(c, dst, 1).Wait() }},
	{"Bcast, 8 KiB", 0, 1024, func(c *ranks.Comm, dst, _ []float64) { ranks.Bcast(c, dst, 1) }},
	{"Borrow, 8 B", 0, 1, borrow},
	{"Sendrecv, 8 B", 450, 1, sendrecv},
	{"Sendrecv, 256 B", 0, 32, sendrecv},
}

func allreduce(c *ranks.Comm, dst, src []float64)  { ranks.Allreduce(c, dst, src, combine.Sum) }
func iallreduce(c *ranks.Comm, dst, src []float64) { ranks.Iallreduce(c, dst, src, combine.Sum).Wait() }

func borrow(c *ranks.Comm, dst, src []float64) {
	ranks.Borrow(c, src, func(l ranks.Loan[float64]) { dst[0] = l.From(1)[0] })
}

func sendrecv(c *ranks.Comm, dst, src []float64) {
	ranks.Sendrecv(c, dst, 1-c.Rank(), src, 1-c.Rank(), 0)
}

const samples = 3

// play makes each call so many times between marks, on rank 0.
func play(calls []call) error {
	wait.ProcessCompany.Decree(false) // the tracer is company, but the peer must go on spinning
	wait.FarFrom = time.Hour          // to a traced rank, every peer would seem far
	pid := os.Getpid()
	var peerIsAt atomic.Int64
	return ranks.Run(context.Background(), 2, func(c *ranks.Comm) error {
		sample := int64(0)
		for _, call := range calls {
			dst, src := make([]float64, call.length), make([]float64, call.length)
			for range samples {
				for range 1001 { // until the pulse has slowed to its steady rate
					call.do(c, dst, src)
				}
				sample++
				if c.Rank() == 1 {
					peerIsAt.Store(sample)
					call.do(c, dst, src)
				} else {
					for peerIsAt.Load() < sample {
					}
					time.Sleep(time.Millisecond)
					mark(pid)
					call.do(c, dst, src)
					mark(pid)
				}
				c.Barrier()
			}
		}
		return nil
	}, ranks.WithSpin(time.Second))
}
