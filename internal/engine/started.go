package engine

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/halo"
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
// A rank puts up its notice, fences, and looks at the others of its block. If they
// are all there, it may have been the last, and tries to become the block's climber.
// The one that succeeds compares their signatures, folds their small data, and
// stamps the block. It then does the same one level up. Since each rank writes and
// then looks, the last to arrive sees them all. Nobody climbs the top level, so up to
// 16 ranks in one L3 start a call with no atomic operation on a shared line.
//
// # Finishing
//
// A rank finishes its calls in order, which costs nothing: ranks that have all
// started one call have started all before it. It reads the top's children, which
// shows that all ranks agree. It then collects small data from the posts, or else
// does its tasks of the lent form. Before a task it sees to those that the task
// needs, and does them itself if nobody else has claimed them. A task is claimed
// only when nothing holds it up, so whoever has claimed one never waits.
//
// proof/started.pml is the model.

// started is a member's side of the board.
type started struct {
	board *board
	ring  *ring
	// The rank has finished its calls below finished, and all ranks those below reusableBelow.
	finished, reusableBelow uint64
	swollen                 bool
	// Examining is the last started call that the rank has compared with its peers'.
	Examining uint64
}

// A startedCall is what a rank keeps to itself of one call.
type startedCall struct {
	number uint64
	// seen counts the top's children that have been found to have started it. backlog
	// is the longest of theirs, and tally their sum.
	seen           int
	backlog, tally uint64

	// A call of one word has no algorithm, and only these.
	wordOp  func(left, right uint64) uint64
	wordDst []byte

	algorithm schedule.Startable
	job       schedule.Job
	runner    runner
	lent      bool
	post      []byte
	staging   []byte
	kept      Scratch
}

// StartsWords reports whether StartWord may serve this group.
func (m *Member) StartsWords() bool { return m.job.Flat() }

// StartWord starts a call that joins one word from each rank by op, and puts the
// result's first bytes in dst. With no op it is a barrier. It returns the call's number.
func (m *Member) StartWord(word uint64, op func(left, right uint64) uint64, dst []byte) uint64 {
	n := m.nextNotice()
	c := n.own
	c.algorithm, c.lent, c.wordOp, c.wordDst = nil, false, op, dst
	n.slot.FillWord(m.Signature, elem.RefOf(dst), word)
	return m.publish(n)
}

// Start starts a call, and returns its number. faces is nil but for a halo.
func (m *Member) Start(a schedule.Startable, d Data, bytes, root int, faces *halo.Faces) uint64 {
	n := m.nextNotice()
	c := n.own
	x, j := &c.runner, &c.job
	c.number, c.algorithm, j.Plan = m.Started, a, m.job.Plan
	x.Member, x.call, x.Data, x.streams = m, c, d, false
	d.describe(j, bytes, root)

	length, posts := a.Posts(j, m.rank)
	c.lent = !posts
	if posts {
		c.post = n.slot.Room(length, &c.staging)
		a.Post(x, j, m.rank)
		n.slot.Fill(m.Signature, elem.RefOf(d.Dst), elem.RefOf(c.post))
		return m.publish(n)
	}

	a.Lay(j)
	x.streams, n.faces, n.slot.Tally = streams(j), faces, 0
	if faces == nil {
		x.kept = c.kept.Get(d.Type, j.Kept)
	} else {
		x.kept, n.slot.Tally = c.kept.Get(d.Type, faces.Packed*faces.Size), faces.Seal
		schedule.PackFaces(x, j, m.rank)
	}
	if c.kept.large {
		m.swell()
	}
	n.tasks.Store(0)
	n.attended.Store(false)
	n.slot.FillLent(m.Signature, elem.RefOf(d.Dst), elem.RefOf(d.Src), elem.RefOf(x.kept))
	return m.publish(n)
}

func (m *Member) publish(n *notice) (number uint64) {
	c := n.own
	number = m.Started
	c.number, c.seen, c.backlog, c.tally = number, 0, 0, 0
	m.Started++
	n.slot.Stamp.Set(stampOf(number, number-m.finished))
	wait.Fence()
	if m.job.Flat() || m.climb(n) {
		m.board.sleepers.WakeAll()
	}
	return number
}

