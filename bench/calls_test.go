package bench_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/bench"
	"github.com/lockstep/lockstep/bench/internal/channels"
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// A job is one rank's buffers: one block, and two with a block for every rank.
type job struct {
	c              *ranks.Comm
	one, wide, out []float64
	parts          [][]float64
	counts         []int
	root           int
	_              [128]byte // keeps the ranks' jobs off each other's cache lines
}

func newJob(size, n int) *job {
	j := &job{one: make([]float64, n), wide: make([]float64, max(2, size)*n), out: make([]float64, max(2, size)*n), counts: make([]int, size)}
	j.parts = slices.Collect(slices.Chunk(j.wide, n))[:size]
	return j
}

// next rotates the root, and dirties each line of the input as real work would.
func (j *job) next(wide bool) {
	if j.root++; j.root == len(j.counts) {
		j.root = 0
	}
	in := j.one
	if wide {
		in = j.wide
	}
	for i := 0; i < len(in); i += 8 {
		in[i] = 1
	}
}

func (j *job) dst() []float64 { return j.out[:len(j.one)] }
func (j *job) ahead() int     { return (j.c.Rank() + 1) % j.c.Size() }
func (j *job) behind() int    { return (j.c.Rank() + j.c.Size() - 1) % j.c.Size() }

const (
	sized   = iota // it reads one block
	wide           // it reads a block for every rank
	unsized        // it has no length
)

