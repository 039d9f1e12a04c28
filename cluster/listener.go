package cluster

import (
	"github.com/lockstep/lockstep/cluster/internal/mpi"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/process/wire"
)

// This file takes in the first messages of frames.
//
// A message that finds its receive posted arrives a fifth sooner than one that is probed for.
// The process that was last sent to is the likeliest to send next, so a receive is posted
// for it. All others are probed for. No two receives are ever for one process, which keeps the order.

// A listener is the receive of one first message.
type listener struct {
	buffer  mpi.Buffer
	from    int // or nobody, while it is not posted
	request mpi.Request
}

const nobody = -1

func newListener(w *mpi.World) (listener, error) {
	buffer, err := w.Alloc(int32(prefixBytes + wire.Short))
	return listener{buffer: buffer, from: nobody}, err
}

func (l *listener) close(w *mpi.World) error {
	if l.from != nobody {
		if err := w.Cancel(l.request); err != nil {
			return err
		}
	}
	return w.Free(l.buffer)
}

const (
	// eagerLooks is how often a poll looks for the likeliest frame. Each is about a system call.
	eagerLooks = 6
	// After so many of those in a row, the others have a turn.
	longestStreak = 64
)

// listen fills f with a frame whose first message has come. A long body is still to be received.
func (c *carrier) listen(f *wire.Frame) (found bool, err error) {
	if c.streak == longestStreak {
		if found, err = c.listenToOthers(f); found || err != nil {
			return found, err
		}
	}
	if c.likely.from == nobody && c.lastSentTo != c.probed.from {
		if err := c.post(&c.likely, c.lastSentTo); err != nil {
			return false, err
		}
	}
	for i := 0; i < eagerLooks && c.likely.from != nobody; i++ {
		if found, err = c.hear(&c.likely, f); found || err != nil {
			c.streak++
			return found, err
		}
		if c.likely.from != c.lastSentTo {
			break
		}
	}
	return c.listenToOthers(f)
}

func (c *carrier) listenToOthers(f *wire.Frame) (found bool, err error) {
	c.streak = 0
	if c.probed.from == nobody {
		from, found, err := c.world.Probe(openingTag)
		if !found || err != nil || from == c.likely.from {
			return false, err
		}
		if err := c.post(&c.probed, from); err != nil {
			return false, err
		}
	}
	return c.hear(&c.probed, f)
}

func (c *carrier) post(l *listener, from int) (err error) {
	if from != nobody {
		l.request, err = c.world.Irecv(l.buffer, from, openingTag)
		l.from = from
	}
	return err
}

// hear reports whether a listener's message has come, and if so fills f from it.
func (c *carrier) hear(l *listener, f *wire.Frame) (found bool, err error) {
	if done, err := c.world.Test(l.request); !done || err != nil {
		return false, err
	}
	opening := l.buffer.Bytes()
	p := &elem.Typed[prefix](opening)[0]
	*f, l.from = wire.Frame{From: l.from, Head: p.Head}, nobody
	if p.Version == wire.Version { // the rest of another version's means nothing
		f.Body = c.pool.Get(int(p.length))
	}
	if len(f.Body) <= wire.Short {
		copy(f.Body, opening[prefixBytes:])
	}
	return true, nil
}
