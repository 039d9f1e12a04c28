package engine

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/wait"
)

// This file is the fast path of a small started call on a flat plan, where
// there is nothing to climb. It follows the protocol of started.go, whose general
// path can take a call over at any point. The call's time is two line transfers and
// its instructions, so here the lines are prefetched, and the instructions are few.

// StartWord starts a call that joins one word from each rank by op, and puts the
// result's first size bytes at dst. With no op it is a barrier. The plan must be flat.
func (m *Member) StartWord(word uint64, op func(left, right uint64) uint64, dst *byte, size int) {
	if m.ringIsFull() {
		m.growRing() // step: started.word-grow
	}
	c, written := m.callAt(m.Started), elem.Ref{Addr: addrOf(dst), Len: uintptr(size)}
	c.slot.FillWord(m.Signature, written, word)
	if race.Enabled {
		m.watch(func() { race.Write(written.Bytes()) })
	}
	m.stampNotice(c) // step: started.word-stamp
	wait.Fence()     // step: list.word-fence; it waits for all the stores before it, so the rank's own come after
	c.form, c.word, c.declared.Signature, c.declared.Dst = oneWord, word, m.Signature, written
	c.wordOp, c.dst = op, dst
	m.board.sleepers.WakeAll() // step: started.word-wake
	if c.backlog > 0 {         // or else finishing the call does this, which is quicker
		m.prefetchNext()
	}
}

// Restart starts the current call by its program, which knows the lengths of dst and src.
func (m *Member) Restart(p *Program, k *kernel.Kernel, dst, src *byte) {
	if p.lent {
		m.restartLent(p, k, dst, src)
		return
	}
	if m.ringIsFull() {
		m.growRing() // step: started.restart-grow
	}
	c := m.callAt(m.Started)
	c.form, c.declared.Signature, c.declared.Dst = programmed, m.Signature, p.refOfDst(dst)
	c.payload = m.roomForPayload(c, p.payloadBytes)
	m.bases.src, m.bases.payloads[uint(m.rank)%schedule.MostChildren] = addrOf(src), elem.RefOf(c.payload).Addr
	m.execute(p.first, k)
	c.program, c.kernel, c.dst, c.src = p, k, dst, src // only now, since src may have faulted
	p.pending++
	c.slot.Fill(c.declared.Signature, c.declared.Dst, elem.RefOf(c.payload))
	m.publish(c) // step: started.restart
	m.Announce()
}

func (m *Member) restartLent(p *Program, k *kernel.Kernel, dst, src *byte) {
	c := m.nextCall()
	x := &c.runner
	if c.form != lent || c.program != p || c.declared.Signature != m.Signature { // or else its last call has left all this
		c.form, c.program, c.algorithm, c.job, c.payload, c.halo = lent, p, p.startable, p.job, nil, nil
		x.Member, x.call, x.Type, x.kept = m, c, p.typ, nil
		x.follow(&c.job)
	}
	x.Kernel, x.Dst, x.Src = k, elem.BytesAt(dst, p.dstBytes), elem.BytesAt(src, p.srcBytes)
	p.pending++
	x.Publish()
	m.Announce()
}

// FinishAtOnce finishes a call if that needs at most a brief spin, no error and none of the
// user's code. It reports whether it did, and otherwise changes nothing.
func (m *Member) FinishAtOnce(number uint64) bool {
	claimBuffers(number)
	c := m.callAt(number)
	if number != m.finished || c.form != oneWord || len(m.peerSlots) != 1 {
		return m.finishInGroup(c, number)
	}
	slot := m.peerSlots[0].at(number)
	backlog, arrived := backlogOf(slot.Stamp.Load(), number)
	if !arrived || !c.declared.PlainlyAgrees(slot) { // step: started.pair-match
		return m.finishInGroup(c, number)
	}
	m.retire(c, max(c.backlog, backlog)) // step: started.pair-backlog
	if !m.ringIsFull() {
		move.PrefetchLineForWrite(m.callAt(m.Started).stamp)
	}
	if c.wordOp != nil {
		left, right := c.word, slot.Word()
		if m.rank == 1 {
			left, right = right, left
		}
		word := c.wordOp(left, right)
		elem.PutWord(c.declared.Dst.Bytes(), word)
		c.dst = nil
	}
	return true
}

