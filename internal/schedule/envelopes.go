package schedule

import "github.com/lockstep/lockstep/internal/tuning"

// This file is the form of an Alltoallv whose parcels are thin. Taken one by one, each
// would cost its sender's slot, a line of its table and a line of data, even if empty.
//
// So each parcel is put in an envelope, and those go by the Alltoall of transpose.go.
// All envelopes are of one length. It is the mean of those that suit the senders, which
// a rendezvous of one word finds. A parcel that does not fit is left out, and offered afterwards.
//
//	two wide rendezvous and k phases; if any parcel is left out, also an Alltoallv of just those

// An envelope is a byte that gives its parcel's length, or LeftOut, and then room for the parcel.
const (
	EnvelopeHeader = 1
	LeftOut        = 255
	_              = uint(LeftOut - tuning.LongestThin)
)

// A Wish is what some senders want of the envelopes, in one word. Its low half is the sum of
// the lengths that suit them, and its high half the longest of their parcels, up to LeftOut.
type Wish uint64

const longestShift = 32

// AlwaysOffer is the wish of a rank that needs an offer after the envelopes, whatever they hold.
const AlwaysOffer Wish = LeftOut << longestShift

// JoinWishes returns the wish of two groups of senders together.
func JoinWishes(a, b uint64) uint64 {
	return max(a>>longestShift, b>>longestShift)<<longestShift | uint64(uint32(a)+uint32(b))
}

// Wish returns a sender's wish, given the bytes that it has for each rank. What suits it is
// room for all its thin parcels, unless most of that would travel empty. If most are not
// thin, it wishes for so much that an eighth of the ranks rule the form out.
func (p *Plan) Wish(bytesFor func(rank int) int) Wish {
	var longest, widest, thin, thinBytes int
	for rank := range p.Size {
		bytes := bytesFor(rank)
		longest = max(longest, bytes)
		if bytes <= p.Tuning.Thin-EnvelopeHeader {
			widest, thin, thinBytes = max(widest, bytes), thin+1, thinBytes+bytes
		}
	}
	suits := EnvelopeHeader + min(widest, 4*thinBytes/p.Size)
	if 2*thin < p.Size {
		suits = 8 * p.Tuning.Thin
	}
	return Wish(min(longest, LeftOut))<<longestShift | Wish(suits)
}

// Envelope returns the length of an envelope, given the wish of all the ranks, or zero if the call
// does not take this form. It also reports whether the envelopes are the whole call.
func (p *Plan) Envelope(all Wish) (bytes int, whole bool) {
	bytes = Ceil(int(uint32(all)), p.Size)
	if bytes > p.Tuning.Thin {
		return 0, false
	}
	return bytes, int(all>>longestShift) <= bytes-EnvelopeHeader
}
