package engine

import "github.com/lockstep/lockstep/internal/elem"

// This file catches two ranks that pass one dst to a call whose blocks vary in length.
//
// Ranks learn how much they receive only after they have met, and their capacities may overlap with no harm, as
// those of one array's blocks do. So each declares where its dst starts. Of two results that overlap, one starts
// inside the other. A rank whose result has a peer's start in it then looks at whether that peer receives anything.

// A sharer is a peer whose dst starts within the capacity of the rank's.
type sharer struct {
	rank  int
	start elem.Ref // the first byte of that dst
	fed   bool     // the rank itself sends it something
}

// declareCapacity comes before a meeting. With no length, the start overlaps nothing in that meeting's own check.
func (m *Member) declareCapacity() {
	if m.capacity.Len > 0 {
		m.Writes(elem.Ref{Addr: m.capacity.Addr})
	}
}

// findSharers follows that meeting.
func (m *Member) findSharers() {
	if m.capacity.Len == 0 {
		return
	}
	for rank, dst := range m.Met {
		if start := (elem.Ref{Addr: dst.Addr, Len: 1}); start.Overlaps(m.capacity) {
			m.sharers = append(m.sharers, sharer{rank, start, len(m.outgoing) > rank && m.outgoing[rank].Data.Len > 0})
		}
	}
}

// receivesAny follows a survey. Parcels that went in envelopes are in no table, so of those it knows only the rank's own.
func (m *Member) receivesAny(s sharer) bool {
	for sender := m.senders.Lo; m.offered && !s.fed && sender < m.senders.Hi; sender++ {
		entry := s.rank
		if len(m.outgoing) == 1 { // every table has one parcel, for everyone
			entry = 0
		}
		s.fed = elem.Typed[Parcel](m.First(sender).Payload())[entry].Data.Len > 0
	}
	return s.fed
}
