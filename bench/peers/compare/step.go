package main

import (
	"github.com/lockstep/lockstep/bench/peers/harness"
)

// A worker is one rank of a Go contestant. It is the twin of harness/c/driver.h.
type worker struct {
	job
	rank, size int
	src, dst   []float64
	barrier    func()
	do         func(root int)
	// whole, if not nil, is a step that reads its result where it lies. It is given
	// the value to write, and returns what it has read.
	whole func(v float64, root int) (bits int64)
	links int // see harness.Chain
	link  uint64
}

func newWorker(j job, rank, size int, barrier func()) *worker {
	src, dst := j.lengths(size)
	w := &worker{job: j, rank: rank, size: size, barrier: barrier, links: harness.LinksInAMicrosecond()}
	w.src, w.dst = make([]float64, src, max(src, harness.Line)), make([]float64, dst, max(dst, harness.Line))
	// A page that was never written is the kernel's one page of zeros, which is quicker to read.
	clear(w.src)
	clear(w.dst)
	return w
}

// warmUp is the untimed steps before count timed ones. For some milliseconds
// after a thread wakes, it runs slower.
func warmUp(count int) int { return count/3 + 2 }

func (w *worker) measure(count int) harness.Result {
	w.steps(warmUp(count))
	if w.call == overlap {
		return w.measureAdded(count)
	}
	w.barrier()
	r := harness.TimeInBatches(count, w.steps)
	w.barrier()
	return r
}

// steps rewrites every line of the input before each call, and reads every line
// of the result after it, as a real program would.
func (w *worker) steps(count int) (sum float64) {
	in, out, stride := w.src, w.dst, harness.Line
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
		harness.Write(role.in, stride, float64(s&63+w.rank))
		w.do(root)
		bits += harness.Read(role.out, stride)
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
