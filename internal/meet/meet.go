// Package meet is the rendezvous: the butterfly over single-writer slots by which
// every blocking collective synchronises, checks its signature and carries small data.
//
// # The protocol
//
// Each member has two slots for every stage, and uses them by turns. In rendezvous
// number seq it goes through its stages. In each it fills a slot, stamps it with
// seq, waits for its peer's stamp, and compares the signatures.
//
// A member that finds a difference publishes no further stage. So a published
// slot vouches for its owner's whole half of the node, and a member that passes
// the last stage knows that every member has arrived, with the same signature.
//
// A slot is next written two rendezvous later. By then its owner has passed the
// one between, which every reader entered after it had finished reading. So no
// closing barrier is needed. A failed run leaves slots in any state, so the next
// run has a new table. proof/rendezvous.pml is the model.
//
// # Memory order
//
// A slot's contents precede its stamp by release, and follow it by acquire (see
// package wait for arm64). Those edges chain through the stages from every
// member to every member. The same chain, one rendezvous later, puts each read
// of a slot before the write that reuses it.
package meet

import (
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/wait"
)

// A Table is what the members of one communicator share.
type Table struct {
	plan    *schedule.Plan
	waiters []*wait.Waiter
	// Each member makes its own desk when it first comes, so that the memory is
	// near it, and publishes it here.
	desks []atomic.Pointer[desk]
}

// A desk is what one member writes and others read.
type desk struct {
	slots []*Slot // two for each stage
	_     elem.Pad
	// progress counts the phases that the member has done, in all its calls.
	progress wait.Flag
	_        elem.Pad
	watchers wait.List // of progress
	_        elem.Pad
}

// slot returns the one for a turn at a node of the member's, which is named by its depth.
func (d *desk) slot(depth int, turn uint64) *Slot { return d.slots[len(d.slots)-2-2*depth+int(turn)] }

// NewTable returns the table of members that wait on these waiters.
func NewTable(plan *schedule.Plan, waiters []*wait.Waiter) *Table {
	return &Table{plan, waiters, make([]atomic.Pointer[desk], len(waiters))}
}

// A step is one member's part in one stage.
type step struct {
	mine, theirs [2]*Slot // by turn; theirs are unseen until the peer has a desk
	readers      []*wait.Waiter
	left         bool // the member is in the left half
	peer, depth  int

	staging [2][]byte // by turn, for long payloads
	payload elem.Ref  // for the next swap
}

// unseen is a slot that is never stamped.
var unseen = NewSlots(1)[0]

// StartedBits is how much of a stamp counts the calls that its owner has started
// without waiting. Ranks that have started different numbers have not made their
// calls in one order.
const StartedBits = 18

// A Member is one rank's side of a Table. Only that rank uses it.
type Member struct {
	// Seq numbers the current rendezvous, or the last.
	Seq uint64
	// Started is how many calls the member has started without waiting.
	Started uint64
	// Signature is that of the current call, which may take several rendezvous.
	Signature Signature
	// Flags are those raised so far in the current rendezvous.
	Flags Flags
	Seat  schedule.Seat

	stamp uint64
	steps []step
	buffers
	tally  tally
	phases uint64
	desk   *desk
	waiter *wait.Waiter
	table  *Table
}

// buffers are what a member has declared for its next rendezvous.
type buffers struct {
	dst, src, kept elem.Ref
	lends          bool
}

// Join makes m rank's side of the table.
func (m *Member) Join(t *Table, rank int) {
	*m = Member{Seat: t.plan.Seat(rank), waiter: t.waiters[rank], table: t}
	m.steps = make([]step, len(m.Seat.Stages))
	m.desk = &desk{slots: NewSlots(2 * len(m.steps))}
	for stage, node := range m.Seat.Stages {
		s := &m.steps[stage]
		s.left, s.depth = rank < node.Mid, node.Depth
		s.mine = [2]*Slot{m.desk.slot(s.depth, 0), m.desk.slot(s.depth, 1)}
		if node.Left != nil {
			s.peer, s.theirs = node.Peer(rank), [2]*Slot{unseen, unseen}
			for _, reader := range node.Readers(rank) {
				s.readers = append(s.readers, t.waiters[reader])
			}
		}
	}
	t.desks[rank].Store(m.desk)
}

// Writes declares the buffer that the call will write. Peers check it against their own.
func (m *Member) Writes(dst []byte) { m.dst = elem.RefOf(dst) }

