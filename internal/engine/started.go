package engine

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/wait"
)

// This file runs the collectives that a rank starts and finishes later. Once all
// ranks have started one, any of them can finish it alone.
//
// # Starting
//
// A rank publishes its notice, fences, and looks at the others of its block. If they
// are all there, it may have been the last, and tries to become the block's climber.
// The one that succeeds compares their signatures, folds their small data, and
// stamps the block. It then climbs in the same way one level up. Since each rank writes and
// then looks, the last to arrive sees them all. Nobody climbs the top level, so up to
// 16 ranks in one L3 start a call with no atomic operation on a shared line.
//
// # Finishing
//
// A rank finishes its calls in order, which costs nothing: ranks that have all
// started one call have started all before it. It reads the top's children, which
// shows that all ranks agree. It then collects small data from the payloads, or else
// does its tasks of the lent form. Before a task it sees to those that the task
// needs, and does them itself if nobody else has claimed them. A task is claimed
// only when nothing holds it up, so whoever has claimed one never waits.
//
// The models are proof/started.pml, climb.pml and tasks.pml.

// started is a member's side of the board.
type started struct {
	board    *board
	ring     *ring
	calls    []*startedCall     // those of the ring's notices
	peers    []uint             // the other ranks, if the plan is flat
	wordFold *schedule.WordFold // of all the ranks, if the plan is flat
	// peerSlots are those of the peers' rings, when the rank last looked. The stamps say if they still serve.
	peerSlots []slotRing
	// The rank has finished its calls below finished, and all ranks those below reusableBelow.
	finished, reusableBelow uint64
	ahead                   bool // the rank had to wait for its last call on the fast path
	// Examining is the last started call that the rank has compared with its peers'.
	Examining uint64
	burst
}

// A startedCall is what a rank keeps to itself of one call.
type startedCall struct {
	slot     *meet.Slot
	stamp    *wait.Flag // the slot's
	declared meet.Declared
	number   uint64
	// seen counts the top's children that have been found to have started it. backlog
	// is the longest of theirs, and tally their sum.
	seen           int
	backlog, tally uint64
	blockStamp     uint64 // for the block that it has claimed

	form    form
	program *Program // of a programmed form, and of some lent ones

	// The forms of the fast path have these. dst and src keep the buffers alive.
	dst, src     *byte
	kernel       *kernel.Kernel
	word         uint64
	wordOp       func(left, right uint64) uint64
	lastPayloads [schedule.MostChildren]uintptr // by rank, as they lay when the notice was last used

	// The forms of the general path have these.
	runner    runner
	algorithm schedule.Startable
	job       schedule.Job
	halo      *Halo    // or nil
	kept      *Scratch // or nil
	attended  bool     // the notice's, whose line a peer may have
	taskDone  bool     // the rank's own, in a call with a program

	// All forms but the lent have these.
	payload, staging []byte
}

// A form is how a started call is done. The first two take the fast path of started_fast.go.
type form uint8

const (
	oneWord form = iota
	programmed
	eager
	lent
)

// Start starts a call, and returns its number. h is nil but for a halo.
func (m *Member) Start(a schedule.Startable, d Data, h *Halo) (number uint64) {
	number = m.Started
	if h == nil && m.job.Flat() {
		p := m.programs.Get(m.keyOf(&d))
		if p == nil {
			p = m.recordStarted(a, &d)
		}
		if p != nil && p.replayable {
			m.Restart(p, d.Kernel, elem.First(d.Dst), elem.First(d.Src))
			return number
		}
	}
	c := m.nextCall()
	if h == nil || c.form != lent || c.halo != h { // or else its last call has left the job
		c.job.Plan = m.job.Plan
		d.describe(&c.job, a, false, true)
	}
	c.number, c.algorithm, c.program, c.halo = number, a, nil, h
	x := &c.runner
	x.Member, x.Data, x.call, x.streams, x.sparesSrc = m, d, c, false, false
	schedule.Start(x, a, &c.job, m.rank)
	return number
}

