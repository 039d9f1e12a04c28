package schedule

import (
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/tuning"
)

// Allgather gives every rank's Dst all the ranks' Src, in order.
//
//	staged  s stages, in which a rank reads n·v in all; or, in one L3, n payloads
//	lent    k phases; a rank writes n·v, and a block crosses each boundary once
//	eager   a rank reads n payloads, so it serves only one L3
var Allgather Startable = allgather{}

type allgather struct {
	byLevels
	noClimb
}

func (allgather) Collective() tuning.Collective { return tuning.Allgather }

func (a allgather) Stage(x Rendezvous, j *Job, seat *Seat) {
	if !j.Doubling {
		stageEager(a, x, j, seat)
		return
	}
	stageDoubling(x, j, seat, len(seat.Stages))
}

// stageDoubling sends, at each stage up to last, all the blocks of the rank's half.
// A rank that carries them to the end writes its Dst.
func stageDoubling(x Rendezvous, j *Job, seat *Seat, last int) {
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

// blockStart returns where rank's block starts in the gathered vector.
func (j *Job) blockStart(x Runner, rank int) int {
	if j.Unequal {
		return x.ShareStart(rank)
	}
	return rank * j.Bytes
}

// blockAt returns the rank whose block holds a byte of the gathered vector, and that block.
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
// piece that goes to many is read from memory only once.
func (allgather) direct(x Runner, j *Job, rank int) {
	piece := max(1, kernel.Chunk/2/j.Record) * j.Record
	for lo := 0; lo < j.Bytes; lo += piece {
		for i := range j.Size {
			from, to := j.exchange(rank, i)
			x.Copy(Dst(to).Plus(from*j.Bytes+lo), Src(from).Plus(lo), min(piece, j.Bytes-lo))
		}
	}
}

func (allgather) PayloadBytes(j *Job, _ int) int { return j.Bytes }

func (allgather) Pack(x Runner, j *Job, rank int) { x.Copy(Payload(rank), Src(rank), j.Bytes) }

func (allgather) Collect(x Runner, j *Job, rank int) {
	for i := 1; i < j.Size && j.Bytes > 0; i++ {
		from := After(rank, i, j.Size)
		x.Copy(Dst(rank).Plus(from*j.Bytes), Payload(from), j.Bytes)
	}
	x.Copy(Dst(rank).Plus(rank*j.Bytes), Src(rank), j.Bytes)
}
