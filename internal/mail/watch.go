package mail

// The states of a link. The receiver leaves a link as a waiter falls asleep:
//
//	receiver: state = leaving; if it is empty && CAS(state, leaving, unwatched) { forget it }
//	sender:   publish; fence;  if state != watched && Swap(state, watched) == unwatched { announce it }
const (
	unwatched = iota
	leaving
	watched // or announced
)

// mostWatched is the most empty links that a receiver goes on polling.
const mostWatched = 16

// A watch is a link as its receiver polls it. It holds where the next message was
// to be when the receiver last looked, which needs no lock.
type watch struct {
	link   *link
	sender *Box
	head   *cell
	seq    uint64
}

// announce has the receiver watch the link, unless it still does. The sender calls it.
func (l *link) announce() { // steps: wake-up
	if l.state.Swap(watched) != unwatched { // step: link.watch
		return
	}
	stack := &l.receiver.announced
	for {
		l.below = stack.Load()
		if stack.CompareAndSwap(l.below, l) {
			return
		}
	}
}

// leave tries to stop watching the link, and reports whether it may be forgotten. The receiver calls it.
func (l *link) leave() bool {
	l.state.Store(leaving) // step: link.leaving
	if l.hasNext() {       // step: link.last-look
		return false // a link that stays leaving is still watched
	}
	return l.state.CompareAndSwap(leaving, unwatched) // step: link.leave
}

// hasNews reports whether a message may have come since the last collect.
func (b *Box) hasNews() bool {
	if b.announced.Load() != nil || len(b.watched) > mostWatched { // step: link.news
		return true
	}
	for i := range b.watched {
		if w := &b.watched[i]; w.head.seq.Load() >= w.seq {
			return true
		}
	}
	return false
}

// collect matches the messages that have come: all, or until no receive is left.
// The owner calls it, under the lock.
//
// It takes one from each link in turn, so that no sender starves the others. A
// round goes down the list, and new links wait at the top for the next. Otherwise a
// stream of them would keep the round from ending, and no old link would be left.
func (b *Box) collect(all bool) { // steps: handover
	if b.announced.Load() != nil {
		for l := b.announced.Swap(nil); l != nil; l = l.below {
			b.watched = append(b.watched, watch{link: l, sender: l.sender, head: l.head, seq: l.arrived.Load() + 1})
		}
	}
	for empty := 0; empty < len(b.watched) && (all || b.receives.any()); {
		w := b.nextWatch()
		l := w.link
		switch {
		case l.hasNext():
			b.matchHead(b, l)
			empty = 0
		case len(b.watched) <= mostWatched:
			empty++
		case l.leave():
			last := len(b.watched) - 1
			*w, b.watched = b.watched[last], b.watched[:last]
			continue
		}
		w.head, w.seq = l.head, l.arrived.Load()+1
	}
}

// nextWatch returns the link whose turn it is.
func (b *Box) nextWatch() *watch {
	if b.turn == 0 {
		b.turn = len(b.watched)
	}
	b.turn--
	return &b.watched[b.turn]
}
