package engine

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/schedule"
)

// This file sends the thin parcels of an Alltoallv in envelopes, as package schedule describes.

// envelopes holds what a rank has received: an envelope of one length from each sender.
type envelopes struct {
	all    elem.Ref // in the rank's scratch
	length int
}

func (x *exchange) JoinWishes() schedule.Wish {
	wish := x.job.Wish(func(rank int) int { return int(x.Parcels[rank].Data.Len) })
	if x.unchecked() { // only an offer tells the others so
		wish |= schedule.AlwaysOffer
	}
	x.declareCapacity()
	joined := x.Word(uint64(wish), schedule.JoinWishes)
	x.findSharers()
	return schedule.Wish(joined)
}

func (x *exchange) SwapEnvelopes(length int, whole bool) {
	all := x.job.Size * length
	both := x.self.envelopes.Get(plainBytes, 2*all)
	sent, received := both[:all], both[all:]
	for rank, p := range x.Parcels {
		envelope := sent[rank*length:][:length]
		if int(p.Data.Len) > length-schedule.EnvelopeHeader {
			envelope[0] = schedule.LeftOut
			continue
		}
		envelope[0] = byte(p.Data.Len)
		copy(envelope[schedule.EnvelopeHeader:], p.Data.Bytes())
		x.Parcels[rank] = Parcel{}
	}
	x.run(schedule.Alltoall, Data{Type: plainBytes, Dst: received, Src: sent, Bytes: length, Root: schedule.Everyone}, false)
	x.opened = envelopes{elem.RefOf(received), length}
	if whole { // no Offer follows, which would do this
		x.Guard.Enter()
		x.expect()
	}
}

func (x *exchange) OpenEnvelope(sender int) bool {
	envelope := x.opened.all.Bytes()[sender*x.opened.length:]
	if envelope[0] == schedule.LeftOut {
		return false
	}
	data := envelope[schedule.EnvelopeHeader:][:envelope[0]]
	x.incoming[sender].Parcel = Parcel{elem.RefOf(data), len(data) / x.Size}
	return true
}
