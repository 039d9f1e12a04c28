package ranks_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/shm"
	"github.com/lockstep/lockstep/topo"
)

// A trial is one rank of a program that is wrong, or of its corrected twin.
type trial struct {
	*ranks.Comm
	wrong    bool
	me       int
	dst, src []int // dst is four times as long, and must stay zero if the program is wrong
}

// on returns bad on that rank of the wrong program, and otherwise good.
func on[T any](p trial, rank int, bad, good T) T {
	if p.wrong && p.me == rank {
		return bad
	}
	return good
}

func (p trial) at(rank int) bool { return on(p, rank, true, false) }
func (p trial) one() []int       { return p.dst[:len(p.src)] }
func (p trial) next() int        { return (p.me + 1) % 4 }
func (p trial) prev() int        { return (p.me + 3) % 4 }

// pair runs send on rank 1 and receive on rank 2.
func (p trial) pair(send, receive func()) {
	switch p.me {
	case 1:
		send()
	case 2:
		receive()
	}
}

func (p trial) send()          { ranks.Send(p.Comm, p.src, 2, 0) }
func (p trial) receive()       { ranks.Recv(p.Comm, p.one(), 1, 0) }
func (p trial) scratch() []int { return make([]int, len(p.src)) }

// ghosts returns a Ghosts in which each rank owns its src, and uses as many of all four ranks' elements.
func (p trial) ghosts() *ranks.Ghosts {
	return ranks.NewGhosts(p.Comm, len(p.src), tabulate(len(p.src), func(i int) int { return 4 * i }))
}

func group(members ...int) topo.Group { return must(topo.NewGroup(members...)) }

var (
	sum     combine.Op[int] = combine.Sum[int]
	triples                 = combine.SliceFunc(3, func(_, _ []int) {})
	quads                   = combine.SliceFunc(4, func(_, _ []int) {})
	common                  = make([]int, 4*long)
)

const short, long = 12, 12 * 300

