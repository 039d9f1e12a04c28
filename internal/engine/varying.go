package engine

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/tuning"
)

// This file runs the v forms, by [schedule.Varying].

// A Parcel locates what one rank has for another.
type Parcel struct {
	Data  elem.Ref
	Count int // elements
}

// An Exchange is what a rank brings to a v form. The caller keeps the parcels alive.
type Exchange struct {
	schedule.Varying
	Type *elem.Type
	// Parcels is the rank's table: one for everyone in a gather, and otherwise one for each rank, or none.
	Parcels []Parcel
	// Items are a Route's. Its parcels are then only room, until the backend has called Fill.
	Items Items
	// Capacity is that of the rank's dst, where the result goes if it fits. It is empty if the rank has no senders.
	Capacity elem.Ref
	// Counts has each sender's number of elements once the exchange has ended, if WantsCounts is set.
	Counts []int
}

// An exchange is a member's side of a v form, and its [schedule.VaryingExecutor].
type exchange struct {
	*Member
	Exchange
	incoming []arrival // by sender
	room     []byte    // where the incoming parcels go
	bytes    int       // of all the ranks' parcels, if they have been added up
	received int       // the bytes of the last result
	offered  bool      // the ranks' tables can be read
	closes   bool      // the delivery needs a closing rendezvous

	sharers []sharer
	opened  envelopes
	counting
}

type arrival struct {
	Parcel
	at int // in the room
}

// AddLengths is a + b, or the greatest uint if that overflows. So a sum of
// lengths that is above math.MaxInt stays there.
func AddLengths(a, b uint) uint { return a + min(b, ^a) }

// NewExchange returns the member's one Exchange, with a table of n parcels, for the caller to fill in.
func (m *Member) NewExchange(n int) *Exchange {
	if m.exchange == nil {
		m.exchange = &elem.Padded[exchange](1)[0]
	}
	e := &m.exchange.Exchange
	e.Parcels, e.Items = slices.Grow(e.Parcels[:0], n)[:n], Items{}
	return e
}

// BeginExchange returns how many elements the rank receives, and the byte at which its parcel to itself goes.
func (m *Member) BeginExchange(*Exchange) (elements uint, own int) {
	x := m.exchange
	x.Member, x.sharers, x.offered = m, x.sharers[:0], false
	x.Varying.Begin(x, m.job.Plan, &m.Seat)
	switch {
	case x.Senders.Len() == 0:
		return 0, 0
	case x.Counted():
		return uint(min(x.count.Sum, math.MaxInt)), x.countedStart()
	}
	at := 0
	for i := range x.incoming {
		a := &x.incoming[i]
		if x.Senders.Lo+i == m.rank {
			own = at
		}
		a.at, at = at, at+int(a.Data.Len)
		elements = AddLengths(elements, uint(a.Count))
	}
	return elements, own
}

// EndExchange fills room with the elements that the rank receives, in rank order.
// By calling it the rank confirms that its arguments are good.
func (m *Member) EndExchange(_ *Exchange, room []byte) {
	x := m.exchange
	if !x.Counted() {
		x.needApart(room)
	}
	x.room, x.received = room, len(room)
	x.End(x, m.rank)
	x.room = nil
	x.Counts = x.Counts[:0]
	for i := 0; x.WantsCounts && i < x.Senders.Len(); i++ {
		x.Counts = append(x.Counts, x.incoming[i].Count)
	}
}

// expect makes a place for what each sender has.
func (x *exchange) expect() {
	x.incoming = slices.Grow(x.incoming[:0], x.Senders.Len())[:x.Senders.Len()]
}

func (x *exchange) Offer(limit int, addsUp bool) (total uint64) {
	bytes := uint(0)
	for _, p := range x.Parcels {
		bytes = AddLengths(bytes, uint(p.Data.Len))
	}
	if addsUp {
		x.Count(uint64(bytes), true)
	}
	var flags meet.Flags
	if bytes > uint(limit) || x.Pointers && bytes > 0 {
		flags, bytes = meet.Lent, 0
	}
	if x.unchecked() {
		flags |= meet.Unchecked
	}
	x.Guard.Enter() // step: drain.offer
	x.stage(x.Member.Begin(flags), bytes > 0)
	x.Fill()
	x.declareCapacity()
	x.Finish()
	x.findSharers()
	x.expect()
	x.offered = true
	if addsUp {
		total = x.Total()
		x.bytes = int(min(total, math.MaxInt))
	}
	return total
}

