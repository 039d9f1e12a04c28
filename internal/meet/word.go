package meet

import (
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/wait"
)

// Word is a whole rendezvous that carries one word in a register, for two members
// or more. It joins the members' words by op, if there is one, in the order of their
// ranks. The bracketing is the one tree's only if [schedule.Plan.FoldsWords] says so.
//
// It is [Member.Swap] with all that a word does not need left out, since here the
// instructions take as long as the transfer.
func (m *Member) Word(word uint64, op func(left, right uint64) uint64) uint64 {
	if m.wide {
		return m.wideWord(word, op)
	}
	s := m.Begin(0)
	for {
		mine := s.mine
		mine.FillWord(m.Signature, m.Dst, word)
		stamp := m.stamp
		mine.Stamp.Set(stamp)
		theirs := s.theirs
		arrived := theirs.Stamp.Load() == stamp
		wait.Fence()
		if !arrived || s.soleReader == nil || !s.soleReader.Awake() {
			theirs = m.wakeAndAwait(s)
		}
		if theirs.code != m.Signature.Code || theirs.len != m.Signature.Len || m.Dst.Len != 0 && m.Dst.Overlaps(theirs.dst) {
			m.Agree(theirs, s.peer)
		}
		if op != nil {
			left, right := word, theirs.Word()
			if !s.left {
				left, right = right, left
			}
			word = op(left, right)
		}
		move.PrefetchLineForWrite(s.otherStamp)
		s = s.nextStage
		if s == nil {
			return word
		}
	}
}
