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
	// A link has up to pooled cells whose messages may be buffered. It uses
	// rotation of them in turn, so that it seldom has to ask which are free.
	pooled, rotation = 64, 16
)

// An envelope is the line of a cell that crosses between cores. The sender
// writes it, and seq publishes it.
type envelope struct {
	seq     wait.Flag // the message's number on its link
	next    *cell     // where the following message will be
	context uint64
	tag     int
	count   int
	typeID  uint32
	source  uint16 // the sender's rank in the communicator
	index   uint8  // in the pool, or pooled for a cell outside it
	lent    bool   // the data is still in the sender's own buffer
	body    [inlineBytes / 8]uint64
}

func (e *envelope) inline() []byte { return elem.Bytes(e.body[:]) }
func (e *envelope) ref() *elem.Ref { return elem.Cast[*elem.Ref](&e.body) }

// A cell carries one message. On 64-bit systems it is two lines, and its size
// class aligns it.
type cell struct {
	envelope
	buffer []byte // the sender's copy of a buffered message

	// The rest serves a lent message. The receiver writes dst and zeroes the
	// counts, and offered publishes them. Both sides then claim pieces to copy.
	dst              uintptr
	offered          atomic.Uint64 // a seq
	claimed, settled atomic.Int64  // bytes
	done             atomic.Uint64 // the last seq whose data the receiver has taken
}

// A link carries one rank's messages to another, on every communicator, as a
// chain of cells that always ends in an empty one.
type link struct {
	sender, receiver *Box
	older            *link // in the receiver's list
	_                elem.Pad

	// Only the sender uses these.
	sent        uint64
	tail, spare *cell
	pool        []*cell
	taken, free uint64  // by pool index: flipped at each use, and known to be free
	overflow    []*cell // free cells outside the pool
	_           elem.Pad

	released wait.Flag // by pool index: flipped by the receiver after each use
	_        elem.Pad

	// Only the receiver uses these.
	arrived    uint64
	head       *cell
	unexpected queue[*cell]    // arrived, and matched nothing
	posted     queue[*Request] // receives that name this sender
	watched    bool            // in the box's list
	_          elem.Pad
}

func newLink(sender, receiver *Box) *link {
	l := &link{sender: sender, receiver: receiver}
	l.tail, l.spare = l.take(), l.take()
	l.head = l.tail
	return l
}

// take returns a cell that the receiver has finished with.
func (l *link) take() *cell {
	l.refresh()
	index := bits.TrailingZeros64(l.free)
	switch {
	case l.free != 0:
	case len(l.pool) < pooled:
		index = len(l.pool)
		l.pool = append(l.pool, &cell{envelope: envelope{index: uint8(index)}})
	case len(l.overflow) > 0:
		return pop(&l.overflow)
	default:
		return &cell{envelope: envelope{index: pooled}}
	}
	l.free &^= 1 << index
	l.taken ^= 1 << index
	return l.pool[index]
}

func (l *link) refresh() {
	if l.free == 0 && len(l.pool) >= rotation {
		l.free = ^(l.taken ^ l.released.Load()) & (1<<len(l.pool) - 1)
	}
}

// promote lets the tail, which was chosen when the pool was empty, change places
// with a cell that has since come back. It reports whether there was one.
func (l *link) promote() bool {
	if l.refresh(); l.free == 0 {
		return false
	}
	c, old := l.tail, l.take()
	l.pool[old.index], l.overflow = c, append(l.overflow, old)
	c.index, c.buffer, old.index, old.buffer = old.index, old.buffer, pooled, nil
	return true
}

// publish sends the tail cell.
func (l *link) publish() {
	c := l.tail
	l.sent++
	c.next = l.spare
	c.seq.Set(l.sent)
	l.tail, l.spare = l.spare, l.take()
	move.PrefetchLineForWrite(elem.Cast[*wait.Flag](l.spare)) // now, while nobody waits for it; &l.spare.seq would read it
}

// poll returns the next message, or nil if there is none yet.
func (l *link) poll() *cell {
	c := l.head
	if c.seq.Load() != l.arrived+1 {
		return nil
	}
	l.arrived++
	l.head = c.next
	return c
}

func pop[T any](stack *[]T) T {
	last := len(*stack) - 1
	top := (*stack)[last]
	*stack = (*stack)[:last]
	return top
}
