// Package cross holds the crossed forms of the algorithms of package schedule: those of a communicator
// whose ranks lie in several processes. The forms are pure, and package remote runs them.
//
// Processes cannot read each other's memory, so here they send. A form is one process's whole part in a call, planned
// once all its members have arrived. Src(i) and Dst(i) are the ith member's, unless the form says otherwise.
//
// Every form opens with a rendezvous of the processes, which checks their signatures, and writes no Dst before
// that. Long data goes a segment at a time, which bounds the scratch. In the costs, p is the number of processes.
package cross

import (
	"slices"

	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/schedule/halo"
)

// A Form is one crossed algorithm.
type Form struct {
	// Plan plans one segment of a call, from 0, and reports whether another follows.
	Plan func(x Transport, p *Job, segment int) (more bool)
}

// Of has the crossed form of each algorithm that has one.
var Of = map[schedule.Algorithm]*Form{
	schedule.Barrier: {barrier}, schedule.Bcast: {bcast}, schedule.Reduce: {reduce}, schedule.ReduceScatter: {reduceScatter},
	schedule.Gather: routed(gather), schedule.Scatter: routed(scatter), schedule.Allgather: {allgather}, schedule.Alltoall: routed(alltoall),
	schedule.Halo:              routed(haloExchange),
	schedule.Scan:              {func(x Transport, p *Job, segment int) bool { return scan(x, p, segment, false) }},
	schedule.Exscan:            {func(x Transport, p *Job, segment int) bool { return scan(x, p, segment, true) }},
	schedule.NeighborAllgather: routed(func(r routes) { neighbors(r, false) }),
	schedule.NeighborAlltoall:  routed(func(r routes) { neighbors(r, true) }),
}

// Parts is the form of AllreduceParts.
var Parts = &Form{parts}

// Transfers is the form of the v calls and of array files.
var Transfers = routed(transfers)

// A Transport does, or counts, what a crossed form asks for, in order. A send never waits.
type Transport interface {
	// Reserve returns n bytes of scratch, which last for the segment.
	Reserve(n int) schedule.Span
	// Send sends n bytes. They must not change until after the next Receive.
	Send(to int, data schedule.Span, n int)
	// Receive waits for the next message from a process, which has n bytes.
	Receive(from, n int) schedule.Span
	// EndRendezvous ends the rendezvous.
	EndRendezvous()
	// Share has the members do so many items of work between them, which touch so many
	// bytes in all. The items are independent, and all are done before the next step.
	Share(items, bytes int, do func(x Worker, items schedule.Range))
}

// A Worker does some of the items that are shared out. A copy to an empty Dst does nothing.
type Worker interface {
	schedule.Combiner
	CopyBox(dst, src schedule.Span, counts, dstStrides, srcStrides []int)
}

// A Job is one call between processes.
type Job struct {
	*Spread
	Bytes, Record, Root int // as in a [schedule.Job]
	// Counts has a number for each rank, in the calls that say so. It is otherwise nil.
	Counts []int
	// Faces has each member's faces, in a halo exchange.
	Faces []*halo.Faces
	// Sends and Receives are set for the form [Transfers].
	Sends, Receives []Transfer
}

// Repeats reports whether p is planned as an earlier job on its spread was. Neither may list transfers.
func (p *Job) Repeats(earlier *Job) bool {
	return p.Bytes == earlier.Bytes && p.Record == earlier.Record && p.Root == earlier.Root &&
		slices.Equal(p.Counts, earlier.Counts) && slices.Equal(p.Faces, earlier.Faces)
}

// swap is one stage of the rendezvous. It sends so many bytes, and receives so many.
func (p *Job) swap(x Transport, stage *schedule.Node, out schedule.Span, sent, received int) schedule.Span {
	for _, reader := range stage.Readers(p.Process) {
		x.Send(reader, out, sent)
	}
	return x.Receive(stage.Peer(p.Process), received)
}

// rendezvous plans a rendezvous with no payload.
func (p *Job) rendezvous(x Transport) {
	for _, stage := range p.stages {
		p.swap(x, stage, schedule.Kept(0), 0, 0)
	}
	x.EndRendezvous()
}

// segment returns the bytes of a vector's ith segment, which is whole records.
func (p *Job) segment(i int) (bytes schedule.Range, more bool) {
	length := max(1, p.Segment/p.record()) * p.record()
	bytes.Lo = i * length
	bytes.Hi = bytes.Lo + min(length, p.Bytes-bytes.Lo)
	return bytes, bytes.Hi < p.Bytes
}

func (p *Job) record() int { return max(1, p.Record) }

// startsOf returns where each of some blocks starts if they lie in order, and then their end.
func startsOf(lengths []int) []int {
	starts := make([]int, len(lengths)+1)
	for i, n := range lengths {
		starts[i+1] = starts[i] + n
	}
	return starts
}

// crossedTile is how much of a vector is worked on at a time, so that it stays in L1.
const crossedTile = 8 << 10

// shareTiles shares out work on n bytes of so many vectors, and has it done a tile at a time.
func (p *Job) shareTiles(x Transport, n, vectors int, do func(x Worker, tile schedule.Range)) {
	length := max(1, crossedTile/p.record()) * p.record()
	x.Share(schedule.Ceil(n, length), n*vectors, func(x Worker, tiles schedule.Range) {
		for i := tiles.Lo; i < tiles.Hi; i++ {
			do(x, schedule.Range{Lo: i * length, Hi: min(n, (i+1)*length)})
		}
	})
}

// A move copies n bytes or, if it has counts, a box of that many.
type move struct {
	dst, src schedule.Span
	n        int
	*boxShape
}

type boxShape struct{ counts, dstStrides, srcStrides []int }

// longestMove is short enough that several members can help with one block.
const longestMove = 256 << 10

// moves are copies that do not depend on each other.
type moves struct {
	list  []move
	bytes int
}

// add joins a copy to the last, if that ends where it starts, and cuts it if it is long.
func (m *moves) add(dst, src schedule.Span, n int) {
	m.bytes += n
	if len(m.list) > 0 {
		last := &m.list[len(m.list)-1]
		if last.boxShape == nil && last.dst.Plus(last.n) == dst && last.src.Plus(last.n) == src && last.n+n <= longestMove {
			last.n += n
			return
		}
	}
	for at := 0; at < n; at += longestMove {
		m.list = append(m.list, move{dst: dst.Plus(at), src: src.Plus(at), n: min(longestMove, n-at)})
	}
}

func (m moves) share(x Transport) {
	x.Share(len(m.list), m.bytes, func(x Worker, items schedule.Range) {
		for _, c := range m.list[items.Lo:items.Hi] {
			if c.boxShape != nil {
				x.CopyBox(c.dst, c.src, c.counts, c.dstStrides, c.srcStrides)
			} else {
				x.Copy(c.dst, c.src, c.n)
			}
		}
	})
}

// shareForEach makes the moves, which are to Dst(0), to each of so many members.
func (m moves) shareForEach(x Transport, members int) {
	x.Share(len(m.list)*members, m.bytes*members, func(x Worker, items schedule.Range) {
		for i := items.Lo; i < items.Hi; i++ {
			c := &m.list[i/members]
			x.Copy(schedule.Dst(i%members).Plus(c.dst.At), c.src, c.n)
		}
	})
}
