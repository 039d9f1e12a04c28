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
// A long body follows under another tag, in as many messages as its length needs.
type carrier struct {
	world *mpi.World
	pool  *wire.Pool

	likely, probed listener
	lastSentTo     int
	streak         int // frames that likely has had in a row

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
	first   mpi.Request
	opening []byte // that one's, from the pool, or nil once it is done
	body    []mpi.Request
	done    func()
}

// An arrival is a frame, and the receives of its body that are not yet done.
type arrival struct {
	wire.Frame
	requests []mpi.Request
}

func (c *carrier) Open(pool *wire.Pool) (process, processes int, err error) {
	c.pool, c.likely, c.probed, c.lastSentTo = pool, newListener(), newListener(), nobody
	if c.world, err = mpi.Join(); err != nil {
		return 0, 0, err
	}
	return c.world.Rank(), c.world.Size(), nil
}

func (c *carrier) Send(to int, head *wire.Head, body []byte, done func()) error {
	c.lastSentTo = to
	s, carried := send{done: done}, body
	if len(body) > wire.Short {
		carried = nil
	}
	s.opening = c.pool.Get(prefixBytes + len(carried))
	elem.Typed[prefix](s.opening)[0] = prefix{*head, int64(len(body))}
	copy(s.opening[prefixBytes:], carried)
	var err error
	if s.first, err = c.world.Isend(s.opening, to, openingTag); err != nil {
		return err
	}
	s.body, err = c.inMessages(body[len(carried):], to, c.world.Isend)
	c.sends = append(c.sends, s)
	return err
}

// inMessages starts to send or to receive a long body.
func (c *carrier) inMessages(body []byte, peer int, start func([]byte, int, int) (mpi.Request, error)) (requests []mpi.Request, _ error) {
	for part := range slices.Chunk(body, c.world.BestBytes()) {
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
	found, err := c.take(f)
	if err == nil && (!found || len(c.sends) > fewSends) { // so a frame that is at hand waits for nothing else
		err = c.endSends()
	}
	return found, err
}

// fewSends is how many may be done and not yet looked at.
const fewSends = 16

// take fills f with the next frame that is whole.
func (c *carrier) take(f *wire.Frame) (bool, error) {
	if found, err := c.endArrival(f); found || err != nil {
		return found, err
	}
	found, err := c.listen(f)
	if !found || err != nil {
		return false, err
	}
	a := arrival{Frame: *f}
	if len(f.Body) > wire.Short {
		a.requests, err = c.inMessages(f.Body, f.From, c.world.Irecv)
	} else if len(c.arrivals) == 0 {
		return true, nil
	}
	c.arrivals = append(c.arrivals, a)
	return false, err
}

// endSends looks at the sends in turn, until it finds one that is not done. So a poll costs
// the same however many are under way, and one that is slow holds up no other.
func (c *carrier) endSends() error {
	for len(c.sends) > 0 {
		c.turn %= len(c.sends)
		s, last := &c.sends[c.turn], len(c.sends)-1
		if done, err := c.advance(s); !done {
			c.turn++
			return err
		}
		if s.done != nil {
			s.done()
		}
		*s, c.sends[last] = c.sends[last], send{}
		c.sends = c.sends[:last]
	}
	return nil
}

// advance reports whether a send is done.
func (c *carrier) advance(s *send) (done bool, err error) {
	if s.opening != nil {
		if done, err := c.world.Test(s.first); !done || err != nil {
			return false, err
		}
		c.pool.Put(s.opening)
		s.opening = nil
	}
	s.body, err = c.pending(s.body)
	return len(s.body) == 0, err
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

func (c *carrier) Flushed() bool { return len(c.sends) == 0 }

func (c *carrier) Moving() bool { return len(c.sends)+len(c.arrivals) > 0 || c.probed.from != nobody }

func (c *carrier) Close() error {
	if c.likely.from != nobody {
		if err := c.world.Cancel(c.likely.request); err != nil {
			return err
		}
	}
	return c.world.Finalize()
}
