package engine

import (
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule"
)

// This file chooses the lines of which a rank takes ownership: see [move.TakeOwnership]. That rewrites
// memory, so it may cover only a peer's staging, and bytes of Dst that the call has to write anyway.

// ownDst takes ownership of what peers have written to Dst, after a lent form that has no program.
func (x *runner) ownDst(j *schedule.Job) {
	if !j.PeersFillDst || j.Pointers {
		return
	}
	var own schedule.Range
	if x.Kernel == nil && len(x.Src) <= len(x.Dst) { // a gather in place only reads that block
		own = placeOf(x.Src, x.Dst)
	}
	x.ownAround(x.Dst, own)
}

// ownAround takes ownership of dst, but for the bytes that the rank has written itself.
func (m *Member) ownAround(dst []byte, written schedule.Range) {
	for _, part := range [...][]byte{dst[:written.Lo], dst[written.Hi:]} {
		if m.row.Owns(len(dst)) && m.row.Owns(len(part)) {
			move.TakeOwnership(part)
		}
	}
}

func (x *recorder) noteWritten(s schedule.Span, n int) {
	switch {
	case s.Buffer() != schedule.InDst || s.Of() != x.seat.Rank:
	case s.At == x.written.Hi:
		x.written.Hi += n
	case n > x.written.Len():
		x.written = schedule.Range{Lo: s.At, Hi: s.At + n}
	}
}

// own records the taking of ownership of n bytes that have just been read, if a peer has staged them for this rank alone,
// unless a payload of that length is one whose buffer is passed.
func (x *recorder) own(s schedule.Span, n int) {
	alone := false
	switch s.Buffer() {
	case schedule.InIn:
		node := x.seat.Stages[s.Of()]
		alone = 2*(node.Mid-node.Lo) == node.Len()
	case schedule.InPayload:
		alone = s.Of() != x.seat.Rank && len(x.seat.Stages) == 1 && x.seat.Stages[0].Len() == 2
	}
	passed := x.staged && x.member.Passes(n)
	if alone && !passed && x.row.Owns(n) {
		x.add(instruction{action: takeOwnership, n: n, left: x.place(s)})
	}
}