// The classes are those of the MPI Bugs Initiative and MPI-CorrBench.
var wrongPrograms = []struct {
	name string
	want error
	text string // pieces of the error, between bars
	f    func(p trial)
}{
	// Invalid arguments.
	{"root out of range", ranks.ErrArgument, "rank 2: Bcast|root 4 is outside", func(p trial) { ranks.Bcast(p.Comm, p.one(), on(p, 2, 4, 0)) }},
	{"negative root", ranks.ErrArgument, "rank 1: Reduce|root -1", func(p trial) { ranks.Reduce(p.Comm, p.one(), p.src, sum, on(p, 1, -1, 0)) }},
	{"Undefined root", ranks.ErrArgument, "rank 1: Gatherv|root -11", func(p trial) { ranks.Gatherv(p.Comm, p.dst[:0], p.src, nil, on(p, 1, topo.Undefined, 0)) }},
	{"nil operator", combine.ErrOp, "rank 3: Allreduce|nil", func(p trial) { ranks.Allreduce(p.Comm, p.one(), p.src, on(p, 3, nil, sum)) }},
	{"nil function", ranks.ErrArgument, "rank 3: Scan|Func of nil", func(p trial) { ranks.Scan(p.Comm, p.one(), p.src, on(p, 3, combine.Func[int](nil), sum)) }},
	{"broken record", combine.ErrLength, "rank 0|11 elements", func(p trial) { n := on(p, 0, 11, 12); ranks.Allreduce(p.Comm, p.dst[:n], p.src[:n], quads) }},
	{"broken share", combine.ErrLength, "rank 0|2 elements", func(p trial) { ranks.ReduceScatter(p.Comm, p.dst[:on(p, 0, 2, 3)], p.src[:12], triples) }},
	{"short dst", ranks.ErrArgument, "rank 1: Allreduce|dst has 5", func(p trial) { ranks.Allreduce(p.Comm, on(p, 1, p.dst[:5], p.one()), p.src, sum) }},
	{"short Gather dst", ranks.ErrArgument, "rank 0: Gather|4 blocks", func(p trial) { ranks.Gather(p.Comm, on(p, 0, p.dst[1:], p.dst), p.src, 0) }},
	{"short Scatter src", ranks.ErrArgument, "rank 0: Scatter|src has", func(p trial) { ranks.Scatter(p.Comm, p.dst[:3], p.src[:on(p, 0, 11, 12)], 0) }},
	{"ragged Alltoall", ranks.ErrArgument, "rank 2: Alltoall|7 elements", func(p trial) { n := on(p, 2, 7, 8); ranks.Alltoall(p.Comm, p.dst[:n], p.src[:n]) }},
	{"short neighbour dst", ranks.ErrArgument, "rank 2: NeighborAllgather|2 blocks of 3", func(p trial) { ranks.NeighborAllgather(p.Comm, p.dst[:on(p, 2, 3, 6)], p.src[:3]) }},
	{"short counts", ranks.ErrArgument, "rank 3: Allgatherv|counts has 3", func(p trial) { ranks.Allgatherv(p.Comm, p.dst[:0], p.src, make([]int, on(p, 3, 3, 4))) }},
	{"too few parts", ranks.ErrArgument, "rank 1: Alltoallv|src has 2", func(p trial) { ranks.Alltoallv(p.Comm, p.dst[:0], slices.Repeat([][]int{p.src}, on(p, 1, 2, 4)), nil) }},
	{"routed out of range", ranks.ErrArgument, "rank 2: Route(int|at wrong_test.go|to(7) is 4, which is outside [0, 4)", func(p trial) {
		ranks.Route(p.Comm, p.dst[:0], p.src, func(i int) int { return on(p, 2, i/7*4, i%4) })
	}},
	{"ghost out of range", ranks.ErrArgument, "rank 1: NewGhosts(int × 2)|at wrong_test.go|index[1] is 8, which is outside [0, 8)", func(p trial) {
		ranks.NewGhosts(p.Comm, 2, []int{0, on(p, 1, 8, 7)})
	}},
	{"short ghosts", ranks.ErrArgument, "rank 3: FillGhosts|dst has 5 elements", func(p trial) { ranks.FillGhosts(p.ghosts(), on(p, 3, p.dst[:5], p.one()), p.src) }},
	{"unequal dot", ranks.ErrArgument, "rank 1: ExactDot|y has 2", func(p trial) { ranks.ExactDot(p.Comm, make([]float64, 3), make([]float64, on(p, 1, 2, 3))) }},
	{"destination out of range", ranks.ErrArgument, "rank 0: Sendrecv|destination -1", func(p trial) { ranks.Sendrecv(p.Comm, p.scratch(), p.next(), p.src, on(p, 0, -1, p.prev()), 0) }},
	{"source out of range", ranks.ErrArgument, "rank 2: Recv|source 9", func(p trial) { p.pair(p.send, func() { ranks.Recv(p.Comm, p.one(), on(p, 2, 9, 1), 0) }) }},
	{"negative tag", ranks.ErrArgument, "rank 1: Send|tag -5", func(p trial) { p.pair(func() { ranks.Send(p.Comm, p.src, 2, on(p, 1, -5, 0)) }, p.receive) }},
	{"sending AnyTag", ranks.ErrArgument, "rank 1: Isend|AnyTag", func(p trial) {
		p.pair(func() { ranks.Isend(p.Comm, p.src, 2, on(p, 1, ranks.AnyTag, 0)).Wait() }, p.receive)
	}},
	{"negative color", ranks.ErrArgument, "rank 3: Split|color -3", func(p trial) { p.Split(on(p, 3, -3, 0), 0) }},
	{"stranger in group", ranks.ErrArgument, "rank 0: Create|rank 8", func(p trial) { p.Create(group(0, on(p, 0, 8, 1))) }},
	{"grid too large", ranks.ErrArgument, "rank 2: Cart|grid of 6", func(p trial) { p.Cart(grid(2, on(p, 2, 3, 2))) }},
	{"no such dimension", topo.ErrDims, "rank 1: Along|dimension 1", func(p trial) { p.Along(on(p, 1, 1, 0)) }},
	{"shift in no dimension", topo.ErrDims, "rank 1: Shift|dimension -1", func(p trial) { p.Shift(on(p, 1, -1, 0), 1) }},
	{"negative block", ranks.ErrArgument, "rank 2: Block|-9", func(p trial) { p.Block(on(p, 2, -9, 9)) }},
	{"nil communicator", ranks.ErrArgument, "rank 3|Barrier at wrong_test.go|nil", func(p trial) { p.Split(on(p, 3, topo.Undefined, p.me), 0).Barrier() }},
	{"halo too wide", ranks.ErrArgument, "rank 1: ExchangeHalo|width 3|the 2 inner", func(p trial) { n := on(p, 1, 2, 3); ranks.ExchangeHalo(p.Comm, p.dst[:n+6], []int{n}, 3) }},
	{"block is not its shape", ranks.ErrArgument, "rank 1: ExchangeHalo|10 elements", func(p trial) { ranks.ExchangeHalo(p.Comm, p.dst[:on(p, 1, 10, 5)], []int{3}, 1) }},
	{"halo without its grid", ranks.ErrArgument, "rank 1: ExchangeHalo|2 dimensions|grid, 4, has 1", func(p trial) {
		ranks.ExchangeHalo(on(p, 1, p.Comm, p.Cart(grid(2, 2))), p.dst[:9], []int{1, 1}, 1)
	}},
	{"shape overflows", ranks.ErrArgument, "rank 1: ExchangeHalo|5 elements", func(p trial) { ranks.ExchangeHalo(p.Comm, p.dst[:5], []int{on(p, 1, math.MaxInt, 3)}, 1) }},
	{"negative Shared", shm.ErrSize, "rank 0: Shared|-1", func(p trial) { _ = ranks.Shared[int](p.Comm, on(p, p.me, -1, 1)).Close() }},
	{"pointers in Shared", shm.ErrType, "rank 0: Shared|string", func(p trial) {
		if p.wrong {
			ranks.Shared[string](p.Comm, 1)
		}
	}},

	// Buffers that overlap.
	{"dst shifted from src", ranks.ErrArgument, "rank 2: Allreduce|overlap", func(p trial) { ranks.Allreduce(p.Comm, p.one(), on(p, 2, p.dst[1:][:len(p.src)], p.src), sum) }},
	{"another's block as src", ranks.ErrArgument, "rank 2: Allgather|overlap", func(p trial) { ranks.Allgather(p.Comm, p.dst, p.dst[on(p, 2, 1, p.me)*len(p.src):][:len(p.src)]) }},
	{"Alltoall in place", ranks.ErrArgument, "rank 0: Alltoall|overlap", func(p trial) { ranks.Alltoall(p.Comm, p.one(), on(p, 0, p.one(), p.src)) }},
	{"appending over src", ranks.ErrArgument, "rank 3: Allgatherv|overlap", func(p trial) {
		ranks.Allgatherv(p.Comm, p.dst[:0], on(p, 3, p.dst[2*len(p.src):3*len(p.src)], p.src), nil)
	}},
	{"routing over src", ranks.ErrArgument, "rank 1: Route|overlap", func(p trial) {
		ranks.Route(p.Comm, p.dst[:0], on(p, 1, p.dst[1:5], p.src), func(i int) int { return i % 4 })
	}},
	{"counts in dst", ranks.ErrArgument, "rank 1: Allgatherv|counts overlaps", func(p trial) { ranks.Allgatherv(p.Comm, p.dst[:0], p.src, on(p, 1, p.dst[:4], nil)) }},
	{"counts in src", ranks.ErrArgument, "rank 1: Gatherv|counts overlaps", func(p trial) { ranks.Gatherv(p.Comm, p.dst[:0], p.src, on(p, 1, p.src[:4], nil), 1) }},
	{"two ranks write one dst", ranks.ErrArgument, "Allreduce|overlap those of rank", func(p trial) { ranks.Allreduce(p.Comm, on(p, p.me&1, common[:len(p.src)], p.one()), p.src, sum) }},
	{"receiving into the sent buffer", ranks.ErrArgument, "rank 2|overlaps the buffer|from rank 1", func(p trial) {
		p.pair(func() { ranks.Send(p.Comm, common[:long], 2, 0) }, func() { ranks.Recv(p.Comm, common[on(p, 2, 5, long):], 1, 0) })
	}},

	// Mismatched calls, types, lengths, operators and roots.
	{"another call", ranks.ErrMismatch, "on the call|ranks 0-2: Allreduce|rank 3: Scan", func(p trial) { on(p, 3, ranks.Scan[int], ranks.Allreduce[int])(p.Comm, p.one(), p.src, sum) }},
	{"another type", ranks.ErrMismatch, "element type|rank 1: AllreduceValue(float64|AllreduceValue(int", func(p trial) {
		if p.at(1) {
			ranks.AllreduceValue(p.Comm, 1.5, combine.Sum)
		}
		ranks.AllreduceValue(p.Comm, 0, combine.Sum)
	}},
	{"another type routed", ranks.ErrMismatch, "element type|rank 3: Route(uint × 1)|Route(int", func(p trial) {
		if p.at(3) {
			ranks.Route(p.Comm, nil, []uint{1}, func(int) int { return 0 })
		}
		ranks.Route(p.Comm, p.dst[:0], p.src, func(i int) int { return i % 4 })
	}},
	{"another call on ghosts", ranks.ErrMismatch, "neighbours disagree on the call|FillGhosts|ReduceGhosts", func(p trial) {
		g := p.ghosts()
		on(p, 2, func() { ranks.ReduceGhosts(g, p.one(), p.src, sum) }, func() { ranks.FillGhosts(g, p.one(), p.src) })()
	}},
	{"another Ghosts", ranks.ErrMismatch, "neighbours disagree on the Ghosts|ReduceGhosts", func(p trial) {
		ranks.ReduceGhosts(on(p, 0, p.ghosts(), p.ghosts()), p.one(), p.src, sum)
	}},
	{"another length", ranks.ErrMismatch, "length|rank 2: Bcast(int × 1,", func(p trial) { ranks.Bcast(p.Comm, on(p, 2, p.dst[:1], on(p, 0, p.src, p.one())), 0) }},
	{"another operator", ranks.ErrMismatch, "operator|rank 0: Reduce|Max", func(p trial) { ranks.Reduce(p.Comm, p.one(), p.src, on(p, 0, combine.Max[int], sum), 1) }},
	{"another record width", ranks.ErrMismatch, "operator|rank 0|width 3", func(p trial) { ranks.Allreduce(p.Comm, p.one(), p.src, on(p, 0, triples, quads)) }},
	{"another root", ranks.ErrMismatch, "root|rank 3: Gather|root 3", func(p trial) { ranks.Gather(p.Comm, p.dst, p.src, on(p, 3, 3, 0)) }},
	{"shares do not add up", ranks.ErrMismatch, "shares|ranks 0-3: ReduceScatter", func(p trial) { ranks.ReduceScatter(p.Comm, p.dst[:len(p.src)/4+on(p, 2, 1, 0)], p.src, sum) }},
	{"shares of nothing", ranks.ErrMismatch, "add up to 9|ReduceScatter", func(p trial) {
		ranks.ReduceScatter(p.Comm, make([]struct{}, on(p, 2, 3, 2)), make([]struct{}, 8), combine.Func(func(a, _ struct{}) struct{} { return a }))
	}},
	{"another grid", ranks.ErrMismatch, "grid|rank 1: Cart(4×1)", func(p trial) { p.Cart(on(p, 1, grid(4, 1), grid(1, 4))) }},
	{"other dimensions", ranks.ErrMismatch, "grid|rank 1: Along([0])", func(p trial) { p.Cart(grid(2, 2)).Along(on(p, 1, 0, 1)) }},
	{"another group", ranks.ErrMismatch, "group|rank 1: Create(ranks 1, 0)", func(p trial) { p.Create(on(p, 1, group(1, 0), group(0, 1))) }},
	{"a member opts out", ranks.ErrMismatch, "group|rank 1: Create", func(p trial) { p.Create(on(p, 1, group(), group(0, 1))) }},
	{"another Shared size", ranks.ErrMismatch, "length|rank 2: Shared(int × 5)", func(p trial) { _ = ranks.Shared[int](p.Comm, on(p, 2, 5, 6)).Close() }},
	{"faces differ", ranks.ErrMismatch, "face between|rank 3: ExchangeHalo(int, shape [2 3]", func(p trial) {
		n := on(p, 3, 3, 2)
		c, block := p.Cart(grid(2, 2)), p.dst[:4*(n+2)]
		block[n+3] = 1
		defer func() { block[n+3] = 0 }()
		ranks.ExchangeHalo(c, block, []int{2, n}, 1)
	}},
	{"message of another type", ranks.ErrMismatch, "rank 2|receive(int|message (uint|from rank 1", func(p trial) {
		p.pair(on(p, 1, func() { ranks.Send(p.Comm, make([]uint, len(p.src)), 2, 0) }, p.send), p.receive)
	}},
	{"appended message of another type", ranks.ErrMismatch, "rank 2|receive(int|message (uint|from rank 1", func(p trial) {
		p.pair(on(p, 1, func() { ranks.Send(p.Comm, make([]uint, len(p.src)), 2, 0) }, p.send), func() { ranks.RecvAppend(p.Comm, p.dst[:0], 1, 0) })
	}},
	{"message too long", ranks.ErrTruncated, "rank 2|receive(int × 3|from rank 1", func(p trial) { p.pair(p.send, func() { ranks.Recv(p.Comm, on(p, 2, p.dst[:3], p.dst), 1, 0) }) }},

	// Call order.
	{"collectives swapped", ranks.ErrMismatch, "rank 1: Barrier|Bcast", func(p trial) {
		if p.at(1) {
			p.Barrier()
		}
		ranks.Bcast(p.Comm, p.one(), 0)
	}},
	{"collective skipped", ranks.ErrDeadlock, "ranks 0-2: Barrier|waiting for rank 3|rank 3: returned", func(p trial) {
		if !p.at(3) {
			p.Barrier()
		}
	}},
	{"collective deferred over a panic", ranks.ErrMismatch, "rank 1: Barrier|deferred during a panic at wrong_test.go", func(p trial) {
		defer func() { p.Barrier() }()
		if p.at(1) {
			panic("first")
		}
		ranks.BcastValue(p.Comm, 0, 0)
	}},
	{"communicators swapped", ranks.ErrDeadlock, "rank 0: Barrier() on communicator|ranks 1-3: Barrier() on the team", func(p trial) {
		other := p.Dup()
		on(p, 0, other, p.Comm).Barrier()
	}},
	{"receive before the barrier, send after", ranks.ErrDeadlock, "rank 2: Recv|waiting for rank 1|Barrier", func(p trial) {
		if p.at(2) {
			p.receive()
		}
		p.Barrier()
		p.pair(p.send, p.receive)
	}},
	{"everyone receives first", ranks.ErrDeadlock, "ranks 0-3: Recv|from rank-1", func(p trial) {
		if p.me == 0 && !p.wrong {
			defer ranks.Isend(p.Comm, p.src, 1, 0).Wait()
		}
		if ranks.Recv(p.Comm, p.one(), p.prev(), 0); p.me != 0 {
			ranks.Send(p.Comm, p.src, p.next(), 0)
		}
	}},
	{"head-to-head sends", ranks.ErrDeadlock, "ranks 0-3: Send|to rank+1", func(p trial) {
		if p.me == 0 && !p.wrong {
			defer ranks.Send(p.Comm, p.src, p.next(), 0)
		} else {
			ranks.Send(p.Comm, p.src, p.next(), 0)
		}
		ranks.Recv(p.Comm, p.one(), p.prev(), 0)
	}},

	// The order of started calls.
	{"never started by a peer", ranks.ErrDeadlock, "ranks 0-2: Wait(Iallreduce(int|waiting for rank 3|rank 3: returned", func(p trial) {
		if !p.at(3) {
			ranks.Iallreduce(p.Comm, p.one(), p.src, sum).Wait()
		}
	}},
	{"started against blocking", ranks.ErrDeadlock, "rank 2: Allreduce(int|ranks 0-1, 3: Wait(Iallreduce(int", func(p trial) {
		if p.at(2) {
			ranks.Allreduce(p.Comm, p.one(), p.src, sum)
		}
		ranks.Iallreduce(p.Comm, p.one(), p.src, sum).Wait()
	}},
	{"started calls swapped", ranks.ErrMismatch, "on the call|rank 1: Ibarrier()|Iallgather(int", func(p trial) {
		if p.at(1) {
			ranks.WaitAll(p.Ibarrier(), ranks.Iallgather(p.Comm, p.dst, p.src))
		}
		ranks.WaitAll(ranks.Iallgather(p.Comm, p.dst, p.src), p.Ibarrier())
	}},
	{"started and blocking calls swapped", ranks.ErrMismatch, "order of their started and blocking calls|rank 1", func(p trial) {
		if p.at(1) {
			p.Barrier()
		}
		r := ranks.Iallgather(p.Comm, p.dst, p.src)
		p.Barrier()
		r.Wait()
	}},
	{"started on another communicator", ranks.ErrDeadlock, "rank 0: Wait(Ibarrier() on communicator|ranks 1-3: Wait(Ibarrier() on the team", func(p trial) {
		on(p, 0, p.Dup(), p.Comm).Ibarrier().Wait()
	}},
	{"wait before the send, start after the receive", ranks.ErrDeadlock, "rank 2: Recv|waiting for rank 1|Wait(Ibarrier()", func(p trial) {
		if p.at(2) {
			p.receive()
		}
		p.Ibarrier().Wait()
		p.pair(p.send, p.receive)
	}},
	{"neither a message nor a started call can finish", ranks.ErrDeadlock, "rank 2: WaitAny(Ibarrier() on the team, receive(int", func(p trial) {
		if p.wrong && p.me != 2 {
			return
		}
		rs := []ranks.Request{p.Ibarrier(), ranks.Irecv(p.Comm, p.one(), on(p, 2, 1, topo.NoRank), 0)}
		ranks.WaitAny(rs...)
		ranks.WaitAll(rs...)
	}},
	{"all ranks start on one dst", ranks.ErrArgument, "overlap those of rank", func(p trial) {
		ranks.Iallreduce(p.Comm, on(p, p.me, common[:len(p.src)], p.one()), p.src, sum).Wait()
	}},

	// Unmatched messages.
	{"a neighbour that never fills", ranks.ErrDeadlock, "FillGhosts(int|waiting for rank 1|rank 1|returned", func(p trial) {
		if g := p.ghosts(); !p.at(1) {
			ranks.FillGhosts(g, p.one(), p.src)
		}
	}},
	{"another tag", ranks.ErrDeadlock, "rank 2: Recv|tag 7|rank 1", func(p trial) { p.pair(p.send, func() { ranks.Recv(p.Comm, p.one(), 1, on(p, 2, 7, 0)) }) }},
	{"another tag to append", ranks.ErrDeadlock, "rank 2: RecvAppend(int, from 1, tag 7)|rank 1", func(p trial) {
		p.pair(p.send, func() { ranks.RecvAppend(p.Comm, p.dst[:0], 1, on(p, 2, 7, 0)) })
	}},
	{"another communicator", ranks.ErrDeadlock, "rank 2: Recv|Dup|rank 1", func(p trial) {
		other := p.Dup()
		p.pair(p.send, func() { ranks.Recv(on(p, 2, other, p.Comm), p.one(), 1, 0) })
	}},
	{"nobody sends", ranks.ErrDeadlock, "rank 2: Probe(from AnySource|ranks 0-1, 3: returned", func(p trial) {
		p.pair(on(p, 1, func() {}, p.send), func() { p.Probe(ranks.AnySource, 0); p.receive() })
	}},
	{"nobody receives", ranks.ErrUnfinished, "rank 2 never received|tag 0|from rank 1", func(p trial) {
		p.pair(func() { ranks.Send(p.Comm, p.src[:1], 2, 0) }, on(p, 2, func() {}, p.receive))
	}},
	{"no request can finish", ranks.ErrDeadlock, "rank 2: WaitAny(receive|from 1|from 3", func(p trial) {
		p.pair(on(p, 1, func() {}, p.send), func() {
			rs := []ranks.Request{ranks.Irecv(p.Comm, p.one(), 1, 0), ranks.Irecv(p.Comm, p.scratch(), on(p, 2, 3, topo.NoRank), 0)}
			ranks.WaitAny(rs...)
			ranks.WaitAll(rs...)
		})
	}},

	// The life of a request, and leaks.
	{"never waited for", ranks.ErrUnfinished, "rank 1|without waiting for Isend(int", func(p trial) {
		p.pair(func() { on(p, 1, ranks.Request{}, ranks.Isend(p.Comm, p.src, 2, 0)).Wait() }, func() { ranks.Recv(p.Comm, p.scratch(), 1, 0) })
	}},
	{"waited for twice", ranks.ErrArgument, "rank 1: Wait|already", func(p trial) {
		r := ranks.Irecv(p.Comm, p.one(), topo.NoRank, 0)
		r.Wait()
		defer ranks.Irecv(p.Comm, p.one(), topo.NoRank, 0).Wait() // which reuses its memory
		on(p, 1, r, ranks.Request{}).Wait()
	}},
	{"listed twice", ranks.ErrArgument, "rank 1: WaitAll|already", func(p trial) {
		r := ranks.Irecv(p.Comm, p.one(), topo.NoRank, 0)
		ranks.WaitAll(r, on(p, 1, r, ranks.Request{}))
	}},
	{"waited for by another rank", ranks.ErrArgument, "rank 3: Wait|belongs to rank 0", func(p trial) {
		all := ranks.AllgatherValue(p.Comm, ranks.Irecv(p.Comm, p.one(), topo.NoRank, 0))
		all[on(p, 3, 0, p.me)].Wait()
	}},
	{"polled by another rank", ranks.ErrArgument, "rank 3: Done|belongs to rank 0", func(p trial) {
		ranks.AllgatherValue(p.Comm, ranks.Irecv(p.Comm, p.one(), topo.NoRank, 0))[on(p, 3, 0, p.me)].Done()
	}},
	{"listed by another rank", ranks.ErrArgument, "rank 3: WaitAny|belongs to rank 0", func(p trial) {
		ranks.WaitAny(ranks.AllgatherValue(p.Comm, ranks.Irecv(p.Comm, p.one(), topo.NoRank, 0))[on(p, 3, 0, p.me)])
	}},
	{"started and never waited for", ranks.ErrUnfinished, "rank 1|without waiting for Ialltoall(int", func(p trial) {
		on(p, 1, ranks.Request{}, ranks.Ialltoall(p.Comm, p.scratch(), p.src)).Wait()
	}},
	{"started and waited for twice", ranks.ErrArgument, "rank 1: Wait|already", func(p trial) {
		r := p.Ibarrier()
		r.Wait()
		defer p.Ibarrier().Wait() // which reuses its memory
		on(p, 1, r, ranks.Request{}).Wait()
	}},
	{"started and polled after its wait", ranks.ErrArgument, "rank 1: Done|already", func(p trial) {
		r := p.Ibarrier()
		r.Wait()
		on(p, 1, r, ranks.Request{}).Done()
	}},
	{"started and listed twice", ranks.ErrArgument, "rank 1: WaitAll|already", func(p trial) {
		r := p.Ibarrier()
		ranks.WaitAll(r, on(p, 1, r, ranks.Request{}))
	}},
	{"started and waited for by another rank", ranks.ErrArgument, "rank 3: Wait|belongs to rank 0", func(p trial) {
		ranks.AllgatherValue(p.Comm, p.Ibarrier())[on(p, 3, 0, p.me)].Wait()
	}},
	{"started and listed by another rank", ranks.ErrArgument, "rank 3: WaitAll|belongs to rank 0", func(p trial) {
		all := ranks.AllgatherValue(p.Comm, p.Ibarrier())
		ranks.WaitAll(all[p.me], on(p, 3, all[0], ranks.Request{}))
	}},
	{"a wait inside an operator", ranks.ErrArgument, "Wait at|already in a call", func(p trial) {
		r := p.Ibarrier()
		op := combine.Func(func(a, _ int) int { on(p, p.me, r, ranks.Request{}).Wait(); return a })
		ranks.WaitAll(ranks.Iallreduce(p.Comm, p.scratch(), p.src, op), r)
	}},
	{"a call inside an operator", ranks.ErrArgument, "Barrier at|already in a call", func(p trial) {
		ranks.AllreduceValue(p.Comm, 1, combine.Func(func(a, _ int) int { on(p, 0, p.Barrier, func() {})(); return a }))
	}},
}

