package mail

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/move"
)

// This file lets a rank send in a buffer that it has received in: see Pass in package tuning.
//
// Such a buffer belongs to no slot. It is held by one rank, or is in one message, and whoever
// copies that message out has it next. A rank brings in only a few buffers of each size, so if
// they are not passed back, it sends in other ways and allocates no more.

// mostOfASize serves a rank with that many messages in flight. Beyond the first of each size, it brings in no more than a Budget.
const mostOfASize = 32

// passed is one rank's side of the passing of buffers.
type passed struct {
	bySize []passedOfASize // by the logarithm of the size
	// made are the buffers that the rank has brought in. This keeps them alive wherever they are, since all boxes are reset together.
	made  [][]byte
	bytes int
}

type passedOfASize struct {
	held []uintptr // the last to be read is the first to be sent
	made int
}

func (p *passed) ofSize(n int) *passedOfASize {
	log := bits.Len(uint(n-1) | uint(len(elem.Pad{})-1)) // as in [move.StagingSize]
	for log >= len(p.bySize) {
		p.bySize = append(p.bySize, passedOfASize{})
	}
	return &p.bySize[log]
}

// takePassed returns a buffer for n bytes, which the rank then no longer has. The result is empty if it has none to give.
func (b *Box) takePassed(n int) (buffer elem.Ref) {
	p := &b.passed
	s := p.ofSize(n)
	if last := len(s.held) - 1; last >= 0 {
		buffer, s.held = elem.Ref{Addr: s.held[last], Len: uintptr(n)}, s.held[:last]
	} else if size := move.StagingSize(n); s.made == 0 || s.made < mostOfASize && p.bytes+size <= Budget {
		p.made, p.bytes, s.made = append(p.made, move.NewStaging(size)), p.bytes+size, s.made+1
		buffer = elem.RefOf(p.made[len(p.made)-1][:n])
	}
	return buffer
}

// keep takes a buffer that was passed on, once the rank has copied its message out.
func (p *passed) keep(buffer elem.Ref) {
	s := p.ofSize(int(buffer.Len))
	s.held = append(s.held, buffer.Addr)
}
