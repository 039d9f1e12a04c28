package main

import (
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// A call is one row of the race. Its twin in c/mpi.c has the same name.
type call[T any] struct {
	name  string
	group string
	is    property
	flow
	do func(*worker[T], *step[T])
}

// The groups of calls, each of which has its own mean.
const (
	collectives   = "collectives"
	started       = "started collectives"
	vForms        = "v forms"
	halos         = "halos"
	ghosts        = "ghosts"
	messages      = "messages"
	communicators = "communicators"
	noCall        = "no call" // which shows what the loop around a call costs each language
)

var groups = []string{collectives, started, vForms, halos, ghosts, messages, communicators}

// A property says which traits a call's cases have, and how its buffers lie.
type property int

const (
	reduces  property = 1 << iota // it has an operator
	rooted                        // it has a root
	scans                         // an MPI's lower ranks need not wait for the higher
	inPlace                       // its result lies where its input does
	single                        // it takes one element
	empty                         // it takes none
	windowed                      // it keeps many messages in flight
	routed                        // the blocks of its src are shuffled together
	atOnce                        // its halo is started, so all its faces leave together
	line                          // its ranks form a grid of one dimension,
	plane                         // of two,
	space                         // or of three
)

func (c *call[T]) has(p property) bool { return c.is&p != 0 }

// dims returns the number of dimensions in the call's grid.
func (c *call[T]) dims() int {
	return map[property]int{line: 1, plane: 2, space: 3}[c.is&(line|plane|space)]
}

// A row is a call, for all purposes but to make it.
type row = call[byte]

var rows = calls[byte]()

func calls[T any]() []call[T] {
	type (
		w = *worker[T]
		t = *step[T]
	)
	halo := func(w w, t t) { ranks.ExchangeHalo(w.c, t.src, w.shape, w.width) }
	startedHalo := func(w w, t t) { ranks.IexchangeHalo(w.c, t.src, w.shape, w.width).Wait() }
	allreduce := func(w w, t t) { ranks.Allreduce(w.c, t.dst, t.src, w.op) }
	// A new communicator is timed with its first call, since either side may put work off until then.
	making := func(name string, is property, newComm func(w w) *ranks.Comm) call[T] {
		return call[T]{name, communicators, is | single, allreduceFlow, func(w w, t t) { ranks.Allreduce(newComm(w), t.dst, t.src, w.op) }}
	}
	return []call[T]{
		{"Barrier", collectives, empty, noFlow, func(w w, _ t) { w.c.Barrier() }},
		{"Bcast", collectives, rooted | inPlace, bcastFlow, func(w w, t t) { ranks.Bcast(w.c, t.src[:t.n], t.root) }},
		{"Reduce", collectives, rooted | reduces, atRoot(allreduceFlow), func(w w, t t) { ranks.Reduce(w.c, t.dst, t.src, w.op, t.root) }},
		{"Allreduce", collectives, reduces, allreduceFlow, allreduce},
		{"AllreduceInPlace", collectives, reduces | inPlace, allreduceFlow, allreduce},
		{"ReduceScatter", collectives, reduces, reduceScatterFlow, func(w w, t t) { ranks.ReduceScatter(w.c, t.dst, t.src, w.op) }},
		{"Scan", collectives, reduces | scans, scanFlow(1), func(w w, t t) { ranks.Scan(w.c, t.dst, t.src, w.op) }},
		{"Exscan", collectives, reduces | scans, scanFlow(0), func(w w, t t) { ranks.Exscan(w.c, t.dst, t.src, w.op) }},
		{"Gather", collectives, rooted, atRoot(allgatherFlow), func(w w, t t) { ranks.Gather(w.c, t.dst, t.src, t.root) }},
		{"Scatter", collectives, rooted, scatterFlow, func(w w, t t) { ranks.Scatter(w.c, t.dst, t.src, t.root) }},
		{"Allgather", collectives, 0, allgatherFlow, func(w w, t t) { ranks.Allgather(w.c, t.dst, t.src) }},
		{"Alltoall", collectives, 0, alltoallFlow, func(w w, t t) { ranks.Alltoall(w.c, t.dst, t.src) }},
		{"NeighborAllgather", collectives, line, neighborFlow(1), func(w w, t t) { ranks.NeighborAllgather(w.c, t.dst, t.src) }},
		{"NeighborAlltoall", collectives, line, neighborFlow(2), func(w w, t t) { ranks.NeighborAlltoall(w.c, t.dst, t.src) }},
		{"BcastValue", collectives, single | rooted | inPlace, bcastFlow, func(w w, t t) {
			if v := ranks.BcastValue(w.c, t.src[:1][0], t.root); w.rank != t.root {
				t.src[:1][0] = v
			}
		}},
		{"AllreduceValue", collectives, single | reduces, allreduceFlow, func(w w, t t) { t.dst[0] = ranks.AllreduceValue(w.c, t.src[0], w.op) }},
		{"ExscanValue", collectives, single | reduces | scans, scanFlow(0), func(w w, t t) { t.dst[:1][0] = ranks.ExscanValue(w.c, t.src[0], w.op) }},
		{"AllgatherValue", collectives, single, allgatherFlow, func(w w, t t) { copy(t.dst, ranks.AllgatherValue(w.c, t.src[0])) }},

		{"Ibarrier", started, empty, noFlow, func(w w, _ t) { w.c.Ibarrier().Wait() }},
		{"Ibcast", started, rooted | inPlace, bcastFlow, func(w w, t t) { ranks.Ibcast(w.c, t.src[:t.n], t.root).Wait() }},
		{"Iallreduce", started, reduces, allreduceFlow, func(w w, t t) { ranks.Iallreduce(w.c, t.dst, t.src, w.op).Wait() }},
		{"Iallgather", started, 0, allgatherFlow, func(w w, t t) { ranks.Iallgather(w.c, t.dst, t.src).Wait() }},
		{"Ialltoall", started, 0, alltoallFlow, func(w w, t t) { ranks.Ialltoall(w.c, t.dst, t.src).Wait() }},

		// An MPI is told all the counts, and ours finds them out.
		{"Gatherv", vForms, rooted, atRoot(allgatherFlow), func(w w, t t) { ranks.Gatherv(w.c, t.dst[:0], t.src, w.counts, t.root) }},
		{"Allgatherv", vForms, 0, allgatherFlow, func(w w, t t) { ranks.Allgatherv(w.c, t.dst[:0], t.src, w.counts) }},
		{"Scatterv", vForms, rooted, scatterFlow, func(w w, t t) { ranks.Scatterv(w.c, t.dst[:0], t.blocks, t.root) }},
		{"Alltoallv", vForms, 0, alltoallFlow, func(w w, t t) { ranks.Alltoallv(w.c, t.dst[:0], t.blocks, w.counts) }},
		// Each side looks an item's rank up in a table, and finds the counts out.
		{"Route", vForms, routed, alltoallFlow, func(w w, t t) {
			owners := t.owners
			ranks.Route(w.c, t.dst[:0], t.src, func(i int) int { return int(owners[i]) })
		}},

		{"ExchangeHalo2D", halos, inPlace | plane, haloFlow, halo},
		{"ExchangeHalo3D", halos, inPlace | space, haloFlow, halo},
		{"IexchangeHalo2D", halos, inPlace | plane | atOnce, haloFlow, startedHalo},
		{"IexchangeHalo3D", halos, inPlace | space | atOnce, haloFlow, startedHalo},

		{"FillGhosts", ghosts, 0, ghostsFlow, func(w w, t t) { ranks.FillGhosts(w.ghosts, t.dst, t.src) }},
		{"IfillGhosts", ghosts, 0, ghostsFlow, func(w w, t t) { ranks.IfillGhosts(w.ghosts, t.dst, t.src).Wait() }},
		{"ReduceGhosts", ghosts, reduces, ghostsFlow, func(w w, t t) { ranks.ReduceGhosts(w.ghosts, t.dst, t.src, w.op) }},

		{"PingPong", messages, 0, pairFlow, pingPong(func(w w, t t) { ranks.Recv(w.c, t.dst, w.peer, 0) })},
		{"Wildcards", messages, 0, pairFlow, pingPong(func(w w, t t) { ranks.Recv(w.c, t.dst, ranks.AnySource, ranks.AnyTag) })},
		{"Probe", messages, 0, pairFlow, pingPong(func(w w, t t) { ranks.Recv(w.c, t.dst[:w.c.Probe(w.peer, 0).Count], w.peer, 0) })},
		{"Iprobe", messages, 0, pairFlow, pingPong(func(w w, t t) {
			status, found := ranks.Status{}, false
			for !found {
				status, found = w.c.Iprobe(w.peer, 0)
			}
			ranks.Recv(w.c, t.dst[:status.Count], w.peer, 0)
		})},
		{"Sendrecv", messages, 0, ringFlow, func(w w, t t) { ranks.Sendrecv(w.c, t.dst, w.prev, t.src, w.next, 0) }},
		{"Isend", messages, 0, ringFlow, func(w w, t t) {
			ranks.WaitAll(ranks.Irecv(w.c, t.dst, w.prev, 0), ranks.Isend(w.c, t.src, w.next, 0))
		}},
		{"Issend", messages, 0, ringFlow, func(w w, t t) {
			ranks.WaitAll(ranks.Irecv(w.c, t.dst, w.prev, 0), ranks.Issend(w.c, t.src, w.next, 0))
		}},
		{"Window", messages, windowed, ringFlow, func(w w, t t) { ranks.WaitAll(startWindow(w, t)...) }},
		{"WindowWaitAny", messages, windowed, ringFlow, func(w w, t t) {
			requests := startWindow(w, t)
			for range requests {
				ranks.WaitAny(requests...)
			}
		}},

		making("Dup", 0, func(w w) *ranks.Comm { return w.c.Dup() }),
		making("Split", 0, func(w w) *ranks.Comm { return w.c.Split(0, -w.rank) }),
		making("Create", 0, func(w w) *ranks.Comm { return w.c.Create(w.c.Group()) }),
		making("Local", 0, func(w w) *ranks.Comm { return w.c.Local() }),
		making("Cart", plane, func(w w) *ranks.Comm { return w.world.Cart(w.grid) }),
		making("Along", line, func(w w) *ranks.Comm { return w.c.Along(0) }),

		{"NoCall", noCall, 0, flow{oneBlock, func(s *scene, _ int) []piece { return []piece{{n: s.n}} }}, func(w, t) {}},
	}
}

// pingPong returns a round trip between the ranks of each pair, who receive in this way.
func pingPong[T any](receive func(*worker[T], *step[T])) func(*worker[T], *step[T]) {
	return func(w *worker[T], t *step[T]) {
		switch {
		case w.peer == topo.NoRank:
		case w.rank%2 == 0:
			ranks.Send(w.c, t.src, w.peer, 0)
			receive(w, t)
		default:
			receive(w, t)
			ranks.Send(w.c, t.src, w.peer, 0)
		}
	}
}

// startWindow starts a window of receives, and then as many sends.
func startWindow[T any](w *worker[T], t *step[T]) []ranks.Request {
	for i := range w.window {
		w.requests[i] = ranks.Irecv(w.c, t.dst[i*t.n:][:t.n], w.prev, i)
	}
	for i := range w.window {
		w.requests[w.window+i] = ranks.Isend(w.c, t.src[i*t.n:][:t.n], w.next, i)
	}
	return w.requests
}
