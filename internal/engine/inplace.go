package engine

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/schedule"
)

// This file keeps a gather from spoiling a block that is in place.

// copyAroundSrc copies to a rank's Dst, and leaves out the bytes that are also its Src.
func (x *runner) copyAroundSrc(dst, src schedule.Span, n int) {
	whole, block := x.Dst, x.Src
	if of := dst.Of(); of != x.rank {
		slot := x.slot(of)
		whole, block = slot.Dst(), slot.Src()
	}
	spared := placeOf(block, whole)
	lo, hi := max(spared.Lo-dst.At, 0), min(spared.Hi-dst.At, n)
	if lo >= hi {
		x.copy(dst, src, n)
		return
	}
	x.copy(dst, src, lo)
	x.copy(dst.Plus(hi), src.Plus(hi), n-hi)
}

// placeOf returns the bytes of whole that are block. Either block lies inside whole, or the two are apart.
func placeOf(block, whole []byte) schedule.Range {
	if !elem.Overlap(block, whole) {
		return schedule.Range{}
	}
	lo := int(elem.RefOf(block).Addr - elem.RefOf(whole).Addr)
	return schedule.Range{Lo: lo, Hi: lo + len(block)}
}

// EndGather follows a Gather. The root of a staged one copies every block, even one that is in place
// in its dst. So a rank whose src is such a block waits for that copy, which would undo its next write.
func (m *Member) EndGather(root int, src []byte) {
	m.Gathers = false
	if m.group.Partial {
		return
	}
	m.EndPhase()
	if root != m.rank && elem.Overlap(src, m.First(root).Dst()) {
		m.self.needs = append(m.self.needs[:0], root)
		m.AwaitPhase(m.self.needs)
	}
}
