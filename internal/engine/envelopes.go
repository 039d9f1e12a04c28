package engine

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/schedule"
)

// This file sends the thin parcels of an Alltoallv in envelopes, as package schedule describes.

// OfferAndSurvey is Offer and then Survey, for a call in which every rank has a parcel for each.
func (m *Member) OfferAndSurvey(unchecked bool) (elements uint) {
	if t := m.runner.Type; m.job.HasEnvelopes() && !t.Pointers && t.Size > 0 {
		if length, whole := m.chooseEnvelope(unchecked); length > 0 {
			received := m.swapEnvelopes(length)
			m.offerRest(whole, unchecked)
			return m.surveyEnvelopes(received, length)
		}
	}
	m.Offer(m.job.Parcels.Alltoallv, unchecked)
	return m.Survey(schedule.Range{Hi: m.job.Size}, m.rank)
}

// chooseEnvelope is the meeting that joins the ranks' wishes.
func (m *Member) chooseEnvelope(unchecked bool) (length int, whole bool) {
	wish := m.job.Wish(func(rank int) int { return int(m.outgoing[rank].Data.Len) })
	if unchecked { // only an offer tells the others so
		wish |= schedule.AlwaysOffer
	}
	m.declareCapacity()
	joined := m.Word(uint64(wish), schedule.JoinWishes)
	m.findSharers()
	return m.job.Envelope(schedule.Wish(joined))
}

// offerRest readies the rank for Deliver, once its envelopes have come.
func (m *Member) offerRest(whole, unchecked bool) {
	if whole {
		m.Guard.Enter()
		return
	}
	m.Offer(m.job.Parcels.Alltoallv, unchecked)
}

// surveyEnvelopes is Survey, and reads the tables of only those senders that have left a parcel out.
func (m *Member) surveyEnvelopes(received []byte, length int) (elements uint) {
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
// the rank's table. It returns each sender's envelope.
func (m *Member) swapEnvelopes(length int) (received []byte) {
	bytes, all := elem.TypeOf[byte](), m.job.Size*length
	both := m.self.envelopes.Get(bytes, 2*all)
	sent, received := both[:all], both[all:]
	for rank, p := range m.outgoing {
		envelope := sent[rank*length:][:length]
		if int(p.Data.Len) > length-schedule.EnvelopeHeader {
			envelope[0] = schedule.LeftOut
			continue
		}
		envelope[0] = byte(p.Data.Len)
		copy(envelope[schedule.EnvelopeHeader:], p.Data.Bytes())
		m.outgoing[rank] = Parcel{}
	}
	parcels := m.runner.Data
	m.Use(bytes, nil, received, sent)
	m.runner.describe(&m.job, length, schedule.Everyone)
	m.run(schedule.Alltoall)
	m.runner.Data = parcels
	return received
}
