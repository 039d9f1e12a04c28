package meet

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/schedule"
)

// A tally adds up one number from each member, in the course of a rendezvous. Read
// as lengths, the numbers cut a vector into shares, in rank order.
type tally struct {
	on, inSrc          bool
	own, before, total uint64
}

// showTally puts the sum so far where the readers of a slot that is being filled will find it.
func (m *Member) showTally(mine *Slot) {
	if m.tally.on && m.tally.inSrc {
		m.Src.Addr = uintptr(m.tally.total)
	} else if m.tally.on {
		mine.Tally = m.tally.total
	}
}

// add takes in the sum that a peer's slot shows. left says that the member comes before that peer.
func (t *tally) add(theirs *Slot, left bool) {
	if t.inSrc {
		t.total += uint64(theirs.lending().data.Addr)
		return
	}
	t.total += theirs.Tally
	if !left {
		t.before += theirs.Tally
	}
}

// Count has the next rendezvous add up this number with the other members'.
func (m *Member) Count(own uint64) { m.tally = tally{on: true, own: own, total: own} }

// CountInSrc is Count for a rendezvous that lends no src, and needs only the Total. It
// saves a transfer where an address has room for the number.
func (m *Member) CountInSrc(own uint64) {
	m.tally = tally{on: true, inSrc: bits.UintSize == 64, total: own}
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
			start += int(m.table.desks[source].Load().slot(at.Depth, m.Seq&1).Tally)
		})
		if goLeft(node.Mid, start) {
			node, rank, share.Hi = node.Left, left, start
		} else {
			node, rank, share.Lo = node.Right, right, start
		}
	}
	return rank, share
}
