package mail

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/move"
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
	Overlapping
)

func (m *message) fit(r *Request) Reason {
	switch {
	case m.typeID != r.Type.ID:
		return OtherType
	case m.count > r.Count:
		return TooLong
	case m.slot == noSlot && m.ref().Overlaps(elem.RefOf(r.Data[:m.count*r.Type.Size])):
		return Overlapping
	}
	return fits
}

// deliver gives a message to the receive that it has matched. The rank is the
// sender or the receiver, and holds the lock of the receiver's box, to.
func (b *Box) deliver(to *Box, l *link, m *message, r *Request) {
	b.Balance--
	if reason := m.fit(r); reason != fits {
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
		b.Guard.Enter()
		b.unbuffer(m, l, r.Type, dst)
		b.Guard.Exit()
		r.state.Set(delivered)
	case len(dst) < sharedFrom:
		b.Guard.Enter()
		move.Copy(r.Type, dst, m.ref().Bytes(), b.way(to))
		b.Guard.Exit()
		r.state.Set(delivered)
		m.close()
		sender.Wake()
	default:
		m.offer(elem.RefOf(dst), *m.ref())
		r.terms, r.partner = m.terms, sender
		r.state.Set(offered)
		sender.Wake()
		if to == b { // however long the rank has waited, its peer has only now come
			b.pushHope = patience
		}
	}
}

// way returns how the rank copies to a buffer of the box to.
func (b *Box) way(to *Box) move.Way {
	if to == b {
		return move.Pull
	}
	return move.Push
}

// refuse fails the run. The fault is the receive's, so a sender that finds it is
// left as it would be had its message been buffered: its send is complete.
func (b *Box) refuse(to *Box, m *message, misfit Misfit) {
	to.Fail(misfit)
	if to == b {
		b.Guard.Check()
	} else if m.slot == noSlot {
		m.close()
	}
}

// unbuffer copies a buffered message, and gives back all that it held but its cell.
func (b *Box) unbuffer(m *message, l *link, t *elem.Type, dst []byte) {
	if len(dst) <= inlineBytes {
		copy(dst, m.inline())
	} else {
		move.Copy(t, dst, m.ref().Bytes(), move.Pull)
		if m.passedBits == 0 { // or else its sender will not write it next
			move.Adopt(m.ref().Bytes())
		}
		b.hand.keep(m)
		l.repay(len(dst))
	}
	l.release(m.slot)
}
