package engine

import (
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule"
)

// This file chooses what a rank adopts: see [move.Adopt]. That rewrites memory, so it
// may cover only a peer's staging, and bytes of Dst that the call has to write anyway.

// adoptDst ends a lent form that has no program.
func (x *runner) adoptDst(j *schedule.Job) {
	if !j.PeersFillDst || j.Pointers {
		return
	}
	var own schedule.Range
	if x.Kernel == nil && len(x.Src) <= len(x.Dst) { // a gather in place only reads that block
		own = placeOf(x.Src, x.Dst)
	}
	adoptAround(x.Dst, own)
}

// adoptDst ends a lent form that has one.
func (p *Program) adoptDst(dst []byte) {
	if p.peersFillDst {
		adoptAround(dst, p.written)
	}
}

func adoptAround(dst []byte, own schedule.Range) {
	if move.Adopts(len(dst)) {
		move.Adopt(dst[:own.Lo])
		move.Adopt(dst[own.Hi:])
	}
}

func (x *scribe) noteWritten(s schedule.Span, n int) {
	switch {
	case s.Buffer() != schedule.InDst || s.Of() != x.seat.Rank:
	case s.At == x.written.Hi:
		x.written.Hi += n
	case n > x.written.Len():
		x.written = schedule.Range{Lo: s.At, Hi: s.At + n}
	}
}

// adopt follows a reading of n bytes. It adopts them if a peer has staged them for this rank alone,
// unless a payload of that length is one to pass on.
func (x *scribe) adopt(s schedule.Span, n int) {
	alone := false
	switch s.Buffer() {
	case schedule.InIn:
		node := x.seat.Stages[s.Of()]
		alone = 2*(node.Mid-node.Lo) == node.Len()
	case schedule.InPost:
		alone = s.Of() != x.seat.Rank && len(x.seat.Stages) == 1 && x.seat.Stages[0].Len() == 2
	}
	passed := x.staged && x.member.Passes(n)
	if alone && !passed && move.Adopts(n) {
		x.add(instruction{action: adopt, n: n, left: x.place(s)})
	}
}
