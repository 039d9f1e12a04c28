// Package cross holds the crossed forms of the algorithms of package schedule: those of a communicator
// whose ranks lie in several processes. The forms are pure, and package remote runs them.
//
// Processes cannot read each other's memory, so here they send. A form is one process's whole part in a call, planned
// once all its members have arrived. Src(i) and Dst(i) are the ith member's, unless the form says otherwise.
//
// Every form but [Agreed] opens with a rendezvous of the processes, which checks their signatures, and writes no Dst before
// that. Long data goes a segment at a time, which keeps it in the caches. A segment may begin before the last has ended,
// so it reads nothing that another writes. In the costs, p is the number of processes.
package cross

import (
	"slices"

	"github.com/lockstep/lockstep/internal/process/wire"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/schedule/halo"
	"github.com/lockstep/lockstep/topo"
)

// A Form is one crossed algorithm.
type Form struct {
	// Plan plans one segment of a call, from 0, and reports whether another follows.
	Plan func(x Transport, p *Job, segment int) (more bool)
	// ListsTransfers says that it plans the job's Sends and Receives.
	ListsTransfers bool
}

// Of has the crossed form of each algorithm that has one.
var Of = map[schedule.Algorithm]*Form{
	schedule.Barrier: {Plan: barrier}, schedule.Bcast: {Plan: bcast}, schedule.Reduce: {Plan: reduce}, schedule.ReduceScatter: {Plan: reduceScatter},
	schedule.Gather: {Plan: routed(gather)}, schedule.Scatter: {Plan: routed(scatter)}, schedule.Allgather: {Plan: allgather}, schedule.Alltoall: {Plan: alltoall},
	schedule.Halo:              {Plan: routed(haloExchange)},
	schedule.Scan:              {Plan: func(x Transport, p *Job, segment int) bool { return scan(x, p, segment, false) }},
	schedule.Exscan:            {Plan: func(x Transport, p *Job, segment int) bool { return scan(x, p, segment, true) }},
	schedule.NeighborAllgather: {Plan: routed(func(r *routes) { neighbors(r, false) })},
	schedule.NeighborAlltoall:  {Plan: routed(func(r *routes) { neighbors(r, true) })},
}

var (
	// Parts is the form of AllreduceParts.
	Parts = &Form{Plan: parts}
	// Transfers is the form of array files.
	Transfers = &Form{routed(transfers), true}
	// Agreed is Transfers with no rendezvous, for the second step of a v form, whose first has been one.
	Agreed = &Form{routed(agreed), true}
)

// A Transport does, or counts, what a crossed form asks for, in order. A send never waits.
type Transport interface {
	// Reserve returns n bytes of scratch, which last for the segment.
	Reserve(n int) schedule.Span
	// Send sends n bytes. If they are scratch, they must not change from then on. It copies nothing if they are all of one Reserve's.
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
	// Sends and Receives are set for a form that lists transfers.
	Sends, Receives []Transfer
}

// Repeats reports whether p is planned as an earlier job on its spread was. Neither may list transfers.
func (p *Job) Repeats(earlier *Job) bool {
	return p.Bytes == earlier.Bytes && p.Record == earlier.Record && p.Root == earlier.Root &&
		slices.Equal(p.Counts, earlier.Counts) && slices.Equal(p.Faces, earlier.Faces)
}

// answers reports whether a process sends an empty message in a segment, where it has no data for a peer. In the first that
// is the rendezvous. In a few others it keeps a peer that only sends from running far ahead, and filling the receiver's memory.
func answers(segment int) bool { return segment%8 == 0 }

// swap is one stage of the rendezvous. It sends so many bytes, and receives so many.
func (p *Job) swap(x Transport, stage *schedule.Node, segment int, out schedule.Span, sent, received int) (in schedule.Span) {
	if answers(segment) || sent > 0 {
		for _, reader := range stage.Readers(p.Process) {
			x.Send(reader, out, sent)
		}
	}
	if answers(segment) || received > 0 {
		in = x.Receive(stage.Peer(p.Process), received)
	}
	return in
}

// rendezvous plans a rendezvous with no payload.
func (p *Job) rendezvous(x Transport) {
	for _, stage := range p.stages {
		p.swap(x, stage, 0, schedule.Span{}, 0, 0)
	}
	x.EndRendezvous()
}

// frameBytes is what a segment puts in one message, if it can. It leaves room for rounding in a frame.
const frameBytes = wire.Longest - 4<<10

// segmentBytes returns the length of a segment that goes in slices to so many processes.
func (p *Job) segmentBytes(slices int) int {
	return min(p.Segment, frameBytes*min(slices, schedule.MostChildren))
}

// segment returns the bytes of a vector's ith segment. The segments are whole records, and are about equal.
func (p *Job) segment(i, longest int) (bytes schedule.Range, more bool) {
	records := p.Bytes / p.record()
	count := max(1, schedule.Ceil(records, max(1, longest/p.record())))
	lo, hi := topo.Block(records, count, i)
	return schedule.Range{Lo: lo * p.record(), Hi: hi * p.record()}, i+1 < count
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
