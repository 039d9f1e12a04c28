package engine

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/schedule"
)

// This file sends the thin parcels of an Alltoallv in envelopes, as package schedule describes.

// OfferAndSurvey is Offer and then Survey, for a call in which every rank has a parcel for each.
func (m *Member) OfferAndSurvey(unchecked bool) (elements uint) {
	plan, t := m.job.Plan, m.runner.Type
	mayBeThin := plan.HasEnvelopes() && !t.Pointers && t.Size > 0
	if mayBeThin {
		m.Count(plan.Wish(func(rank int) int { return int(m.outgoing[rank].Data.Len) }))
	}
	m.Offer(plan.Parcels.Alltoallv, unchecked)
	if mayBeThin {
		if length, thin := plan.Envelope(m.Total()); thin {
			return m.surveyEnvelopes(length, unchecked)
		}
	}
	return m.Survey(schedule.Range{Hi: plan.Size}, m.rank)
}

// surveyEnvelopes goes on from an offer whose tables nobody will read.
func (m *Member) surveyEnvelopes(length int, unchecked bool) (elements uint) {
	anyUnchecked := m.Flags&meet.Unchecked != 0
	received, anyLeftOut := m.swapEnvelopes(length)
	if anyLeftOut || anyUnchecked {
		// The tables and flags of the first offer have gone with its rendezvous. This one takes its place.
		m.Guard.Exit()
		m.Offer(m.job.Parcels.Alltoallv, unchecked)
	}
	m.expect(schedule.Range{Hi: m.job.Size}, m.rank)
	for i := range m.job.Size {
		sender := (m.rank + i) % m.job.Size // so that all do not fall on one table
		envelope := received[sender*length:]
		if envelope[0] == schedule.LeftOut {
			(*courier)(m).Look(sender)
			continue
		}
		data := envelope[schedule.EnvelopeHeader:][:envelope[0]]
		m.incoming[sender].Parcel = Parcel{elem.RefOf(data), len(data) / m.runner.Type.Size}
	}
	return m.lineUp()
}

// swapEnvelopes sends the parcels that fit in envelopes of a length, and takes them out of
// the rank's table. It returns each sender's envelope, and whether any rank has other parcels.
func (m *Member) swapEnvelopes(length int) (received []byte, anyLeftOut bool) {
	bytes, all := elem.TypeOf[byte](), m.job.Size*length
	both := m.self.envelopes.Get(bytes, 2*all)
	sent, received := both[:all], both[all:]
	var leftOut uint64
	for rank, p := range m.outgoing {
		envelope := sent[rank*length:][:length]
		if int(p.Data.Len) > length-schedule.EnvelopeHeader {
			envelope[0] = schedule.LeftOut
			leftOut++
			continue
		}
		envelope[0] = byte(p.Data.Len)
		copy(envelope[schedule.EnvelopeHeader:], p.Data.Bytes())
		m.outgoing[rank] = Parcel{}
	}
	parcels := m.runner.Data
	m.Use(bytes, nil, received, sent)
	m.runner.describe(&m.job, length, schedule.Everyone)
	m.Count(leftOut)
	m.run(schedule.Alltoall)
	m.runner.Data = parcels
	return received, m.Total() > 0
}
