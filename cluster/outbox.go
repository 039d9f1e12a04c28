package cluster

import (
	"github.com/lockstep/lockstep/cluster/internal/mpi"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/process/wire"
)

// An outbox holds the frames for one process, which go strictly in order.
type outbox struct {
	to      int
	waiting queue[departure] // for room in the window
	window  window[func()]   // a frame's last message holds the frame's done callback
	listed  bool             // whether it is in carrier.sending
}

// A departure is the part of a frame whose sends have not been started.
type departure struct {
	prefix  prefix
	opened  bool   // the first message has been started
	short   []byte // the body, if it goes in the first message; while that waits, a copy from the pool
	rest    []byte // what is left of a long body, in the caller's memory
	faulted bool   // reading the long body has faulted
	done    func()
}

// Send panics if a short body faults, and has then sent nothing.
func (c *carrier) Send(to int, head *wire.Head, body []byte, done func()) error {
	c.lastSentTo = to
	if c.outboxes[to] == nil {
		c.outboxes[to] = &outbox{to: to}
	}
	o, d := c.outboxes[to], departure{prefix: prefix{*head, int64(len(body))}, short: body, done: done}
	if len(body) > wire.Short {
		d.short, d.rest = nil, body
	}
	if !c.isClear(o) { // The window may be full of sends that are done, and the caller may not poll for long.
		if err := c.advance(o); err != nil {
			return err
		}
	}
	if !c.isClear(o) {
		kept := c.pool.Get(len(d.short))
		copy(kept, d.short)
		d.short = kept
		o.waiting.push(d)
		return nil
	}
	if last, err := c.startMessage(o, &d); last || err != nil {
		return err
	}
	o.waiting.push(d)
	return c.fill(o)
}

// isClear reports whether a new frame could start at once.
func (c *carrier) isClear(o *outbox) bool {
	return o.waiting.len() == 0 && o.window.hasRoom(&c.buffers)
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
	// A fault is reported first, while its sender is sure to be waiting.
	for c.finished.len() > 0 && c.fault == nil {
		c.finished.pop()()
	}
	return nil
}

// advance retires the sends that are done, and starts others in their place.
func (c *carrier) advance(o *outbox) error {
	err := o.window.retire(&c.buffers, func(m message[func()]) {
		if m.of != nil {
			c.finished.push(m.of)
		}
	})
	if err != nil {
		return err
	}
	return c.fill(o)
}

// fill starts as many messages as the window has room for.
func (c *carrier) fill(o *outbox) error {
	for o.waiting.len() > 0 && o.window.hasRoom(&c.buffers) {
		kept := o.waiting.first().short
		last, err := c.startMessage(o, o.waiting.first())
		if err != nil {
			return err
		}
		c.pool.Put(kept)
		if last {
			o.waiting.pop()
		}
	}
	return nil
}

// startMessage starts the next message of a frame, and reports whether that is its last.
func (c *carrier) startMessage(o *outbox, d *departure) (last bool, err error) {
	var m message[func()]
	tag := fragmentTag
	if d.opened {
		m.buffer, err = c.packFragment(d)
	} else {
		tag = firstTag
		m.buffer, err = c.packFirst(d)
	}
	if err != nil {
		return false, err
	}
	if m.request, err = c.world.Isend(m.buffer, o.to, tag); err != nil {
		return false, err
	}
	if last = len(d.rest) == 0; last {
		m.of = d.done
	}
	o.window.add(m)
	if !o.listed {
		o.listed = true
		c.sending.push(o)
	}
	return last, nil
}

// packFirst copies the first message of a frame. If the body faults, it has changed nothing.
func (c *carrier) packFirst(d *departure) (buffer mpi.Buffer, err error) {
	if buffer, err = c.buffers.get(prefixBytes + len(d.short)); err != nil {
		return buffer, err
	}
	defer func() {
		if !d.opened {
			_ = c.buffers.put(buffer) // The fault is the error to report.
		}
	}()
	elem.Typed[prefix](buffer.Bytes())[0] = d.prefix
	copy(buffer.Bytes()[prefixBytes:], d.short)
	d.opened = true
	return buffer, nil
}

// packFragment copies the next fragment of a long body. If that faults, the fragments go all the same,
// marked as unreadable, since the receiver is waiting for them.
func (c *carrier) packFragment(d *departure) (buffer mpi.Buffer, err error) {
	data := nextFragment(&d.rest)
	if buffer, err = c.buffers.get(len(data) + 1); err != nil {
		return buffer, err
	}
	mark := &buffer.Bytes()[len(data)]
	if *mark = unreadable; d.faulted {
		return buffer, nil
	}
	defer func() {
		if fault := recover(); fault != nil {
			c.fault, d.faulted = fault, true
		}
	}()
	copy(buffer.Bytes(), data)
	*mark = intact
	return buffer, nil
}