func TestWrongProgramsNameTheirFaultAndTwinsPass(t *testing.T) {
	checkWrongPrograms(t, func(string) bool { return true })
}

// checkWrongPrograms tries those whose texts it is to take.
func checkWrongPrograms(t *testing.T, takes func(text string) bool) {
	buffered, synchronous := must(ranks.NewTeam(4)), must(ranks.NewTeam(4, ranks.WithSynchronousSends()))
	defer buffered.Close()
	defer synchronous.Close()
	for _, w := range wrongPrograms {
		if !takes(w.text) {
			continue
		}
		for _, n := range []int{short, long} {
			team := buffered
			if w.name == "head-to-head sends" && n == short {
				team = synchronous
			}
			dsts := tabulate(4, func(int) []int { return make([]int, 4*n) })
			play := func(wrong bool) error {
				return team.RunSettled(context.Background(), func(c *ranks.Comm) error {
					w.f(trial{c, wrong, c.Rank(), dsts[c.Rank()], slices.Repeat([]int{1}, n)})
					return nil
				})
			}
			err := play(true)
			if !errors.Is(err, w.want) || slices.ContainsFunc(strings.Split(w.text, "|"), func(s string) bool { return !strings.Contains(err.Error(), s) }) {
				t.Errorf("%s, length %d: want %v with %q, got:\n%v", w.name, n, w.want, w.text, err)
			}
			if slices.Max(slices.Concat(append(dsts, common)...)) != 0 {
				t.Errorf("%s, length %d: a buffer was written", w.name, n)
			}
			if err := play(false); err != nil {
				t.Errorf("the twin of %s, length %d: %v", w.name, n, err)
			}
		}
	}
}

