package engine

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule"
)

// This file lets the ranks read each other's data in place. It is one rendezvous, in
// which each rank says where its data is. A rank looks only at the slots of those
// that it reads. If any has lent its own slice, a second rendezvous gives it back.

// Show is the first rendezvous, for count elements. Until Hide, any rank's First slot shows its own.
func (m *Member) Show(t *elem.Type, src []byte, count int) {
	lends := len(src) > m.job.Small/shownShare || t.Pointers && count > 0
	switch {
	case lends:
		m.runner.Src = src
		m.Guard.Enter()
		m.Begin(meet.Lent)
		m.ShowAt(src, count)
	case len(src) <= meet.ShownInline:
		copy(m.Begin(0).ShowInline(count), src)
	default:
		step := m.Begin(0)
		move.Copy(t, step.ShowCopy(len(src), count), src, move.Push)
		if m.job.Size == 2 && m.job.Top.Distance == schedule.SameL3 && move.Anticipates(len(src)) {
			step.Expect(len(src)) // the one peer is likely to show as much, and to be read
		}
	}
	m.Finish()
	if m.Flags&meet.Lent != 0 && !lends {
		m.Guard.Enter()
	}
}

// A rank copies its data if it is no more than this share of what other calls stage.
// They must copy it anyway, but here the copy buys only the second rendezvous.
const shownShare = 4

// ShowWord is Show on two ranks, for elements that fit a word and hold no pointers.
// It returns the peer's slot.
func (m *Member) ShowWord(word uint64, count int) *meet.Slot {
	slot := m.Member.ShowWord(word, count)
	if m.Flags != 0 {
		m.Guard.Enter()
	}
	return slot
}

// Hide returns once no peer can read the rank's slice.
func (m *Member) Hide() {
	if m.Flags&meet.Lent != 0 {
		m.takeBack()
	}
}

func (m *Member) takeBack() {
	m.reclaim()
	m.runner.Src = nil
}
