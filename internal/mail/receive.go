package mail

import "github.com/lockstep/lockstep/internal/elem"

// takeSpins is how many brief spins Take gives a message: enough for a round trip between sockets.
const takeSpins = 4

// Take is the commonest receive, done with no request and no lock: one whose
// buffered or staged message is next on its link, or arrives in a moment, with no receive
// ahead of it. If Take reports false it has changed nothing. It calls [Box.Flush].
func (b *Box) Take(g *Group, from, tag int, t *elem.Type, data []byte, count int) (Status, bool) {
	wildcard := from == AnySource
	if wildcard {
		from = b.nextSource(g)
	}
	var l *link
	if from >= 0 {
		l = b.clearLink(g.Boxes[from])
	}
	here := l != nil && l.hasNext() // before the fence, so that the two lines cross at once
	out := b.owed
	b.Flush()
	if l == nil || !here && !b.comesSoon(l) {
		return Status{}, false
	}
	c := l.head
	if c.context != g.Context || c.tag != tag && tag != AnyTag || c.typeID != t.ID || c.count > count || c.slot == noSlot || b.mayShareDst(c, c.count*t.Size) {
		return Status{}, false
	}
	status, room := c.status(), data[:c.count*t.Size]
	if b.isStaged(len(room)) && b.overlapsSend(&c.message, room) {
		return Status{}, false
	}
	b.unbuffer(&c.message, l, t, room)
	l.advance() // step: mail.take
	b.Balance--
	if wildcard {
		b.nextWatch()
	}
	b.expectSend(out, l)
	return status, true
}

// clearLink returns a sender's link, if no shelved message and no posted receive is
// ahead of what comes on it next. No other rank is then matching for the box.
func (b *Box) clearLink(sender *Box) *link {
	for i, all := 0, b.watched; i < len(all) && i < mostWatched; i++ {
		if l := all[i].link; all[i].sender == sender { // an atomic load takes more instructions in the middle of a test
			if b.posted.Load() == 0 && l.shelved == 0 { // step: mail.clear
				return l
			}
		}
	}
	return nil
}

// nextSource returns the sender in g of the message that collect would take next, if one comes in a moment,
// is of g, and none is shelved. Otherwise it returns AnySource.
func (b *Box) nextSource(g *Group) int {
	if b.posted.Load() != 0 || b.shelf.len.Load() != 0 || len(b.watched) > mostWatched {
		return AnySource
	}
	for poll := 0; b.announced.Load() == nil && poll < takeSpins*b.Waiter.BriefPolls() && (poll == 0 || b.Waiter.Spins()); poll++ {
		for range b.watched {
			if l := b.nextWatch().link; l.hasNext() {
				b.turn++ // it stays this link's until the message is taken
				if l.head.context != g.Context {
					return AnySource
				}
				return int(l.head.source)
			}
		}
		b.Waiter.Pause()
	}
	return AnySource
}

// comesSoon reports whether a message reaches the head of a clear link in a moment.
func (b *Box) comesSoon(l *link) bool {
	for range takeSpins {
		if b.Waiter.SpinUntilSet(&l.head.seq, l.arrived.Load()+1) {
			return true
		}
	}
	return false
}

// expectSend follows a receive on in. The next send is likely to come soon, on out if
// the call has sent on that, and else in answer. Its line can cross in the meantime.
func (b *Box) expectSend(out, in *link) {
	if out == nil {
		out = *b.routes.recentFor(in.sender)
	}
	if out != nil {
		out.expectSend()
	}
}

func (l *link) expectSend() {
	l.answering = true
	l.tail.prefetch()
}

// Receive starts a receive. If that matches a message from another process, it returns its envelope.
func (b *Box) Receive(r *Request) *Envelope {
	if len(r.Data) >= sharedFrom {
		b.long.push(&r.workNode, r)
	}
	b.Waiter.Lock(&b.mu) // step: mail.receive-lock
	defer b.unlock()
	if s := b.shelf.first(r.pattern()); s != nil { // step: mail.shelf
		m, l, envelope := s.message, s.link, s.envelope
		b.shelf.remove(s)
		if envelope == nil {
			b.deliver(b, l, &m, r)
		}
		return envelope
	}
	b.receives.add(r)
	b.posted.Store(int64(b.receives.inOrder.len)) // step: link.posted
	if b.pressed.Load() {
		b.pressed.Store(false) // step: link.unpress
		b.collect(true)        // step: link.look
	}
	return nil
}

// unlock ends a turn at matching. It is deferred, since a copy may fault.
func (b *Box) unlock() { // steps: lock
	if left := int64(b.receives.inOrder.len); b.posted.Load() != left {
		b.posted.Store(left) // step: atomic
	}
	b.mu.Unlock() // step: lock
}

// matchHead takes the next message off a link to the box to, whose lock the rank holds.
func (b *Box) matchHead(to *Box, l *link) {
	m := &l.head.message
	if r := to.receives.first(m.pattern()); r != nil {
		to.receives.remove(r)
		if to.receives.any() {
			l.prefetchNext()
		}
		b.deliver(to, l, m, r)
	} else {
		b.allocated += to.shelf.add(l, m, nil)
	}
	l.advance() // step: mail.pass
}

// Peek is Probe with no lock, for a message that is next on its link, as in Take. certain is false if it cannot tell.
// If waits is set, it gives the message a moment to arrive.
func (b *Box) Peek(g *Group, from, tag int, waits bool) (_ Status, found, certain bool) {
	l := b.clearLink(g.Boxes[from])
	switch {
	case l == nil:
		return Status{}, false, false
	case !l.hasNext() && (!waits || !b.comesSoon(l)):
		return Status{}, false, true
	}
	found = l.head.context == g.Context && (l.head.tag == tag || tag == AnyTag)
	return l.head.status(), found, found
}

// Probe describes the message that a receive would match, if there is one yet.
func (b *Box) Probe(g *Group, from, tag int) (Status, bool) {
	if from != AnySource {
		if status, found, certain := b.Peek(g, from, tag, false); certain {
			return status, found
		}
	}
	b.Waiter.Lock(&b.mu)
	defer b.unlock()
	s := b.find(pattern{g.Context, from, tag})
	if s == nil {
		return Status{}, false
	}
	return s.status(), true
}

// HasType reports whether the message that a probe has just found has elements of type t.
func (b *Box) HasType(g *Group, found Status, t *elem.Type) bool {
	b.Waiter.Lock(&b.mu)
	defer b.unlock()
	s := b.find(pattern{g.Context, found.Source, found.Tag})
	if s.envelope != nil {
		return s.envelope.Fingerprint == t.Fingerprint
	}
	return s.typeID == t.ID
}

// find returns the first message that matches p, from the shelf, or nil. The caller holds the lock.
func (b *Box) find(p pattern) *shelved {
	if s := b.shelf.first(p); s != nil {
		return s
	}
	b.collect(true)
	return b.shelf.first(p)
}

// Cancel completes r with this status, if it is a receive that no message matches.
// It reports whether it was.
func (b *Box) Cancel(r *Request, s Status) bool {
	if r.Kind != Receiving || r.done {
		return false
	}
	b.Waiter.Lock(&b.mu) // step: mail.cancel-lock
	defer b.unlock()
	b.collect(false)            // step: mail.cancel-look; a message that has been sent has matched, though nobody may have looked
	if !r.postedNode.inRing() { // step: mail.cancel
		return false
	}
	b.receives.remove(r)
	r.Status = s
	b.conclude(r)
	return true
}
