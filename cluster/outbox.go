package cluster

import (
	"github.com/lockstep/lockstep/cluster/internal/mpi"
	"github.com/lockstep/lockstep/internal/process/wire"
)

// An outbox holds the frames for one process, which go strictly in order.
//
// Its window is the sends that are under way, which bounds the MPI's memory that a stalled process can hold. It
// does not grow while that memory is crowded. But an empty one always takes a frame, so no process waits for another's.
type outbox struct {
	to          int
	waiting     queue[departure] // for room in the window
	window      queue[send]
	windowBytes int
	listed      bool // whether it is in carrier.sending
}

const (
	mostWindowBytes = 1 << 20
	mostWindowSends = 256 // An MPI has a record for each, which we do not count.
)

// A departure is a frame whose send has not been started. Its message lies in buffer or, if that is nil, in a copy from the pool.
type departure struct {
	buffer *buffer
	copied []byte
	done   func()
}

// A send is one that has been started.
type send struct {
	request mpi.Request
	buffer  *buffer
	done    func()
}

func (c *carrier) Send(to int, head *wire.Head, body []byte, done func()) error {
	o, isClear, err := c.outboxFor(to)
	if err != nil {
		return err
	}
	at := bodyAt(head.Kind, len(body))
	if !isClear {
		message := c.pool.Get(at + len(body))
		putHead(message, head, copy(message[at:], body))
		o.waiting.push(departure{copied: message, done: done})
		return nil
	}
	b, err := c.buffers.get(at + len(body))
	if err != nil {
		return err
	}
	defer b.Release() // even if the copy faults
	putHead(b.memory.Bytes(), head, copy(b.memory.Bytes()[at:], body))
	b.holders++
	return c.start(o, b, done)
}

// outboxFor returns the outbox that is about to get a frame, and reports whether that could start at once.
func (c *carrier) outboxFor(to int) (o *outbox, isClear bool, err error) {
	c.lastSentTo = to
	if c.outboxes[to] == nil {
		c.outboxes[to] = &outbox{to: to}
	}
	o = c.outboxes[to]
	if o.waiting.len() > 0 || !c.hasRoom(o) { // The window may be full of sends that are done, and the caller may not poll for long.
		err = c.advance(o)
	}
	return o, o.waiting.len() == 0 && c.hasRoom(o), err
}

func (c *carrier) hasRoom(o *outbox) bool {
	return o.window.len() == 0 || o.window.len() < mostWindowSends && o.windowBytes < mostWindowBytes && !c.buffers.crowded()
}

// advanceSends serves the outboxes in turn, until one is left with something to send.
func (c *carrier) advanceSends() error {
	for c.sending.len() > 0 {
		o := c.sending.pop()
		if err := c.advance(o); err != nil {
			return err
		}
		if o.listed = o.window.len() > 0; o.listed {
			c.sending.push(o)
			break
		}
	}
	for c.finished.len() > 0 {
		c.finished.pop()()
	}
	return nil
}

// advance retires the oldest sends as long as they are done, and starts others in their place.
func (c *carrier) advance(o *outbox) error {
	for o.window.len() > 0 {
		done, err := c.world.Test(&o.window.first().request)
		if err != nil {
			return err
		} else if !done {
			break
		}
		s := o.window.pop()
		o.windowBytes -= s.buffer.memory.Cap()
		s.buffer.Release()
		if s.done != nil {
			c.finished.push(s.done)
		}
	}
	return c.fill(o)
}

// fill starts as many sends as the window has room for.
func (c *carrier) fill(o *outbox) (err error) {
	for err == nil && o.waiting.len() > 0 && c.hasRoom(o) {
		d := o.waiting.pop()
		if d.buffer == nil {
			if d.buffer, err = c.buffers.get(len(d.copied)); err != nil {
				return err
			}
			copy(d.buffer.memory.Bytes(), d.copied)
			c.pool.Put(d.copied)
		}
		err = c.start(o, d.buffer, d.done)
	}
	return err
}

// start sends a buffer, which has counted the send among its holders.
func (c *carrier) start(o *outbox, b *buffer, done func()) error {
	request, err := c.world.Isend(b.memory, o.to, frameTag)
	if err != nil {
		return err
	}
	o.window.push(send{request, b, done})
	o.windowBytes += b.memory.Cap()
	if !o.listed {
		o.listed = true
		c.sending.push(o)
	}
	return nil
}
