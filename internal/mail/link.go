package mail

import (
	"math/bits"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/wait"
)

const (
	inlineBytes = 16
	// Each buffered message holds one of its link's slots until it is received, if one is free.
	slots = 64
	// spilled is the slot of a buffered message that found none free, and noSlot that of a lent one.
	spilled, noSlot = slots, slots + 1
	// MostBuffered is the most buffered messages that one rank may have in flight to another.
	MostBuffered = 1 << 14
	// A link uses so many cells and slots in turn, so that it seldom has to look up which are free.
	rotation = 16
	// mostFreeCells is what a link keeps of the cells that a burst has made.
	mostFreeCells = 128
)

// A message is what a sender says. If it is buffered, all that matters lies in its cell's first line.
type message struct {
	context uint64
	tag     int
	count   int
	typeID  uint32
	source  uint16 // the sender's rank in the communicator
	slot    uint8
	dstHash uint8                   // see swap.go
	body    [inlineBytes / 8]uint64 // the data, or where it is
	terms                           // if its send is not complete
	origin  uintptr                 // where a staged message lies in its sender's memory, or 0 if a swap is to overwrite that
	spill   *byte                   // keeps the buffer of a spilled message alive
}

// bodyOf returns the body of a message whose data lies elsewhere. If that is in a buffer,
// the Len is 0 unless that buffer is passed.
func bodyOf(data elem.Ref) (body [inlineBytes / 8]uint64) {
	*elem.Cast[*elem.Ref](&body) = data
	return body
}

func (m *message) inline() []byte { return elem.Bytes(m.body[:]) }
func (m *message) ref() *elem.Ref { return elem.Cast[*elem.Ref](&m.body) }
func (m *message) status() Status { return Status{int(m.source), m.tag, m.count} }

// A cell carries one message across. The sender writes it, and seq publishes it. On
// 64-bit systems it is two lines, and its size class aligns it.
type cell struct {
	seq  wait.Flag // the message's number on its link
	next *cell     // where the following message will be
	message
	after *cell // in the sender's circle of cells
	_     [16]byte
}

const cellBytes = 2 * elem.Line

// A link carries one rank's messages to another, on every communicator, as a
// chain of cells that always ends in an empty one.
type link struct {
	sender         *Box
	account        *account
	firstInAccount bool
	state          atomic.Uint32 // see watch.go
	below          *link         // in the receiver's stack of announced links
	_              elem.Pad

	// Only the sender uses these.
	receiver    *Box
	sent        uint64
	tail, spare *cell    // the next two to be filled
	cells, room int      // in the circle; and known to be free, after spare
	taken, free uint64   // by slot: flipped at each use; and known to be free
	buffers     [][]byte // by slot, for those that have been used
	spills      uint64   // the spilled messages ever sent
	answering   bool     // see [Box.expectSend]
	indebted    bool     // it is among the arena's debtors
	stocked     bool     // the arena lists it
	overgrown   bool     // it is in its routes' overgrown
	lending     int      // unfinished sends
	_           elem.Pad

	// Whoever may match for the receiver writes these. The flags follow its
	// last use of a cell and of a slot, and the sender reads them now and then.
	head     *cell
	shelved  int
	arrived  wait.Flag // the number of the last message taken off the link
	released wait.Flag // by slot: flipped after each use
	unspilt  wait.Flag // the spilled messages that have been received
	_        elem.Pad
}

const linkBytes = 512 + 2*cellBytes

func newLink(sender *Box) *link {
	l := &link{sender: sender, tail: new(cell), spare: new(cell), cells: 2}
	l.head, l.tail.after, l.spare.after = l.tail, l.spare, l.tail
	sender.allocated += linkBytes
	return l
}

// publish sends the tail cell. It reports whether the link must find what is free
// before it renews its spare, which is best done now, while nobody waits for it.
//
// The receiver may be polling the cell, so to read it would cost a transfer. Go
// reads it, to check for nil, unless it first stores a number there.
func (l *link) publish(slot uint8) (mustFind bool) {
	c := l.tail
	c.slot = slot
	l.sent++
	c.next, l.tail = l.spare, l.spare
	c.seq.Set(l.sent)
	return l.room == 0 || l.free == 0
}

func (l *link) findFree() {
	l.findCells()
	l.findSlots()
}

