package ranks

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/goid"
	"github.com/lockstep/lockstep/internal/mail"
)

// This file is the one-word path of Send, Recv and Sendrecv. As in word.go, a call
// takes it only with good arguments, and only if enter would merely record it.

// isWordMessage reports whether s is exactly one word, with no pointer in it.
func isWordMessage[T any](t *elem.Type, s []T) bool {
	return t != nil && len(s)*elem.Size[T]() == len(mail.Word{}) && !t.Pointers
}

// untaken is the count from a call that the general path must make.
const untaken = -1

// wordMessage is a whole call, in which dst or src may be nil. It returns the
// count of the message received.
func (c *Comm) wordMessage(k kind, t *elem.Type, dst, src *mail.Word, n, from, to, tag int) int {
	if c == nil || c.self == nil {
		return untaken
	}
	r := c.self
	if goid.Quick && !r.PlayedBy(goid.Current()) || r.phase != computing || c.original != c ||
		r.observer.on || r.signal.Raised() || !c.hasRank(from) || !c.hasRank(to) || tag < 0 || r.Tick() {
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
	if swap := c.port.SwapWord(t, dst, src, n, from, to, tag); swap == mail.NotBegun || swap == mail.NotReceived && dst != nil {
		n = r.finishSwap(swap, dst)
	}
	r.phase = computing
	return n
}

// finishSwap does the rest of a call whose message was not at hand.
func (r *rank) finishSwap(swap mail.Swap, dst *mail.Word) int {
	if swap == mail.NotBegun {
		return untaken
	}
	now := &r.call
	return r.complete(now.comm.receive(mail.Receiving, now.typ, dst[:], now.n, now.from, now.tag)).Count
}
