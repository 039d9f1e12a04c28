package harness

import (
	"math"
	"runtime"
	"slices"
	"sync"
	"time"
	"unsafe" // see fourLines
)

// This file is what a Go contestant does around its calls. It is the twin of c/harness.h.

// A Result is one timing of a job.
type Result struct {
	Nanoseconds float64 // of the slowest rank
	Checksum    float64 // of everything that the ranks read
}

func (r *Result) add(rank Result) {
	r.Nanoseconds, r.Checksum = max(r.Nanoseconds, rank.Nanoseconds), r.Checksum+rank.Checksum
}

// A Tally adds up the results of a Go contestant's ranks.
type Tally struct {
	mutex sync.Mutex
	Result
}

// Add may be called by all ranks at once.
func (t *Tally) Add(rank Result) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.add(rank)
}

// TimeInBatches returns what count steps take at the pace of their median batch. A
// shared host may take a core away for milliseconds, which that leaves out.
func TimeInBatches(count int, steps func(count int) (sum float64)) (r Result) {
	const mostBatches, fewestSteps = 63, 8
	times := make([]time.Duration, min(max(count/fewestSteps, 1), mostBatches))
	each := count / len(times) &^ 1
	for i := range times {
		start := time.Now()
		r.Checksum += steps(each)
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	r.Nanoseconds = float64(times[len(times)/2]) * float64(count) / float64(each)
	return r
}

// Line is the number of float64s in a cache line.
const Line = 8

// Write stores v at every stride. It takes four lines at a turn if they are side by side, and so compiles to about what C does.
func Write(in []float64, stride int, v float64) {
	at := 0
	if stride == Line {
		for ; at <= len(in)-4*Line; at += 4 * Line {
			four := fourLines[float64](in, at)
			four[0], four[Line], four[2*Line], four[3*Line] = v, v, v, v
		}
	}
	for ; uint(at) < uint(len(in)); at += stride {
		in[at] = v
	}
}

// Read is the like of Write, and returns a checksum.
func Read(out []float64, stride int) int64 {
	at, sum := 0, uint64(0)
	if stride == Line {
		for end := len(out) - 4*Line; at <= end; at += 4 * Line {
			four := fourLines[uint64](out, at)
			sum += four[0]>>44 + four[Line]>>44 + four[2*Line]>>44 + four[3*Line]>>44
		}
	}
	for ; uint(at) < uint(len(out)); at += stride {
		sum += math.Float64bits(out[at]) >> 44
	}
	return int64(sum)
}

// fourLines has no bounds check, as C has none.
func fourLines[T float64 | uint64](s []float64, at int) *[4 * Line]T {
	return (*[4 * Line]T)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(s)), 8*at))
}

// Chain is work that touches no memory, each link of which depends on the last.
//
//go:noinline
func Chain(x uint64, links int) uint64 {
	for range links {
		x = x*x + 3
	}
	return x
}

// LinksInAMicrosecond is that chain's length.
var LinksInAMicrosecond = sync.OnceValue(func() int {
	const links = 100_000
	times := make([]time.Duration, 101)
	for i := range times {
		start := time.Now()
		runtime.KeepAlive(Chain(uint64(i), links))
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return int(links * time.Microsecond / times[len(times)/2])
})
