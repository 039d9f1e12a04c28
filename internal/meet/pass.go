package meet

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/move"
)

// This file lets two members send in the memory that they have just read: see Pass in package tuning.
//
// They have two buffers between them, and each holds one. They trade them after every
// rendezvous in which either slot has hasLongPayload, whatever memory that payload lies in.
// The buffer that a member gets was written by its peer before that published, and the peer
// does not read what it has passed. So only its new holder can still be reading it, which
// has finished by the time that it begins the next rendezvous. proof/passed.pml is the model.

// passed is the two buffers. Only a buffer's holder uses its element.
type passed struct {
	_       elem.Pad
	buffers [2][]byte
	_       elem.Pad
}

// Passes reports whether the member should Pass a payload of n bytes, if it need not read it again.
// One that its reader prefetches as it spins gains nothing, since that takes the lines back before they are written.
func (m *Member) Passes(n int) bool {
	return m.passed != nil && m.row.Pass && n > Inline && n > m.row.SpinPrefetch
}

// Pass is Reserve, where Passes says so. The room is the peer's once it has been sent.
func (m *Member) Pass(s *Step, n int) []byte {
	room := s.mine.Room(n, m.held())
	s.payload, s.passes = elem.RefOf(room), true
	return room
}

// Send is Reserve for the first step's payload of a member that will not read it again. It passes the room on if that
// pays. Otherwise, if it has just one peer, it expects that peer to send as much.
func (m *Member) Send(s *Step, n int) []byte {
	if m.Passes(n) {
		return m.Pass(s, n)
	}
	m.Expect(s, n)
	if room := s.Restage(n); room != nil {
		return room
	}
	return s.Reserve(n)
}

// Expect is [Step.Expect], if the member has just one peer and that pays.
func (m *Member) Expect(s *Step, n int) {
	if m.nearPair && Inline < n && n <= m.row.SpinPrefetch {
		s.Expect(n)
	}
}

func (m *Member) held() *[]byte { return &m.passed.buffers[m.holds&1] }

// tradeBuffers follows a rendezvous in which either slot has hasLongPayload. Both members must call it, or neither.
func (m *Member) tradeBuffers() { m.holds++ }

// prefetchStaging starts to fetch the lines that the member will write next, if it
// again sends n bytes at this stage. It has no need if it is about to read those.
func (m *Member) prefetchStaging(s *Step, n int, receives bool) {
	next := s.otherTurn.staging
	if s.passes {
		s.passes, next = false, *m.held()
		if receives {
			return
		}
	}
	if n <= len(next) && n <= m.row.WritePrefetch {
		move.PrefetchForWrite(next[:n])
	}
}
