package cluster

import (
	"github.com/lockstep/lockstep/cluster/internal/mpi"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/process/wire"
)

// This file receives the first messages of frames.
//
// A message that finds its receive posted arrives a fifth sooner than one that is probed for.
// The process that was last sent to is the likeliest to send next, so a receive is posted
// for it. All others are probed for. No two receives are ever for one process, which keeps the order.

// A listener is a reusable receive for the first message of a frame.
type listener struct {
	buffer  mpi.Buffer
	from    int // or nobody, while it is not posted
	request mpi.Request
}

const nobody = -1

func (l *listener) close(w *mpi.World) error {
	if l.from != nobody {
		if err := w.Cancel(&l.request); err != nil {
			return err
		}
	}
	return w.Free(l.buffer)
}

const (
	// likelyTests is how often a poll tests the likely listener. Each test costs about a system call.
	likelyTests = 6
	// After longestStreak frames in a row from the likely listener, the other processes are probed first.
	longestStreak = 64
)

// listen fills f with a frame whose first message has come. A long body is still to be received.
func (c *carrier) listen(f *wire.Frame) (found bool, err error) {
	if c.streak == longestStreak {
		if found, err = c.probeOthers(f); found || err != nil {
			return found, err
		}
	}
	if c.likely.from == nobody && c.lastSentTo != c.probed.from {
		if err := c.post(&c.likely, c.lastSentTo); err != nil {
			return false, err
		}
	}
	for i := 0; i < likelyTests && c.likely.from != nobody; i++ {
		if found, err = c.test(&c.likely, f); found || err != nil {
			c.streak++
			return found, err
		}
		if c.likely.from != c.lastSentTo {
			break
		}
	}
	return c.probeOthers(f)
}

func (c *carrier) probeOthers(f *wire.Frame) (found bool, err error) {
	c.streak = 0
	if c.probed.from == nobody {
		from, found, err := c.world.Probe(firstTag)
		if !found || err != nil || from == c.likely.from {
			return false, err
		}
		if err := c.post(&c.probed, from); err != nil {
			return false, err
		}
	}
	return c.test(&c.probed, f)
}

func (c *carrier) post(l *listener, from int) (err error) {
	if from != nobody {
		l.request, err = c.world.Irecv(l.buffer, from, firstTag)
		l.from = from
	}
	return err
}

// test reports whether a listener's message has come, and if so fills f from it.
func (c *carrier) test(l *listener, f *wire.Frame) (found bool, err error) {
	if done, err := c.world.Test(&l.request); !done || err != nil {
		return false, err
	}
	first := l.buffer.Bytes()
	p := &elem.Typed[prefix](first)[0]
	*f, l.from = wire.Frame{From: l.from, Head: p.Head}, nobody
	if p.Version == wire.Version { // another version may lay out the rest of the prefix otherwise
		f.Body = c.pool.Get(int(p.length))
	}
	if len(f.Body) <= wire.Short {
		copy(f.Body, first[prefixBytes:])
	}
	return true, nil
}
