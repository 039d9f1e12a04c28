package engine

import (
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule"
)

// This file runs the calls whose blocks vary in length. A caller fills Outgoing, and
// calls Offer, Survey and Deliver in turn. Each sender chooses for itself
// whether to stage its parcels or to lend them.

// A Parcel locates what one rank has for another.
type Parcel struct {
	Data  elem.Ref
	Count int // elements
}

type parcels struct {
	outgoing []Parcel
	offered  bool // the ranks' tables can be read
	senders  schedule.Range
	entry    int
	incoming []arrival // by sender
	room     []byte    // where they go
	capacity elem.Ref  // of the rank's dst, where the room is if they fit
	sharers  []sharer
}

type arrival struct {
	Parcel
	at int // in the room
}

// AddLengths is a + b, or the greatest uint if that overflows. So a sum of
// lengths that is above math.MaxInt stays there.
func AddLengths(a, b uint) uint { return a + min(b, ^a) }

// Outgoing returns the table of what the rank sends: one parcel for everyone, or one for each rank.
// It is told the capacity of the rank's dst.
func (m *Member) Outgoing(n int, capacity elem.Ref) []Parcel {
	m.capacity, m.sharers, m.offered = capacity, m.sharers[:0], false
	m.outgoing = slices.Grow(m.outgoing[:0], n)[:n]
	return m.outgoing
}

// Offer is the rendezvous that carries that table. The Src given to Use must keep
// the parcels alive. They are staged if they have at most limit bytes in all. If
// unchecked is set, nobody writes before the rank has called Deliver.
func (m *Member) Offer(limit int, unchecked bool) {
	t, bytes := m.runner.Type, uint(0)
	for _, p := range m.outgoing {
		bytes = AddLengths(bytes, uint(p.Data.Len))
	}
	var flags meet.Flags
	if bytes > uint(limit) || t.Pointers && bytes > 0 {
		flags, bytes = meet.Lent, 0
	}
	if unchecked {
		flags |= meet.Unchecked
	}
	m.Guard.Enter() // step: drain.offer
	tableBytes := len(elem.Bytes(m.outgoing))
	out := m.Begin(flags).Reserve(tableBytes + int(bytes))
	table, staging := elem.Typed[Parcel](out[:tableBytes]), out[tableBytes:]
	for i, p := range m.outgoing {
		if bytes > 0 {
			copied := staging[:p.Data.Len]
			move.Copy(t, copied, p.Data.Bytes(), move.Push)
			p.Data, staging = elem.RefOf(copied), staging[len(copied):]
		}
		table[i] = p
	}
	m.declareCapacity()
	m.Finish()
	m.findSharers()
	m.offered = true
}

// Survey reads what these ranks have for this one, and returns the elements in all
// of it. That is the same entry of each of their tables.
func (m *Member) Survey(senders schedule.Range, entry int) (elements uint) {
	m.expect(senders, entry)
	schedule.Survey((*courier)(m), senders, m.rank)
	return m.lineUp()
}

func (m *Member) expect(senders schedule.Range, entry int) {
	m.senders, m.entry = senders, entry
	m.incoming = slices.Grow(m.incoming[:0], senders.Len())[:senders.Len()]
}

// lineUp gives each incoming parcel its place in the room, and returns the elements in all of them.
func (m *Member) lineUp() (elements uint) {
	at := 0
	for i := range m.incoming {
		a := &m.incoming[i]
		a.at = at
		at += int(a.Data.Len)
		elements = AddLengths(elements, uint(a.Count))
	}
	return elements
}

// OwnOffset returns the byte of the room at which the rank's parcel to itself goes,
// or 0 if Survey found none.
func (m *Member) OwnOffset() int {
	if !m.senders.Has(m.rank) {
		return 0
	}
	return m.incoming[m.rank-m.senders.Lo].at
}

// Counts sets each sender's element of counts to what Survey found.
func (m *Member) Counts(counts []int) {
	for i := range counts {
		counts[i] = m.incoming[i].Count
	}
}

// Deliver copies the parcels to room, in rank order, and ends the call. By
// calling it the rank confirms that its arguments are good.
func (m *Member) Deliver(room []byte) {
	flags := m.Flags
	m.needApart(room)
	if flags&meet.Unchecked != 0 {
		m.Sync()
	}
	m.room = room
	schedule.Deliver((*courier)(m), m.senders, m.rank)
	m.room = nil
	if flags != 0 { // after a second rendezvous, even staged parcels could be overwritten
		m.Sync()
	}
	m.Guard.Exit() // step: drain.deliver
	m.Release()
}

// Regather is Deliver for parcels of so many bytes in all, which their senders copy
// to root's room themselves. src is the rank's own.
func (m *Member) Regather(room, src []byte, bytes, root int) {
	m.needApart(room)
	m.Use(m.runner.Type, nil, room, src)
	m.RunShares(schedule.Gather, bytes, len(src), root)
	// That ended with a meeting that raised no flag, so a delivery from nobody only ends the call.
	m.senders = schedule.Range{}
	m.Deliver(nil)
}

// needApart checks that no parcel lies in the room, except for the rank's own if it is in place,
// and that no peer's room starts there.
func (m *Member) needApart(room []byte) { // steps: check
	whole := elem.RefOf(room)
	for i, a := range m.incoming {
		sender := m.senders.Lo + i
		if a.Data.Overlaps(whole) && (sender != m.rank || a.Data.Addr != whole.Addr+uintptr(a.at)) {
			panic(meet.Overlap{Peer: sender})
		}
	}
	for _, s := range m.sharers {
		if s.start.Overlaps(whole) && m.receivesAny(s) {
			panic(meet.Overlap{Peer: s.rank})
		}
	}
}

// courier is a Member as schedule.Parcels.
type courier Member

func (c *courier) Look(sender int) {
	c.incoming[sender-c.senders.Lo].Parcel = elem.Typed[Parcel](c.First(sender).Payload())[c.entry]
}

func (c *courier) Fetch(sender int) {
	a := &c.incoming[sender-c.senders.Lo]
	c.runner.copyLong(c.room[a.at:][:a.Data.Len], a.Data.Bytes(), move.Pull)
}
