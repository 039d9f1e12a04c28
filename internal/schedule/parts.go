package schedule

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/tuning"
)

// Parts gives every rank's Dst the reduction of all ranks' parts, by the tree of a line
// over them. A rank first folds its own to their maximal subtrees, and its Src is those,
// one after another. For p parts there are at most w = 2·log p of them in any run.
//
//	staged  on one level; a rank reads every rank's subtrees
//	lent    2k-1 phases; a rank reads v for each subtree of a child, and writes v
//
// A Parts is one rank's view of who has which parts, so it serves only blocking calls.
type Parts struct {
	byLevels
	// Own are the rank's parts, and Subtrees their maximal subtrees.
	Own      Range
	Subtrees []Range
	folds    []Fold // by level: that of the rank's block
	widths   []int
	own      Fold // of the rank's parts, if they are Few
}

// NewParts returns a rank's view. start gives each rank's first part, and for rank n the number of them.
func NewParts(plan *Plan, rank int, start func(rank int) int) *Parts {
	all := Range{0, start(plan.Size)}
	cover := func(ranks Range) []Range {
		return OneTree(nil).cover(nil, all, Range{start(ranks.Lo), start(ranks.Hi)})
	}
	p := &Parts{Own: Range{start(rank), start(rank + 1)}, Subtrees: cover(Range{rank, rank + 1})}
	for level := range plan.Levels {
		var covers [][]Range
		for _, child := range plan.Block(level, rank).Children {
			covers = append(covers, cover(child))
		}
		// Ranks know only their own blocks, so each leaves room for the widest run: two subtrees of each size.
		p.folds, p.widths = append(p.folds, OneTree(nil).Fold(all.Hi, covers...)), append(p.widths, 2*bits.Len(uint(all.Hi)))
	}
	if p.Few() {
		var parts [][]Range
		for part := p.Own.Lo; part < p.Own.Hi; part++ {
			parts = append(parts, []Range{{part, part + 1}})
		}
		p.own = OneTree(nil).Fold(all.Hi, parts...)
	}
	return p
}

// Few reports whether the rank has no more parts than a block has children.
func (p *Parts) Few() bool { return p.Own.Len() <= MostChildren }

// Collective is part of [Algorithm], as are Stage, Lay and Work.
func (*Parts) Collective() tuning.Collective { return tuning.Parts }

// Stage sends the rank's subtrees.
func (p *Parts) Stage(x Rendezvous, j *Job, seat *Seat) {
	x.Reserve(0, p.PayloadBytes(j, seat.Rank))
	x.Copy(Payload(seat.Rank), Src(seat.Rank), p.PayloadBytes(j, seat.Rank))
	swapAll(x, seat)
	p.Collect(x, j, seat.Rank)
}

// PayloadBytes is part of [Packer], as are Pack and Collect.
func (p *Parts) PayloadBytes(j *Job, _ int) int { return len(p.Subtrees) * j.Bytes }

// Pack folds Few parts straight into the payload. Kept(i) is the ith of them.
func (p *Parts) Pack(x Runner, j *Job, rank int) {
	if !p.Few() {
		x.Copy(Payload(rank), Src(rank), p.PayloadBytes(j, rank))
		return
	}
	var parts [MostChildren]Vectors
	for i := range parts {
		parts[i].Span = Kept(i)
	}
	p.own.RunFrom(x, parts[:], 0, j.vectors(Payload(rank)), j.Bytes)
}

// Collect folds all the ranks' payloads.
func (p *Parts) Collect(x Runner, j *Job, rank int) {
	foldPayloads(x, j, &p.folds[0], 0, j.Block(0, rank), Dst(rank), nobody)
}

// Lay sets the layout of a [Reduce] with wider partial results.
func (p *Parts) Lay(j *Job) {
	j.layLevels(j.Bytes, p.widths, 0)
	j.PeersFillDst = j.Size > 1
}

// Work is that of [Reduce], with the subtrees of the parts for those of the ranks.
func (p *Parts) Work(x Runner, j *Job, rank, phase int) {
	t := j.task(rank, phase)
	t.reduce(x, &p.folds[t.level])
}
