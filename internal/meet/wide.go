package meet

import (
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/wait"
)

// This file is the wide form of the rendezvous, which takes a whole level in one hop.
//
// At each level a member publishes the slot of its first stage there, which vouches
// for its child of the block. It then reads such a slot from each other child. A
// member that sleeps joins the audience of the one source that it waits for, so a
// publisher reads one word to find its sleepers, and wakes no others.
//
// Members with one signature must choose one form. Those in different calls may differ,
// and one that goes by stages knows nothing of audiences. Take a lowest node whose
// halves differ, with a wide member in one and its peer going by stages in the other.
// The member awaits its sources in the order of the stages, so it gets as far as that
// peer. The peer has published the level's first slot by the time that it comes to
// the node, and there it wakes the member as its reader. So the member finds the
// mismatch. proof/wide.pml is the model.

// An audience holds those who sleep until one member publishes a hop.
type audience struct {
	sleepers wait.List
	_        elem.Pad
}

// A hop is one member's part in one level, on one turn.
type hop struct {
	*schedule.Hop
	step   *Step
	theirs []*Slot // by source; each is unseen until its owner has a desk
}

// layHops readies the member for the wide form.
func (m *Member) layHops() {
	for turn := range m.hops {
		m.hops[turn] = make([]hop, len(m.Seat.Hops))
		for i, h := range m.Seat.Hops {
			m.hops[turn][i] = hop{&m.Seat.Hops[i], &m.steps[turn][h.Stage], slices.Repeat([]*Slot{unseen}, len(h.Sources))}
		}
	}
	m.wide = true
}

// finishWide is Finish by hops.
func (m *Member) finishWide() {
	for i := range m.Seat.Hops {
		m.Hop(i)
	}
}

// Hop is Swap for all the stages of the seat's hop i, whose first step has the payload.
// The caller takes every hop, in order.
func (m *Member) Hop(i int) {
	h := &m.hops[m.Seq&1][i] // step: wide.turn
	s := h.step
	sig := Signature{m.Signature.Code | uint64(m.Flags), m.Signature.Len}
	if m.lends {
		s.mine.FillLent(sig, m.Dst, m.Src, m.kept)
	} else {
		s.mine.Fill(sig, m.Dst, s.payload)
	}
	if m.tally.on {
		*m.tally.in(s.mine) = m.tally.total
	}
	sent := int(s.payload.Len)
	s.payload.Len = 0
	m.take(h)
	if sent > Inline {
		m.prefetchStaging(s, sent, false)
	}
	for i, theirs := range h.theirs {
		m.Flags |= Flags(theirs.code) & allFlags &^ ownFlags
		if m.tally.on {
			m.tally.add(theirs, h.Child < int(h.Sources[i].Child))
		}
	}
}

// Heard returns the slots of a hop's sources, from when the member has taken it until the next rendezvous.
func (m *Member) Heard(i int) []*Slot { return m.hops[m.Seq&1][i].theirs }

// A partial is what a child sends of a word: the values of its maximal subtrees.
type partial = [schedule.HopWords]uint64

// wideWord is Word by hops, once the rendezvous has begun.
func (m *Member) wideWord(word uint64, op func(left, right uint64) uint64) uint64 {
	own, hops := partial{word}, m.hops[m.Seq&1] // step: wide.word-turn
	for i := range hops {
		h := &hops[i]
		mine := h.step.mine
		mine.code, mine.len, mine.dst, mine.body = m.Signature.Code, m.Signature.Len, m.Dst, own
		m.take(h)
		if op != nil {
			h.join(&own, op)
		}
	}
	return own[0]
}

// join turns the partial of the member's own child into that of the whole block.
func (h *hop) join(own *partial, op func(left, right uint64) uint64) {
	var words schedule.Words
	*(*partial)(words[h.Child*schedule.HopWords:]) = *own
	for i, source := range h.Sources {
		*(*partial)(words[source.Child*schedule.HopWords:]) = h.theirs[i].body
	}
	h.Apply(&words, op)
	for i, place := range h.Results {
		own[i] = words[place]
	}
}

// take publishes the slot that the member has filled for a hop. It returns once each
// source has published its own, and agrees.
func (m *Member) take(h *hop) {
	h.step.mine.Stamp.Set(m.stamp)                    // step: wide.stamp
	fetch(h.theirs)                                   // before the fence, so that all the lines cross together
	wait.Fence()                                      // step: wide.fence
	m.table.audiences[m.Seat.Rank].sleepers.WakeAll() // step: wide.wake
	for i, source := range h.Sources {
		if h.theirs[i].Stamp.Load() != m.stamp {
			m.awaitSource(h, i) // step: wide.wait
		}
		m.Agree(h.theirs[i], int(source.Rank)) // step: wide.agree
	}
	// Every reader has finished with the other turn, so its line can be taken back now.
	move.PrefetchLineForWrite(h.step.otherStamp)
}

func (m *Member) awaitSource(h *hop, i int) {
	source := h.Sources[i]
	m.waiter.Until(func() bool {
		m.table.audiences[source.Rank].sleepers.Join(m.waiter) // step: wide.join
		if h.theirs[i] == unseen {
			d := m.table.desks[source.Rank].Load()
			if d == nil {
				return false
			}
			h.theirs[i] = d.slot(int(source.Depth), m.Seq&1)
		}
		fetch(h.theirs[i+1:]) // or else they would cross only after this one
		return h.theirs[i].Stamp.Load()>>StartedBits == m.stamp>>StartedBits
	})
	if h.theirs[i].Stamp.Load() != m.stamp {
		panic(Mismatch{m.Signature, m.Signature})
	}
}

// fetch loads the lines of these slots, all at once.
func fetch(slots []*Slot) {
	for _, slot := range slots {
		slot.Stamp.Load()
	}
}
