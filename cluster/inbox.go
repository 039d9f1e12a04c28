package cluster

import (
	"slices"

	"github.com/lockstep/lockstep/cluster/internal/mpi"
	"github.com/lockstep/lockstep/internal/process/wire"
)

// This file receives frames.
//
// A message that finds its receive posted arrives a fifth sooner than one that is probed for. The process
// that was last sent to is the likeliest to send next, so a receive of any length is posted for it. All other
// messages are probed for, and each gets its receive at once. So one that is stalled hides no other from the probe.

// An inbox has the receives that are posted for one process, in the order of its messages.
type inbox struct {
	queue[receive]
	from   int
	listed bool // whether it is in carrier.receiving
}

type receive struct {
	request mpi.Request
	buffer  *buffer
}

const (
	// likelyTests is how often a poll tests the receive for the process last sent to. Each test costs about a system call.
	likelyTests = 6
	// mostLikely is how many such receives may be posted. One stays until its process sends, and each poll tests it.
	mostLikely = 4
	// After longestStreak frames in a row without a probe, the next poll begins with one.
	longestStreak = 64
	// An inbox grows beyond deepInbox receives only while its first is incomplete, and then the sender's window
	// bounds it. Otherwise a process would be posted for at every poll, and served only at its turns.
	deepInbox = 4
)

// take fills f with a frame, if one has come.
func (c *carrier) take(f *wire.Frame) (found bool, err error) {
	if c.streak++; c.streak <= longestStreak {
		if found, err = c.takeLikely(f); found || err != nil {
			return found, err
		}
	}
	c.streak = 0
	if found, err = c.probe(f); found || err != nil || c.receiving.len() == 0 {
		return found, err
	}
	in := c.receiving.pop()
	if in.len() > 0 {
		found, err = c.test(in, f)
	}
	if in.listed = in.len() > 0; in.listed {
		c.receiving.push(in)
	}
	return found, err
}

func (c *carrier) takeLikely(f *wire.Frame) (found bool, err error) {
	if len(c.likely) < mostLikely && c.lastSentTo != nobody {
		if in := c.inboxOf(c.lastSentTo); in.len() == 0 && !in.listed {
			if err := c.post(in, headRoom+wire.Longest); err != nil {
				return false, err
			}
			c.likely = append(c.likely, in)
		}
	}
	for _, in := range c.likely { // the oldest first, since one that keeps receiving goes to the back
		tests := 1
		if in.from == c.lastSentTo && c.receiving.len() == 0 {
			tests = likelyTests
		}
		for range tests {
			if found, err = c.test(in, f); found || err != nil {
				return found, err
			}
		}
	}
	return false, nil
}

// probe posts a receive for a message that has none, if one has come. If its inbox is deep and
// has a complete message, it fills f from that instead.
func (c *carrier) probe(f *wire.Frame) (found bool, err error) {
	from, bytes, come, err := c.world.Probe(frameTag)
	if !come {
		return false, err
	}
	in := c.inboxOf(from)
	if in.len() >= deepInbox {
		if found, err = c.test(in, f); found || err != nil {
			return found, err
		}
	}
	if !in.listed {
		in.listed = true
		c.receiving.push(in)
	}
	return false, c.post(in, max(bytes, stepBytes))
}

func (c *carrier) inboxOf(from int) *inbox {
	if c.inboxes[from] == nil {
		c.inboxes[from] = &inbox{from: from}
	}
	return c.inboxes[from]
}

func (c *carrier) post(in *inbox, bytes int) error {
	b, err := c.buffers.get(bytes)
	if err != nil {
		return err
	}
	request, err := c.world.Irecv(b.memory, in.from, frameTag)
	if err == nil {
		in.push(receive{request, b})
	}
	return err
}

// test reports whether an inbox's first message has come, and if so fills f from it.
func (c *carrier) test(in *inbox, f *wire.Frame) (found bool, err error) {
	if done, err := c.world.Test(&in.first().request); !done || err != nil {
		return false, err
	}
	if i := slices.Index(c.likely, in); i >= 0 {
		c.likely = slices.Delete(c.likely, i, i+1)
	}
	b := in.pop().buffer
	*f = wire.Frame{From: in.from, Buffer: b}
	f.Body = getHead(&f.Head, b.memory.Bytes())
	if len(f.Body) <= wire.Brief || c.buffers.crowded() {
		c.pool.Detach(f)
	} else {
		b.memory = b.memory.Resize(headRoom + len(f.Body))
	}
	return true, nil
}
