package main

import (
	"math"
	"time"
)

// A result is one timing of a job.
type result struct {
	nanoseconds float64 // of the slowest rank
	checksum    float64 // of everything that the ranks read
}

func (r *result) add(rank result) {
	r.nanoseconds, r.checksum = max(r.nanoseconds, rank.nanoseconds), r.checksum+rank.checksum
}

// A worker is one rank of a Go contestant. It is the twin of c/driver.h.
type worker struct {
	job
	rank, size int
	src, dst   []float64
	barrier    func()
	do         func(root int)
}

func newWorker(j job, rank, size int, barrier func()) *worker {
	src, dst := j.lengths(size)
	w := &worker{job: j, rank: rank, size: size, barrier: barrier}
	w.src, w.dst = make([]float64, src, max(src, line)), make([]float64, dst, max(dst, line))
	clear(w.src) // so that its pages are real, and not the kernel's one page of zeros
	return w
}

const line = 8 // elements in a cache line

func (w *worker) measure(count int) result {
	w.steps(count/8 + 2)
	w.barrier()
	start := time.Now()
	sum := w.steps(count)
	took := time.Since(start)
	w.barrier()
	return result{float64(took), sum}
}

// steps rewrites every line of the input before each call, and reads every line
// of the result after it, as a real program would.
func (w *worker) steps(count int) (sum float64) {
	in, out, stride := w.src, w.dst, line
	switch w.call {
	case inPlace, bcast:
		out = w.src
	case halo: // a face touches one line in each row
		stride = w.bytes/8 + 2
		in, out = w.src[1:], w.src[stride-1:]
	}
	root := 0
	for s := range count {
		if !w.still && (w.call != bcast || w.rank == root) {
			rewrite(in, stride, float64(s&63+w.rank))
		}
		w.do(root)
		if !w.still && (w.call != bcast || w.rank != root) && (w.call != reduce || w.rank == root) {
			sum += float64(read(out, stride))
		}
		if root++; w.fixed || root == w.size {
			root = 0
		}
	}
	return sum
}

//go:noinline
func rewrite(x []float64, stride int, v float64) {
	for i := uint(0); i < uint(len(x)); i += uint(stride) {
		x[i] = v
	}
}

//go:noinline
func read(x []float64, stride int) (bits int64) {
	for i := uint(0); i < uint(len(x)); i += uint(stride) {
		bits += int64(math.Float64bits(x[i]) >> 44)
	}
	return bits
}
