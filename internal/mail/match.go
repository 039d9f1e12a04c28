package mail

import "github.com/lockstep/lockstep/internal/elem"

// Receive starts a receive or a probe.
func (b *Box) Receive(r *Request) {
	b.posts++
	r.order = b.posts
	if r.Peer >= 0 {
		from := r.Group.Boxes[r.Peer]
		l := b.in.find(from, from, b)
		if !b.search(l, r) {
			if l.posted.push(r); !l.watched {
				l.watched, b.watching = true, append(b.watching, l)
			}
		}
		return
	}
	if !b.anyLink(func(l *link) bool { return b.search(l, r) }) {
		b.wildcards.push(r)
	}
}

// anyLink tries every link until f returns true. It starts after the link at
// which that last happened, so that no sender starves the others.
func (b *Box) anyLink(f func(*link) bool) bool {
	newest := b.newest.Load()
	start := newest
	if b.turn != nil && b.turn.older != nil {
		start = b.turn.older
	}
	for l := start; l != nil; {
		if f(l) {
			b.turn = l
			return true
		}
		if l = l.older; l == nil {
			l = newest
		}
		if l == start {
			break
		}
	}
	return false
}

// matches reports whether a receive on g with this tag matches the message.
func (c *cell) matches(g *Group, tag int) bool {
	return c.context == g.Context && (c.tag == tag || tag == AnyTag)
}

// search gives r the first message that it matches among those that arrived early.
func (b *Box) search(l *link, r *Request) bool {
	for i, c := range l.unexpected.items() {
		if c.matches(r.Group, r.Tag) {
			if b.deliver(l, c, r) {
				l.unexpected.remove(i)
			}
			return true
		}
	}
	return false
}

// Progress matches what has arrived, and shares in the copying of long sends.
func (b *Box) Progress() {
	if !b.wildcards.empty() {
		b.anyLink(func(l *link) bool {
			b.drain(l)
			return b.wildcards.empty()
		})
	}
	for i := len(b.watching) - 1; i >= 0; i-- {
		l := b.watching[i]
		if b.drain(l); l.posted.empty() {
			b.watching[i], l.watched = b.watching[len(b.watching)-1], false
			pop(&b.watching)
		}
	}
	if len(b.helping) > 0 {
		b.help()
	}
}

// drain takes l's new messages for as long as a receive might want one.
func (b *Box) drain(l *link) {
	for !l.posted.empty() || !b.wildcards.empty() {
		c := l.poll()
		if c == nil {
			return
		}
		// Of the receives that match, the first posted wins.
		q, i := &l.posted, firstMatch(&l.posted, c)
		if j := firstMatch(&b.wildcards, c); j >= 0 && (i < 0 || b.wildcards.items()[j].order < q.items()[i].order) {
			q, i = &b.wildcards, j
		}
		if i >= 0 {
			r := q.items()[i]
			if q.remove(i); b.deliver(l, c, r) {
				continue
			}
		}
		l.unexpected.push(c)
	}
}

func firstMatch(q *queue[*Request], c *cell) int {
	for i, r := range q.items() {
		if c.matches(r.Group, r.Tag) {
			return i
		}
	}
	return -1
}

// Take is the commonest receive, done without a request: one whose buffered
// message is next on its link, or arrives in a moment, with no receive ahead of
// it. If Take reports false it has changed nothing. It calls [Box.Flush].
func (b *Box) Take(g *Group, from, tag int, t *elem.Type, data []byte, count int) (Status, bool) {
	l := b.in.find(g.Boxes[from], g.Boxes[from], b)
	c := l.head
	arrived := c.seq.Load() == l.arrived+1
	if b.Flush(); !l.unexpected.empty() || !l.posted.empty() || !b.wildcards.empty() || !arrived && !b.Waiter.SpinUntilSet(&c.seq, l.arrived+1) {
		return Status{}, false
	}
	if !c.matches(g, tag) || c.typeID != t.ID || c.count > count || c.lent {
		return Status{}, false
	}
	status := Status{int(c.source), c.tag, c.count}
	l.poll()
	c.unbuffer(t, data[:c.count*t.Size])
	b.release(l, c.index)
	return status, true
}
