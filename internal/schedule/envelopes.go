package schedule

// This file is the form of an Alltoallv whose parcels are thin. Taken one by one, each
// would cost its sender's slot, a line of its table and a line of data, even if empty.
//
// So each parcel is put in an envelope, and those go by the Alltoall of transpose.go.
// All envelopes are of one length. Each sender wishes for one, and the first meeting
// adds the wishes up. A parcel that does not fit is left out, and is offered again.
//
//	two meetings and k phases; if any parcel is left out, also an Alltoallv of just those

// An envelope is a byte that gives its parcel's length, or LeftOut, and then room for the parcel.
const (
	EnvelopeHeader = 1
	LeftOut        = 255
	_              = uint(LeftOut - longestThin)
)

// HasEnvelopes reports whether an Alltoallv may take this form.
func (p *Plan) HasEnvelopes() bool { return p.limits.envelope > 0 }

// Wish returns the envelope that suits a sender, given the bytes that it has for each
// rank. That holds the longest of its thin parcels. If most are not thin, it is so
// long that the wishes of an eighth of the ranks rule the form out.
func (p *Plan) Wish(bytesFor func(rank int) int) uint64 {
	longest, thin := 0, 0
	for rank := range p.Size {
		if bytes := bytesFor(rank); bytes <= p.limits.envelope-EnvelopeHeader {
			longest, thin = max(longest, bytes), thin+1
		}
	}
	if 2*thin < p.Size {
		return uint64(8 * p.limits.envelope)
	}
	return uint64(EnvelopeHeader + longest)
}

// Envelope returns the mean of the wishes, given their sum, and whether the call takes this form.
func (p *Plan) Envelope(wishes uint64) (bytes int, ok bool) {
	bytes = ceil(int(wishes), p.Size)
	return bytes, bytes <= p.limits.envelope
}
