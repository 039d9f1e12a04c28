package cluster

import "github.com/lockstep/lockstep/internal/process/wire"

// An inbox keeps one process's frames in order while a long body is being received. It holds
// that frame, and all that came after it.
type inbox struct {
	from     int
	arrivals queue[*arrival]
	unposted queue[*arrival] // the arrivals with fragments whose receives wait for room in the window
	window   window[*arrival]
}

// An arrival is a frame whose first message has come.
type arrival struct {
	wire.Frame
	rest    []byte // the end of a long body, for which no receive has been posted
	missing []byte // the end of a long body, which has not come
	faulted bool   // the sender could not read all of the body
}

// take fills f with a complete frame, if there is one. It keeps the order of each sender's frames.
func (c *carrier) take(f *wire.Frame) (bool, error) {
	if found, err := c.advanceReceives(f); found || err != nil {
		return found, err
	}
	found, err := c.listen(f)
	if !found || err != nil {
		return false, err
	}
	if c.inboxes[f.From] == nil {
		c.inboxes[f.From] = &inbox{from: f.From}
	}
	in, long := c.inboxes[f.From], len(f.Body) > wire.Short
	if in.arrivals.len() == 0 {
		if !long {
			return true, nil
		}
		c.receiving.push(in)
	}
	a := &arrival{Frame: *f}
	in.arrivals.push(a)
	if long {
		a.rest, a.missing = a.Body, a.Body
		in.unposted.push(a)
	}
	return false, c.postFragments(in)
}

// advanceReceives serves the next inbox, and fills f with its oldest frame if that is complete.
//
// If the sender could not read the body, the frame has none, so that no call uses a part of it.
func (c *carrier) advanceReceives(f *wire.Frame) (found bool, err error) {
	if c.receiving.len() == 0 {
		return false, nil
	}
	in := c.receiving.pop()
	if err := in.window.retire(&c.buffers, unpack); err != nil {
		return false, err
	}
	if found = len((*in.arrivals.first()).missing) == 0; found {
		a := in.arrivals.pop()
		if *f = a.Frame; a.faulted {
			c.pool.Put(f.Body)
			f.Body = nil
		}
	}
	if in.arrivals.len() > 0 {
		c.receiving.push(in)
	}
	return found, c.postFragments(in)
}

// unpack copies a received fragment into its frame's body.
func unpack(m message[*arrival]) {
	a := m.of
	n := copy(nextFragment(&a.missing), m.buffer.Bytes())
	a.faulted = a.faulted || m.buffer.Bytes()[n] != intact
}

// postFragments starts as many receives as the window has room for.
func (c *carrier) postFragments(in *inbox) (err error) {
	for in.unposted.len() > 0 && in.window.hasRoom(&c.buffers) {
		a := *in.unposted.first()
		m := message[*arrival]{of: a}
		if m.buffer, err = c.buffers.get(len(nextFragment(&a.rest)) + 1); err != nil {
			return err
		}
		if len(a.rest) == 0 {
			in.unposted.pop()
		}
		if m.request, err = c.world.Irecv(m.buffer, in.from, fragmentTag); err != nil {
			return err
		}
		in.window.add(m)
	}
	return nil
}
