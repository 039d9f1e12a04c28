package mail

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/move"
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
	if n > inlineBytes {
		b.arena.spent += int64(n)
	}
	b.copyIn(l, g, source, tag, t, data, count)
	return true
}

// copyIn sends a copy of the data on a link.
func (b *Box) copyIn(l *link, g *Group, source, tag int, t *elem.Type, data []byte, count int) {
	c, n, swapDst := l.tail, len(data), b.swapDst.Load()
	var body [inlineBytes / 8]uint64
	var buffer elem.Ref
	if n <= inlineBytes {
		copy(elem.Bytes(body[:]), data)
	} else {
		if swapDst != 0 && b.Row.Pass {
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
	c.context, c.source, c.tag, c.typeID, c.count = g.Context, uint16(source), tag, t.ID, count
	c.body = body
	c.markDst(n, swapDst, l.sent+1)
	b.send(l, l.takeSlot())
	if next := l.nextSlot(); n > inlineBytes && buffer.Len == 0 && next != spilled && n <= min(len(l.buffers[next]), b.Row.WritePrefetch) {
		move.PrefetchForWrite(l.buffers[next][:n]) // the next message is likely to be as long
	}
}

// makeRoom reports whether n bytes can be buffered after all, once the link's
// messages have gone to the receives that are posted for them.
func (b *Box) makeRoom(l *link, n int) bool {
	if l.sent > 0 {
		b.matchForReceiver(l)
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

// Stage is Lend for the send of a swap that is too long to be buffered. It sends a copy, and
// reports whether it did. So r's data may be overwritten, although r is not complete. See [Box.Flush].
func (b *Box) Stage(r *Request, source int) bool {
	receiver := r.Group.Boxes[r.Peer]
	if n := len(r.Data); !b.isStaged(n) || n > b.Row.PairStage || b.Eager < 0 || r.Type.Pointers || !b.inSwap() || receiver == nil {
		return false
	}
	l := b.linkTo(receiver)
	if l.free == 0 {
		l.findSlots()
	}
	if l.free == 0 {
		return false
	}
	b.awaitMatch(r, l)
	b.copyIn(l, r.Group, source, r.Tag, r.Type, r.Data, r.Count)
	return true
}

// Lend starts a send from rank source that completes once it has been received.
func (b *Box) Lend(r *Request, source int) {
	l := b.linkTo(r.Group.Boxes[r.Peer])
	b.awaitMatch(r, l)
	if len(r.Data) >= sharedFrom && b.Row.Pushes(len(r.Data)) {
		b.pushGrace = patience
	}

	c := l.tail
	c.context, c.source, c.tag, c.typeID, c.count = r.Group.Context, uint16(source), r.Tag, r.Type.ID, r.Count
	c.body = bodyOf(elem.RefOf(r.Data))
	b.send(l, noSlot)
	b.Flush()
}

// awaitMatch makes r a send that its receiver completes, and ties the link's next message to it.
func (b *Box) awaitMatch(r *Request, l *link) {
	r.openLoan()
	r.link, r.partner, r.looks = l, l.receiver.Waiter, 0
	l.lending++
	b.lent.push(&r.workNode, r)
	l.tail.terms = r.terms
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

// matchIfLate has the sender match a lent message, if it is time. Once is enough,
// since the receiver looks at its links whenever it posts a receive.
func (b *Box) matchIfLate(r *Request, patient bool) { // steps: handover
	if r.looks == patience {
		return
	}
	r.looks++
	if patient && r.looks < patience && b.Waiter.Awake() { // a rank that is not awake is taking its last look
		return
	}
	r.looks = patience
	if !r.matched() {
		b.matchForReceiver(r.link) // step: link.press
	}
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
	to.mu.Lock() // step: mail.sender-lock
	defer to.unlock()
	for to.receives.any() && l.hasNext() { // step: mail.sender-match
		b.matchHead(to, l)
	}
}