// In each of these the rank that is at fault passes 1 as odd, and the others 0. x is
// all ones, and dst all zeros. Both have room for two blocks of n for every rank.
var startedMismatches = []struct {
	on    string
	start func(c *ranks.Comm, dst, x []int, n, odd int) ranks.Request
}{
	{"call", func(c *ranks.Comm, dst, x []int, n, odd int) ranks.Request {
		if odd == 1 {
			return ranks.Iallgather(c, dst[:c.Size()*n], x[:n])
		}
		return ranks.Iallreduce(c, dst[:n], x[:n], sum)
	}},
	{"element type", func(c *ranks.Comm, dst, x []int, n, odd int) ranks.Request {
		if odd == 1 {
			return ranks.Iallgather(c, make([]uint, c.Size()*n), make([]uint, n))
		}
		return ranks.Iallgather(c, dst[:c.Size()*n], x[:n])
	}},
	{"length", func(c *ranks.Comm, dst, x []int, n, odd int) ranks.Request {
		return ranks.Ialltoall(c, dst[:c.Size()*(n+odd)], x[:c.Size()*(n+odd)])
	}},
	{"length", func(c *ranks.Comm, dst, x []int, n, odd int) ranks.Request {
		n = []int{n, 1 + n%2*99}[odd] // so that one side lends, and the other posts a word
		return ranks.Iallreduce(c, dst[:n], x[:n], sum)
	}},
	{"operator", func(c *ranks.Comm, dst, x []int, n, odd int) ranks.Request {
		return ranks.Iallreduce(c, dst[:n], x[:n], []combine.Op[int]{sum, combine.Max[int]}[odd])
	}},
	{"root", func(c *ranks.Comm, dst, x []int, n, odd int) ranks.Request {
		if c.Rank() == odd {
			return ranks.Ibcast(c, x[:n], odd)
		}
		return ranks.Ibcast(c, dst[:n], odd)
	}},
	{"face between", func(c *ranks.Comm, dst, _ []int, n, odd int) ranks.Request {
		n = min(n, 9) + odd
		block := dst[:3*(n+2)]
		block[n+3] = -1 // an inner cell, which would show in a neighbour's ghosts
		return ranks.IexchangeHalo(c.Cart(grid(c.Size(), 1)), block, []int{1, n}, 1)
	}},
}

