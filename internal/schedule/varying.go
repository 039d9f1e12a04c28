package schedule

// This file is the calls whose blocks vary in length: Gatherv, Allgatherv, Scatterv
// and Alltoallv. A receiver cannot make room before it knows the lengths, so each
// sender posts a table that says where its parcels are, and how long.
//
//	s stages; a receiver looks at each sender once, and copies its parcels
//
// On a machine of several levels, Gatherv and Allgatherv instead learn only the
// counts from that meeting, and go on as a Deposit and as an Allgather of unequal blocks.
// A long Gatherv on one level goes on as a Gather, or else its root would do all the copying.
// For that meeting see counts.go, and for an Alltoallv of thin parcels, envelopes.go.

// A Surveyor is a Runner once the senders have posted their tables.
type Surveyor interface {
	// Look reads what a sender has for the rank.
	Look(sender int)
}

// Parcels is a Surveyor that also takes what it finds.
type Parcels interface {
	Surveyor
	// Fetch copies that to its place in the rank's Dst.
	Fetch(sender int)
}

// Survey looks at each of the senders.
func Survey(x Surveyor, senders Range, rank int) {
	for i := range senders.Len() {
		x.Look(senders.Lo + after(rank%senders.Len(), i, senders.Len()))
	}
}

// Deliver fetches from each of the senders.
func Deliver(x Parcels, senders Range, rank int) {
	for i := range senders.Len() {
		x.Fetch(senders.Lo + after(rank%senders.Len(), i, senders.Len()))
	}
}

// Regathers reports whether a Gatherv or an Allgatherv always goes on in that way.
func (p *Plan) Regathers() bool { return !p.Flat() }

// RegathersIfLong reports whether one on a flat plan does so, if all its parcels
// together are beyond Parcels.Gatherv. Between two ranks there is little to share out.
func (p *Plan) RegathersIfLong(root int) bool { return p.Size > 2 && root != Everyone }