// ReservePayload is part of [schedule.Starter], as are the runner's other methods in this file.
func (x *runner) ReservePayload(n int) {
	x.call.form, x.call.payload = eager, x.roomForPayload(x.call, n)
}

func (x *runner) LendStarted(j *schedule.Job) {
	c := x.call
	c.form, c.payload = lent, nil
	x.follow(j)
	if c.halo == nil {
		x.kept = c.takeKept(x.Type, j.Kept)
		return
	}
	if n := x.ring.at(c.number); n.faces != c.halo.Faces {
		n.faces = c.halo.Faces
	}
	if packed := c.halo.Packed * c.halo.Size; x.stages(c.halo.Faces) {
		c.payload = x.roomForPayload(c, max(packed, meet.Inline+1))
		x.Src = c.payload
	} else {
		x.kept = c.takeKept(x.Type, packed)
		x.Src = x.kept
	}
	c.halo.packFaces(x)
}

func (x *runner) Publish() {
	c := x.call
	c.declared = meet.Declared{Signature: x.Signature, Dst: elem.RefOf(x.Dst)}
	if c.form == lent {
		n := x.ring.at(x.Started)
		n.tasks.Store(0)        // step: tasks.reset
		n.attended.Store(false) // step: tasks.unattended
		c.declared.Src, c.attended, c.taskDone = elem.RefOf(x.Src), false, false
	}
	if c.form == eager || c.stagesHalo() {
		c.slot.Fill(x.Signature, c.declared.Dst, elem.RefOf(c.payload))
	} else {
		c.slot.FillLent(x.Signature, c.declared.Dst, c.declared.Src, elem.RefOf(x.kept))
	}
	if c.isHalo() {
		*c.slot.Note() = c.halo.Seal
	}
	x.publish(c)
}

// stampNotice numbers a call whose slot has been filled, and lets the peers see it.
func (m *Member) stampNotice(c *startedCall) {
	number := m.Started
	c.number, c.seen, c.backlog, c.tally = number, 0, number-m.finished, 0
	c.slot.Stamp.Set(stampOf(number, c.backlog)) // step: started.stamp
	m.SetStarted(number + 1)
}

func (m *Member) publish(c *startedCall) {
	if race.Enabled {
		m.watchCall(c)
	}
	m.stampNotice(c) // step: started.publish
	wait.Fence()     // step: climb.fence
	m.prefetchNext()
}

// Announce wakes the ranks that wait for the top's children.
func (m *Member) Announce() { m.board.sleepers.WakeAll() } // steps: wake-up; step: started.wake

func (x *runner) Claim(level int, b *schedule.Block) bool {
	c := x.call
	var backlog, tally uint64
	for _, child := range b.Children {
		theirs, sum, arrived := x.arrival(c, level, child.Lo)
		if !arrived { // step: climb.look
			return false
		}
		backlog, tally = max(backlog, theirs), tally+sum
	}
	first := x.board.notice(b.Lo, c.number)
	state := &first.blocks[level]
	if state.climber.Swap(c.number+1) == c.number+1 { // step: climb.claim
		return false
	}
	state.slot.FillLike(first.slotOf(level)) // step: climb.fill
	if c.isHalo() {
		*state.slot.Note() = tally
	}
	c.blockStamp = stampOf(c.number, backlog)
	return true
}

func (x *runner) Stamp(level int, b *schedule.Block) {
	c := x.call
	x.releaseTiles(c)
	x.board.notice(b.Lo, c.number).blocks[level].slot.Stamp.Set(c.blockStamp) // step: climb.stamp
	wait.Fence()                                                              // step: climb.block-fence
}

// arrival reports whether all the ranks of a child have started the call, given the
// level and the child's first rank. If so it checks that they agree with the caller.
func (m *Member) arrival(c *startedCall, level, first int) (backlog, tally uint64, arrived bool) {
	if level == 0 && first == m.rank { // its own slot may by now be in a peer's cache
		if c.isHalo() {
			tally = c.halo.Seal
		}
		return c.backlog, tally, true
	}
	theirs := m.board.notice(first, c.number)
	if theirs == nil {
		return 0, 0, false
	}
	slot := theirs.slotOf(level)
	backlog, arrived = backlogOf(slot.Stamp.Load(), c.number)
	if arrived && first != m.rank {
		m.Examining = c.number
		c.declared.Agree(slot, first)
	}
	if arrived && c.isHalo() {
		tally = *slot.Note()
	}
	return backlog, tally, arrived
}

