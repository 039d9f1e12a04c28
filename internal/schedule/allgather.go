package schedule

import (
	"slices"

	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/topo"
)

// Allgather gives every rank's Dst all the ranks' Src, in order.
//
//	staged  s stages, in which a rank reads n·v in all; or, in one L3, n posts
//	lent    k phases; a rank writes n·v, and a block crosses each boundary once
//	posted  a rank reads n posts, so it serves only one L3
//	crossed log p messages, in which each block comes once; Counts, if any, has their lengths
var Allgather Startable = allgather{}

type allgather struct {
	byLevels
	noClimb
}

func (a allgather) Stages(j *Job) bool {
	_, posts := a.Posts(j, 0)
	return posts || j.swapsBlocks() || !j.Unequal && j.fits(j.Size*j.Bytes, j.limits.allgather)
}

func (a allgather) Stage(x Meeting, j *Job, seat *Seat) {
	if j.Size <= 2 || j.Size*j.Bytes > j.limits.allgather {
		stagePosted(a, x, j, seat)
		return
	}
	stageDoubling(x, j, seat, len(seat.Stages))
}

// stageDoubling sends, at each stage up to last, all the blocks of the rank's half.
// A rank that carries them to the end writes its Dst.
func stageDoubling(x Meeting, j *Job, seat *Seat, last int) {
	// The rank knows the blocks of one node: those of each half, or its own.
	left, right := Src(seat.Rank), Span{}
	known := &Node{Range: Range{seat.Rank, seat.Rank + 1}, Mid: seat.Rank + 1}
	join := func(out Span) {
		split := (known.Mid - known.Lo) * j.Bytes
		x.Copy(out, left, split)
		x.Copy(out.Plus(split), right, (known.Hi-known.Mid)*j.Bytes)
	}
	for stage, node := range seat.Stages {
		if stage <= last {
			x.Reserve(stage, known.Len()*j.Bytes)
			join(Out(stage))
		}
		x.Swap(stage)
		known, left, right = node, Out(stage), In(stage)
		if seat.Rank >= node.Mid {
			left, right = right, left
		}
	}
	if last == len(seat.Stages) {
		join(Dst(seat.Rank))
	}
}

// gathered returns the length of all the blocks together.
func (j *Job) gathered() int {
	if j.Unequal {
		return j.Bytes
	}
	return j.Size * j.Bytes
}

// blockStart returns where rank's block starts in that vector.
func (j *Job) blockStart(x Runner, rank int) int {
	if j.Unequal {
		return x.ShareStart(rank)
	}
	return rank * j.Bytes
}

// blockAt returns the rank whose block holds a byte of it, and that block.
func (j *Job) blockAt(x Runner, at int) (rank int, block Range) {
	if j.Unequal {
		return x.Share(at)
	}
	rank = at / j.Bytes
	return rank, Range{rank * j.Bytes, (rank + 1) * j.Bytes}
}

func (allgather) Lay(j *Job) {
	j.layLevels(j.gathered(), nil, 0)
	j.Footprint += j.gathered() / j.Size
	j.PeersFillDst, j.ReturnsSrc = j.Size > 1, !j.Flat()
}

func (a allgather) Work(x Runner, j *Job, rank, phase int) {
	if j.Flat() && !j.Unequal {
		a.direct(x, j, rank)
		return
	}
	// The holders at the top fetch their slices from the blocks' owners. The rest is a Bcast.
	t := j.task(rank, phase)
	var owner int
	var block Range
	for lo, hi := t.slice.Lo, 0; lo < t.slice.Hi; lo = hi {
		hi = t.pieceEnd(lo, t.spreadPiece())
		data := Dst(rank).Plus(lo)
		if t.top() {
			if !block.Has(lo) {
				owner, block = j.blockAt(x, lo)
			}
			data, hi = Src(owner).Plus(lo-block.Lo), min(hi, block.Hi)
		}
		t.spread(x, data, lo, hi, nobody)
	}
}

// direct copies each block straight to each rank, a piece at a time, so that a
// piece that goes to many is read from memory only once. That is why the sender
// copies a block that does not stay in its L2.
func (allgather) direct(x Runner, j *Job, rank int) {
	piece := max(1, kernel.Chunk/2/j.Record) * j.Record
	pushes := j.Push || j.Bytes > j.Partial
	for lo := 0; lo < j.Bytes; lo += piece {
		for i := range j.Size {
			from, to := j.exchange(rank, i, pushes)
			x.Copy(Dst(to).Plus(from*j.Bytes+lo), Src(from).Plus(lo), min(piece, j.Bytes-lo))
		}
	}
}

func (allgather) Posts(j *Job, _ int) (bytes int, ok bool) {
	return j.Bytes, !j.Unequal && (j.Bytes == 0 || j.Flat() && j.fits(j.Bytes, j.Small))
}

func (allgather) Post(x Runner, j *Job, rank int) { x.Copy(Post(rank), Src(rank), j.Bytes) }

func (allgather) Collect(x Runner, j *Job, rank int) {
	for i := 1; i < j.Size && j.Bytes > 0; i++ {
		from := after(rank, i, j.Size)
		x.Copy(Dst(rank).Plus(from*j.Bytes), Post(from), j.Bytes)
	}
	x.Copy(Dst(rank).Plus(rank*j.Bytes), Src(rank), j.Bytes)
}

// It doubles as the staged form does. A stretch is the same fraction of every block.
func (allgather) Cross(x Courier, p *Passage, stretch int) bool {
	lengths := p.Counts
	if lengths == nil {
		lengths = slices.Repeat([]int{p.Bytes}, p.Grid.Size())
	}
	starts := startsOf(lengths)
	stretches := max(1, ceil(starts[len(lengths)], p.Stretch))
	part := func(rank int) Range {
		lo, hi := topo.Block(lengths[rank], stretches, stretch)
		return Range{lo, hi}
	}
	bytesIn := func(processes *Node) (n int) {
		for rank := range p.ranksIn(processes.Range) {
			n += part(rank).Len()
		}
		return n
	}
	at := make([]Span, len(lengths)) // each rank's part, once the process has it
	for i, rank := range p.Own {
		at[rank] = Src(i).Plus(part(rank).Lo)
	}
	for _, stage := range p.stages {
		own, other := stage.Halves(p.Process)
		out := x.Reserve(bytesIn(own))
		var packing moves
		for rank := range p.ranksIn(own.Range) {
			packing.add(out.Plus(packing.bytes), at[rank], part(rank).Len())
		}
		packing.share(x)
		in := p.swap(x, stage, out, packing.bytes, bytesIn(other))
		for rank := range p.ranksIn(other.Range) {
			at[rank], in = in, in.Plus(part(rank).Len())
		}
	}
	x.Met()
	var all moves
	for rank := range at {
		all.add(Dst(0).Plus(starts[rank]+part(rank).Lo), at[rank], part(rank).Len())
	}
	all.shareForEach(x, len(p.Own))
	return stretch+1 < stretches
}
