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
	budget int // on amd64
	length int // of dst and of src
	do     func(c *ranks.Comm, dst, src []float64)
}

// The lengths keep clear of the thresholds that depend on the size of the L1, so that
// a call takes the same form with 32 KiB of it as with 48.
var calls = []call{
	{"nothing", 0, 0, func(*ranks.Comm, []float64, []float64) {}},
	{"Barrier", 220, 0, func(c *ranks.Comm, _, _ []float64) { c.Barrier() }},
	{"AllreduceValue", 300, 0, func(c *ranks.Comm, _, _ []float64) { ranks.AllreduceValue(c, 1.5, combine.Sum) }},
	{"Allreduce, 8 B", 365, 1, allreduce},
	{"BcastValue", 305, 0, func(c *ranks.Comm, _, _ []float64) { ranks.BcastValue(c, 1.5, 1) }},
	{"Ibarrier and Wait", 500, 0, func(c *ranks.Comm, _, _ []float64) { c.Ibarrier().Wait() }},
	{"Iallreduce and Wait, 8 B", 610, 1, iallreduce},
	{"Allreduce, 256 B", 710, 32, allreduce},
	{"Iallreduce and Wait, 256 B", 1165, 32, iallreduce},
	{"Bcast, 256 B", 560, 32, func(c *ranks.Comm, dst, _ []float64) { ranks.Bcast(c, dst, 1) }},
	{"Allgather, 8 B", 420, 2, func(c *ranks.Comm, dst, src []float64) { ranks.Allgather(c, dst, src[:1]) }},
	{"Alltoall, 8 B", 420, 2, func(c *ranks.Comm, dst, src []float64) { ranks.Alltoall(c, dst, src) }},
	{"ExchangeHalo, 8 B", 1050, 3, func(c *ranks.Comm, dst, _ []float64) { ranks.ExchangeHalo(c, dst, []int{1}, 1) }},
	{"Ibcast and Wait, 8 KiB", 2350, 1024, func(c *ranks.Comm, dst, _ []float64) { ranks.Ibcast(c, dst, 1).Wait() }},
	{"Ibcast and Wait, 16 KiB", 1710, 2048, func(c *ranks.Comm, dst, _ []float64) { ranks.Ibcast(c, dst, 1).Wait() }},
	{"Bcast, 8 KiB", 1330, 1024, func(c *ranks.Comm, dst, _ []float64) { ranks.Bcast(c, dst, 1) }},
	{"Borrow, 8 B", 470, 1, borrow},
	{"Sendrecv, 8 B", 465, 1, sendrecv},
	{"Sendrecv, 256 B", 1040, 32, sendrecv},
	{"Sendrecv, 64 KiB", 9000, 8192, sendrecv},
	{"Send and Recv, 1 KiB", 1570, 128, sendThenRecv},
	{"Isend and Irecv, 1 KiB", 2450, 128, isendAndIrecv},
	{"Isend and Irecv, 104 B", 2150, 13, isendAndIrecv},
	{"Gatherv, 104 B", 2120, 26, func(c *ranks.Comm, dst, src []float64) { ranks.Gatherv(c, dst[:0], src[:13], nil, 0) }},
	{"IexchangeHalo and Wait, 8 B", 1710, 3, func(c *ranks.Comm, dst, _ []float64) { ranks.IexchangeHalo(c, dst, []int{1}, 1).Wait() }},
	{"AllreduceParts, 3 of 8 B", 1540, 3, func(c *ranks.Comm, dst, src []float64) {
		ranks.AllreduceParts(c, dst[:1], [][]float64{src[:1], src[1:2], src[2:]}, combine.Sum)
	}},
	{"Allreduce, 8 KiB", 1840, 1024, allreduce},
	{"Allreduce, 64 KiB", 9100, 8192, allreduce},
	{"Bcast, 64 KiB", 4180, 8192, func(c *ranks.Comm, dst, _ []float64) { ranks.Bcast(c, dst, 1) }},
	{"Reduce, 1 KiB", 710, 128, func(c *ranks.Comm, dst, src []float64) { ranks.Reduce(c, dst, src, combine.Sum, 0) }},
	{"Scan, 1 KiB", 1060, 128, func(c *ranks.Comm, dst, src []float64) { ranks.Scan(c, dst, src, combine.Sum) }},
	{"ReduceScatter, 1 KiB", 2800, 256, func(c *ranks.Comm, dst, src []float64) { ranks.ReduceScatter(c, dst[:128], src, combine.Sum) }},
	{"Gather, 1 KiB", 1100, 256, func(c *ranks.Comm, dst, src []float64) { ranks.Gather(c, dst, src[:128], 0) }},
	{"Scatter, 1 KiB", 1040, 256, func(c *ranks.Comm, dst, src []float64) { ranks.Scatter(c, dst[:128], src, 0) }},
	{"Allgather, 1 KiB", 1150, 256, func(c *ranks.Comm, dst, src []float64) { ranks.Allgather(c, dst, src[:128]) }},
	{"Allgatherv, 1 KiB", 2740, 256, func(c *ranks.Comm, dst, src []float64) { ranks.Allgatherv(c, dst[:0], src[:128], nil) }},
	{"Alltoall, 32 KiB", 7600, 8192, func(c *ranks.Comm, dst, src []float64) { ranks.Alltoall(c, dst, src) }},
	{"Borrow, 64 KiB", 820, 8192, borrow},
	{"For, 2 indices", 1090, 0, func(c *ranks.Comm, _, _ []float64) { c.For(2, 1, func(int, int) {}) }},
	{"ExactSum, 256 B", 2150, 32, func(c *ranks.Comm, _, src []float64) { ranks.ExactSum(c, src) }},
}

