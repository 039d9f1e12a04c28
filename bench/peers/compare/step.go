package main

import (
	"slices"
	"time"
	"unsafe" // see write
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
	// Who writes and who reads, when it is the root and when it is not.
	writes := [2]bool{!w.still, !w.still && w.call != bcast}
	reads := [2]bool{!w.still && w.call != bcast, !w.still && w.call != reduce}
	root, do, whole := 0, w.do, w.whole
	for s := range count {
		role, v := min(1, uint(root^w.rank)), float64(s&63+w.rank)
		if whole != nil {
			sum += float64(whole(v, root))
		} else {
			if writes[role] {
				write(in, stride, v)
			}
			do(root)
			if reads[role] {
				sum += float64(read(out, stride))
			}
		}
		root++
		if w.fixed || root == w.size {
			root = 0
		}
	}
	return sum
}

// write and read take four lines at a turn, with no bounds checks, so that they
// compile to what C's do. The case NoCall shows how near they come.

func write(in []float64, stride int, v float64) {
	first, step := unsafe.Pointer(unsafe.SliceData(in)), 8*stride
	at, end := 0, 8*len(in)
	for ; at+3*step < end; at += 4 * step {
		p := unsafe.Add(first, at)
		*(*float64)(p), *(*float64)(unsafe.Add(p, step)), *(*float64)(unsafe.Add(p, 2*step)), *(*float64)(unsafe.Add(p, 3*step)) = v, v, v, v
	}
	for ; at < end; at += step {
		*(*float64)(unsafe.Add(first, at)) = v
	}
}

func read(out []float64, stride int) (bits int64) {
	first, step := unsafe.Pointer(unsafe.SliceData(out)), 8*stride
	at, end, sum := 0, 8*len(out), uint64(0)
	for ; at+3*step < end; at += 4 * step {
		p := unsafe.Add(first, at)
		sum += *(*uint64)(p)>>44 + *(*uint64)(unsafe.Add(p, step))>>44 + *(*uint64)(unsafe.Add(p, 2*step))>>44 + *(*uint64)(unsafe.Add(p, 3*step))>>44
	}
	for ; at < end; at += step {
		sum += *(*uint64)(unsafe.Add(first, at)) >> 44
	}
	return int64(sum)
}
