package comm

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/team/goid"
)

// This file is the one-word path, on which a call's data travels in a register. All ranks must take it, or none.

// ExpectWord is the first thing that a call does if it is likely to take the one-word path. It prefetches the
// rank's slot, and returns the calling goroutine's goid, where that is quick to find.
func (c *Comm) ExpectWord() (caller uint64) {
	var slot *uintptr
	if c != nil {
		slot = c.nextSlot
	}
	return goid.CurrentPrefetching(slot)
}

// Word is a whole call, which joins the ranks' words by join. It defers nothing, unless it is held up.
func (c *Comm) Word(caller, code, word uint64, join func(a, b uint64) uint64) uint64 {
	r, m := c.self, c.engine
	if !r.isReady(caller) {
		c.enterCoded(code, 1)
		return c.finishWord(nil, word, join)
	}
	c.beginCoded(r, code, 1)
	m.Writes(elem.Ref{})
	word, held := m.TryWord(m.Begin(0), word, join)
	if held != nil {
		return c.finishWord(held, word, join)
	}
	r.phase = computing
	return word
}

// finishWord is the part of Word that may panic: from the step at which it is held up or, if that is nil, from the start.
func (c *Comm) finishWord(held *meet.Step, word uint64, join func(a, b uint64) uint64) uint64 {
	defer c.self.Leave()
	if held == nil {
		word = c.engine.Word(word, join)
	} else {
		word = c.engine.FinishWord(held, word, join)
	}
	c.self.end()
	return word
}

// WordOfSlices is Word for the user's buffers, either of
// which may be empty. They may fault, so they are touched only inside the call.
func (c *Comm) WordOfSlices(caller, code uint64, join func(a, b uint64) uint64, dst, src elem.View) {
	r, m := c.self, c.engine
	if r.isReady(caller) {
		c.beginCoded(r, code, 1)
	} else {
		c.enterCoded(code, 1)
	}
	defer r.Leave()
	m.Writes(elem.RefOf(dst.Bytes()))
	word := elem.GetWord(src.Bytes())
	word, held := m.TryWord(m.Begin(0), word, join)
	if held != nil {
		word = m.FinishWord(held, word, join)
	}
	elem.PutWord(dst.Bytes(), word)
	r.end()
}

// StartWord is WordOfSlices for a call that is started.
func (c *Comm) StartWord(code uint64, join func(a, b uint64) uint64, dst, src elem.View) Request {
	r := c.self
	if r.isReady(goid.IfQuick()) {
		c.beginCoded(r, code, 1)
	} else {
		c.enterCoded(code, 1)
	}
	defer r.Leave()
	r.needSpareRecord()
	c.engine.StartWord(elem.GetWord(src.Bytes()), join, dst.First, dst.Len)
	return c.recordStart()
}

// SwapWord is a whole Allgather or Alltoall of two ranks. src has one element for both, or one for each.
func SwapWord[T any](c *Comm, caller, code uint64, dst *[2]T, src []T) {
	r, m, own, peer := c.self, c.engine, c.rank&1, ^c.rank&1
	if r.isReady(caller) {
		c.beginCoded(r, code, len(src))
	} else {
		c.enterCoded(code, len(src))
	}
	defer r.Leave()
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
	r.end()
}

// xor joins two words so that whoever knows one can recover the other.
func xor(a, b uint64) uint64 { return a ^ b }
