package mail

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/tuning"
)

// A Misfit is a receive that matches a message and cannot take it.
type Misfit struct {
	Reason  Reason
	Request *Request
	Letter  Letter
}

// A Reason says why a message does not fit its receive.
type Reason int

// The reasons for a Misfit.
const (
	fits Reason = iota
	OtherType
	TooLong
	Overlapping // with the data that is sent
	SharedDst   // the sender receives there too
)

// fit checks a message on a link against a receive of the box.
func (b *Box) fit(l *link, m *message, r *Request) Reason {
	switch {
	case m.count == 0: // as in MPI, it has no elements to be of another type
	case m.typeID != r.Type.ID:
		return OtherType
	case m.count > r.Count:
		return TooLong
	case b.overlapsSend(m, r.Data[:m.count*r.Type.Size]):
		return Overlapping
	case r.Type.Size > 0 && b.sharesDst(l.sender, r):
		return SharedDst
	}
	return fits
}

// overlapsSend reports whether a message's room overlaps the data of its send, if that is not complete.
func (b *Box) overlapsSend(m *message, room []byte) bool {
	if m.slot == noSlot {
		return m.ref().Overlaps(elem.RefOf(room))
	}
	return b.isStaged(len(room)) && elem.Ref{Addr: m.origin, Len: uintptr(len(room))}.Overlaps(elem.RefOf(room))
}

// deliver gives a message to the receive that it has matched. The rank is the
// sender or the receiver, and holds the lock of the receiver's box, to.
func (b *Box) deliver(to *Box, l *link, m *message, r *Request) {
	b.Balance--
	if reason := to.fit(l, m, r); reason != fits {
		b.refuse(to, m, Misfit{reason, r, m.letter(l)})
		return
	}
	r.Status = m.status()
	dst, sender := r.Data[:m.count*r.Type.Size], l.sender.Waiter
	switch {
	case m.slot != noSlot && to == b:
		b.unbuffer(m, l, r.Type, dst)
		r.state.Set(delivered)
	case m.slot != noSlot:
		b.Guard.Enter() // step: drain.unbuffer
		b.unbuffer(m, l, r.Type, dst)
		b.Guard.Exit() // step: drain.unbuffer-exit
		r.state.Set(delivered)
	case len(dst) < sharedFrom:
		b.Guard.Enter() // step: drain.copy
		move.Copy(r.Type, dst, m.ref().Bytes(), b.way(to == b, len(dst)))
		b.Guard.Exit() // step: drain.copy-exit
		r.state.Set(delivered)
		m.close()     // step: loan.close
		sender.Wake() // step: loan.close-wake
	default:
		m.offer(elem.RefOf(dst), *m.ref()) // step: loan.offer
		r.terms, r.partner = m.terms, sender
		r.state.Set(offered) // step: loan.offered
		sender.Wake()        // step: loan.offer-wake
		if to == b {         // however long the rank has waited, its peer has only now come
			b.pushGrace = patience
		}
	}
}

// way returns how the rank copies n bytes, as their receiver or as their sender.
func (b *Box) way(receives bool, n int) tuning.Way {
	if receives {
		return b.Row.PullWay(n)
	}
	return b.Row.PushWay(n)
}

// refuse fails the run. The fault is the receive's, so a sender that finds it is
// left as it would be had its message been buffered: its send is complete.
func (b *Box) refuse(to *Box, m *message, misfit Misfit) { // steps: check
	to.Fail(misfit)
	if to == b {
		b.Guard.Check()
	} else if m.slot == noSlot || b.isStaged(m.count*elem.ByID(m.typeID).Size) {
		m.close()
	}
}

// isStaged reports whether a message of n bytes, which lies in a buffer, has a send that is not complete.
func (b *Box) isStaged(n int) bool { return n > b.Eager }

// unbuffer copies a buffered or staged message, and gives back all that it held but its cell.
func (b *Box) unbuffer(m *message, l *link, t *elem.Type, dst []byte) {
	if len(dst) <= inlineBytes {
		copy(dst, m.inline())
		l.release(m)
		return
	}
	buffer := *m.ref()
	src := elem.Ref{Addr: buffer.Addr, Len: uintptr(len(dst))}.Bytes()
	if b.isStaged(len(dst)) {
		b.unstage(m, l, t, dst, src)
	} else {
		l.repay(len(dst))
		move.Copy(t, dst, src, b.Row.PullWay(len(dst)))
	}
	if buffer.Len > 0 {
		b.passed.keep(buffer)
	} else if b.Row.Owns(len(src)) { // its sender will write it next
		move.TakeOwnership(src)
	}
	l.release(m)
}