var calls = []struct {
	name     string
	input    int
	lockstep func(*job)
	channels func(*job, *channels.Peer)
}{
	{"Barrier", unsized, func(j *job) { j.c.Barrier() }, func(_ *job, p *channels.Peer) { p.Barrier() }},
	{"AllreduceValue", unsized, func(j *job) { ranks.AllreduceValue(j.c, 1.5, combine.Sum) }, func(j *job, p *channels.Peer) { p.Reduce(j.dst(), j.one, -1) }},
	{"BcastValue", unsized, func(j *job) { ranks.BcastValue(j.c, 1.5, j.root) }, nil},
	{"ExscanValue", unsized, func(j *job) { ranks.ExscanValue(j.c, 1, combine.Sum) }, nil},
	{"Allreduce", sized, func(j *job) { ranks.Allreduce(j.c, j.dst(), j.one, combine.Sum) }, func(j *job, p *channels.Peer) { p.Reduce(j.dst(), j.one, -1) }},
	{"AllreduceParts", sized, func(j *job) { ranks.AllreduceParts(j.c, j.dst(), [][]float64{j.one}, combine.Sum) }, nil},
	{"Reduce", sized, func(j *job) { ranks.Reduce(j.c, j.dst(), j.one, combine.Sum, j.root) }, func(j *job, p *channels.Peer) { p.Reduce(j.dst(), j.one, j.root) }},
	{"Bcast", sized, func(j *job) { ranks.Bcast(j.c, j.one, j.root) }, func(j *job, p *channels.Peer) { p.Bcast(j.one, j.root) }},
	{"Allgather", sized, func(j *job) { ranks.Allgather(j.c, j.out, j.one) }, func(j *job, p *channels.Peer) { p.Allgather(j.out, j.one) }},
	{"Alltoall", wide, func(j *job) { ranks.Alltoall(j.c, j.out, j.wide) }, func(j *job, p *channels.Peer) { p.Alltoall(j.out, j.wide) }},
	{"Sendrecv", sized, func(j *job) { ranks.Sendrecv(j.c, j.dst(), j.behind(), j.one, j.ahead(), 0) }, func(j *job, p *channels.Peer) { p.Shift(j.dst(), j.one) }},
	{"ReduceScatter", wide, func(j *job) { ranks.ReduceScatter(j.c, j.dst(), j.wide, combine.Sum) }, nil},
	{"Scan", sized, func(j *job) { ranks.Scan(j.c, j.dst(), j.one, combine.Sum) }, nil},
	{"Exscan", sized, func(j *job) { ranks.Exscan(j.c, j.dst(), j.one, combine.Sum) }, nil},
	{"Gather", sized, func(j *job) { ranks.Gather(j.c, j.out, j.one, j.root) }, nil},
	{"Scatter", wide, func(j *job) { ranks.Scatter(j.c, j.dst(), j.wide, j.root) }, nil},
	{"Gatherv", sized, func(j *job) { ranks.Gatherv(j.c, j.out[:0], j.one, j.counts, j.root) }, nil},
	{"Allgatherv", sized, func(j *job) { ranks.Allgatherv(j.c, j.out[:0], j.one, j.counts) }, nil},
	{"Scatterv", wide, func(j *job) { ranks.Scatterv(j.c, j.out[:0], j.parts, j.root) }, nil},
	{"Alltoallv", wide, func(j *job) { ranks.Alltoallv(j.c, j.out[:0], j.parts, j.counts) }, nil},
	{"Route", wide, func(j *job) {
		each := len(j.one)
		ranks.Route(j.c, j.out[:0], j.wide[:each*len(j.parts)], func(i int) int { return i / each })
	}, nil},
	{"NeighborAllgather", sized, func(j *job) { ranks.NeighborAllgather(j.c, j.out[:2*len(j.one)], j.one) }, nil},
	{"NeighborAlltoall", wide, func(j *job) { ranks.NeighborAlltoall(j.c, j.out[:2*len(j.one)], j.wide[:2*len(j.one)]) }, nil},
	{"ExchangeHalo", sized, func(j *job) {
		width := len(j.one) / 3
		ranks.ExchangeHalo(j.c, j.one, []int{len(j.one) - 2*width}, width)
	}, nil},
	{"ExchangeHalo+ExchangeHalo", sized, func(j *job) { // two shapes in turn, as in multigrid
		for _, block := range [][]float64{j.one, j.one[:len(j.one)/2]} {
			width := len(block) / 3
			ranks.ExchangeHalo(j.c, block, []int{len(block) - 2*width}, width)
		}
	}, nil},
	{"Ibarrier+Wait", unsized, func(j *job) { j.c.Ibarrier().Wait() }, nil},
	{"Ibcast+Wait", sized, func(j *job) { ranks.Ibcast(j.c, j.one, j.root).Wait() }, nil},
	{"Iallreduce+Wait", sized, func(j *job) { ranks.Iallreduce(j.c, j.dst(), j.one, combine.Sum).Wait() }, nil},
	{"Iallreduce+Done", sized, func(j *job) {
		for r := ranks.Iallreduce(j.c, j.dst(), j.one, combine.Sum); !r.Done(); {
		}
	}, nil},
	{"Iallgather+Wait", sized, func(j *job) { ranks.Iallgather(j.c, j.out, j.one).Wait() }, nil},
	{"Ialltoall+Wait", wide, func(j *job) { ranks.Ialltoall(j.c, j.out, j.wide).Wait() }, nil},
	{"IexchangeHalo+Wait", sized, func(j *job) {
		width := len(j.one) / 3
		ranks.IexchangeHalo(j.c, j.one, []int{len(j.one) - 2*width}, width).Wait()
	}, nil},
	{"Ibarrier+Iallreduce+WaitAny+WaitAll", sized, func(j *job) {
		rs := [...]ranks.Request{j.c.Ibarrier(), ranks.Iallreduce(j.c, j.dst(), j.one, combine.Sum)}
		ranks.WaitAny(rs[:]...)
		ranks.WaitAll(rs[:]...)
	}, nil},
	{"ExactSum", sized, func(j *job) { ranks.ExactSum(j.c, j.one) }, nil},
	{"ExactDot", sized, func(j *job) { ranks.ExactDot(j.c, j.one, j.dst()) }, nil},
	{"Irecv+Send+Wait", sized, func(j *job) {
		r := ranks.Irecv(j.c, j.dst(), j.behind(), 0)
		ranks.Send(j.c, j.one, j.ahead(), 0)
		r.Wait()
	}, nil},
	{"Isend+Probe+Recv+Done", sized, func(j *job) {
		r := ranks.Isend(j.c, j.one, j.ahead(), 0)
		ranks.Recv(j.c, j.dst(), j.c.Probe(ranks.AnySource, 0).Source, 0)
		r.Done()
		r.Wait()
	}, nil},
	{"WaitAny+WaitAll", sized, func(j *job) {
		rs := [...]ranks.Request{ranks.Irecv(j.c, j.dst(), j.behind(), 0), ranks.Isend(j.c, j.one, j.ahead(), 0)}
		ranks.WaitAny(rs[:]...)
		ranks.WaitAll(rs[:]...)
	}, nil},
}

func ring(c *ranks.Comm) *ranks.Comm {
	grid, _ := topo.NewCart([]int{c.Size()}, []bool{true})
	return c.Cart(grid)
}

