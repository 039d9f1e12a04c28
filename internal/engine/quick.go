package engine

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/wait"
)

// This file is the short way through a small started call on a flat plan, where
// there is nothing to climb. It follows the protocol of started.go, whose general
// way can take a call over at any point. The call's time is two line transfers and
// its instructions, so here the transfers are asked for early, and the instructions
// are few.

// StartWord starts a call that joins one word from each rank by op, and puts the
// result's first bytes in dst. With no op it is a barrier. The plan must be flat.
func (m *Member) StartWord(word uint64, op func(left, right uint64) uint64, dst []byte) {
	c := m.nextCall()
	c.form, c.wordOp, c.runner.Dst = oneWord, op, dst
	c.declared.Signature, c.declared.Dst, c.word = m.Signature, elem.RefOf(dst), word
	c.slot.FillWord(m.Signature, elem.RefOf(dst), word)
	m.publishFlat(c)
}

// publishFlat is publish, and also finds the peers' slots. It does not look at them:
// that would take each from its owner just before it is written.
func (m *Member) publishFlat(c *startedCall) {
	number := m.putUp(c)
	for i, rank := range m.peers {
		slot := unseen
		if r := m.board.rings[rank].Load(); r != nil {
			slot = r.at(number).slot
		}
		c.peerSlots[uint(i)%schedule.MostChildren] = slot
	}
	wait.Fence()
	m.board.sleepers.WakeAll()
	m.prefetchNext()
}

// unseen stands for the slot of a peer that has no ring yet.
var unseen = meet.NewSlots(1)[0]

// Restart starts the current call, if Start has started one of the same signature
// and the member still has its program. It reports whether it did.
func (m *Member) Restart(k *kernel.Kernel, dst, src []byte) bool {
	p := *m.programEntry()
	if p == nil || p.signature != m.Signature || !p.posted && !p.lent {
		return false
	}
	if p.lent {
		m.restartLent(p, k, dst, src)
		return true
	}
	c := m.nextCall()
	c.form, c.program = programmed, p
	c.runner.Kernel, c.runner.Dst, c.runner.Src = k, dst, src
	c.post = c.slot.Room(p.postBytes, &c.staging)
	p.pending++
	m.bases.src, m.bases.posts[m.rank] = elem.RefOf(src).Addr, elem.RefOf(c.post).Addr
	m.execute(p, p.instructions[:p.collectFrom], k, nil)
	c.declared.Signature, c.declared.Dst = m.Signature, elem.RefOf(dst)
	c.slot.Fill(m.Signature, elem.RefOf(dst), elem.RefOf(c.post))
	m.publishFlat(c)
	return true
}

func (m *Member) restartLent(p *program, k *kernel.Kernel, dst, src []byte) {
	c := m.nextCall()
	x := &c.runner
	if c.form != lent || c.program != p || c.declared.Signature != m.Signature { // or else its last call has left all this
		c.form, c.program, c.algorithm, c.job, c.post, c.seal = lent, p, p.startable, p.job, nil, 0
		x.Member, x.call, x.Type, x.kept, x.streams = m, c, p.typ, nil, false
	}
	x.Kernel, x.Dst, x.Src = k, dst, src
	p.pending++
	m.publishLent(c, nil)
}

// FinishAtOnce finishes a call if that needs at most a brief spin, no error and none of the
// user's code. It reports whether it did, and otherwise changes nothing.
func (m *Member) FinishAtOnce(number uint64) bool {
	c := m.calls[number&uint64(len(m.calls)-1)]
	if number != m.finished || c.form > programmed || c.form == programmed && !m.readyProgram(c) {
		return false
	}
	longest := c.backlog
	for i, rank := range m.peers {
		slot := c.peerSlots[uint(i)%schedule.MostChildren]
		backlog, arrived := backlogOf(slot.Stamp.Load(), number)
		if !arrived { // the usual stamp is of a peer with no backlog
			backlog, arrived = 0, m.self.Waiter.SpinUntilSet(&slot.Stamp, stampOf(number, 0))
		}
		if !arrived || !c.declared.PlainlyAgrees(slot) {
			return false
		}
		longest, m.bases.posts[rank%schedule.MostChildren] = max(longest, backlog), slot.PayloadAddr()
	}
	m.retire(c, longest)
	if c.form == oneWord && c.wordOp != nil && len(m.peers) == 1 {
		left, right := c.word, c.peerSlots[0].Word()
		if m.rank == 1 {
			left, right = right, left
		}
		elem.PutWord(c.runner.Dst, c.wordOp(left, right))
		c.runner.Dst = nil
	} else {
		m.collect(c)
	}
	return true
}

// readyProgram reports whether a programmed call runs only our own code, and if so asks for its data.
func (m *Member) readyProgram(c *startedCall) bool {
	if k := c.runner.Kernel; k != nil && k.Code == 0 {
		return false
	}
	m.prefetchPosts(c)
	return true
}

// longestPrefetch is about what a core can have on its way at once.
const longestPrefetch = 2048

// prefetchPosts asks for the peers' posts where they lay when the notice was last
// used, which does not have to wait for the slots that say where they are.
func (m *Member) prefetchPosts(c *startedCall) {
	if n := c.program.postBytes; n > meet.Inline {
		for _, rank := range m.peers {
			move.PrefetchForRead(c.lastPosts[rank], min(n, longestPrefetch))
		}
	}
}

// findPosts notes where the ranks' posts are, once all have started the call.
func (m *Member) findPosts(c *startedCall) {
	for _, rank := range m.peers {
		m.bases.posts[rank] = m.board.notice(int(rank), c.number).slot.PayloadAddr()
	}
}

// collect writes the dst of a call whose peers' posts have been found.
func (m *Member) collect(c *startedCall) {
	x, posts := &c.runner, &m.bases.posts
	posts[uint(m.rank)%schedule.MostChildren] = elem.AddrOf(&c.word)
	switch {
	case c.form == programmed:
		p := c.program
		p.pending--
		posts[m.rank] = elem.RefOf(c.post).Addr
		for _, rank := range m.peers {
			c.lastPosts[rank] = posts[rank]
		}
		m.bases.src, m.bases.dst = elem.RefOf(x.Src).Addr, elem.RefOf(x.Dst).Addr
		m.execute(p, p.instructions[p.collectFrom:], x.Kernel, nil)
		x.Src, x.Kernel = nil, nil
	case c.wordOp == nil:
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
