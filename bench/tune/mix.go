package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep/bench/internal/cores"
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// mixProgram times the mix on so many ranks, in another process of this program.
func mixProgram(size int) program {
	return func(ctx context.Context, value string) (result sample, err error) {
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		output, err := execute(ctx, []string{self, "-once", fmt.Sprint("-ranks=", size)}, value)
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(output, &result); err != nil {
			return nil, fmt.Errorf("reading the mix's timings: %w\n%s", err, output)
		}
		return result, nil
	}
}

// A job is one rank's part in one case of the mix.
type job struct {
	c             *ranks.Comm // a grid whose edges wrap around
	src, dst      []float64   // of a block for each rank
	blocks        [][]float64 // of src, the first a little shorter
	counts, shape []int
	block         int
	root          int
	ahead, behind int
	sum           float64
}

// A namedCall writes its input, makes its call, and returns the result to be read.
type namedCall struct {
	name string
	call func(j *job) []float64
}

// calls are timed at several lengths.
var calls = []namedCall{
	{"Allreduce", func(j *job) []float64 { ranks.Allreduce(j.c, j.dst, write(j.src), combine.Sum); return j.dst }},
	{"Sendrecv", func(j *job) []float64 { ranks.Sendrecv(j.c, j.dst, j.behind, write(j.src), j.ahead, 0); return j.dst }},
	{"Bcast", func(j *job) []float64 {
		if j.c.Rank() == j.root {
			write(j.src)
		}
		ranks.Bcast(j.c, j.src, j.root)
		return j.src
	}},
	{"Allgather", func(j *job) []float64 { ranks.Allgather(j.c, j.dst, write(j.src[:j.block])); return j.dst }},
	{"Alltoallv", func(j *job) []float64 { write(j.src); return ranks.Alltoallv(j.c, j.dst[:0], j.blocks, j.counts) }},
	{"Reduce", func(j *job) []float64 {
		ranks.Reduce(j.c, j.dst, write(j.src), combine.Sum, j.root)
		return j.atRoot(j.dst)
	}},
	{"ExchangeHalo", func(j *job) []float64 {
		block := j.src[:(j.shape[0]+2)*(j.shape[1]+2)] // the shortest reach beyond src, into its capacity
		ranks.ExchangeHalo(j.c, write(block), j.shape, 1)
		return block
	}},
	{"Alltoall", func(j *job) []float64 { ranks.Alltoall(j.c, j.dst, write(j.src)); return j.dst }},
	{"Irecv+Isend", func(j *job) []float64 {
		ranks.WaitAll(ranks.Irecv(j.c, j.dst, j.behind, 0), ranks.Isend(j.c, write(j.src), j.ahead, 0))
		return j.dst
	}},
	{"Allreduce in place", func(j *job) []float64 { ranks.Allreduce(j.c, j.src, write(j.src), combine.Max); return j.src }},
	{"Allgatherv", func(j *job) []float64 { return ranks.Allgatherv(j.c, j.dst[:0], write(j.blocks[j.c.Rank()]), j.counts) }},
	{"Send+Recv", func(j *job) []float64 {
		switch peer := j.c.Rank() ^ 1; {
		case peer == j.c.Size():
			return nil
		case peer%2 == 1:
			ranks.Send(j.c, write(j.src), peer, 0)
			ranks.Recv(j.c, j.dst, peer, 0)
		default:
			ranks.Recv(j.c, j.dst, peer, 0)
			ranks.Send(j.c, write(j.src), peer, 0)
		}
		return j.dst
	}},
	{"ReduceScatter", func(j *job) []float64 {
		ranks.ReduceScatter(j.c, j.dst[:j.block], write(j.src), combine.Sum)
		return j.dst[:j.block]
	}},
	{"Gather", func(j *job) []float64 {
		ranks.Gather(j.c, j.dst, write(j.src[:j.block]), j.root)
		return j.atRoot(j.dst)
	}},
	{"Iallreduce", func(j *job) []float64 { ranks.Iallreduce(j.c, j.dst, write(j.src), combine.Sum).Wait(); return j.dst }},
	{"Scatterv", func(j *job) []float64 {
		write(j.atRoot(j.src))
		return ranks.Scatterv(j.c, j.dst[:0], j.blocks, j.root)
	}},
	{"Scan", func(j *job) []float64 { ranks.Scan(j.c, j.dst, write(j.src), combine.Sum); return j.dst }},
	{"Borrow", func(j *job) []float64 {
		ranks.Borrow(j.c, write(j.src), func(l ranks.Loan[float64]) { j.read(l.Piece(j.behind, 0, len(j.src))) })
		return nil
	}},
}

