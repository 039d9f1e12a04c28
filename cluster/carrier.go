package cluster

import (
	"github.com/lockstep/lockstep/cluster/internal/mpi"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/process/wire"
)

// A carrier moves frames through an MPI.
//
// A frame opens with one message: its head, its body's length, and the body if that is short.
// A long body follows under another tag, in pieces. Every message is copied through the MPI's
// own memory, of which a [window] for each process bounds the amount. So one piece is copied while others travel.
type carrier struct {
	world   *mpi.World
	pool    *wire.Pool
	buffers buffers

	likely, probed listener
	lastSentTo     int
	streak         int // frames that likely has had in a row

	// These are by process, and nil until they are needed.
	outboxes []*outbox
	inboxes  []*inbox
	// These hold the ones that are not empty, and give them turns. So a poll costs the same
	// however many there are, and one that is slow holds up no other.
	sending   queue[*outbox]
	receiving queue[*inbox]

	finished  queue[func()] // the done of frames that have gone
	fault     any           // the panic of a long body that could not be read
	postponed int           // polls in a row that have left the sends alone
	idlePolls int           // since the buffers were last trimmed
}

const (
	openingTag = iota
	pieceTag
)

// A prefix is the start of a frame's first message.
type prefix struct {
	wire.Head
	length int64
}

var prefixBytes = elem.Size[prefix]()

// A piece is up to so many bytes of a body, and then one that says whether they could be read.
// Over TCP, MPICH takes a fifth longer with messages of 256 KiB or more.
const pieceBytes = 250 << 10

const (
	unreadable byte = iota
	intact
)

// nextPiece cuts the data of one piece off the start of *rest.
func nextPiece(rest *[]byte) (data []byte) {
	n := min(len(*rest), pieceBytes)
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
		if *l, err = newListener(c.world); err != nil {
			return 0, 0, err
		}
	}
	return c.world.Rank(), c.world.Size(), nil
}

const (
	// A frame that is at hand waits for nothing else, but so many in a row give the sends a turn.
	mostPostponed = 16
	// Reading the clock would slow a poll, so only one idle poll in so many does.
	pollsPerTrim = 16
)

// Poll panics if a long body has faulted, as if it had copied that itself. The carrier goes on working.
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