// Lend lets peers into these buffers. The caller keeps them alive, and sends no payloads.
func (m *Member) Lend(dst, src, kept []byte) {
	m.buffers = buffers{elem.RefOf(dst), elem.RefOf(src), elem.RefOf(kept), true}
}

// Forget undoes Writes, Lend and Count.
func (m *Member) Forget() { m.buffers, m.tally.on = buffers{}, false }

// Begin starts a rendezvous. The caller then swaps at every stage, in order.
func (m *Member) Begin(flags Flags) {
	m.Seq++
	m.stamp = m.Seq<<StartedBits | m.Started&(1<<StartedBits-1)
	m.Flags = flags
}

// Reserve makes room for the n bytes that the member sends at a stage.
func (m *Member) Reserve(stage, n int) {
	s := &m.steps[stage]
	s.payload = elem.RefOf(s.mine[m.Seq&1].Room(n, &s.staging[m.Seq&1]))
}

// Out returns that room, until the next rendezvous.
func (m *Member) Out(stage int) []byte {
	s := &m.steps[stage]
	if s.payload.Len > 0 {
		return s.payload.Bytes()
	}
	return s.mine[m.Seq&1].Payload() // it has been sent
}

// In returns what the peer sent at a stage, after Swap.
func (m *Member) In(stage int) []byte { return m.steps[stage].theirs[m.Seq&1].Payload() }

// Swap publishes a stage, and waits for the peer's.
func (m *Member) Swap(stage int) {
	s, turn := &m.steps[stage], m.Seq&1
	mine, sent := s.mine[turn], int(s.payload.Len)
	if m.tally.on {
		mine.Tally = m.tally.total
	}
	// A peer that spins on this line takes it back at every chance, so it is
	// written in one burst.
	sig := Signature{m.Signature.Code | uint64(m.Flags), m.Signature.Len}
	if m.lends {
		mine.FillLent(sig, m.dst, m.src, m.kept)
	} else {
		mine.Fill(sig, m.dst, s.payload)
	}
	s.payload.Len = 0
	if s.theirs[0] == nil { // the member is alone
		return
	}
	theirs := m.cross(s, mine)
	if next := s.staging[turn^1]; sent > Inline && sent <= len(next) {
		move.PrefetchForWrite(next[:sent])
	}
	m.Flags |= Flags(theirs.code) & allFlags &^ ownFlags
	if m.tally.on {
		m.tally.add(theirs.Tally, s.left)
	}
}

// cross publishes the member's slot, and returns the peer's once the two agree.
func (m *Member) cross(s *step, mine *Slot) *Slot {
	turn := m.Seq & 1
	theirs := s.theirs[turn]
	mine.Stamp.Set(m.stamp)
	// The fence comes after a first look, so that the two lines cross together.
	arrived := theirs.Stamp.Load() == m.stamp
	wait.Fence()
	for _, reader := range s.readers {
		reader.Wake()
	}
	if !arrived && !m.waiter.SpinUntilSet(&theirs.Stamp, m.stamp) {
		theirs = m.await(s)
	}
	// The peer has finished with the other turn, so its line can be taken back
	// now, and not when the next call is waiting for it.
	move.PrefetchLineForWrite(s.mine[turn^1])
	mine.Agree(theirs, s.peer)
	return theirs
}

// await returns the peer's slot once it is of this rendezvous.
func (m *Member) await(s *step) *Slot {
	turn := m.Seq & 1
	m.waiter.Until(func() bool {
		if s.theirs[turn] == unseen {
			d := m.table.desks[s.peer].Load()
			if d == nil {
				return false
			}
			s.theirs = [2]*Slot{d.slot(s.depth, 0), d.slot(s.depth, 1)}
		}
		return s.theirs[turn].Stamp.Load()>>StartedBits == m.stamp>>StartedBits
	})
	theirs := s.theirs[turn]
	if theirs.Stamp.Load() != m.stamp {
		panic(Mismatch{m.Signature, m.Signature})
	}
	return theirs
}

// Finish swaps at every stage, and so completes the rendezvous.
func (m *Member) Finish() {
	for stage := range m.steps {
		m.Swap(stage)
	}
}

// Sync is a whole rendezvous with no payload.
func (m *Member) Sync() {
	m.Begin(0)
	m.Finish()
}

// First returns any member's first slot. It holds from the end of a rendezvous
// until the caller begins the next.
func (m *Member) First(rank int) *Slot { return m.table.desks[rank].Load().slots[m.Seq&1] }
