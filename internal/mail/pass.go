package mail

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/move"
)

// This file lets a rank that sends and receives in one call send in the buffer that it
// last received in: see Pass in package tuning.
//
// Such a buffer belongs to no slot. It is held by one rank, or is in one message, and whoever
// copies that message out has it next. A rank brings in only one buffer of each size, so if
// they are not passed back, it sends in its slots' buffers and allocates no more.

// passed is one rank's side of the passing of buffers.
type passed struct {
	buffer elem.Ref // or empty
	// spares are the other buffers that the rank holds. It has some after it has delivered its
	// own message to a late receiver. Sending them on gives that receiver a buffer again.
	spares []elem.Ref
	// made are the buffers that the rank has brought in, the longest last. This keeps them
	// alive wherever they are, since all boxes are reset together.
	made [][]byte
}

// takePassed returns a buffer for n bytes, which the rank then no longer has. The result is empty if it has none to give.
func (b *Box) takePassed(n int) elem.Ref {
	h := &b.passed
	for n > int(h.buffer.Len) && len(h.spares) > 0 { // one that is too short goes unused until Reset
		h.buffer, h.spares = h.spares[len(h.spares)-1], h.spares[:len(h.spares)-1]
	}
	if n > int(h.buffer.Len) {
		if len(h.made) > 0 && n <= len(h.made[len(h.made)-1]) {
			return elem.Ref{}
		}
		made := move.NewStaging(move.StagingSize(n))
		h.buffer, h.made = elem.RefOf(made), append(h.made, made)
		b.allocated += move.StagingBytes(len(made))
	}
	whole := h.buffer
	h.buffer.Len = 0
	return whole
}

// keep takes a buffer that was passed on, once the rank has copied its message out. It is the next to be sent.
func (h *passed) keep(buffer elem.Ref) {
	if h.buffer.Len > 0 {
		h.spares = append(h.spares, h.buffer)
	}
	h.buffer = buffer
}
