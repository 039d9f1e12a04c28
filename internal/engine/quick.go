package engine

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule"
)

// This file is the short way through a small started call on a flat plan, where
// there is nothing to climb. It follows the protocol of started.go, whose general
// way can take a call over at any point. The call's time is two line transfers and
// its instructions, so here the transfers are asked for early, and the instructions
// are few.

// StartWord starts a call that joins one word from each rank by op, and puts the
// result's first bytes in dst. With no op it is a barrier. The plan must be flat.
func (m *Member) StartWord(word uint64, op func(left, right uint64) uint64, dst []byte) {
	n := m.nextNotice()
	c := n.own
	c.form, c.wordOp, c.runner.Dst = oneWord, op, dst
	n.slot.FillWord(m.Signature, elem.RefOf(dst), word)
	m.publish(n)
}

// Restart starts the current call, if Start has posted one of the same signature
// and the member still has its program. It reports whether it did.
func (m *Member) Restart(k *kernel.Kernel, dst, src []byte) bool {
	p := *m.programEntry()
	if p == nil || p.signature != m.Signature || !p.posted {
		return false
	}
	n := m.nextNotice()
	c := n.own
	c.form, c.program = programmed, p
	c.runner.Kernel, c.runner.Dst, c.runner.Src = k, dst, src
	c.post = n.slot.Room(p.postBytes, &c.staging)
	p.pending++
	m.bases.src, m.bases.posts[m.rank] = elem.RefOf(src).Addr, elem.RefOf(c.post).Addr
	m.execute(p, p.instructions[:p.collectFrom], k, nil)
	n.slot.Fill(m.Signature, elem.RefOf(dst), elem.RefOf(c.post))
	m.publish(n)
	return true
}

// FinishAtOnce finishes a call if that needs no waiting, no error and none of the
// user's code. It reports whether it did, and otherwise changes nothing.
func (m *Member) FinishAtOnce(number uint64) bool {
	if number != m.finished {
		return false
	}
	mine := m.ring.at(number)
	c := mine.own
	switch {
	case c.form == programmed && (c.runner.Kernel == nil || c.runner.Kernel.Code != 0):
		m.prefetchPosts(c)
	case c.form != oneWord:
		return false
	}
	var longest uint64
	for rank := range m.board.rings {
		r := m.board.rings[rank].Load()
		if r == nil {
			return false
		}
		slot := r.at(number).slot
		backlog, arrived := backlogOf(slot.Stamp.Load(), number)
		if !arrived || rank != m.rank && !mine.slot.PlainlyAgrees(slot) {
			return false
		}
		longest, m.bases.posts[rank] = max(longest, backlog), slot.PayloadAddr()
	}
	m.collect(c)
	m.retire(c, longest)
	return true
}

// longestPrefetch is about what a core can have on its way at once.
const longestPrefetch = 2048

// prefetchPosts asks for the peers' posts where they lay when the notice was last
// used. They then come together with the slots that say where they are.
func (m *Member) prefetchPosts(c *startedCall) {
	if n := c.program.postBytes; n > meet.Inline {
		for rank, addr := range c.lastPosts[:m.job.Size] {
			if rank != m.rank && addr != 0 {
				move.PrefetchForRead(addr, min(n, longestPrefetch))
			}
		}
	}
}

// findPosts notes where the ranks' posts are, once all have started the call.
func (m *Member) findPosts(c *startedCall) {
	for rank := range m.job.Size {
		m.bases.posts[rank] = m.board.notice(rank, c.number).slot.PayloadAddr()
	}
}

// collect writes the dst of a call whose posts have been found.
func (m *Member) collect(c *startedCall) {
	x, posts := &c.runner, &m.bases.posts
	switch {
	case c.form == programmed:
		p := c.program
		p.pending--
		c.lastPosts = *posts
		m.bases.src, m.bases.dst = elem.RefOf(x.Src).Addr, elem.RefOf(x.Dst).Addr
		m.execute(p, p.instructions[p.collectFrom:], x.Kernel, nil)
		x.Src, x.Kernel = nil, nil
	case c.wordOp == nil:
	case m.job.Size == 2:
		elem.PutWord(x.Dst, c.wordOp(elem.WordAt(posts[0]), elem.WordAt(posts[1])))
	default:
		m.collectWords(c)
	}
	x.Dst = nil
}

func (m *Member) collectWords(c *startedCall) {
	var words, room [schedule.MostChildren]uint64
	for rank := range m.job.Size {
		words[rank] = elem.WordAt(m.bases.posts[rank])
	}
	elem.PutWord(c.runner.Dst, m.job.TopFold().Words(&words, &room, c.wordOp))
}
