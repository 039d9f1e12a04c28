package engine

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/schedule"
)

// This file keeps an Allgatherv on several levels from writing a block that is in place.
// The whole vector comes down the levels to every rank, so a peer would otherwise hand
// each rank a copy of its own block.

var sparingAllgather schedule.Algorithm = sparing{schedule.Allgather}

// sparing is a gather whose copies are made by a sparer.
type sparing struct{ schedule.Algorithm }

func (a sparing) Work(x schedule.Runner, j *schedule.Job, rank, phase int) {
	a.Algorithm.Work(sparer{x.(*runner)}, j, rank, phase)
}

// A sparer is a runner that copies to ranks' Dst, and leaves out the bytes that are also their Src.
type sparer struct{ *runner }

func (x sparer) Copy(dst, src schedule.Span, n int) {
	whole, block := x.Dst, x.Src
	if of := dst.Of(); of != x.rank {
		slot := x.slot(of)
		whole, block = slot.Dst(), slot.Src()
	}
	spared := placeOf(block, whole)
	lo, hi := max(spared.Lo-dst.At, 0), min(spared.Hi-dst.At, n)
	if lo >= hi {
		x.runner.Copy(dst, src, n)
		return
	}
	x.runner.Copy(dst, src, lo)
	x.runner.Copy(dst.Plus(hi), src.Plus(hi), n-hi)
}

// placeOf returns the bytes of whole that are block. The two are either so, or apart.
func placeOf(block, whole []byte) schedule.Range {
	if !elem.Overlap(block, whole) {
		return schedule.Range{}
	}
	lo := int(elem.RefOf(block).Addr - elem.RefOf(whole).Addr)
	return schedule.Range{Lo: lo, Hi: lo + len(block)}
}
