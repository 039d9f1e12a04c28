package ranks

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/team/goid"
)

// This file is the short path of Send, Recv and Sendrecv, for a named peer and tag. As in
// word.go, a call takes it only with good arguments, and only if enter would merely record it.

// isPlainMessage reports whether s has some bytes, and no pointer among them.
func isPlainMessage[T any](t *elem.Type, s []T) bool {
	return t != nil && len(s)*elem.Size[T]() > 0 && !t.Pointers
}

// untaken is the count from a call that the general path must make.
const untaken = -1

// shortMessage is a whole call on the n elements that start at dst and at src, either of
// which may be nil. It returns the count of the message received.
func (c *Comm) shortMessage(k kind, t *elem.Type, dst, src *byte, n, from, to, tag int) int {
	if c == nil || c.original != c {
		return untaken
	}
	r := c.self
	if !goid.Quick || !r.PlayedBy(goid.Current()) || r.phase != computing || r.observer.on {
		return untaken
	}
	// This is a second test because an atomic load takes three more instructions in the middle of one.
	if r.signal.Raised() || !c.hasRank(from) || !c.hasRank(to) || tag < 0 || r.Tick() {
		return untaken
	}
	r.phase = inCall
	now := &r.call
	now.kind, now.comm, now.typ, now.n, now.op, now.root, now.from, now.tag = k, c, t, n, nil, to, from, tag
	defer func() {
		if r.phase == inCall {
			r.unwind(recover())
		}
	}()
	var swap mail.Swap
	if n*t.Size == len(mail.Word{}) {
		swap = c.port.SwapWord(t, elem.WordFrom(dst), elem.WordFrom(src), n, from, to, tag)
	} else {
		swap, n = c.port.Swap(t, dst, src, n, from, to, tag)
	}
	if swap != mail.Swapped && (swap == mail.NotBegun || dst != nil) {
		n = r.finishSwap(swap, dst)
	}
	r.box.EndSwap(dst)
	r.phase = computing
	return n
}

// finishSwap does the rest of a call whose message was not at hand.
func (r *rank) finishSwap(swap mail.Swap, dst *byte) int {
	if swap == mail.NotBegun {
		return untaken
	}
	now := &r.call
	return r.complete(now.comm.receive(mail.Receiving, now.typ, elem.BytesAt(dst, now.n*now.typ.Size), now.n, now.from, now.tag)).Count
}
