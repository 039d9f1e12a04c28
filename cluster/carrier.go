package cluster

import (
	"github.com/lockstep/lockstep/cluster/internal/mpi"
	"github.com/lockstep/lockstep/internal/process/wire"
)

// A carrier moves frames through an MPI.
//
// A frame is one MPI message, in the MPI's own memory: its head, its body's length, and the body. A long body
// is filled and read where it lies, as a [wire.Buffer]. Others are copied.
type carrier struct {
	world   *mpi.World
	pool    *wire.Pool
	buffers buffers

	likely     []*inbox // those whose first receive was posted before any message came
	lastSentTo int
	streak     int // polls since the last probe

	outboxes []*outbox // by process, and nil until needed
	inboxes  []*inbox  // by process, and nil until needed
	// The outboxes and inboxes that are not empty are served round-robin. So a poll costs the same
	// however many there are, and a slow process holds up no other.
	sending   queue[*outbox]
	receiving queue[*inbox]

	finished  queue[func()] // the done callbacks of frames that have been sent
	postponed int           // polls in a row that have not advanced the sends
	idlePolls int           // since the buffers were last trimmed
}

const (
	frameTag = 0
	nobody   = -1
)

func (c *carrier) Open(pool *wire.Pool) (process, processes int, err error) {
	if c.world, err = mpi.Join(); err != nil {
		return 0, 0, err
	}
	c.pool, c.buffers.carrier, c.lastSentTo = pool, c, nobody
	c.outboxes, c.inboxes = make([]*outbox, c.world.Size()), make([]*inbox, c.world.Size())
	return c.world.Rank(), c.world.Size(), nil
}

func (c *carrier) NewBuffer(n int) (wire.Buffer, error) {
	if c.buffers.crowded() {
		return nil, nil //nolint:nilnil // the interface says so
	}
	b, err := c.buffers.get(headRoom + n)
	if err != nil {
		return nil, err
	}
	return b, nil
}

const (
	// A poll that finds a frame returns it at once, but after mostPostponed in a row it advances the sends.
	mostPostponed = 16
	// Reading the clock would slow a poll, so only one idle poll in pollsPerTrim does.
	pollsPerTrim = 16
)

func (c *carrier) Poll(f *wire.Frame) (bool, error) {
	found, err := c.take(f)
	if c.postponed++; err != nil || found && c.postponed < mostPostponed {
		return found, err
	}
	c.postponed = 0
	if err := c.advanceSends(); err != nil || found {
		return found, err
	}
	if c.idlePolls++; c.idlePolls < pollsPerTrim {
		return false, nil
	}
	c.idlePolls = 0
	return false, c.buffers.trim()
}

func (c *carrier) Flushed() bool { return c.sending.len()+c.finished.len() == 0 }

func (c *carrier) Moving() bool { return !c.Flushed() || c.receiving.len() > 0 }

func (c *carrier) Close() error {
	for _, in := range c.likely {
		posted := in.pop()
		if err := c.world.Cancel(&posted.request); err != nil {
			return err
		}
		posted.buffer.Release()
	}
	if err := c.buffers.freeSpare(0); err != nil {
		return err
	}
	return c.world.Finalize()
}
