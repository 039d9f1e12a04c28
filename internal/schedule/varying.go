package schedule

// This file is the calls whose blocks vary in length: Gatherv, Allgatherv, Scatterv
// and Alltoallv. A receiver cannot make room before it knows the lengths, so each
// sender posts a table that says where its parcels are, and how long.
//
//	s stages; a receiver looks at each sender once, and copies its parcels
//
// On a machine of several levels, Gatherv and Allgatherv instead learn only the
// counts from that meeting, and go on as Gather and Allgather of unequal blocks.
// So does a long Gatherv on one level, or else its root would do all the copying.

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

// A Counting is the first meeting of a call that goes on in that way. The rank's Src
// holds two words: its count, and then a gap, which is a word that no count equals.
type Counting interface {
	Meeting
	// HeardGap reports whether In(stage) is that gap.
	HeardGap(stage int) bool
}

// SpreadCounts gathers every rank's count in the rank's Dst by doubling, if it wants
// them, and reports whether it has them all. Each rank chooses for itself. One that
// does not want them, or that has heard a gap, sends the gap and not its half's
// counts. But each rank's post is always its own count, so a Survey finds the rest.
func SpreadCounts(x Counting, seat *Seat, word int, wants bool) (complete bool) {
	rank, complete := seat.Rank, wants
	if wants {
		x.Copy(Dst(rank).Plus(rank*word), Src(rank), word)
	}
	for stage, node := range seat.Stages {
		own, other := node.Halves(rank)
		news, n := Src(rank).Plus(word), word
		switch {
		case stage == 0:
			news = Src(rank)
		case complete:
			news, n = Dst(rank).Plus(own.Lo*word), own.Len()*word
		}
		x.Reserve(stage, n)
		x.Copy(Out(stage), news, n)
		x.Swap(stage)
		complete = complete && !x.HeardGap(stage)
		if complete {
			x.Copy(Dst(rank).Plus(other.Lo*word), In(stage), other.Len()*word)
		}
	}
	return complete
}

// Regathers reports whether a Gatherv or an Allgatherv always goes on in that way.
func (p *Plan) Regathers() bool { return !p.Flat() }

// RegathersIfLong reports whether one on a flat plan does so, if all its parcels
// together are beyond Parcels.Gatherv. Between two ranks there is little to share out.
func (p *Plan) RegathersIfLong(root int) bool { return p.Size > 2 && root != Everyone }
