package engine

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/move"
)

// This file lets the ranks read each other's data in place. It is one rendezvous, in
// which each rank says where its data is. A rank looks only at the slots of those
// that it reads. If any has lent its own slice, a second rendezvous gives it back.

// Show is the first rendezvous, for count elements. Until Hide, each rank's First slot shows
// that rank's src. On two ranks it returns the peer's slot, and otherwise nil.
func (m *Member) Show(t *elem.Type, src []byte, count int) (peers *meet.Slot) {
	n, lends := len(src), len(src) > m.longestCopied || t.Pointers && count > 0
	var step *meet.Step
	copied := 0
	switch {
	case lends:
		m.runner.Src = src
		m.Guard.Enter() // step: drain.show
		step = m.Begin(meet.Lent)
		m.ShowAt(src, count)
	case n <= meet.ShownInline:
		step = m.Begin(0)
		copy(step.ShowInline(count), src)
	default:
		step = m.Begin(0)
		copied = n
		move.Copy(t, m.ShowCopy(step, n, count), src, m.row.PushWay(n))
	}
	if m.job.Size == 2 {
		peers = m.Swap(step)
		if m.row.LatePrefetch {
			m.PrefetchShown(peers, copied)
		}
	} else {
		m.Finish()
	}
	if m.Flags&meet.Lent != 0 && !lends {
		m.Guard.Enter() // step: drain.show-late
	}
	return peers
}

// WillRead says that the member alone is about to read this part of a peer's src, which has so many
// bytes and will be rewritten. It is a hint, and any goroutine may give it between Show and Hide.
func (m *Member) WillRead(part []byte, srcBytes int) {
	if m.row.OwnAhead && m.repaysOwning(srcBytes) {
		move.TakeOwnershipAhead(part)
	}
}

// repaysOwning reports whether taking ownership of a src pays. It does not if that was copied, or leaves the caches anyway.
func (m *Member) repaysOwning(srcBytes int) bool {
	return srcBytes > m.longestCopied && !m.row.Streams(srcBytes, m.job.PerL3)
}

// GuardShown enters the guard if the peer has lent its src. It follows [meet.Member.ShowWords], the fast path of Show.
func (m *Member) GuardShown() {
	if m.Flags != 0 {
		m.Guard.Enter() // step: drain.shown
	}
}

// Hide returns once no peer can read the rank's slice.
func (m *Member) Hide() {
	if m.Flags&meet.Lent != 0 {
		m.takeBack()
	}
}

// takeBack is the second rendezvous. It is not inlined, so that Hide is.
//
//go:noinline
func (m *Member) takeBack() {
	m.reclaim() // step: drain.take-back
	m.runner.Src = nil
}
