package meet

import (
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/wait"
)

// Word is a whole rendezvous that carries one word in a register, for two members
// or more. It joins the members' words by op, if there is one, in the order of their
// ranks. The bracketing is the one tree's only if [schedule.Plan.FoldsWords] says so.
func (m *Member) Word(word uint64, op func(left, right uint64) uint64) uint64 {
	word, held := m.TryWord(m.Begin(0), word, op)
	if held != nil {
		return m.FinishWord(held, word, op)
	}
	return word
}

// NextSlot returns where the member keeps the address of the slot that it will fill next, for a caller of
// Word to prefetch before its checks.
func (m *Member) NextSlot() *uintptr { return &m.nextSlot }

// TryWord is Word from a step on, for as long as that needs only brief spins. It panics only
// if op does. It returns the step at which it is held up, for FinishWord, or nil.
//
// It is [Member.Swap] with all that a word does not need left out, since here the
// instructions take as long as the transfer. If the peer may send a long payload, the caller must
// see to [Member.tradeBuffers], as ShowWords does.
func (m *Member) TryWord(s *Step, word uint64, op func(left, right uint64) uint64) (uint64, *Step) {
	if m.wide {
		return word, s
	}
	for {
		mine, theirs, stamp := s.mine, s.theirs, m.stamp
		mine.FillWord(m.Signature, m.Dst, word) // step: rendezvous.word-fill
		mine.Stamp.Set(stamp)                   // step: rendezvous.word-stamp
		if s.delay > 0 {
			wait.Delay(s.delay)
		} else {
			theirs.Stamp.Load() // so that the two lines cross together
		}
		wait.Fence() // step: park.word-fence
		arrived := theirs.Stamp.Load() == stamp
		if s.soleReader == nil || !s.soleReader.Awake() {
			s.wakeReaders() // step: park.word-wake
		}
		if !arrived && !move.SpinPrefetching(m.waiter, &theirs.Stamp, stamp, s.likely) { // step: rendezvous.word-spin
			return word, s
		}
		if theirs.signature() != m.Signature || m.Dst.Overlaps(theirs.dst) { // step: rendezvous.word-compare
			return word, s
		}
		if op != nil {
			word = op(s.inOrder(word, theirs.Word()))
		}
		if s.nextStage == nil { // apart from the others, so that less has to outlive the prefetch
			m.prefetchAhead(s)
			return word, nil
		}
		m.prefetchAhead(s)
		s = s.nextStage
	}
}

// prefetchAhead prefetches the member's next slot in a one-word call, once the peer has arrived and so finished with it.
// Under LatePrefetch, a step that expects a payload prefetches nothing here.
func (m *Member) prefetchAhead(s *Step) {
	if m.row.PrefetchNext && (s.likely.Len == 0 || !m.row.LatePrefetch) {
		move.PrefetchLineForWrite(s.otherStamp)
	}
}

// FinishWord is the rest of Word, after TryWord has been held up at a step.
func (m *Member) FinishWord(s *Step, word uint64, op func(left, right uint64) uint64) uint64 {
	if m.wide {
		return m.wideWord(word, op)
	}
	for s != nil {
		theirs := m.await(s)    // step: rendezvous.word-wait
		m.Agree(theirs, s.peer) // step: rendezvous.word-agree
		if op != nil {
			word = op(s.inOrder(word, theirs.Word()))
		}
		m.prefetchAhead(s)
		s = s.nextStage
		if s != nil {
			word, s = m.TryWord(s, word, op)
		}
	}
	return word
}

// inOrder returns the member's word and its peer's in the order of their ranks.
func (s *Step) inOrder(own, peers uint64) (left, right uint64) {
	if s.left {
		return own, peers
	}
	return peers, own
}