// stage fills the rank's payload with its table and, if copies is set, with the parcels that are for others.
func (x *exchange) stage(first *meet.Step, copies bool) {
	if x.Collective == tuning.Gather && x.Root == x.rank || len(x.Parcels) == 0 { // nobody reads it
		x.Expect(first, x.received+elem.Size[Parcel]())
		return
	}
	own := x.rank
	if x.gathers() {
		own = -1
	}
	n := len(elem.Bytes(x.Parcels))
	for i := 0; copies && i < len(x.Parcels); i++ {
		if i != own {
			n += int(x.Parcels[i].Data.Len)
		}
	}
	out := x.Send(first, max(n, meet.Inline+1)) // which leaves the Note free
	table := elem.Typed[Parcel](out)[:len(x.Parcels)]
	staging := out[len(elem.Bytes(table)):]
	for i, p := range x.Parcels {
		if copies && i != own {
			copied := staging[:p.Data.Len]
			if x.Unsorted {
				x.Parcels[i].Data = elem.RefOf(copied)
			} else {
				move.Copy(x.Type, copied, p.Data.Bytes(), x.row.PushWay(len(copied)))
			}
			p.Data, staging = elem.RefOf(copied), staging[len(copied):]
		}
		table[i] = p
	}
}

// gathers reports whether each sender has one parcel, for all its receivers.
func (x *exchange) gathers() bool {
	return x.Collective == tuning.Gather || x.Collective == tuning.Allgather
}

// unchecked reports whether the rank can check its dst only once it knows the lengths. Nobody may write before that.
func (x *exchange) unchecked() bool { return x.MayOverlap && x.Senders.Len() > 0 }

// parcelFor returns what a sender has offered to a receiver.
func (x *exchange) parcelFor(sender, receiver int) Parcel {
	if x.gathers() {
		receiver = 0
	}
	if sender == x.rank {
		return x.Parcels[receiver]
	}
	return elem.Typed[Parcel](x.First(sender).Payload())[receiver]
}

func (x *exchange) Look(sender int) {
	x.incoming[sender-x.Senders.Lo].Parcel = x.parcelFor(sender, x.rank)
}

func (x *exchange) BeginDelivery() {
	x.runner.Type = x.Type
	x.closes = x.Flags != 0 // after a second rendezvous, even staged parcels could be overwritten
	if x.Flags&meet.Unchecked != 0 {
		x.Sync()
	}
}

func (x *exchange) Fetch(sender int) {
	a := &x.incoming[sender-x.Senders.Lo]
	x.runner.copyBytes(x.room[a.at:][:a.Data.Len], a.Data.Bytes(), x.row.PullWay(int(a.Data.Len)))
}

func (x *exchange) EndDelivery() {
	if x.closes {
		x.Sync()
	}
	x.Guard.Exit() // step: drain.deliver
	x.Release()
}

// gathered returns the data of a gather that goes on as another algorithm.
func (x *exchange) gathered() Data {
	return Data{Type: x.Type, Dst: x.room, Src: x.Parcels[0].Data.Bytes(), Bytes: x.bytes, Root: x.Root}
}

func (x *exchange) Gather(a schedule.Algorithm) {
	x.RunShares(a, x.gathered(), int(x.Parcels[0].Data.Len), -1)
	x.closes = false // that has ended with a rendezvous
}

// needApart checks that no parcel lies in the room, except for the rank's own if it is in place,
// and that no peer's room starts there.
func (x *exchange) needApart(room []byte) { // steps: check
	whole := elem.RefOf(room)
	for i, a := range x.incoming {
		sender := x.Senders.Lo + i
		if a.Data.Overlaps(whole) && (sender != x.rank || a.Data.Addr != whole.Addr+uintptr(a.at)) {
			panic(meet.Overlap{Peer: sender})
		}
	}
	if x.Collective == tuning.Scatter && x.Root != x.rank && x.parcelFor(x.Root, x.Root).Data.Overlaps(whole) { // which is never staged
		panic(meet.Overlap{Peer: x.Root})
	}
	for _, s := range x.sharers {
		if s.start.Overlaps(whole) && x.receivesAny(s) {
			panic(meet.Overlap{Peer: s.rank})
		}
	}
}
