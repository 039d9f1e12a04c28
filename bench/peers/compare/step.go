package main

import (
	"math"
	"slices"
	"time"
	"unsafe" // see fourLines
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
	// whole, if not nil, is a step that reads its result where it lies. It is given
	// the value to write, and returns what it has read.
	whole func(v float64, root int) (bits int64)
	links int // see chain
	link  uint64
}

func newWorker(j job, rank, size int, barrier func()) *worker {
	src, dst := j.lengths(size)
	w := &worker{job: j, rank: rank, size: size, barrier: barrier, links: linksInAMicrosecond()}
	w.src, w.dst = make([]float64, src, max(src, line)), make([]float64, dst, max(dst, line))
	// A page that was never written is the kernel's one page of zeros, which is quicker to read.
	clear(w.src)
	clear(w.dst)
	return w
}

const line = 8 // elements in a cache line

// warmUp is the untimed steps before count timed ones. For some milliseconds
// after a thread wakes, it runs slower.
func warmUp(count int) int { return count/3 + 2 }

func (w *worker) measure(count int) result {
	w.steps(warmUp(count))
	if w.call == overlap {
		return w.measureAdded(count)
	}
	w.barrier()
	r := timeInBatches(count, w.steps)
	w.barrier()
	return r
}

// timeInBatches returns what count steps take at the pace of their median batch. A
// shared host may take a core away for milliseconds, which that leaves out.
func timeInBatches(count int, steps func(count int) (sum float64)) (r result) {
	const mostBatches, fewestSteps = 63, 8
	times := make([]time.Duration, min(max(count/fewestSteps, 1), mostBatches))
	each := count / len(times) &^ 1
	for i := range times {
		start := time.Now()
		r.checksum += steps(each)
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	r.nanoseconds = float64(times[len(times)/2]) * float64(count) / float64(each)
	return r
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
	// What the rank writes and reads when it is the root, and when it is not.
	asRoot, asOther := touched{in, out}, touched{in, out}
	switch {
	case w.still:
		asRoot, asOther = touched{}, touched{}
	case w.call == bcast:
		asRoot.out, asOther.in = nil, nil
	case w.call == reduce:
		asOther.out = nil
	}
	if w.whole != nil {
		return float64(w.wholeSteps(count))
	}
	return float64(w.copyingSteps(count, stride, &asRoot, &asOther))
}

type touched struct{ in, out []float64 }

// The loops below are written so that they compile to about what C's do. The case NoCall shows how near they come.

func (w *worker) copyingSteps(count, stride int, asRoot, asOther *touched) (bits int64) {
	root := 0
	for s := range count {
		role := asOther
		if root == w.rank {
			role = asRoot
		}
		write(role.in, stride, float64(s&63+w.rank))
		w.do(root)
		bits += read(role.out, stride)
		root = w.after(root)
	}
	return bits
}

func (w *worker) wholeSteps(count int) (bits int64) {
	root := 0
	for s := range count {
		bits += w.whole(float64(s&63+w.rank), root)
		root = w.after(root)
	}
	return bits
}

// after returns the next step's root.
func (w *worker) after(root int) int {
	if w.fixed || root+1 == w.size {
		return 0
	}
	return root + 1
}

// write and read take four lines at a turn, if the lines are side by side.

func write(in []float64, stride int, v float64) {
	at := 0
	if stride == line {
		for ; at <= len(in)-4*line; at += 4 * line {
			four := fourLines[float64](in, at)
			four[0], four[line], four[2*line], four[3*line] = v, v, v, v
		}
	}
	for ; uint(at) < uint(len(in)); at += stride {
		in[at] = v
	}
}

func read(out []float64, stride int) int64 {
	at, sum := 0, uint64(0)
	if stride == line {
		for end := len(out) - 4*line; at <= end; at += 4 * line {
			four := fourLines[uint64](out, at)
			sum += four[0]>>44 + four[line]>>44 + four[2*line]>>44 + four[3*line]>>44
		}
	}
	for ; uint(at) < uint(len(out)); at += stride {
		sum += math.Float64bits(out[at]) >> 44
	}
	return int64(sum)
}

// fourLines has no bounds check, as C has none.
func fourLines[T float64 | uint64](s []float64, at int) *[4 * line]T {
	return (*[4 * line]T)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(s)), 8*at))
}
