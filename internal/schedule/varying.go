package schedule

import (
	"iter"

	"github.com/lockstep/lockstep/internal/tuning"
)

// This file is the v forms, whose blocks vary in length: Gatherv, Allgatherv, Scatterv and Alltoallv.
// A receiver cannot make room before it knows the lengths, so each sender offers a table that says
// where its parcels are, and how long. It chooses for itself whether to stage them or to lend them.
//
//	s stages; a receiver looks at each sender once, and copies its parcels
//
// On a machine of several levels, Gatherv and Allgatherv instead learn only the
// counts from that rendezvous, and go on as a Gather and as an Allgather of unequal blocks.
// A long Gatherv on one level goes on as a Gather, or else its root would do all the copying.
// For that rendezvous see counts.go, and for an Alltoallv of thin parcels, envelopes.go.

// A Varying is one rank's view of a v form. Its caller calls FindSenders and Begin, makes room, and calls End.
type Varying struct {
	// Collective is Gather, Allgather, Scatter or Alltoall.
	Collective tuning.Collective
	Root       int // or Everyone
	Size       int // of an element
	Pointers   bool
	// WantsCounts says that the rank's caller wants each sender's count.
	WantsCounts bool
	// MayOverlap says that some parcel lies in the capacity of the rank's dst. It may be in place, or wrong.
	MayOverlap bool
	// Unsorted says that the call is a Route, whose Offer sorts its items into the parcels. It
	// copies an item only twice, so it uses no envelopes.
	Unsorted bool

	// Senders are the ranks that the rank receives from. FindSenders sets it.
	Senders Range
	route   route
}

// A route is how the data of a v form goes, once the lengths are known.
type route uint8

const (
	fetched    route = iota // each receiver copies its parcels
	counted                 // only the counts have been told
	regathered              // the parcels have been offered, but their senders copy them
)

// A VaryingExecutor does, or counts, the steps of a v form.
type VaryingExecutor interface {
	// Offer is the rendezvous that carries the rank's table. It stages the parcels if they have at most limit bytes
	// in all. If addsUp is set, it returns the bytes of all the ranks' parcels.
	Offer(limit int, addsUp bool) (total uint64)
	// Look reads what a sender has for the rank, and Fetch copies that to its place in the rank's room.
	Look(sender int)
	Fetch(sender int)
	// BeginDelivery comes once the rank has checked its room, and EndDelivery ends the call.
	BeginDelivery()
	EndDelivery()

	// JoinWishes is the rendezvous that adds the rank's Wish to the others'.
	JoinWishes() Wish
	// SwapEnvelopes sends the parcels that fit envelopes of this length, and takes them out of the rank's table.
	// whole says that no Offer follows.
	SwapEnvelopes(length int, whole bool)
	// OpenEnvelope is Look at a sender's envelope. It reports false if the parcel was left out.
	OpenEnvelope(sender int) bool

	// ShareCounts is the rendezvous of counts.go, in which the rank collects the briefs of these ranks.
	// LookAtCount then reads a sender's count.
	ShareCounts(collects Range)
	LookAtCount(sender int)
	// Gather runs an algorithm on unequal blocks, from the rank's one parcel to its room. Deposit is Gather of
	// [Gather] after ShareCounts, which has told each rank where its block goes. So its rendezvous need not add the lengths up.
	Gather(a Algorithm)
	Deposit()
}

// Begin finds out what the rank receives.
func (v *Varying) Begin(x VaryingExecutor, p *Plan, seat *Seat) {
	v.route = fetched
	switch limits := &p.Tuning.Parcels; v.Collective {
	case tuning.Alltoall:
		v.beginAlltoall(x, p, seat.Rank)
	case tuning.Scatter:
		x.Offer(v.limit(limits.Scatterv), false)
		x.Look(v.Root)
	case tuning.Gather:
		v.beginGather(x, p, seat, limits.Gatherv, true)
	default:
		v.beginGather(x, p, seat, limits.Allgatherv, false)
	}
}

// FindSenders sets Senders, for a rank of so many.
func (v *Varying) FindSenders(rank, size int) {
	switch {
	case v.Collective == tuning.Scatter:
		v.Senders = Range{v.Root, v.Root + 1}
	case v.Root == Everyone || v.Root == rank:
		v.Senders = Range{0, size}
	default:
		v.Senders = Range{}
	}
}

// limit has parcels that may be in place lent, however short. The rank can then see that its own
// needs no copy, and its peers that they have passed the same array.
func (v *Varying) limit(usual int) int {
	if v.MayOverlap {
		return 0
	}
	return usual
}

func (v *Varying) beginAlltoall(x VaryingExecutor, p *Plan, rank int) {
	length, whole := 0, false
	if p.Tuning.Thin > 0 && !v.Pointers && v.Size > 0 && !v.Unsorted {
		length, whole = p.Envelope(x.JoinWishes())
	}
	if length > 0 {
		x.SwapEnvelopes(length, whole)
	}
	if !whole {
		x.Offer(p.Tuning.Parcels.Alltoallv, false)
	}
	for sender := range v.eachSender(rank) {
		if length == 0 || !x.OpenEnvelope(sender) {
			x.Look(sender)
		}
	}
}

func (v *Varying) beginGather(x VaryingExecutor, p *Plan, seat *Seat, limit int, addsUp bool) {
	if v.Size > 0 && !p.Flat() {
		v.route = counted
		x.ShareCounts(seat.collects(v.Root, v.WantsCounts))
		if v.WantsCounts {
			for sender := range v.eachSender(seat.Rank) {
				x.LookAtCount(sender)
			}
		}
		return
	}
	if total := x.Offer(v.limit(limit), addsUp); total > uint64(p.Tuning.Regather) {
		v.route = regathered
	}
	for sender := range v.eachSender(seat.Rank) {
		x.Look(sender)
	}
}

// Counted reports whether Begin has learnt only counts, and not where the parcels are.
func (v *Varying) Counted() bool { return v.route == counted }

// End moves the data.
func (v *Varying) End(x VaryingExecutor, rank int) {
	switch {
	case v.route == counted && v.Root == Everyone:
		x.Gather(Allgather)
	case v.route == counted:
		x.Deposit()
	case v.route == regathered:
		x.Gather(Gather)
		x.EndDelivery()
	default:
		x.BeginDelivery()
		for sender := range v.eachSender(rank) {
			x.Fetch(sender)
		}
		x.EndDelivery()
	}
}

// eachSender starts from the rank's own place, so that all do not fall on one sender.
func (v *Varying) eachSender(rank int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, n := 0, v.Senders.Len(); i < n && yield(v.Senders.Lo+After(min(rank, n-1), i, n)); {
			i++
		}
	}
}
