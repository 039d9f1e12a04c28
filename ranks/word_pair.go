package ranks

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/goid"
)

// This file is the one-word path for an Allgather or an Alltoall on two ranks, which
// then only swap a word. It is written out by hand, as word.go is.

// swapWord is a whole call with good arguments. dst has two elements, and src has n:
// one for both ranks, or one for each.
func (c *Comm) swapWord(code uint64, n int, dst, src []byte) {
	r := c.self
	if goid.Quick && !r.PlayedBy(goid.Current()) || r.phase != computing || r.observer.on || r.signal.Raised() || r.Tick() {
		c.carefulSwapWord(code, n, dst, src)
		return
	}
	r.phase, r.call.comm, c.began = inWord, c, c.engine.Seq
	c.engine.Signature.Code, c.engine.Signature.Len = code, uint64(n)
	defer func() {
		if r.phase == inWord {
			r.unwindWord(recover())
		}
	}()
	c.trade(dst, src)
	r.phase = computing
}

func (c *Comm) carefulSwapWord(code uint64, n int, dst, src []byte) {
	now := c.decode(code, n)
	r := c.enter(now.kind, now.typ, n, nil, noRoot)
	defer r.leave()
	c.trade(dst, src)
	r.finish()
}

// trade is the part of those two that touches the buffers.
func (c *Comm) trade(dst, src []byte) {
	c.engine.Writes(elem.RefOf(dst))
	size := len(dst) / 2
	own, peers := dst[:size], dst[size:]
	kept, sent := src[:size], src[len(src)-size:]
	if c.rank == 1 {
		own, peers, kept, sent = peers, own, sent, kept
	}
	ownWord, sentWord := elem.GetWord(kept), elem.GetWord(sent)
	elem.PutWord(peers, c.engine.Word(sentWord, xor)^sentWord)
	if !elem.Same(own, kept) {
		elem.PutWord(own, ownWord)
	}
}

// xor joins two words so that whoever knows one can recover the other.
func xor(a, b uint64) uint64 { return a ^ b }
