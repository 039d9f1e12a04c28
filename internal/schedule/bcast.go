package schedule

import (
	"slices"

	"github.com/lockstep/lockstep/internal/tuning"
)

// Bcast copies the root's Src to every other rank's Dst.
//
//	staged  s stages, or k hops; a rank reads v once
//	lent    k phases; a rank reads v/n and writes v
//	eager   a rank reads v
var Bcast Startable = bcast{}

type bcast struct {
	byLevels
	noClimb
}

func (bcast) Collective() tuning.Collective { return tuning.Bcast }

func (bcast) Stage(x Rendezvous, j *Job, seat *Seat) {
	rank := seat.Rank
	data, knows := Src(rank), rank == j.Root
	tell := func(stage int) {
		if knows && j.Size > 1 {
			x.Reserve(stage, j.Bytes)
			x.Copy(Out(stage), data, j.Bytes)
		}
	}
	for i, h := range seat.Hops { // the child that holds the root tells the others
		tell(h.Stage)
		x.Hop(i)
		if b := j.Block(h.Level, rank); !knows && b.Has(j.Root) {
			from := slices.IndexFunc(h.Sources, func(s Source) bool { return b.Children[s.Child].Has(j.Root) })
			data, knows = Heard(i, from), true
		}
	}
	for stage := 0; stage < len(seat.Stages) && !seat.Wide; stage++ { // the half that holds the root tells the other
		tell(stage)
		x.Swap(stage)
		if !knows && seat.Stages[stage].Has(j.Root) {
			data, knows = In(stage), true
		}
	}
	if rank != j.Root {
		x.Copy(Dst(rank), data, j.Bytes)
	}
}

func (bcast) Lay(j *Job) {
	j.layLevels(j.Bytes, nil, 0)
	j.PeersFillDst = j.Size > 1
}

// The holders at the top read the root, and so do those in its own lowest block. The
// blocks in between are sent the data like any other, or else it would leave the
// root's L3 once more for each level.
func (bcast) Work(x Runner, j *Job, rank, phase int) {
	t := j.task(rank, phase)
	data, aroundRoot := Dst(rank), t.block.Has(j.Root)
	if aroundRoot && (t.top() || t.level == 0 || rank == j.Root) {
		data = Src(j.Root)
	}
	piece, feedsRootsChild := t.spreadPiece(), aroundRoot && t.level > 1
	if feedsRootsChild {
		piece = t.tile // even with two children there is a second copy, which should come from L1
	}
	for lo, hi := t.slice.Lo, 0; lo < t.slice.Hi; lo = hi {
		hi = t.pieceEnd(lo, piece)
		t.spread(x, data.Plus(lo), lo, hi, j.Root)
		if feedsRootsChild {
			if holder, _ := t.holder(j.Block(t.level-1, j.Root).Range, lo); holder != j.Root {
				x.Copy(Dst(holder).Plus(lo), data.Plus(lo), hi-lo)
			}
		}
	}
}

func (bcast) PayloadBytes(j *Job, rank int) int {
	if rank == j.Root {
		return j.Bytes
	}
	return 0
}

func (bcast) Pack(x Runner, j *Job, rank int) {
	if rank == j.Root {
		x.Copy(Payload(rank), Src(rank), j.Bytes)
	}
}

func (bcast) Collect(x Runner, j *Job, rank int) {
	if rank != j.Root {
		x.Copy(Dst(rank), Payload(j.Root), j.Bytes)
	}
}
