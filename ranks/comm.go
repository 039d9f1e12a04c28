package ranks

import (
	"context"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/process/remote"
	"github.com/lockstep/lockstep/internal/team"
	"github.com/lockstep/lockstep/topo"
)

// A Comm is one rank's handle to a communicator: an ordered set of ranks that
// make collective calls together, and whose messages match no other's. It lasts as
// long as its team, and is collected when no rank holds it. It is MPI_Comm.
//
// Only that rank may use it, only during a run, and only by its pointer. A rank
// makes one call at a time, over all its Comms. Another goroutine, such as an
// iterator from iter.Pull, may make it while the rank's own makes none. The
// rank must not return before that call has, which is [ErrUnfinished].
type Comm struct {
	_ elem.Pad
	*group
	_        noCopy
	original *Comm // which a copy can tell from itself
	self     *rank
	rank     int
	began    uint64 // the engine's Seq at the start of the latest collective
	port     mail.Port
	engine   *engine.Member // which may outlive the Comm: see renewWorld
	nextSlot *uintptr       // see expectWord
	remote   *remote.Member // or nil, if all the ranks are in this process
	proposal proposal
	loop     loopMember
	loans    loans
	_        elem.Pad
}

// valid returns c, or panics with a clear message if there is none.
func (c *Comm) valid(method string) *Comm {
	if c == nil || c.self == nil {
		panic(nilComm(method))
	}
	return c
}

// Rank returns the caller's rank in c, from 0. It is MPI_Comm_rank.
func (c *Comm) Rank() int { return c.valid("Rank").rank }

// Size returns the number of ranks in c. It is MPI_Comm_size.
func (c *Comm) Size() int { return len(c.valid("Size").ranks) }

// Context returns a context that is derived from the run's, and is cancelled
// when the run fails or ends.
func (c *Comm) Context() context.Context {
	if c.valid("Context").retired.Load() {
		return team.EndedContext()
	}
	ctx := c.self.team.life.Context()
	if c.retired.Load() { // and so that may be another caller's
		return team.EndedContext()
	}
	return ctx
}

// Block returns the caller's share of n elements, as [topo.Block] cuts them.
func (c *Comm) Block(n int) (lo, hi int) {
	if n < 0 {
		defer c.enter(callBlock, nil, 0, nil, noRoot).leave()
		reject("%d elements", n)
	}
	return topo.Block(n, c.Size(), c.rank)
}

// Group returns c's ranks, as ranks of the whole team. It is MPI_Comm_group.
func (c *Comm) Group() topo.Group { return c.valid("Group").members() }

// Grid returns c's grid. Unless c comes from [Comm.Cart] or [Comm.Along], or is
// a Dup of such, that is a line that does not wrap. It is MPI_Cart_get.
func (c *Comm) Grid() topo.Cart { return c.valid("Grid").grid }

// Coords returns the caller's coordinates in c's grid. It is MPI_Cart_coords.
func (c *Comm) Coords() []int {
	coords, _ := c.valid("Coords").grid.Coords(c.rank) // the rank is in the grid
	return coords
}

// Shift returns the ranks that the caller receives from and sends to when data
// moves disp steps along dim. Beyond an edge lies [topo.NoRank]. It is MPI_Cart_shift.
func (c *Comm) Shift(dim, disp int) (from, to int) {
	from, to, err := c.valid("Shift").grid.Shift(c.rank, dim, disp)
	if err != nil {
		defer c.enter(callShift, nil, 0, nil, noRoot).leave()
		reject("%w", err)
	}
	return from, to
}