func TestAStartedMismatchWritesNothing(t *testing.T) {
	for _, p := range []plan{tinyPlan(2), tinyPlan(5), tinyPlan(11, ranks.On(oracle.Machine(2, 2, 3))), tinyPlan(19), tinyPlan(40)} {
		team := must(ranks.NewTeam(p.size, p.opts...))
		for _, m := range startedMismatches {
			for _, n := range p.lengths[1:] {
				for _, culprit := range []int{0, p.size / 2, p.size - 1, topo.NoRank} {
					dsts := tabulate(p.size, func(int) []int { return make([]int, 2*p.size*(n+25)) })
					err := team.Run(t.Context(), func(c *ranks.Comm) error {
						dst, odd := dsts[c.Rank()], map[int]int{culprit: 1}[c.Rank()]
						m.start(c, dst, slices.Repeat([]int{1}, len(dst)), n, odd).Wait()
						if culprit != topo.NoRank {
							t.Errorf("%s: the Wait of rank %d returned", m.on, c.Rank())
						}
						return nil
					})
					what := fmt.Sprintf("%s, %d ranks, length %d, rank %d", m.on, p.size, n, culprit)
					switch {
					case culprit == topo.NoRank:
						if err != nil {
							t.Errorf("the twin of %s: %v", what, err)
						}
					case !errors.Is(err, ranks.ErrMismatch) || !strings.Contains(err.Error(), "disagree on the "+m.on):
						t.Errorf("%s: got %v", what, err)
					case slices.ContainsFunc(dsts, wasWritten):
						t.Errorf("%s: a buffer was written", what)
					}
				}
			}
		}
		check(team.Close() == nil, "Close")
	}
}

// wasWritten reports whether dst holds anything but zeros, and at most one -1.
func wasWritten(dst []int) bool {
	rest := slices.DeleteFunc(dst, func(v int) bool { return v == 0 })
	return len(rest) > 0 && !slices.Equal(rest, []int{-1})
}
