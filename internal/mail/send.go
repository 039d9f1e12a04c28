package mail

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/reuse"
	"github.com/lockstep/lockstep/internal/wait"
)

// Buffer sends count elements from rank source of g, if they can be buffered.
// It reports whether it did. See [Box.Flush].
func (b *Box) Buffer(g *Group, source, to, tag int, t *elem.Type, data []byte, count int) bool {
	n := len(data)
	if n > b.Eager || t.Pointers && count > 0 || g.Boxes[to] == nil {
		return false
	}
	l := b.linkTo(g.Boxes[to])
	if (l.free == 0 || n > inlineBytes && !b.arena.affords(n)) && !b.makeRoom(l, n) {
		return false
	}
	var body [inlineBytes / 8]uint64
	var buffer elem.Ref
	if n <= inlineBytes {
		copy(elem.Bytes(body[:]), data)
	} else {
		b.arena.spent += int64(n)
		if !l.indebted {
			l.indebted, b.arena.debtors = true, append(b.arena.debtors, l)
		}
		if b.Row.Pass && (b.inSwap() || n > b.Row.WritePrefetch) { // or else the buffer of its slot has been prefetched
			buffer = b.takePassed(n)
		}
		if buffer.Len == 0 {
			buffer.Addr = elem.RefOf(b.arena.bufferOf(l, n)).Addr
		}
		move.Copy(t, elem.Ref{Addr: buffer.Addr, Len: uintptr(n)}.Bytes(), data, b.Row.PushWay(n))
		body = bodyOf(buffer)
	}
	if l.free == 0 {
		l.spills++
	}
	c := l.tail
	c.context, c.source, c.tag, c.typeID, c.count = g.Context, uint16(source), tag, t.ID, count
	c.body = body
	c.markDst(n, b.swapDst.Load(), l.sent+1)
	b.send(l, l.takeSlot())
	if next := l.nextSlot(); n > inlineBytes && buffer.Len == 0 && next != spilled && n <= min(len(l.buffers[next]), b.Row.WritePrefetch) {
		move.PrefetchForWrite(l.buffers[next][:n]) // the next message is likely to be as long
	}
	return true
}

// makeRoom reports whether n bytes can be buffered after all, once the rank's
// messages have gone to the receives that are posted for them.
func (b *Box) makeRoom(l *link, n int) bool {
	if l.sent > 0 {
		b.matchForReceiver(l)
	}
	for len(b.arena.debtors) > 0 && n > inlineBytes && !b.arena.affords(n) {
		debtor := reuse.Pop(&b.arena.debtors)
		if debtor.indebted = false; debtor.receiver != nil {
			b.press(debtor)
		}
	}
	l.findSlots()
	spills := l.spillsInFlight()
	if l.free == 0 && spills == 0 && b.Waiter.Spins() { // a receiver that keeps up frees one sooner than a spill is made
		for poll := 0; poll < takeSpins*b.Waiter.BriefPolls() && l.free == 0; poll++ {
			b.Waiter.Pause()
			l.findSlots()
		}
	}
	return (l.free != 0 || spills < MostBuffered-slots) && (n <= inlineBytes || b.arena.affords(n))
}

// Lend starts a send from rank source that completes once it has been received.
func (b *Box) Lend(r *Request, source int) {
	l := b.linkTo(r.Group.Boxes[r.Peer])
	r.openLoan()
	if len(r.Data) >= sharedFrom && b.Row.Pushes(len(r.Data)) {
		b.pushGrace = patience
	}

	b.sendUnfinished(l, r, source, elem.RefOf(r.Data), noSlot)
}

// sendUnfinished sends r's message, whose data lies at a place, and leaves it to its receiver to complete r.
func (b *Box) sendUnfinished(l *link, r *Request, source int, place elem.Ref, slot uint8) {
	r.link, r.partner, r.looks = l, l.receiver.Waiter, patience
	l.lending++
	b.lent.push(&r.workNode, r)
	c := l.tail
	c.context, c.source, c.tag, c.typeID, c.count = r.Group.Context, uint16(source), r.Tag, r.Type.ID, r.Count
	c.body, c.terms = bodyOf(place), r.terms
	if slot != noSlot {
		r.looks += len(r.Data) / bytesInALook // the receiver may be staging as much
		c.markDst(len(r.Data), b.swapDst.Load(), l.sent+1)
		c.origin = elem.RefOf(r.Data).Addr
		if uint64(c.origin) == b.swapDst.Load() {
			c.origin = 0
		}
	}
	b.send(l, slot)
	b.Flush()
}

// send publishes the link's tail cell, which has been filled.
func (b *Box) send(l *link, slot uint8) {
	mustFind := l.publish(slot) // step: link.publish
	if mustFind {
		l.findFree()
	}
	streaming := l.renewSpare()
	if streaming {
		l.spare.prefetch()
	}
	b.Balance++
	b.owed = l // step: park.owe
}

// Flush tells the receiver of the last message. It must follow Buffer before the
// rank does anything but Take, and is delayed so that Take can overlap the
// message's way out.
func (b *Box) Flush() { // steps: wake-up
	l := b.owed
	if l == nil {
		return
	}
	b.owed = nil
	wait.Fence() // step: link.fence
	l.alert()    // step: link.alert
}

// alert makes sure that the receiver will look at the link. It follows a fence.
func (l *link) alert() { // steps: wake-up
	if l.state.Load() != watched {
		l.announce() // step: link.announce
	}
	l.receiver.Waiter.Wake() // step: link.wake
}

// patience is how many times a spinning sender looks at a lent message before it
// does the matching itself. That takes lines from the receiver, who would by then
// have done it, if it were waiting too.
const patience = 32

// bytesInALook is about what a core copies to another's lines between two looks.
const bytesInALook = 128

// matchIfLate has the sender match a lent message, if it is time. Once is enough,
// since the receiver then looks at its links when it next posts a receive.
func (b *Box) matchIfLate(r *Request, patient bool) { // steps: handover
	if r.looks == 0 {
		return
	}
	r.looks--
	if patient && r.looks > 0 && b.Waiter.Awake() { // a rank that is not awake is taking its last look
		return
	}
	r.looks = 0
	if !r.matched() {
		b.press(r.link)
	}
}

// press has a link's messages matched: now if their receives are posted, and otherwise as soon as they are.
func (b *Box) press(l *link) { // steps: handover
	l.receiver.pressed.Store(true) // step: link.pressed
	b.matchForReceiver(l)          // step: link.press
}

// matchForReceiver gives the messages on one of the rank's links to the posted receives.
// It need not wake the receiver. Each message has woken it, and a receiver with a
// receive posted then takes the lock before it sleeps, and so sees what was matched.
func (b *Box) matchForReceiver(l *link) { // steps: handover
	if l.receiver.posted.Load() != 0 {
		b.matchUnderLock(l) // step: link.match
	}
}

func (b *Box) matchUnderLock(l *link) { // steps: handover
	to := l.receiver
	b.Waiter.Lock(&to.mu) // step: mail.sender-lock
	defer to.unlock()
	for to.receives.any() && l.hasNext() { // step: mail.sender-match
		b.matchHead(to, l)
	}
}