// renewSpare picks the cell after the tail, once publish has used the spare. It reports whether the rank is sending a stream, with
// nothing received in between. It should then prefetch the spare's line.
func (l *link) renewSpare() (streaming bool) {
	l.room--
	l.spare = l.tail.after
	streaming, l.answering = !l.answering, false
	return streaming
}

// prefetch starts to take the cell's first line for writing. &c.seq would read it.
func (c *cell) prefetch() { move.PrefetchLineForWrite(elem.Cast[*wait.Flag](c)) }

// findCells makes room for one cell or more after the tail.
func (l *link) findCells() {
	free := l.freeCells()
	if free == 0 || l.cells < rotation {
		l.addCell()
		free++
	}
	l.room = min(free, rotation)
	if l.cells < rotation {
		l.room = 1 // so that the circle is soon whole, and allocates no more
	}
}

func (l *link) freeCells() int { return l.cells - 1 - int(l.sent-l.arrived.Load()) }

func (l *link) addCell() {
	l.tail.after = &cell{after: l.tail.after}
	l.cells++
	l.sender.allocated += cellBytes
	if l.cells > mostFreeCells && !l.overgrown {
		l.overgrown = true
		l.sender.routes.overgrown = append(l.sender.routes.overgrown, l)
	}
}

// trim drops the free cells beyond those that the link may keep, and reports whether it has no more than that.
func (l *link) trim() bool {
	for free := l.freeCells(); free >= mostFreeCells; free-- {
		dropped := l.spare.after
		l.spare.after = dropped.after
		dropped.next, dropped.after = nil, nil // a stale pointer to one must not keep them all
		l.cells--
	}
	l.overgrown = l.cells > mostFreeCells
	return !l.overgrown
}

// findSlots finds the free slots, or opens a new one. It leaves free empty only if every slot is in use.
func (l *link) findSlots() {
	opened := len(l.buffers)
	l.free = l.freeSlots()
	if opened < rotation || l.free == 0 && opened < slots {
		l.buffers = append(l.buffers, nil)
		l.free = 1 << opened
	}
}

func (l *link) freeSlots() uint64 { return ^(l.taken ^ l.released.Load()) & (1<<len(l.buffers) - 1) }

// nextSlot returns the slot that the next buffered message will have, which is spilled if none is free.
func (l *link) nextSlot() int { return bits.TrailingZeros64(l.free) }

// takeSlot marks the next slot as in use, and returns it.
func (l *link) takeSlot() uint8 {
	slot, bit := l.nextSlot(), l.free&-l.free
	l.free ^= bit
	l.taken ^= bit
	return uint8(slot)
}

// hasNext reports whether the head cell holds the next message yet.
func (l *link) hasNext() bool { return l.head.seq.Load() == l.arrived.Load()+1 }

// prefetchNext prefetches the data of the message after the head, if there is one, and the cell after that.
// Each is found only through the one before, so they would otherwise cross one at a time.
func (l *link) prefetchNext() {
	if next := l.head.next; next.seq.Load() == l.arrived.Load()+2 {
		move.PrefetchForRead(elem.AddrOf(next.next), elem.Line)
		if n := next.count * elem.ByID(next.typeID).Size; n > inlineBytes {
			move.PrefetchForRead(next.ref().Addr, min(n, 4*elem.Line))
		}
	}
}

// advance gives the head cell back to the sender.
func (l *link) advance() { // steps: handover
	l.head = l.head.next
	l.arrived.Set(l.arrived.Load() + 1)
}

// releaseSlot gives a slot back to the sender.
func (l *link) releaseSlot(slot uint8) { l.released.Set(l.released.Load() ^ 1<<(slot%slots)) }

// release gives back the place of a buffered message that has been received.
func (l *link) release(m *message) { // steps: handover
	if m.slot != spilled {
		l.releaseSlot(m.slot)
		return
	}
	m.spill = nil
	l.unspilt.Set(l.unspilt.Load() + 1)
}

// spillsInFlight returns how many spilled messages have yet to be received.
func (l *link) spillsInFlight() int { return int(l.spills - l.unspilt.Load()) }

// abandoned reports whether nothing is in flight, and the receiver has let go.
func (l *link) abandoned() bool {
	return l.lending == 0 && l.state.Load() == unwatched && l.released.Load() == l.taken && l.spillsInFlight() == 0
}
