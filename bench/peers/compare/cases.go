package main

import "fmt"

// A call is what is timed. The order is that of harness/c/driver.h.
type call int

const (
	barrier call = iota
	allreduce
	inPlace
	reduce
	bcast
	allgather
	alltoall
	sendrecv
	pingPong
	halo
	local
	overlap // what an Allreduce adds to work
	value   // an Allreduce of a variable
	region  // ranks start, reduce one value, and stop
	empty   // no call, which shows what the loop around it costs each language
)

func (c call) String() string {
	return [...]string{
		"Barrier", "Allreduce", "AllreduceInPlace", "Reduce", "Bcast", "Allgather", "Alltoall", "Sendrecv",
		"PingPong", "Halo", "ReduceLocal", "AllreduceBesideWork", "AllreduceValue", "Run", "NoCall",
	}[c]
}

// A job is one case.
type job struct {
	call  call
	bytes int  // in one rank's contribution; for a halo, in one face
	still bool // buffers are neither rewritten nor read between calls
	fixed bool // the root does not rotate
	crowd bool // there are four ranks for each CPU
}

// inGrid reports whether j is one of the 50 cases of the headline.
func (j job) inGrid() bool { return j.call <= sendrecv && !j.still && !j.fixed && !j.crowd }

// row names j but for its size.
func (j job) row() string {
	switch {
	case j.still:
		return j.call.String() + "StillBuffers"
	case j.fixed:
		return j.call.String() + "FixedRoot"
	case j.crowd:
		return j.call.String() + "Crowded"
	}
	return j.call.String()
}

func (j job) String() string { return fmt.Sprintf("call=%s/bytes=%d", j.row(), j.bytes) }

var sizes = []int{8, 256, 1 << 10, 8 << 10, 64 << 10, 1 << 20, 16 << 20}

// widest is the most bytes in all ranks' buffers together. It leaves out the
// cases that grow with the square of many ranks.
const widest = 8 << 30

func allJobs(ranks int) []job {
	jobs := []job{{call: barrier, bytes: 8}}
	for _, j := range []job{
		{call: allreduce}, {call: inPlace}, {call: reduce}, {call: bcast}, {call: allgather}, {call: alltoall}, {call: sendrecv},
		{call: reduce, fixed: true}, {call: bcast, fixed: true},
		{call: allreduce, still: true}, {call: bcast, still: true}, {call: allgather, still: true},
		{call: pingPong}, {call: halo}, {call: local}, {call: empty},
	} {
		for _, j.bytes = range sizes {
			if src, dst := j.lengths(ranks); j.call == halo && j.bytes > 8<<10 || 8*ranks*(src+dst) > widest {
				break
			}
			jobs = append(jobs, j)
		}
	}
	return append(jobs, job{call: overlap, bytes: 8}, job{call: overlap, bytes: 1 << 10}, job{call: value, bytes: 8},
		job{call: region, bytes: 8}, job{call: allreduce, bytes: 8, crowd: true})
}

// lengths returns the elements in a rank's two buffers.
func (j job) lengths(ranks int) (src, dst int) {
	switch n := j.bytes / 8; j.call {
	case allgather:
		return n, n * ranks
	case alltoall:
		return n * ranks, n * ranks
	case halo:
		return (n + 2) * (n + 2), (n + 2) * (n + 2)
	default:
		return n, n
	}
}
