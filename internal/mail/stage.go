package mail

import (
	"runtime"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/move"
)

// This file stages a message that is too long to be buffered, in a buffer that is passed on. A sender with a core of
// its own sends the message first and then fills the buffer, so that its receiver copies out while it copies in. The
// receiver spins for each piece. That is no wait for another call, since the sender does nothing else meanwhile.

// stagedPiece is long enough to repay the transfer of the count, and short enough that the receiver soon begins.
const stagedPiece = 16 << 10

// allStaged bounds what a large team allocates when each of its ranks sends one long message.
const allStaged = 64 << 20

// Stage is Lend for a send that is too long to be buffered. It sends a copy, and
// reports whether it did. So r's data may be overwritten, although r is not complete.
func (b *Box) Stage(r *Request, source int) bool {
	n, receiver := len(r.Data), r.Group.Boxes[r.Peer]
	if !b.isStaged(n) || n <= inlineBytes || n > b.Row.MessageStage || !b.Row.Pass || b.Eager < 0 || r.Type.Pointers || receiver == nil {
		return false
	}
	if int64(n)*int64(b.Ranks) > allStaged {
		return false
	}
	l := b.linkTo(receiver)
	if l.free == 0 {
		l.findSlots()
	}
	if l.free == 0 {
		return false
	}
	buffer := b.takePassed(n)
	if buffer.Len == 0 {
		return false
	}
	r.openLoan()
	if b.Waiter.Spins() && !b.inSwap() { // in a swap the receiver is filling a buffer too
		b.sendUnfinished(l, r, source, buffer, l.takeSlot())
		b.fill(r, buffer.Bytes(), stagedPiece)
	} else {
		b.fill(r, buffer.Bytes(), n)
		b.sendUnfinished(l, r, source, buffer, l.takeSlot())
	}
	return true
}

func (b *Box) fill(r *Request, buffer []byte, piece int) {
	for lo := 0; lo < len(buffer); lo += piece {
		hi := min(lo+piece, len(buffer))
		move.Copy(r.Type, buffer[lo:hi], r.Data[lo:hi], b.Row.PushWay(hi-lo))
		r.loan.filled.Set(r.begin + uint64(hi)) // step: handover
	}
}

// unstage completes the send of a staged message, and copies it out of its buffer.
func (b *Box) unstage(m *message, l *link, t *elem.Type, dst, buffer []byte) {
	m.close() // first, so that the sender need not wait for the copy
	l.sender.Waiter.Wake()
	for lo, polls := 0, 0; lo < len(dst); polls++ {
		if filled := m.loan.filled.Load(); filled > m.begin+uint64(lo) {
			hi := int(min(filled, m.end) - m.begin)
			move.Copy(t, dst[lo:hi], buffer[lo:hi], b.Row.PullWay(hi-lo))
			lo, polls = hi, 0
			continue
		}
		b.Guard.Check() // the sender's data may have faulted
		b.Waiter.Pause()
		if polls > takeSpins*takeSpins*b.Waiter.BriefPolls() { // or it has lost its processor
			runtime.Gosched()
		}
	}
}
