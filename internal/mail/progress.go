package mail

// Progress matches what has arrived, and does some of the copying that is ready.
// A rank calls it whenever it waits for anything. No other rank depends on that,
// but it puts the wait to use.
func (b *Box) Progress() {
	if b.posted.Load() != 0 || b.lent.len+b.long.len != 0 {
		b.progress()
	}
}

func (b *Box) progress() { // steps: handover
	if b.lent.len+b.long.len == 0 {
		b.poll()
		return
	}
	preferred, other := &b.lent, &b.long
	b.pushGrace = max(0, b.pushGrace-1)
	if b.lent.len == 0 || !b.Row.Pushes(len(b.lent.front().Data)) {
		preferred, other, b.pushGrace = other, preferred, 0
	}
	for more := true; more; more = b.workOn(preferred) || !b.awaitsPush() && b.workOn(other) {
		b.poll()
	}
}

func (b *Box) poll() { // steps: handover
	if b.posted.Load() != 0 && b.hasNews() {
		b.collectUnderLock() // step: link.poll
	}
}

// AwaitBriefly spins for a moment until r is complete, and reports whether it is. It stands for the first polls of a wait.
func (b *Box) AwaitBriefly(r *Request) bool {
	for poll := 0; !r.done; poll++ {
		b.Progress()
		if b.Advance(r, true) || poll == takeSpins*b.Waiter.BriefPolls() || !b.Waiter.Spins() {
			break
		}
		b.Waiter.Pause()
	}
	return r.done
}

// awaitsPush reports whether the rank should leave its receives to their senders for
// a moment. In an exchange its own long message is about to be offered too.
func (b *Box) awaitsPush() bool { return b.pushGrace > 0 && b.lent.len > 0 && b.Waiter.Awake() }

func (b *Box) collectUnderLock() { // steps: handover
	b.Waiter.Lock(&b.mu)
	defer b.unlock()
	b.collect(false)
}

// looksPerPoll is how many requests of a queue are looked at, however long it is.
const looksPerPoll = 4

// workOn copies a piece for one of the next few requests, and reports whether it found one.
func (b *Box) workOn(queue *ring[Request]) bool {
	for range min(queue.len, looksPerPoll) {
		r := queue.front()
		if r.Kind == Sending {
			b.matchIfLate(r, true)
		}
		switch {
		case b.copyPiece(r):
			return true
		case r.Finished():
			b.conclude(r)
		default:
			queue.rotate()
		}
	}
	return false
}

// Advance does all that can be done now towards r, and reports whether it is
// complete. It follows [Box.Progress]. A patient caller will call it again
// before it sleeps, so it may leave to the other end what that does better.
func (b *Box) Advance(r *Request, patient bool) bool {
	switch {
	case r.done:
		return true
	case r.state.Load() == delivered:
		b.conclude(r)
		return true
	case r.Kind == Probing:
		r.Status, r.done = b.Probe(r.Group, r.Peer, r.Tag)
		return r.done
	case r.Kind == Sending:
		b.matchIfLate(r, patient)
	}
	for (r.Kind == Sending || !patient || !b.awaitsPush()) && b.copyPiece(r) {
	}
	if r.Finished() {
		b.conclude(r)
	}
	return r.done
}
