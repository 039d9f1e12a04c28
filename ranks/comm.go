package ranks

import (
	"context"

	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/comm/kind"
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
type Comm comm.Comm

// core returns the inside of c, which does its calls.
func (c *Comm) core() *comm.Comm { return (*comm.Comm)(c) }

// valid is core, but panics with a clear message if c is nil.
func (c *Comm) valid(method string) *comm.Comm { return c.core().Valid(method) }

// rank and size are Rank and Size for a Comm that is known to be valid.
func (c *Comm) rank() int { return c.core().Rank() }
func (c *Comm) size() int { return c.core().Size() }

// Rank returns the caller's rank in c, from 0. It is MPI_Comm_rank.
func (c *Comm) Rank() int { return c.valid("Rank").Rank() }

// Size returns the number of ranks in c. It is MPI_Comm_size.
func (c *Comm) Size() int { return c.valid("Size").Size() }

// Context returns a context that is derived from the run's, and is cancelled
// when the run fails or ends.
func (c *Comm) Context() context.Context { return c.valid("Context").Context() }

// Block returns the caller's share of n elements, as [topo.Block] cuts them.
func (c *Comm) Block(n int) (lo, hi int) {
	if n < 0 {
		defer c.enter(kind.Block, nil, 0, nil, comm.NoRoot).Leave()
		comm.Reject("%d elements", n)
	}
	return topo.Block(n, c.Size(), c.rank())
}

// Group returns c's ranks, as ranks of the whole team. It is MPI_Comm_group.
func (c *Comm) Group() topo.Group { return c.valid("Group").Members() }

// Grid returns c's grid. Unless c comes from [Comm.Cart] or [Comm.Along], or is
// a Dup of such, that is a line that does not wrap. It is MPI_Cart_get.
func (c *Comm) Grid() topo.Cart { return c.valid("Grid").Grid() }

// Coords returns the caller's coordinates in c's grid. It is MPI_Cart_coords.
func (c *Comm) Coords() []int {
	coords, _ := c.valid("Coords").Grid().Coords(c.rank()) // the rank is in the grid
	return coords
}

// Shift returns the ranks that the caller receives from and sends to when data
// moves disp steps along dim. Beyond an edge lies [topo.NoRank]. It is MPI_Cart_shift.
func (c *Comm) Shift(dim, disp int) (from, to int) {
	from, to, err := c.valid("Shift").Grid().Shift(c.rank(), dim, disp)
	if err != nil {
		defer c.enter(kind.Shift, nil, 0, nil, comm.NoRoot).Leave()
		comm.Reject("%w", err)
	}
	return from, to
}
