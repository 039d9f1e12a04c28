package mail

import (
	"runtime"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/move"
)

// sharedFrom is the length from which a waiting sender shares the copying.
// Agreeing on that takes about six line transfers, which a shorter copy would not repay.
const sharedFrom = 32 << 10

// A Misfit is the panic of a receive that matches a message and cannot take it.
type Misfit struct {
	Reason  Reason
	Request *Request
	Letter  Letter
}

// A Reason says why a message does not fit its receive.
type Reason int

// The reasons for a Misfit.
const (
	OtherType Reason = iota
	TooLong
	Overlapping
)

// deliver completes r with the message in c, and reports whether that used the
// message up, which a probe does not.
func (b *Box) deliver(l *link, c *cell, r *Request) bool {
	r.Status = Status{int(c.source), c.tag, c.count}
	switch {
	case r.Kind == Probing:
		r.done = true
		return false
	case c.typeID != r.Type.ID:
		panic(Misfit{OtherType, r, c.letter(l)})
	case c.count > r.Count:
		panic(Misfit{TooLong, r, c.letter(l)})
	}
	dst, index := r.Data[:c.count*r.Type.Size], c.index
	if c.lent {
		b.fetch(l, c, r, dst)
	} else {
		c.unbuffer(r.Type, dst)
	}
	b.release(l, index)
	r.done = true
	return true
}

func (c *cell) unbuffer(t *elem.Type, dst []byte) {
	if len(dst) <= inlineBytes {
		copy(dst, c.inline())
	} else {
		move.Copy(t, dst, c.ref().Bytes(), move.Pull)
	}
}

// release gives a cell back to its sender, who may already have one outside the pool.
func (b *Box) release(l *link, index uint8) {
	if b.Balance--; index < pooled {
		l.released.Set(l.released.Load() ^ 1<<index)
	}
}

// fetch copies a message out of its sender's buffer, and tells the sender.
func (b *Box) fetch(l *link, c *cell, r *Request, dst []byte) {
	if c.ref().Overlaps(elem.RefOf(dst)) {
		panic(Misfit{Overlapping, r, c.letter(l)})
	}
	b.Flush() // the copy may be long
	b.Guard.Enter()
	src, seq := c.ref().Bytes(), c.seq.Load()
	// A rank with a long send of its own is probably in an exchange, where the
	// sender has its own message to pull.
	if len(dst) < sharedFrom || len(b.helping) > 0 && !move.PreferPush {
		move.Copy(r.Type, dst, src, move.Pull)
	} else {
		c.dst = elem.RefOf(dst).Addr
		c.claimed.Store(0)
		c.settled.Store(0)
		c.offered.Store(seq)
		l.sender.Waiter.Wake()
		for more := true; more; more = b.copyPiece(c, r.Type, dst, src, move.Pull) {
			if move.PreferPush {
				b.help()
			}
		}
		// The sender is in the middle of its last piece, and not waiting for anyone.
		for tries := 0; c.settled.Load() < int64(len(dst)); tries++ {
			if b.Guard.Check(); tries > 1e5 || b.Waiter.Spin == 0 {
				runtime.Gosched()
			}
		}
	}
	b.Guard.Exit()
	c.done.Store(seq)
	l.sender.Waiter.Wake()
}

// help copies what is left of the rank's sends whose receivers have begun.
func (b *Box) help() {
	for _, r := range b.helping {
		// A cell that has gone on to another message shows that by done.
		if c := r.cell; c.offered.Load() == r.seq && !r.Finished() && c.claimed.Load() < int64(len(r.Data)) {
			b.Guard.Enter()
			dst := elem.Ref{Addr: c.dst, Len: uintptr(len(r.Data))}
			for b.copyPiece(c, r.Type, dst.Bytes(), r.Data, move.Push) {
			}
			b.Guard.Exit()
		}
	}
}

// copyPiece claims and copies a piece of a message, and reports whether it found one.
func (b *Box) copyPiece(c *cell, t *elem.Type, dst, src []byte, way move.Way) bool {
	b.Guard.Check()
	piece := max(1, min(len(src)/4+1, kernel.Chunk)/(elem.Line*t.Size)) * elem.Line * t.Size
	lo := c.claimed.Add(int64(piece)) - int64(piece)
	if lo >= int64(len(src)) {
		return false
	}
	n := min(piece, len(src)-int(lo))
	if move.OverflowsL3(len(src), 2) {
		way = move.Stream
	}
	move.Copy(t, dst[lo:][:n], src[lo:][:n], way)
	c.settled.Add(int64(n))
	return true
}