// climb stamps the blocks that the rank is the last to arrive in, and reports
// whether it has stamped one of the top's children.
func (m *Member) climb(mine *notice) bool {
	c := mine.own
	for level := range len(m.job.Levels) - 1 {
		b := m.job.Block(level, m.rank)
		var backlog, tally uint64
		for _, child := range b.Children {
			theirs, sum, arrived := m.arrival(mine, level, child.Lo)
			if !arrived {
				return false
			}
			backlog, tally = max(backlog, theirs), tally+sum
		}
		state := &m.board.notice(b.Lo, c.number).blocks[level]
		if state.climber.Swap(c.number+1) == c.number+1 {
			return false
		}
		if !c.lent {
			c.algorithm.Climb(&c.runner, &c.job, level, b)
			m.releaseTiles(c)
		}
		state.tally = tally
		state.stamp.Set(stampOf(c.number, backlog))
		wait.Fence()
	}
	return true
}

// arrival reports whether all the ranks of a child have started the call, given the
// level and the child's first rank. If so it checks that they agree with the caller.
func (m *Member) arrival(mine *notice, level, first int) (backlog, tally uint64, arrived bool) {
	c := mine.own
	theirs := m.board.notice(first, c.number)
	if theirs == nil {
		return 0, 0, false
	}
	stamp, sum := &theirs.slot.Stamp, &theirs.slot.Tally
	if level > 0 {
		stamp, sum = &theirs.blocks[level-1].stamp, &theirs.blocks[level-1].tally
	}
	backlog, arrived = backlogOf(stamp.Load(), c.number)
	if arrived && first != m.rank {
		m.Examining = c.number
		mine.slot.Agree(theirs.slot, first)
	}
	if arrived && c.lent {
		tally = *sum
	}
	return backlog, tally, arrived
}

// Finished reports whether the rank has finished a call, and does no work.
func (m *Member) Finished(number uint64) bool { return number < m.finished }

// Lends reports whether peers may be in the buffers of a call.
func (m *Member) Lends(number uint64) bool { return !m.Finished(number) && m.ring.at(number).own.lent }

// Advance does all that can be done now towards a call, and reports whether it is
// finished. If not, the rank's waiter is woken when there is more to do. A caller
// that will call again until it is finished sets attending.
func (m *Member) Advance(number uint64, attending bool) bool {
	for m.finished <= number {
		n := m.ring.at(m.finished)
		c := n.own
		if !m.allStarted(n) {
			return false
		}
		switch {
		case c.algorithm == nil:
			m.collectWord(n)
		case !c.lent:
			c.algorithm.Collect(&c.runner, &c.job, m.rank)
			m.releaseCall(c)
		case m.finishLent(n, attending):
			m.releaseCall(c)
		default:
			return false
		}
		m.finished++
		m.reusableBelow = max(m.reusableBelow, c.number-c.backlog)
		m.prefetchNext()
	}
	return true
}

// allStarted reports whether every rank has started the call.
func (m *Member) allStarted(mine *notice) bool {
	c, top := mine.own, len(m.job.Levels)-1
	children := m.job.Levels[top].Blocks[0].Children
	for c.seen < len(children) {
		m.board.sleepers.Join(m.self.Waiter)
		backlog, tally, arrived := m.arrival(mine, top, children[c.seen].Lo)
		if !arrived {
			return false
		}
		c.seen, c.backlog, c.tally = c.seen+1, max(c.backlog, backlog), c.tally+tally
	}
	return true
}

func (m *Member) collectWord(mine *notice) {
	c := mine.own
	if c.wordOp == nil {
		return
	}
	var result uint64
	if m.job.Size == 2 {
		result = c.wordOp(m.board.notice(0, c.number).slot.Word(), m.board.notice(1, c.number).slot.Word())
	} else {
		var words, room [schedule.MostChildren]uint64
		for rank := range m.job.Size {
			words[rank] = m.board.notice(rank, c.number).slot.Word()
		}
		result = m.job.TopFold().Words(&words, &room, c.wordOp)
	}
	elem.PutWord(c.wordDst, result)
	c.wordDst = nil
}

// prefetchNext takes back the lines of the next notice while nobody waits for them.
func (m *Member) prefetchNext() {
	if m.Started-m.reusableBelow < uint64(len(m.ring.notices)) {
		next := m.ring.at(m.Started)
		move.PrefetchLineForWrite(&next.slot.Stamp)
		if post := next.own.post; len(post) > meet.Inline && next.own.algorithm != nil && !next.own.lent {
			move.PrefetchForWrite(post)
		}
	}
}

func (m *Member) releaseTiles(c *startedCall) {
	c.runner.tiles = nil
	m.self.tiles.Release()
}

func (m *Member) releaseCall(c *startedCall) {
	c.runner.Dst, c.runner.Src, c.runner.Kernel = nil, nil, nil
	c.kept.Release()
	m.releaseTiles(c)
}
