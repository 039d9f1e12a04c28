package engine

import (
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/schedule/halo"
	"github.com/lockstep/lockstep/internal/wait"
)

// A board is where the ranks of a group publish notices of the calls that they start.
//
// Each rank has a ring of notices, in which call number k has place k mod its
// length. A notice says how many of its owner's earlier calls were unfinished. So a
// rank that finishes a call learns of a call below which all ranks have finished
// all, and may reuse those notices. If it needs one sooner, it doubles its ring.
type board struct {
	rings []atomic.Pointer[ring] // each written by its rank, and nil until its first start
	_     elem.Pad
	// sleepers wait for the ranks to start a call.
	sleepers wait.List
	_        elem.Pad
}

func newBoard(size int) *board { return &board{rings: elem.Padded[atomic.Pointer[ring]](size)} }

// A ring does not change, so the way to a peer's notice stays in cache.
type ring struct {
	_       elem.Pad
	notices []notice // a power of two of them
	slots   slotRing // those of the notices
	_       elem.Pad
}

type slotRing []*meet.Slot

func (r slotRing) at(number uint64) *meet.Slot { return r[number&uint64(len(r)-1)] }

// unseen stands for the ring of a peer that has none yet. It is never stamped.
var unseen = slotRing(meet.NewSlots(1))

// shortestRing leaves room to prefetch a notice while the one before it is still being read.
const shortestRing = 4

// A notice is one rank's part in one started call, as its peers see it.
type notice struct {
	slot *meet.Slot // whose stamp publishes the call
	*lentState
	// blocks has a state for each level below the top at which the rank is first in its block.
	blocks []blockState
	own    *startedCall // only the rank uses this
}

// lentState is what peers need of a lent call, besides its slot.
type lentState struct {
	_     elem.Pad
	faces *halo.Faces
	_     elem.Pad
	// tasks is twice the phases that are done, plus one while someone is doing the next.
	tasks atomic.Uint64
	// attended says that the rank is in a wait that does not end before the call
	// does, so its tasks are better left to it.
	attended atomic.Bool
	watchers wait.List // who sleep until tasks changes
	_        elem.Pad
}

// A blockState says that all the ranks of a block have started a call.
type blockState struct {
	_ elem.Pad
	// slot repeats that of the block's first rank, so that one line both tells of the block
	// and shows its call. In a halo its Note is the sum of the block's seals. Its stamp is the most backward rank's.
	slot    *meet.Slot
	_       elem.Pad
	climber atomic.Uint64 // the last call, from 1, for which a rank has undertaken to write the slot
}

func newBlockStates(n int) []blockState {
	if n == 0 {
		return nil
	}
	states := make([]blockState, n)
	for i, slot := range meet.NewSlots(n) {
		states[i].slot = slot
	}
	return states
}

// slotOf returns the slot that speaks for the rank's child at a level, in which the rank is first.
func (n *notice) slotOf(level int) *meet.Slot {
	if level == 0 {
		return n.slot
	}
	return n.blocks[level-1].slot
}

// A stamp has a call's number from 1, and below that how many earlier calls were unfinished.
const backlogBits = meet.StartedBits

// MostPending is the most calls that a rank may have started and not finished.
const MostPending = 1 << 16

const _ = uint(1<<backlogBits - 1 - MostPending)

func stampOf(number, backlog uint64) uint64 { return (number+1)<<backlogBits | backlog }

// backlogOf reads a stamp, and reports whether it is of this call.
func backlogOf(stamp, number uint64) (backlog uint64, current bool) {
	backlog = stamp - stampOf(number, 0)
	return backlog, backlog < 1<<backlogBits // step: started.match
}

// notice returns the place of rank's call, or nil if rank has started none. Only the
// stamp says whether that call is there yet.
func (b *board) notice(rank int, number uint64) *notice {
	r := b.rings[rank].Load()
	if r == nil {
		return nil
	}
	return r.at(number)
}

func (r *ring) at(number uint64) *notice { return &r.notices[number&uint64(len(r.notices)-1)] }

// nextCall returns the rank's own part of the notice for its next call.
func (m *Member) nextCall() *startedCall {
	if m.ringIsFull() {
		m.growRing() // step: started.grow
	}
	return m.callAt(m.Started)
}

func (m *Member) ringIsFull() bool { return m.Started-m.reusableBelow == uint64(len(m.calls)) } // step: started.full

func (m *Member) callAt(number uint64) *startedCall { return m.calls[number&uint64(len(m.calls)-1)] }

func (m *Member) growRing() { m.resizeRing(max(shortestRing, 2*len(m.calls))) }

// resizeRing replaces the ring by one that has the notices in use, and new ones for the rest.
func (m *Member) resizeRing(length int) {
	old := m.ring
	if length > longestIdleRing {
		m.swell()
	}
	m.ring = &ring{notices: elem.Padded[notice](length), slots: elem.Padded[*meet.Slot](length)}
	for number := m.reusableBelow; number < m.Started; number++ {
		*m.ring.at(number) = *old.at(number) // step: started.copy
	}
	var slots []*meet.Slot
	for number := m.Started; number < m.reusableBelow+uint64(length); number++ {
		if len(slots) == 0 { // a few at a time, since one that outlives the ring keeps those that were made with it
			slots = meet.NewSlots(min(length, longestIdleRing))
		}
		*m.ring.at(number) = notice{slots[0], new(lentState), newBlockStates(m.job.Leads(m.rank)), &startedCall{slot: slots[0], stamp: &slots[0].Stamp}}
		slots = slots[1:]
	}
	m.calls = make([]*startedCall, length)
	for i := range m.calls {
		m.calls[i], m.ring.slots[i] = m.ring.notices[i].own, m.ring.notices[i].slot
	}
	m.board.rings[m.rank].Store(m.ring) // step: started.new-ring
}