// isHalo reports whether the call is a halo, whose seals are added up.
func (c *startedCall) isHalo() bool { return c.form == lent && c.halo != nil }

// stagesHalo reports whether it is a halo whose faces are all in its payload.
func (c *startedCall) stagesHalo() bool { return c.form == lent && c.payload != nil }

// Finished reports whether the rank has finished a call, and does no work.
func (m *Member) Finished(number uint64) bool { return number < m.finished }

// Lends reports whether peers may be in the buffers of a call.
func (m *Member) Lends(number uint64) bool {
	return m.ring != nil && !m.Finished(number) && m.callAt(number).form == lent
}

// Advance does all that can be done now towards a call, and reports whether it is
// finished. If not, the rank's waiter is woken when there is more to do. A caller
// that will call again until it is finished sets attending.
func (m *Member) Advance(number uint64, attending bool) bool {
	for m.finished <= number {
		c := m.callAt(m.finished)
		if attending && c.form == lent && !c.attended { // step: tasks.attend; now, or a peer that starts last would take its task
			c.attended = true
			m.ring.at(c.number).attended.Store(true) // step: atomic
		}
		if !m.allStarted(c) {
			return false
		}
		claimBuffers(c.number)
		switch {
		case c.form <= programmed:
			m.findPayloads(c)
			m.collect(c)
		case c.form == eager:
			c.algorithm.Collect(&c.runner, &c.job, m.rank)
			m.releaseCall(c)
		case m.finishLent(c):
			m.endLent(c)
			m.releaseCall(c)
		default:
			return false
		}
		m.retire(c, c.backlog)
	}
	return true
}

// endLent frees the program of a lent call whose tasks are done, and takes ownership of its dst.
func (m *Member) endLent(c *startedCall) {
	p := c.program
	if p == nil {
		c.runner.ownDst(&c.job)
		return
	}
	p.pending--
	if p.peersFillDst {
		m.ownAround(c.runner.Dst, p.written)
	}
}

// retire records that a call is finished, given the longest backlog that any rank started it with.
func (m *Member) retire(c *startedCall, backlog uint64) {
	m.finished++
	m.reusableBelow = max(m.reusableBelow, c.number-backlog) // step: started.reuse
}

// allStarted reports whether every rank has started the call.
func (m *Member) allStarted(c *startedCall) bool {
	top := len(m.job.Levels) - 1
	children := m.job.Levels[top].Blocks[0].Children
	for c.seen < len(children) {
		m.board.sleepers.Join(m.self.Waiter) // step: started.join
		backlog, tally, arrived := m.arrival(c, top, children[c.seen].Lo)
		if !arrived {
			return false
		}
		c.seen, c.backlog, c.tally = c.seen+1, max(c.backlog, backlog), c.tally+tally // step: started.backlog
	}
	return true
}

// prefetchNext takes back the lines of the next notice while nobody waits for them.
func (m *Member) prefetchNext() {
	if !m.ringIsFull() {
		next := m.callAt(m.Started)
		move.PrefetchLineForWrite(next.stamp)
		if next.form == lent { // as it is likely to be again
			move.PrefetchForWrite(elem.One(&m.ring.at(m.Started).tasks))
		}
		if next.form != oneWord && len(next.payload) > meet.Inline && (len(next.payload) <= m.row.WritePrefetch || next.stagesHalo() && len(next.payload) <= m.row.Stage) { // short rows are never written by MOVSB
			move.PrefetchForWrite(next.payload)
		}
	}
}

func (m *Member) releaseTiles(c *startedCall) {
	c.runner.tiles = nil
	m.self.tiles.Release()
}

func (m *Member) releaseCall(c *startedCall) {
	c.runner.Dst, c.runner.Src, c.runner.Kernel = nil, nil, nil
	c.returnKept()
	m.releaseTiles(c)
}
