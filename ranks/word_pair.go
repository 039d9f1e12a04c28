package ranks

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/team/goid"
)

// This file is the one-word path for an Allgather or an Alltoall on two ranks, which
// then only swap a word. It is written out by hand, as word.go is.

// swapsWords reports whether c's exchanges of one element take that path, if the element fits a word.
func (c *Comm) swapsWords(t *elem.Type) bool {
	return c.takesWords() && len(c.ranks) == 2 && !t.Pointers
}

// swapWord is a whole call with good arguments. src has one element for both ranks, or one for each.
func swapWord[T any](c *Comm, caller, code uint64, dst *[2]T, src []T) {
	r := c.self
	if !goid.Quick || !r.PlayedBy(caller) || r.phase != computing || r.signal.Raised() || r.observer.on || r.Tick() {
		carefulSwapWord(c, code, dst, src)
		return
	}
	r.phase, r.call.comm, c.began = inWord, c, c.engine.Seq
	c.engine.Signature.Code, c.engine.Signature.Len = code, uint64(len(src))
	defer func() {
		if r.phase == inWord {
			r.unwindWord(recover())
		}
	}()
	trade(c, dst, src)
	r.phase = computing
}

func carefulSwapWord[T any](c *Comm, code uint64, dst *[2]T, src []T) {
	now := c.decode(code, len(src))
	r := c.enter(now.kind, now.typ, len(src), nil, noRoot)
	defer r.leave()
	trade(c, dst, src)
	r.finish()
}

// trade is the part of those two that touches the buffers.
func trade[T any](c *Comm, dst *[2]T, src []T) {
	m, own, peer := c.engine, c.rank&1, ^c.rank&1
	m.Writes(elem.RefOf(elem.Bytes(dst[:])))
	kept := &src[own&(len(src)-1)]
	value, sent := *kept, elem.ToWord(src[peer&(len(src)-1)])
	both, held := m.TryWord(m.Begin(0), sent, xor)
	if held != nil {
		both = m.FinishWord(held, both, xor)
	}
	dst[peer] = elem.FromWord[T](both ^ sent)
	if kept != &dst[own] {
		dst[own] = value
	}
}

// xor joins two words so that whoever knows one can recover the other.
func xor(a, b uint64) uint64 { return a ^ b }
