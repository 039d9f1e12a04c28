package meet

import (
	"github.com/lockstep/lockstep/internal/elem"
)

// A slot can show data whose length its readers do not know. Its Note
// is then the count of elements, and the rest of its body holds the data or says where it is.

// ShownInline is the most bytes that are shown in the slot's own line.
const ShownInline = Inline - 8

// ShowInline makes room for count elements at the first step of a rendezvous, and returns it.
func (s *Step) ShowInline(count int) []byte {
	*s.mine.Note() = uint64(count)
	return elem.Bytes(s.mine.body[:])[:ShownInline]
}

// ShowCopy is ShowInline for n bytes that do not fit the slot. The member may not read the copy.
func (m *Member) ShowCopy(s *Step, n, count int) []byte {
	*s.mine.Note() = uint64(count)
	return m.Send(s, max(n, Inline+1))[:n]
}

// PrefetchShown prefetches the copy that the one peer shows, where the member has shown a copy of so many bytes.
func (m *Member) PrefetchShown(peers *Slot, copied int) { peers.prefetchPayload(m.shownAhead(copied)) }

// shownAhead is the most of the peer's copy to prefetch. A member that passes will write its next copy in the same lines. So that
// many must cross, whether it reads them or not, and they cross sooner together: a seventh off 8 KiB on a far Zen 5.
func (m *Member) shownAhead(copied int) int {
	if copied > longestPrefetch && m.Passes(copied) {
		return copied
	}
	return longestPrefetch
}

// ShowAt has the current rendezvous show count elements, which the caller keeps alive.
func (m *Member) ShowAt(data []byte, count int) {
	m.Dst, m.Src, m.kept, m.lends = elem.Ref{}, elem.RefOf(data), elem.Ref{Addr: uintptr(count)}, true
}

// ShowWords is a whole rendezvous of two members, in which this one shows count elements that
// fit two words. It returns the peer's slot. The peer is likely to show what it did two calls ago.
func (m *Member) ShowWords(first, second uint64, count int) *Slot {
	s := m.Begin(0)
	s.likely.Len, s.delay = s.shown, m.row.BorrowDelay
	s.mine.body[1], *s.mine.Note() = second, uint64(count)
	if _, held := m.TryWord(s, first, nil); held != nil {
		m.FinishWord(held, first, nil)
	}
	s.likely.Len, s.shown, s.delay = 0, 0, m.row.Delay
	theirs := s.theirs
	m.Flags = Flags(theirs.code) & Lent
	if Flags(theirs.code)&hasLongPayload != 0 {
		m.tradeBuffers() // step: passed.show-trade
		theirs.prefetchPayload(longestPrefetch)
		if payload := theirs.lending().data; int(payload.Len) <= m.row.SpinPrefetch {
			s.likely.Addr, s.shown = payload.Addr, payload.Len
		}
	}
	return theirs
}

// Shown returns where the data that the slot shows starts, and its count of elements.
func (s *Slot) Shown() (addr uintptr, count int) {
	if Flags(s.code)&ownFlags != 0 {
		return s.lending().data.Addr, int(*s.Note())
	}
	return elem.AddrOf(&s.body), int(*s.Note())
}
