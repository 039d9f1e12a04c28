package cluster

import (
	"github.com/lockstep/lockstep/cluster/internal/mpi"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/process/wire"
)

// A carrier moves frames through an MPI.
//
// A frame starts with one MPI message: its head, its body's length, and the body if that is short.
// A long body follows under another tag, in fragments. Every message is copied through the MPI's
// own memory, of which a [window] for each process bounds the amount. So one fragment is copied while others travel.
type carrier struct {
	world   *mpi.World
	pool    *wire.Pool
	buffers buffers

	likely     listener // posted for the process that was last sent to
	probed     listener // posted for a process that MPI_Iprobe has named
	lastSentTo int
	streak     int // frames that likely has received in a row

	outboxes []*outbox // by process, and nil until needed
	inboxes  []*inbox  // by process, and nil until needed
	// The outboxes and inboxes that are not empty are served round-robin. So a poll costs the same
	// however many there are, and a slow process holds up no other.
	sending   queue[*outbox]
	receiving queue[*inbox]

	finished  queue[func()] // the done callbacks of frames that have been sent
	fault     any           // the panic of a long body that could not be read
	postponed int           // polls in a row that have not advanced the sends
	idlePolls int           // since the buffers were last trimmed
}

const (
	firstTag = iota
	fragmentTag
)

// A prefix is the start of a frame's first message.
type prefix struct {
	wire.Head
	length int64
}

var prefixBytes = elem.Size[prefix]()

// A fragment is up to fragmentBytes of a body, and then a status byte that says whether they could be read.
// Over TCP, MPICH takes a fifth longer with messages of 256 KiB or more.
const fragmentBytes = 250 << 10

// The values of a fragment's status byte.
const (
	unreadable byte = iota
	intact
)

// nextFragment cuts the data of one fragment off the start of *rest.
func nextFragment(rest *[]byte) (data []byte) {
	n := min(len(*rest), fragmentBytes)
	data, *rest = (*rest)[:n], (*rest)[n:]
	return data
}

func (c *carrier) Open(pool *wire.Pool) (process, processes int, err error) {
	if c.world, err = mpi.Join(); err != nil {
		return 0, 0, err
	}
	c.pool, c.buffers.world, c.lastSentTo = pool, c.world, nobody
	c.outboxes, c.inboxes = make([]*outbox, c.world.Size()), make([]*inbox, c.world.Size())
	for _, l := range []*listener{&c.likely, &c.probed} {
		l.from = nobody
		if l.buffer, err = c.world.Alloc(int32(prefixBytes + wire.Short)); err != nil {
			return 0, 0, err
		}
	}
	return c.world.Rank(), c.world.Size(), nil
}

const (
	// A poll that finds a frame returns it at once, but after mostPostponed in a row it advances the sends.
	mostPostponed = 16
	// Reading the clock would slow a poll, so only one idle poll in pollsPerTrim does.
	pollsPerTrim = 16
)

// Poll panics if the copy of a long body has faulted, as if Poll had made that copy. The carrier goes on working.
func (c *carrier) Poll(f *wire.Frame) (bool, error) {
	if fault := c.fault; fault != nil {
		c.fault = nil
		panic(fault)
	}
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

func (c *carrier) Moving() bool {
	return !c.Flushed() || c.receiving.len() > 0 || c.probed.from != nobody
}

func (c *carrier) Close() error {
	for _, l := range []*listener{&c.likely, &c.probed} {
		if err := l.close(c.world); err != nil {
			return err
		}
	}
	if err := c.buffers.freeSpare(); err != nil {
		return err
	}
	return c.world.Finalize()
}
