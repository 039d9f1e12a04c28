package engine

import (
	"math/bits"
	"slices"
	"sync"
	"weak"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/move"
)

// This file has the memory of started calls follow what is in flight.
//
// A burst of calls makes a ring long, and each later call comes round to another of its notices.
// If those kept their buffers, one large call at a time would fill the whole ring with large ones. So
// only a short ring's notices keep their payloads, none keeps scratch, and a ring shrinks once a burst is over.

const (
	// longestIdleRing is the most notices of a short ring, which a rank keeps between runs.
	longestIdleRing = 16
	// A ring is reviewed after so many calls divided by its length, and no sooner than shortestReview.
	// So one that wastes little is not made anew for each burst, and one that wastes much soon goes.
	reviewProduct, shortestReview = 256 << 10, 64
)

// burst is what a member has because of its long ring.
type burst struct {
	swollen bool // the member is in its Rank's swollen
	// deepest is the longest backlog of the calls from the one numbered reviewed to the one before surveyed.
	deepest, reviewed, surveyed uint64
	// payloads has the buffers of each size class, in the order of their last use.
	payloads map[int][]usedBuffer
}

// A usedBuffer is a buffer, and the last call that it served.
type usedBuffer struct {
	buffer []byte
	number uint64
}

func sizeClass(n int) int { return bits.Len(uint(n - 1)) }

// roomForPayload returns where the member's next call, c, puts its payload of n bytes.
func (m *Member) roomForPayload(c *startedCall, n int) []byte {
	if len(m.calls) <= longestIdleRing || n <= meet.Inline {
		return c.slot.Room(n, &c.staging)
	}
	if m.payloads == nil {
		m.payloads = map[int][]usedBuffer{}
	}
	queue := m.payloads[sizeClass(n)]
	var buffer []byte
	if len(queue) > 0 && queue[0].number < m.reusableBelow {
		buffer, queue = queue[0].buffer, queue[1:]
	} else {
		buffer = move.NewStaging(move.StagingSize(n))
	}
	m.payloads[sizeClass(n)] = append(queue, usedBuffer{buffer, m.Started})
	return buffer[:n]
}

// keptPools has the scratch of finished calls, by size class, until the collector takes it.
var keptPools [bits.UintSize]sync.Pool

// takeKept returns n bytes of scratch, which the call has until returnKept.
func (c *startedCall) takeKept(t *elem.Type, n int) []byte {
	if n == 0 {
		return nil
	}
	c.kept, _ = keptPools[sizeClass(n)].Get().(*Scratch)
	if c.kept == nil {
		c.kept = new(Scratch)
	}
	return c.kept.Get(t, n)
}

// returnKept gives the call's scratch back to its pool, once no rank can use it.
func (c *startedCall) returnKept() {
	if c.kept != nil {
		c.kept.Release()
		keptPools[sizeClass(len(c.runner.kept))].Put(c.kept)
		c.kept, c.runner.kept = nil, nil
	}
}

// swell notes that the member's ring should not outlast the run.
func (m *Member) swell() {
	if !m.swollen {
		m.swollen = true
		m.self.swollen = append(m.self.swollen, weak.Make(m))
	}
}

// Abandon lets go of the buffers of the calls that a failed run has left pending.
func (m *Member) Abandon() {
	if m.ring != nil {
		m.swell()
	}
}

// Trim shortens the rings whose bursts are over. A rank calls it now and then, before a call.
func (r *Rank) Trim() {
	if len(r.swollen) == 0 {
		return
	}
	r.trimTurn = (r.trimTurn + 1) % len(r.swollen) // one at a time, since there may be thousands
	if m := r.swollen[r.trimTurn].Value(); m == nil || m.review() {
		r.swollen = slices.Delete(r.swollen, r.trimTurn, r.trimTurn+1)
	}
}

// review shortens the ring if it has long been mostly unused, and reports whether it is now short.
func (m *Member) review() bool {
	for back := range min(m.Started-m.surveyed, uint64(len(m.calls))) {
		m.deepest = max(m.deepest, m.callAt(m.Started-1-back).backlog)
	}
	m.surveyed = m.Started
	if m.Started-m.reviewed < uint64(max(shortestReview, reviewProduct/len(m.calls))) {
		return false
	}
	inUse := max(2*m.deepest, m.Started-m.reusableBelow) // a rank learns late that its peers have finished
	length := max(longestIdleRing, 2<<bits.Len64(inUse))
	m.reviewed, m.deepest = m.Started, 0
	if length < len(m.calls) {
		m.resizeRing(length)
		m.payloads = nil // each that is in use is still its call's payload
	}
	m.swollen = len(m.calls) > longestIdleRing
	return !m.swollen
}

// Swollen reports whether TrimRings has anything to do.
func (r *Rank) Swollen() bool { return len(r.swollen) > 0 }

// TrimRings gives back what the rank has needed for started calls. No rank may be running.
func (r *Rank) TrimRings() {
	for _, member := range r.swollen {
		if m := member.Value(); m != nil {
			m.dropRing()
		}
	}
	r.swollen = nil
}

// dropRing leaves the member with no ring. No rank may be running, so nobody is reading it.
func (m *Member) dropRing() {
	m.ring, m.calls, m.burst, m.reusableBelow = nil, nil, burst{reviewed: m.Started}, m.Started
	m.board.rings[m.rank].Store(nil) // step: atomic
	for _, rank := range m.peers {
		peer := m.group.members[rank]
		for i := range peer.peerSlots {
			peer.peerSlots[i] = unseen
		}
	}
}
