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

// Show is the first rendezvous, for count elements. Until Hide, Shown finds any rank's.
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

// Shown returns the data and the count that a peer has shown. It changes nothing.
func (m *Member) Shown(rank int) (data []byte, count int) { return m.First(rank).Shown() }

// Hide returns once no peer can read the rank's slice.
func (m *Member) Hide() {
	if m.Flags&meet.Lent != 0 {
		m.reclaim()
		m.runner.Src = nil
	}
	m.Forget()
}
