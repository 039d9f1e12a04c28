package mail

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/move"
)

// Buffer sends count elements from rank source of g, if they can be buffered.
// It reports whether it did. See [Box.Flush].
func (b *Box) Buffer(g *Group, source, to, tag int, t *elem.Type, data []byte, count int) bool {
	if len(data) > b.Eager || t.Pointers && count > 0 {
		return false
	}
	l := b.out.find(g.Boxes[to], b, g.Boxes[to])
	c := l.tail
	switch {
	case c.index == pooled && !l.promote():
		return false
	case len(data) <= inlineBytes:
		copy(c.inline(), data)
	case len(data) <= len(c.buffer) || b.grow(c, len(data)):
		move.Copy(t, c.buffer[:len(data)], data, move.Push)
		*c.ref() = elem.RefOf(c.buffer[:len(data)])
	default:
		return false
	}
	b.post(l, g, source, tag, t, count, false)
	if n := len(data); n > inlineBytes && n <= len(l.tail.buffer) {
		move.PrefetchForWrite(l.tail.buffer[:n]) // the next message is likely to be as long
	}
	return true
}

// Lend starts a send from rank source that completes once it has been received.
// See [Box.Flush].
func (b *Box) Lend(r *Request, source int) {
	to := r.Group.Boxes[r.Peer]
	l := b.out.find(to, b, to)
	if r.link, r.cell, r.seq = nil, l.tail, l.sent+1; r.cell.index == pooled {
		r.link = l
	}
	*r.cell.ref() = elem.RefOf(r.Data)
	b.post(l, r.Group, source, r.Tag, r.Type, r.Count, true)
	if len(r.Data) >= sharedFrom {
		b.helping = append(b.helping, r)
	}
}

func (b *Box) post(l *link, g *Group, source, tag int, t *elem.Type, count int, lent bool) {
	c := l.tail
	c.context, c.source, c.tag, c.typeID, c.count, c.lent = g.Context, uint16(source), tag, t.ID, count, lent
	l.publish()
	b.Balance++
	b.owed = l.receiver.Waiter
}

// grow gives c room for n bytes, if the budget allows.
func (b *Box) grow(c *cell, n int) bool {
	size := max(len(elem.Pad{}), 1<<bits.Len(uint(n-1)))
	if b.buffered+size-len(c.buffer) > Budget {
		return false
	}
	b.buffered += size - len(c.buffer)
	c.buffer = elem.Aligned(size, elem.Line)
	return true
}
