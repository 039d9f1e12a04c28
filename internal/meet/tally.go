package meet

import (
	"github.com/lockstep/lockstep/internal/schedule"
)

// A tally adds up one number from each member, in the course of a rendezvous. Read
// as lengths, the numbers cut a vector into shares, in rank order.
type tally struct {
	on, inBody         bool
	own, before, total uint64
}

// in returns where a slot has the sum over the ranks that it speaks for.
func (t *tally) in(s *Slot) *uint64 {
	if t.inBody {
		return s.Note()
	}
	return &s.Tally
}

// add takes in the sum that a peer's slot shows. left says that the member comes before that peer.
func (t *tally) add(theirs *Slot, left bool) {
	sum := *t.in(theirs)
	t.total += sum
	if !left {
		t.before += sum
	}
}

// Count has the next rendezvous add up this number with the other members'. It saves a transfer
// if they all say that they have no other use for their slots' Note.
func (m *Member) Count(own uint64, noteIsFree bool) {
	m.tally = tally{on: true, inBody: noteIsFree, own: own, total: own}
}

// KnowShare stands for a Count whose outcome the member has learnt in another way. It may ask only about its own share.
func (m *Member) KnowShare(start, own, total uint64) {
	m.tally = tally{own: own, before: start, total: total}
}

// Total returns the sum of the numbers that the members have counted. Like ShareStart and
// Share, it is valid from the end of the rendezvous that added them until the next begins.
func (m *Member) Total() uint64 { return m.tally.total }

// ShareStart returns the sum over the members before rank.
func (m *Member) ShareStart(rank int) int {
	switch rank {
	case m.Seat.Rank:
		return int(m.tally.before)
	case m.Seat.Rank + 1:
		return int(m.tally.before + m.tally.own)
	case m.table.plan.Size:
		return int(m.tally.total)
	}
	_, share := m.descend(func(mid, _ int) bool { return rank < mid })
	return share.Lo
}

// Share returns the member whose share holds at, and that share.
func (m *Member) Share(at int) (rank int, share schedule.Range) {
	if own := (schedule.Range{Lo: int(m.tally.before), Hi: int(m.tally.before + m.tally.own)}); own.Has(at) {
		return m.Seat.Rank, own
	}
	return m.descend(func(_, start int) bool { return at < start })
}

// descend goes down the tree to one member, and returns it with its share. goLeft
// is given the first member of each node's right half, and where its share starts.
//
// Other members may still be in the rendezvous. So it reads only the slots that
// the caller has read or written, those that their owners had read, and so on.
func (m *Member) descend(goLeft func(mid, start int) bool) (rank int, share schedule.Range) {
	rank, share.Hi = m.Seat.Rank, int(m.tally.total)
	for node := m.table.plan.Top; node.Left != nil; {
		left, right := rank, node.Peer(rank) // step: rendezvous.descend
		if rank >= node.Mid {
			left, right = right, left
		}
		start := share.Lo
		node.EachSource(left, func(source int, at *schedule.Node) {
			start += int(*m.tally.in(m.table.desks[source].Load().slot(at.Depth, m.Seq&1)))
		})
		if goLeft(node.Mid, start) {
			node, rank, share.Hi = node.Left, left, start
		} else {
			node, rank, share.Lo = node.Right, right, start
		}
	}
	return rank, share
}
