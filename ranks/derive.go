package ranks

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/topo"
)

// Split returns a communicator of the ranks that pass the same color, ordered by
// key and then by their rank in c. A color is not negative, but for
// [topo.Undefined], which opts out and gets nil. It is MPI_Comm_split.
func (c *Comm) Split(color, key int) *Comm {
	defer c.propose(kind.Split, func() string { return fmt.Sprintf("color %d, key %d", color, key) }).Leave()
	if color < 0 && color != topo.Undefined {
		comm.Reject("color %d is negative", color)
	}
	return c.derive(comm.Proposal{Color: color, Key: key})
}

// Dup returns a communicator with c's ranks and grid, whose calls and messages
// never match c's. It is MPI_Comm_dup.
func (c *Comm) Dup() *Comm {
	defer c.propose(kind.Dup, nil).Leave()
	return c.derive(comm.Proposal{Grid: new(c.Grid())})
}

// Local returns a communicator of c's ranks in the caller's process, in their order in c. Unless
// package cluster has joined several processes, those are all of them. Every rank of c calls
// it. It is MPI_Comm_split_type with MPI_COMM_TYPE_SHARED, but by process and not by host.
func (c *Comm) Local() *Comm {
	defer c.propose(kind.Local, nil).Leave()
	return c.derive(comm.Proposal{Color: c.core().Leader()})
}

// Create returns a communicator of g's members, in g's order, or nil if the caller
// is not one. They are ranks of the whole team, and must all be in c. Every rank
// of c calls it, and a group's members must all pass that same group, so ranks
// may create disjoint communicators at once. It is MPI_Comm_create.
func (c *Comm) Create(g topo.Group) *Comm {
	defer c.propose(kind.Create, func() string { return describeGroup(g) }).Leave()
	p := comm.Proposal{Color: topo.Undefined, Key: g.Rank(c.core().Self().Number()), Members: g}
	if g.Size() > 0 {
		first, _ := g.Translate([]int{0}, c.Group())
		p.First = first[0]
	}
	// Only one rank looks through a group, or ranks that share one would take quadratic time.
	if p.Key == 0 || p.First == topo.Undefined {
		c.core().NeedMembers(g)
	}
	if p.Key != topo.Undefined {
		p.Color = p.First
	}
	return c.derive(p)
}

// describeGroup spells out only a short group, since every rank may have to.
func describeGroup(g topo.Group) string {
	if g.Size() > 64 {
		return "a group of " + words.Plural(g.Size(), "rank")
	}
	return words.Ranks(g.Members())
}

// Cart returns a communicator of c's first g.Size() ranks, laid out as g. The
// rest get nil. It is MPI_Cart_create without reordering.
func (c *Comm) Cart(g topo.Cart) *Comm {
	defer c.propose(kind.Cart, g.String).Leave()
	if g.Size() > c.size() {
		comm.Reject("a grid of %d is larger than the communicator's %s", g.Size(), words.Plural(c.size(), "rank"))
	}
	p := comm.Proposal{Grid: &g, Agreed: g.String()}
	if c.rank() >= g.Size() {
		p.Color = topo.Undefined
	}
	return c.derive(p)
}

// Along returns the subgrid through the caller in which only these dimensions
// vary, in the grid's own order and with their periodicity. On a 2-D grid,
// Along(1) is the caller's row and Along(0) its column. It is MPI_Cart_sub.
func (c *Comm) Along(dims ...int) *Comm {
	dims = slices.Sorted(slices.Values(dims))
	defer c.propose(kind.Along, func() string { return fmt.Sprint(dims) }).Leave()
	sizes, periodic, coords := c.Grid().Dims(), c.Grid().Periodic(), c.Coords()
	var keptSizes []int
	var keptPeriodic []bool
	for i, dim := range dims {
		if dim < 0 || dim >= len(sizes) || i > 0 && dim == dims[i-1] {
			comm.Reject("%w: dimension %d is repeated, or outside [0, %d)", topo.ErrDims, dim, len(sizes))
		}
		keptSizes, keptPeriodic, coords[dim] = append(keptSizes, sizes[dim]), append(keptPeriodic, periodic[dim]), 0
	}
	grid, _ := topo.NewCart(keptSizes, keptPeriodic) // both are parts of a good grid
	corner, _ := c.Grid().Rank(coords...)
	return c.derive(comm.Proposal{Color: corner, Grid: &grid, Agreed: fmt.Sprint(dims)})
}

func (c *Comm) propose(k kind.Kind, describe func() string) *comm.Rank {
	r := c.enter(k, nil, 0, nil, comm.NoRoot)
	r.Call.Args = describe
	return r
}

// derive makes a communicator of each color, and finishes the call.
func (c *Comm) derive(p comm.Proposal) *Comm { return (*Comm)(c.core().Derive(p)) }