func BenchmarkCollective(b *testing.B) {
	const n = 2
	for _, call := range calls {
		for _, bytes := range sizes {
			name := fmt.Sprintf("call=%s/bytes=%d/impl=", call.name, bytes)
			b.Run(name+"lockstep", func(b *testing.B) {
				b.SetBytes(int64(bytes))
				b.ReportAllocs()
				bench.Run(b, n, func(c *ranks.Comm) func() {
					j := newJob(n, bytes/8)
					j.c = ring(c)
					step := func() { j.next(call.input == wide); call.lockstep(j) }
					for range 8 { // the first calls grow the staging
						step()
					}
					return step
				})
			})
			if call.channels != nil {
				b.Run(name+"channels", func(b *testing.B) {
					b.SetBytes(int64(bytes))
					b.ReportAllocs()
					jobs := []*job{newJob(n, bytes/8), newJob(n, bytes/8)}
					b.ResetTimer()
					channels.Run(n, func(p *channels.Peer) {
						j := jobs[p.Rank]
						for range b.N {
							j.next(call.input == wide)
							call.channels(j, p)
						}
					})
				})
			}
			if call.input == unsized {
				break
			}
		}
	}
}

// BenchmarkMaking times the calls that must allocate what they return.
func BenchmarkMaking(b *testing.B) {
	for _, call := range []struct {
		name string
		f    func(*ranks.Comm)
	}{
		{"AllgatherValue", func(c *ranks.Comm) { ranks.AllgatherValue(c, 1) }},
		{"Dup", func(c *ranks.Comm) { c.Dup() }},
		{"Dup+AllreduceValue", func(c *ranks.Comm) { ranks.AllreduceValue(c.Dup(), 1, combine.Sum) }},
		{"Split", func(c *ranks.Comm) { c.Split(0, 0) }},
		{"Create", func(c *ranks.Comm) { c.Create(c.Group()) }},
		{"Cart", func(c *ranks.Comm) { c.Cart(c.Grid()) }},
		{"Along", func(c *ranks.Comm) { c.Along(0) }},
		{"Shared", func(c *ranks.Comm) { _ = ranks.Shared[byte](c, 4096).Close() }},
	} {
		b.Run("call="+call.name, func(b *testing.B) {
			b.ReportAllocs()
			bench.Run(b, 2, func(c *ranks.Comm) func() { return func() { call.f(c) } })
		})
	}
}

// BenchmarkMatching times a rank's message to itself while another's pile up.
func BenchmarkMatching(b *testing.B) {
	for _, waiting := range []int{0, 100, 10_000} {
		b.Run(fmt.Sprint("waiting=", waiting), func(b *testing.B) {
			err := ranks.Run(b.Context(), 2, func(c *ranks.Comm) error {
				x := make([]int, 1)
				if c.Rank() == 1 {
					var sends []ranks.Request
					for range waiting {
						sends = append(sends, ranks.Isend(c, x, 0, 0))
					}
					ranks.Send(c, x, 0, 1)
					ranks.WaitAll(sends...)
					return nil
				}
				ranks.Recv(c, x, 1, 1) // which passes over all the others
				for b.Loop() {
					ranks.Sendrecv(c, x, 0, x, 0, 0)
				}
				for range waiting {
					ranks.Recv(c, x, 1, 0)
				}
				return nil
			})
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}

func TestCallsAllocateNothingInSteadyState(t *testing.T) {
	if race.Enabled {
		t.Skip("the race detector allocates")
	}
	for _, n := range []int{2, 5, 18} { // more than 16 ranks meet in two levels
		err := ranks.Run(t.Context(), n, func(c *ranks.Comm) error {
			for _, call := range calls {
				for _, length := range []int{1, 100, min(5000, 25_000/n)} {
					j := newJob(n, length)
					j.c = ring(c)
					step := func() { j.next(false); call.lockstep(j) }
					// On a busy machine, the search for deadlocks may fall in a try.
					const runs, tries = 40, 3
					for range 2 * runs {
						step()
					}
					got := 1.0
					for try := 0; try < tries && got != 0; try++ {
						if c.Rank() == 0 { // which counts every rank's allocations
							got = testing.AllocsPerRun(runs, step)
						}
						for i := 0; c.Rank() > 0 && i <= runs; i++ {
							step()
						}
						got = ranks.BcastValue(c, got, 0)
					}
					if c.Rank() == 0 && got != 0 {
						t.Errorf("%s of %d on %d ranks: %v allocations", call.name, length, n, got)
					}
					c.Barrier()
				}
			}
			return nil
		}, ranks.WithPinning(false))
		if err != nil {
			t.Fatal(err)
		}
	}
}
