package engine

import "github.com/lockstep/lockstep/internal/elem"

// This file catches two ranks that pass one dst to a call whose blocks vary in length.
//
// Ranks learn how much they receive only after the rendezvous, and their capacities may overlap with no harm, as
// those of one array's blocks do. So each declares where its dst starts. Of two results that overlap, one starts
// inside the other. A rank whose result has a peer's start in it then looks at whether that peer receives anything.

// A sharer is a peer whose dst starts within the capacity of the rank's.
type sharer struct {
	rank  int
	start elem.Ref // the first byte of that dst
	fed   bool     // the rank itself sends it something
}

// declareCapacity has the next rendezvous show where the rank's dst starts. With no length, the start overlaps nothing in that rendezvous's own check.
func (x *exchange) declareCapacity() {
	if x.Capacity.Len > 0 {
		x.Writes(elem.Ref{Addr: x.Capacity.Addr})
	}
}

// findSharers lists the sharers, after a rendezvous for which the ranks have called declareCapacity.
func (x *exchange) findSharers() {
	if x.Capacity.Len == 0 {
		return
	}
	if x.Unsorted { // a Route reads every rank's slot in any case, and in place it may well outgrow its block of an array
		for rank := range x.Senders.Hi {
			x.addSharer(rank, x.First(rank).DstAddr())
		}
		return
	}
	for rank, dst := range x.Met {
		x.addSharer(rank, dst.Addr)
	}
}

// addSharer lists a rank that has declared a dst at this address, if it is a sharer.
func (x *exchange) addSharer(rank int, dst uintptr) {
	if start := (elem.Ref{Addr: dst, Len: 1}); start.Overlaps(x.Capacity) && rank != x.rank {
		x.sharers = append(x.sharers, sharer{rank, start, len(x.Parcels) > rank && x.Parcels[rank].Data.Len > 0})
	}
}

// receivesAny reports whether a sharer gets any data. Parcels in envelopes are in no table, so of those it knows only the rank's own.
func (x *exchange) receivesAny(s sharer) bool {
	for sender := x.Senders.Lo; x.offered && !s.fed && sender < x.Senders.Hi; sender++ {
		s.fed = x.parcelFor(sender, s.rank).Data.Len > 0
	}
	return s.fed
}