// finishInGroup is FinishAtOnce for all but a word from one peer that has arrived.
func (m *Member) finishInGroup(c *startedCall, number uint64) bool {
	if number != m.finished || c.form > programmed && (!c.stagesHalo() || !m.job.Flat()) || c.form == programmed && !m.readyProgram(c) {
		return false
	}
	longest := c.backlog
	m.ahead = false
	for i, rank := range m.peers {
		slot := m.peerSlots[i].at(number)
		backlog, arrived := backlogOf(slot.Stamp.Load(), number)
		if !arrived { // the usual stamp is of a peer with no backlog
			m.ahead = true
			backlog, arrived = 0, m.self.Waiter.SpinUntilSet(&slot.Stamp, stampOf(number, 0))
		}
		if !arrived || !c.declared.PlainlyAgrees(slot) { // step: started.group-match
			return false
		}
		longest, m.bases.payloads[rank%schedule.MostChildren] = max(longest, backlog), slot.PayloadAddr() // step: started.group-backlog
	}
	if c.form == lent {
		return m.finishStagedHalo(c, longest)
	}
	m.retire(c, longest)
	m.collect(c)
	return true
}

// finishStagedHalo ends finishInGroup for a halo. The slots plainly agree, so no rank lends, and none will look for another's task.
func (m *Member) finishStagedHalo(c *startedCall, backlog uint64) bool {
	seals := c.halo.Seal
	for _, slots := range m.peerSlots {
		seals += *slots.at(c.number).Note()
	}
	if seals != 0 {
		return false
	}
	c.halo.fetchGhosts(&c.runner)
	m.releaseCall(c)
	m.retire(c, backlog)
	return true
}

// readyProgram reports whether a programmed call runs only our own code. If so it prefetches
// the peers' payloads, which then do not have to wait for the slots that say where they are. But a
// rank that is ahead would take the lines from a peer that has yet to write them.
func (m *Member) readyProgram(c *startedCall) bool {
	if c.kernel != nil && c.kernel.Code == 0 {
		return false
	}
	for _, f := range c.program.fetches {
		if !m.ahead || f.n <= m.row.SpinPrefetch {
			move.PrefetchForRead(c.lastPayloads[f.rank%schedule.MostChildren]+f.at, f.n)
		}
	}
	return true
}

// findSlots notes where the peers' slots are, once all have started a call.
func (m *Member) findSlots() {
	for i, rank := range m.peers {
		m.peerSlots[i] = m.board.rings[rank].Load().slots
	}
}

// findPayloads is findSlots, and also notes where the call's payloads are.
func (m *Member) findPayloads(c *startedCall) {
	m.findSlots()
	for i, rank := range m.peers {
		m.bases.payloads[rank] = m.peerSlots[i].at(c.number).PayloadAddr()
	}
}

// collect writes the dst of a call whose peers' payloads have been found.
func (m *Member) collect(c *startedCall) {
	if p, payloads := c.program, &m.bases.payloads; c.form == programmed {
		p.pending--
		for _, f := range p.fetches {
			c.lastPayloads[f.rank%schedule.MostChildren] = payloads[f.rank%schedule.MostChildren]
		}
		m.bases.src, m.bases.dst, payloads[uint(m.rank)%schedule.MostChildren] = addrOf(c.src), addrOf(c.dst), elem.RefOf(c.payload).Addr
		m.execute(p.second, c.kernel)
	} else {
		m.prefetchNext()
		m.collectWords(c)
	}
	c.dst, c.src, c.kernel = nil, nil, nil
}

func (m *Member) collectWords(c *startedCall) {
	if c.wordOp == nil {
		return
	}
	var words schedule.Words
	words[m.rank*schedule.HopWords] = c.word
	for _, rank := range m.peers {
		words[rank*schedule.HopWords] = elem.WordAt(m.bases.payloads[rank])
	}
	m.wordFold.Apply(&words, c.wordOp)
	elem.PutWord(c.declared.Dst.Bytes(), words[0])
}
