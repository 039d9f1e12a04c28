package main

import (
	"runtime"
	"slices"
	"sync"
	"time"
)

// This file times what an Allreduce adds to a microsecond of work. The work is one
// dependent chain through all the steps, and c/driver.h has its twin.

//go:noinline
func chain(x uint64, links int) uint64 {
	for range links {
		x = x*x + 3
	}
	return x
}

// linksInAMicrosecond is that chain's length.
var linksInAMicrosecond = sync.OnceValue(func() int {
	const links = 100_000
	times := make([]time.Duration, 101)
	for i := range times {
		start := time.Now()
		runtime.KeepAlive(chain(uint64(i), links))
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return int(links * time.Microsecond / times[len(times)/2])
})

func (w *worker) work() { w.link = chain(w.link, w.links) }

// stepsInABatch is short enough that the machine's speed is the same for two batches.
const stepsInABatch = 100

// measureAdded times batches of steps with the call and without it, in turn. It
// returns the median difference, scaled up to count steps.
func (w *worker) measureAdded(count int) (r result) {
	with, without := w.do, func(int) { w.work() }
	batch := func(do func(int)) (time.Duration, float64) {
		w.do = do
		w.barrier()
		start := time.Now()
		sum := w.steps(stepsInABatch)
		w.barrier() // so that the slowest rank counts, with the call and without it
		return time.Since(start), sum
	}
	added := make([]time.Duration, count/stepsInABatch+1)
	for i := range added {
		added[i], r.checksum = batch(with)
		alone, _ := batch(without)
		added[i] -= alone
	}
	slices.Sort(added)
	r.nanoseconds = max(1, float64(added[len(added)/2])/stepsInABatch) * float64(count)
	return r
}
