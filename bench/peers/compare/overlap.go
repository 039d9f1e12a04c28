package main

import (
	"slices"
	"time"

	"github.com/lockstep/lockstep/bench/peers/harness"
)

// This file times what an Allreduce adds to a microsecond of work. The work is one
// dependent chain through all the steps, and harness/c/driver.h has its twin.

func (w *worker) work() { w.link = harness.Chain(w.link, w.links) }

// stepsInABatch is short enough that the machine's speed is the same for two batches.
const stepsInABatch = 100

// measureAdded times batches of steps with the call and without it, in turn. It
// returns the median difference, scaled up to count steps.
func (w *worker) measureAdded(count int) (r harness.Result) {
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
		added[i], r.Checksum = batch(with)
		alone, _ := batch(without)
		added[i] -= alone
	}
	slices.Sort(added)
	r.Nanoseconds = max(1, float64(added[len(added)/2])/stepsInABatch) * float64(count)
	return r
}
