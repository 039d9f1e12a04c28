package mail

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/wait"
)

// Buffer sends count elements from rank source of g, if they can be buffered.
// It reports whether it did. See [Box.Flush].
func (b *Box) Buffer(g *Group, source, to, tag int, t *elem.Type, data []byte, count int) bool {
	return b.buffer(g, source, to, tag, t, data, count, false)
}

// BufferInSwap is Buffer for a rank that receives in the same call.
func (b *Box) BufferInSwap(g *Group, source, to, tag int, t *elem.Type, data []byte, count int) bool {
	return b.buffer(g, source, to, tag, t, data, count, true)
}

func (b *Box) mayBuffer(n int, receives bool) bool {
	return n <= b.Eager || receives && n <= b.EagerInSwap
}

func (b *Box) buffer(g *Group, source, to, tag int, t *elem.Type, data []byte, count int, receives bool) bool {
	n := len(data)
	if !b.mayBuffer(n, receives) || t.Pointers && count > 0 || g.Boxes[to] == nil {
		return false
	}
	l := b.linkTo(g.Boxes[to])
	if (l.free == 0 || n > inlineBytes && !b.arena.affords(n)) && !b.makeRoom(l, n) {
		return false
	}
	var body [inlineBytes / 8]uint64
	var passedBits uint8
	if n <= inlineBytes {
		copy(elem.Bytes(body[:]), data)
	} else {
		var buffer []byte
		if receives && move.PassesOn {
			buffer, passedBits = b.giveHand(n)
		}
		if buffer == nil {
			buffer = b.arena.bufferOf(l, l.nextSlot(), n)
		}
		b.arena.spent += int64(n)
		move.Copy(t, buffer, data, move.Push)
		body = bodyOf(buffer)
	}
	c := l.tail
	c.context, c.source, c.tag, c.typeID, c.count = g.Context, uint16(source), tag, t.ID, count
	c.body, c.passedBits = body, passedBits
	b.post(l, l.takeSlot())
	if next := l.nextSlot(); n > inlineBytes && passedBits == 0 && next != noSlot && n <= len(l.buffers[next]) {
		move.PrefetchForWrite(l.buffers[next][:n]) // the next message is likely to be as long
	}
	return true
}

// makeRoom reports whether n bytes can be buffered after all, once the link's
// messages have gone to the receives that are posted for them.
func (b *Box) makeRoom(l *link, n int) bool {
	if l.sent > 0 {
		b.matchForReceiver(l)
	}
	l.findSlots()
	return l.free != 0 && (n <= inlineBytes || b.arena.affords(n))
}

// Lend starts a send from rank source that completes once it has been received.
func (b *Box) Lend(r *Request, source int) {
	l := b.linkTo(r.Group.Boxes[r.Peer])
	r.openLoan()
	r.link, r.partner, r.looks = l, l.receiver.Waiter, 0
	l.lending++
	b.lent.push(&r.workNode, r)
	if len(r.Data) >= sharedFrom && move.Pushes(len(r.Data)) {
		b.pushHope = patience
	}

	c := l.tail
	c.context, c.source, c.tag, c.typeID, c.count = r.Group.Context, uint16(source), r.Tag, r.Type.ID, r.Count
	c.body, c.terms = bodyOf(r.Data), r.terms
	b.post(l, noSlot)
	b.Flush()
}

func (b *Box) post(l *link, slot uint8) {
	mustAsk := l.publish(slot)
	if mustAsk {
		l.askWhatIsFree()
	}
	streaming := l.renewSpare()
	if streaming {
		l.spare.fetch()
	}
	b.Balance++
	b.owed = l
}

// Flush tells the receiver of the last message. It must follow Buffer before the
// rank does anything but Take, and is put off so that Take can overlap the
// message's way out.
func (b *Box) Flush() {
	l := b.owed
	if l == nil {
		return
	}
	b.owed = nil
	wait.Fence()
	l.alert()
}

// alert makes sure that the receiver will look at the link. It follows a fence.
func (l *link) alert() {
	if l.state.Load() != watched {
		l.announce()
	}
	l.receiver.Waiter.Wake()
}

// patience is how many times a spinning sender looks at a lent message before it
// does the matching itself. That takes lines from the receiver, who would by then
// have done it, if it were waiting too.
const patience = 32

// press has the sender match a lent message, if it is time. Once is enough,
// since the receiver looks at its links whenever it posts a receive.
func (b *Box) press(r *Request, patient bool) {
	if r.looks == patience {
		return
	}
	r.looks++
	if patient && r.looks < patience && b.Waiter.Awake() { // a rank that is not awake is taking its last look
		return
	}
	r.looks = patience
	if !r.matched() {
		b.matchForReceiver(r.link)
	}
}

// matchForReceiver gives the messages on one of the rank's links to the posted receives.
// It need not wake the receiver. Each message has done that, and a receiver with a
// receive posted then takes the lock before it sleeps, and so sees what was matched.
func (b *Box) matchForReceiver(l *link) {
	if l.receiver.posted.Load() != 0 {
		b.matchUnderLock(l)
	}
}

func (b *Box) matchUnderLock(l *link) {
	to := l.receiver
	to.mu.Lock()
	defer to.unlock()
	for to.receives.any() && l.hasNext() {
		b.matchHead(to, l)
	}
}