// wordCalls have no length.
var wordCalls = []namedCall{
	{"Barrier", func(j *job) []float64 { j.c.Barrier(); return nil }},
	{"AllreduceValue", func(j *job) []float64 { j.sum = ranks.AllreduceValue(j.c, j.sum, combine.Max); return nil }},
	{"BcastValue", func(j *job) []float64 { j.sum = ranks.BcastValue(j.c, j.sum, j.root); return nil }},
}

const (
	perLine   = 8       // elements
	longest   = 1 << 19 // elements, which is 4 MiB
	sizesEach = 5
)

// write stores to each cache line of x, as a program would before it sent them.
func write(x []float64) []float64 {
	for i := 0; i < len(x); i += perLine {
		x[i] = 1
	}
	return x
}

// read loads from each cache line of x.
func (j *job) read(x []float64) {
	sum := 0.0
	for i := 0; i < len(x); i += perLine {
		sum += x[i]
	}
	j.sum = sum
}

func (j *job) atRoot(x []float64) []float64 {
	if j.c.Rank() != j.root {
		return nil
	}
	return x
}

// A mixCase is a call on vectors of about so many elements.
type mixCase struct {
	namedCall
	length int
}

// mixCases returns the cases, shortest first. Their lengths are evenly spaced
// in the logarithm and the calls take turns, so that no threshold is favoured.
func mixCases() (cases []mixCase) {
	for _, c := range wordCalls {
		cases = append(cases, mixCase{c, 1})
	}
	n := sizesEach * len(calls)
	for i := range n {
		c, length := calls[i%len(calls)], int(math.Pow(longest, float64(i)/float64(n-1)))
		c.name = fmt.Sprintf("%s of %d B", c.name, 8*length)
		cases = append(cases, mixCase{c, length})
	}
	return cases
}

// newJob cuts a job's vectors from the rank's buffers.
func newJob(c *ranks.Comm, src, dst []float64, length int) *job {
	n, block := c.Size(), max(1, length/c.Size())
	side := max(1, int(math.Sqrt(float64(n*block)))-2)
	j := &job{
		c: c, src: src[:n*block], dst: dst[:n*block], block: block, counts: make([]int, n), shape: []int{side, side},
		ahead: (c.Rank() + 1) % n, behind: (c.Rank() + n - 1) % n,
	}
	j.blocks = slices.Collect(slices.Chunk(j.src, block))
	j.blocks[0] = j.blocks[0][block/4:]
	return j
}

// time returns the nanoseconds of one call, as the median of a few batches. The first also warms the caches.
func (j *job) time(call func(*job) []float64) float64 {
	var times [5]time.Duration
	steps := max(1, 32<<10/(len(j.src)+128)) // some tens of microseconds' worth
	for i := range times {
		j.c.Barrier()
		start := time.Now()
		for range steps {
			j.read(call(j))
			if j.root++; j.root == len(j.counts) {
				j.root = 0
			}
		}
		j.c.Barrier()
		times[i] = max(1, time.Since(start))
	}
	slices.Sort(times[:])
	return float64(times[len(times)/2]) / float64(steps)
}

// printMix times every case on so many ranks, and prints the sample.
func printMix(ctx context.Context, out io.Writer, size int) error {
	cases := mixCases()
	result, lines := make(sample, len(cases)), make([]cores.Line, len(cases)+1)
	started := sync.OnceValue(time.Now)
	err := ranks.Run(ctx, size, func(c *ranks.Comm) error {
		dims, err := topo.Dims(c.Size(), 0, 0)
		if err != nil {
			return err
		}
		grid, err := topo.NewCart(dims, []bool{true, true})
		if err != nil {
			return err
		}
		c = c.Cart(grid)
		start := started()
		src, dst := write(make([]float64, longest)), write(make([]float64, longest))
		cores.WarmUp(start)
		c.Barrier()
		crossing := func(i int) float64 {
			if c.Size() == 1 || c.Size() > runtime.GOMAXPROCS(0) {
				return 0 // there are not two ranks with cores of their own
			}
			return lines[i].Crossing(c.Rank())
		}
		before := crossing(0)
		for i, k := range cases {
			each := newJob(c, src, dst, k.length).time(k.call)
			after := crossing(i + 1)
			if c.Rank() == 0 {
				result[i] = timing{k.name, each, before, after}
			}
			before = after
		}
		return nil
	})
	if err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(result)
}