func allreduce(c *ranks.Comm, dst, src []float64)  { ranks.Allreduce(c, dst, src, combine.Sum) }
func iallreduce(c *ranks.Comm, dst, src []float64) { ranks.Iallreduce(c, dst, src, combine.Sum).Wait() }

func borrow(c *ranks.Comm, dst, src []float64) {
	ranks.Borrow(c, src, func(l ranks.Loan[float64]) { dst[0] = l.From(1)[0] })
}

func sendrecv(c *ranks.Comm, dst, src []float64) {
	ranks.Sendrecv(c, dst, 1-c.Rank(), src, 1-c.Rank(), 0)
}

func sendThenRecv(c *ranks.Comm, dst, src []float64) {
	ranks.Send(c, src, 1-c.Rank(), 0)
	ranks.Recv(c, dst, 1-c.Rank(), 0)
}

func isendAndIrecv(c *ranks.Comm, dst, src []float64) {
	ranks.WaitAll(ranks.Irecv(c, dst, 1-c.Rank(), 0), ranks.Isend(c, src, 1-c.Rank(), 0))
}

const samples = 3

// samePaths is the environment that gives the traced copy the same paths and loops on every x86 with AVX2, so that
// one budget serves them all. The sizes are a Zen 3's. Without ERMS, Go copies on Intel's CPUs as it does on AMD's.
var samePaths = []string{
	"LOCKSTEP_TUNE=zen3,stage=8192,tile=8192,partial=131072,pairstage=262144,pairfold=32768,messagestage=524288,borrow=8192,pairborrow=16384," +
		"pushpiece=524288,stream=33554432,copyin=524288,ownupto=8192",
	"LOCKSTEP_ISA=avx2", "GODEBUG=cpu.erms=off",
}

// play makes each call so many times between marks, on rank 0.
func play(calls []call) error {
	wait.ProcessCompany.Decree(false) // the tracer is company, but the peer must go on spinning
	pid := os.Getpid()
	var peerIsAt atomic.Int64
	return ranks.Run(context.Background(), 2, func(c *ranks.Comm) error {
		sample := int64(0)
		for _, call := range calls {
			dst, src := make([]float64, call.length), make([]float64, call.length)
			for range samples {
				for range 1001 { // until the ticker has slowed to its steady rate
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
