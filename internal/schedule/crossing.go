package schedule

import (
	"slices"

	"github.com/lockstep/lockstep/internal/schedule/halo"
)

// This file is what the crossed forms share. Processes cannot read each other's memory, so
// in that form they send. It is one process's whole part in a call, planned once all its
// members have arrived. Src(i) and Dst(i) are the ith member's, unless the form says otherwise.
//
// Every crossed form opens with a meeting of the processes, which checks their signatures,
// and writes no Dst before that. Long data goes a stretch at a time, which bounds the scratch.
// In the costs, p is the number of processes.

// A Crossing is an algorithm that has the crossed form.
type Crossing interface {
	// Cross plans one stretch of a call, from 0, and reports whether another follows.
	Cross(x Courier, p *Passage, stretch int) (more bool)
}

// A Crossable is an Algorithm that is also that.
type Crossable interface {
	Algorithm
	Crossing
}

// A Courier does, or counts, what a crossed form asks for, in order. A send never waits.
type Courier interface {
	// Reserve returns n bytes of scratch, which last for the stretch.
	Reserve(n int) Span
	// Send sends n bytes. They must not change until after the next Receive.
	Send(to int, data Span, n int)
	// Receive waits for the next message from a process, which has n bytes.
	Receive(from, n int) Span
	// Met ends the meeting.
	Met()
	// Share has the members do so many items of work between them, which touch so many
	// bytes in all. The items are independent, and all are done before the next step.
	Share(items, bytes int, do func(x Hand, items Range))
}

// A Hand does some of the items that are shared out. A copy to an empty Dst does nothing.
type Hand interface {
	Combiner
	CopyBox(dst, src Span, counts, dstStrides, srcStrides []int)
}

// A Passage is one call between processes.
type Passage struct {
	*Spread
	Bytes, Record, Root int // as in a Job
	// Counts has a number for each rank, in the calls that say so. It is otherwise nil.
	Counts []int
	// Faces has each member's, in a halo.
	Faces []*halo.Faces
	// Sends and Receives are those of [Transfers].
	Sends, Receives []Transfer
}

// Repeats reports whether p is planned as an earlier passage on its spread was.
func (p *Passage) Repeats(earlier *Passage) bool {
	return p.Bytes == earlier.Bytes && p.Record == earlier.Record && p.Root == earlier.Root &&
		slices.Equal(p.Counts, earlier.Counts) && slices.Equal(p.Faces, earlier.Faces) &&
		slices.Equal(p.Sends, earlier.Sends) && slices.Equal(p.Receives, earlier.Receives)
}

// swap is one stage of the meeting. It sends so many bytes, and receives so many.
func (p *Passage) swap(x Courier, stage *Node, out Span, sent, received int) Span {
	for _, reader := range stage.Readers(p.Process) {
		x.Send(reader, out, sent)
	}
	return x.Receive(stage.Peer(p.Process), received)
}

// meet is a meeting that carries nothing.
func (p *Passage) meet(x Courier) {
	for _, stage := range p.stages {
		p.swap(x, stage, Kept(0), 0, 0)
	}
	x.Met()
}

// stretch returns the bytes of a vector's ith stretch, which is whole records.
func (p *Passage) stretch(i int) (bytes Range, more bool) {
	length := max(1, p.Stretch/p.record()) * p.record()
	bytes.Lo = i * length
	bytes.Hi = bytes.Lo + min(length, p.Bytes-bytes.Lo)
	return bytes, bytes.Hi < p.Bytes
}

func (p *Passage) record() int { return max(1, p.Record) }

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
func (p *Passage) shareTiles(x Courier, n, vectors int, do func(x Hand, tile Range)) {
	length := max(1, crossedTile/p.record()) * p.record()
	x.Share(ceil(n, length), n*vectors, func(x Hand, tiles Range) {
		for i := tiles.Lo; i < tiles.Hi; i++ {
			do(x, Range{i * length, min(n, (i+1)*length)})
		}
	})
}

// A move copies n bytes or, if it has counts, a box of that many.
type move struct {
	dst, src Span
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
func (m *moves) add(dst, src Span, n int) {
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

func (m *moves) addBox(dst, src Span, n int, shape boxShape) {
	m.list, m.bytes = append(m.list, move{dst, src, n, &shape}), m.bytes+n
}

func (m moves) share(x Courier) {
	x.Share(len(m.list), m.bytes, func(x Hand, items Range) {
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
func (m moves) shareForEach(x Courier, members int) {
	x.Share(len(m.list)*members, m.bytes*members, func(x Hand, items Range) {
		for i := items.Lo; i < items.Hi; i++ {
			c := &m.list[i/members]
			x.Copy(Dst(i%members).Plus(c.dst.At), c.src, c.n)
		}
	})
}
