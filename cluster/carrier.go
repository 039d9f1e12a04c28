package cluster

import (
	"slices"

	"github.com/lockstep/lockstep/cluster/internal/mpi"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/wire"
)

// A carrier moves frames through an MPI.
//
// A frame opens with one message: its head, its body's length, and the body if that is short.
// Those are probed for, and received one at a time. A long body follows under another tag,
// in as many messages as its length needs.
type carrier struct {
	world *mpi.World
	pool  *wire.Pool

	// These are of the first message that is being received, if there is a request.
	opening   []byte
	from      int
	receiving []mpi.Request

	sends    []send
	arrivals []arrival // frames with long bodies, and those that came after one, in order
	turn     int       // which send to look at next
}

const (
	openingTag = iota
	bodyTag
)

// A prefix is the start of a frame's first message.
type prefix struct {
	wire.Head
	length int64
}

var prefixBytes = elem.Size[prefix]()

// A send is some messages that are under way.
type send struct {
	requests []mpi.Request
	opening  []byte // from the pool
	done     func()
}

// An arrival is a frame, and the receives of its body that are not yet done.
type arrival struct {
	wire.Frame
	requests []mpi.Request
}

func (c *carrier) Open(pool *wire.Pool) (process, processes int, err error) {
	c.pool, c.opening = pool, make([]byte, prefixBytes+wire.Short)
	if c.world, err = mpi.Join(); err != nil {
		return 0, 0, err
	}
	return c.world.Rank(), c.world.Size(), nil
}

func (c *carrier) Send(to int, head *wire.Head, body []byte, done func()) error {
	s, carried := send{done: done}, body
	if len(body) > wire.Short {
		carried = nil
	}
	s.opening = c.pool.Get(prefixBytes + len(carried))
	elem.Typed[prefix](s.opening)[0] = prefix{*head, int64(len(body))}
	copy(s.opening[prefixBytes:], carried)
	request, err := c.world.Isend(s.opening, to, openingTag)
	if err != nil {
		return err
	}
	s.requests, err = inMessages([]mpi.Request{request}, body[len(carried):], to, c.world.Isend)
	c.sends = append(c.sends, s)
	return err
}

// inMessages starts to send or to receive a long body, and appends the requests.
func inMessages(requests []mpi.Request, body []byte, peer int, start func([]byte, int, int) (mpi.Request, error)) ([]mpi.Request, error) {
	for part := range slices.Chunk(body, mpi.MaxBytes) {
		request, err := start(part, peer, bodyTag)
		if err != nil {
			return requests, err
		}
		requests = append(requests, request)
	}
	return requests, nil
}

// pending returns the requests from the first that is not done.
func (c *carrier) pending(requests []mpi.Request) ([]mpi.Request, error) {
	for len(requests) > 0 {
		done, err := c.world.Test(requests[0])
		if !done || err != nil {
			return requests, err
		}
		requests = requests[1:]
	}
	return requests, nil
}

func (c *carrier) Poll(f *wire.Frame) (bool, error) {
	if err := c.endSends(); err != nil {
		return false, err
	}
	if found, err := c.endArrival(f); found || err != nil {
		return found, err
	}
	found, err := c.listen(f)
	if !found || err != nil {
		return false, err
	}
	a := arrival{Frame: *f}
	if len(f.Body) > wire.Short {
		a.requests, err = inMessages(nil, f.Body, f.From, c.world.Irecv)
	} else if len(c.arrivals) == 0 {
		return true, nil
	}
	c.arrivals = append(c.arrivals, a)
	return false, err
}

// endSends looks at the sends in turn, until it finds one that is not done. So a poll costs
// the same however many are under way, and one that is slow holds up no other.
func (c *carrier) endSends() (err error) {
	for len(c.sends) > 0 {
		c.turn %= len(c.sends)
		s, last := &c.sends[c.turn], len(c.sends)-1
		if s.requests, err = c.pending(s.requests); len(s.requests) > 0 {
			c.turn++
			return err
		}
		c.pool.Put(s.opening)
		if s.done != nil {
			s.done()
		}
		*s, c.sends[last] = c.sends[last], send{}
		c.sends = c.sends[:last]
	}
	return nil
}

// endArrival fills f with the oldest arrival, if all of that has come.
func (c *carrier) endArrival(f *wire.Frame) (found bool, err error) {
	if len(c.arrivals) == 0 {
		return false, nil
	}
	a := &c.arrivals[0]
	if a.requests, err = c.pending(a.requests); len(a.requests) > 0 {
		return false, err
	}
	*f, *a = a.Frame, arrival{}
	c.arrivals = c.arrivals[1:]
	return true, nil
}

// listen fills f with a frame whose first message has come. A long body is still to be received.
func (c *carrier) listen(f *wire.Frame) (found bool, err error) {
	if len(c.receiving) == 0 {
		if c.from, found, err = c.world.Probe(openingTag); !found || err != nil {
			return false, err
		}
		request, err := c.world.Irecv(c.opening, c.from, openingTag)
		if err != nil {
			return false, err
		}
		c.receiving = append(c.receiving, request)
	}
	if rest, err := c.pending(c.receiving); len(rest) > 0 {
		return false, err
	}
	c.receiving = c.receiving[:0]
	p := &elem.Typed[prefix](c.opening)[0]
	*f = wire.Frame{From: c.from, Head: p.Head}
	if p.Version == wire.Version { // the rest of another version's means nothing
		f.Body = c.pool.Get(int(p.length))
	}
	if len(f.Body) <= wire.Short {
		copy(f.Body, c.opening[prefixBytes:])
	}
	return true, nil
}

func (c *carrier) Flushed() bool { return len(c.sends) == 0 }

func (c *carrier) Close() error { return c.world.Finalize() }
