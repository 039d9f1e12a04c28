package ranks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/topo"
)

// A proposal is what one rank asks of a call that makes communicators. Rank 0
// reads them all, and answers them, between the call's two rendezvous.
type proposal struct {
	color, key int
	grid       *topo.Cart // or nil for a line
	members    topo.Group // for Create
	// agreed is what must be the same on every rank, if anything.
	agreed string

	first int // the rank of the group's first member

	answer *Comm
	// disputed says that there is none, because ranks passed unlike groups, and
	// suspect that this rank's is the one that rank 0 stopped at.
	disputed, suspect bool
}

// Split returns a communicator of the ranks that pass the same color, ordered by
// key and then by their rank in c. A color is not negative, but for
// [topo.Undefined], which opts out and gets nil. It is MPI_Comm_split.
func (c *Comm) Split(color, key int) *Comm {
	defer c.propose(callSplit, func() string { return fmt.Sprintf("color %d, key %d", color, key) }).leave()
	if color < 0 && color != topo.Undefined {
		reject("color %d is negative", color)
	}
	return c.derive(proposal{color: color, key: key})
}

// Dup returns a communicator with c's ranks and grid, whose calls and messages
// never match c's. It is MPI_Comm_dup.
func (c *Comm) Dup() *Comm {
	defer c.propose(callDup, nil).leave()
	return c.derive(proposal{grid: &c.grid})
}

// Local returns a communicator of c's ranks in the caller's process, in their order in c. Unless
// package cluster has joined several processes, those are all of them. Every rank of c calls
// it. It is MPI_Comm_split_type with MPI_COMM_TYPE_SHARED, but by process and not by host.
func (c *Comm) Local() *Comm {
	defer c.propose(callLocal, nil).leave()
	return c.derive(proposal{color: c.self.team.joined.first()})
}

// Create returns a communicator of g's members, in g's order, or nil if the caller
// is not one. They are ranks of the whole team, and must all be in c. Every rank
// of c calls it, and a group's members must all pass that same group, so ranks
// may create disjoint communicators at once. It is MPI_Comm_create.
func (c *Comm) Create(g topo.Group) *Comm {
	defer c.propose(callCreate, func() string { return describeGroup(g) }).leave()
	p := proposal{color: topo.Undefined, key: g.Rank(c.self.number), members: g}
	if g.Size() > 0 {
		first, _ := g.Translate([]int{0}, c.members())
		p.first = first[0]
	}
	// Only one rank looks through a group, or ranks that share one would take quadratic time.
	if p.key == 0 || p.first == topo.Undefined {
		c.needMembers(g)
	}
	if p.key != topo.Undefined {
		p.color = p.first
	}
	return c.derive(p)
}

func (c *Comm) needMembers(g topo.Group) { // steps: check
	if strangers := g.Difference(c.members()); strangers.Size() > 0 {
		reject("the communicator lacks %s", words.Ranks(strangers.Members()))
	}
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
	defer c.propose(callCart, g.String).leave()
	if g.Size() > len(c.ranks) {
		reject("a grid of %d is larger than the communicator's %s", g.Size(), words.Plural(len(c.ranks), "rank"))
	}
	p := proposal{grid: &g, agreed: g.String()}
	if c.rank >= g.Size() {
		p.color = topo.Undefined
	}
	return c.derive(p)
}

// Along returns the subgrid through the caller in which only these dimensions
// vary, in the grid's own order and with their periodicity. On a 2-D grid,
// Along(1) is the caller's row and Along(0) its column. It is MPI_Cart_sub.
func (c *Comm) Along(dims ...int) *Comm {
	dims = slices.Sorted(slices.Values(dims))
	defer c.propose(callAlong, func() string { return fmt.Sprint(dims) }).leave()
	sizes, periodic, coords := c.grid.Dims(), c.grid.Periodic(), c.Coords()
	var keptSizes []int
	var keptPeriodic []bool
	for i, dim := range dims {
		if dim < 0 || dim >= len(sizes) || i > 0 && dim == dims[i-1] {
			reject("%w: dimension %d is repeated, or outside [0, %d)", topo.ErrDims, dim, len(sizes))
		}
		keptSizes, keptPeriodic, coords[dim] = append(keptSizes, sizes[dim]), append(keptPeriodic, periodic[dim]), 0
	}
	grid, _ := topo.NewCart(keptSizes, keptPeriodic) // both are parts of a good grid
	corner, _ := c.grid.Rank(coords...)
	return c.derive(proposal{color: corner, grid: &grid, agreed: fmt.Sprint(dims)})
}

func (c *Comm) propose(k kind, describe func() string) *rank {
	r := c.enter(k, nil, 0, nil, noRoot)
	r.call.proposal = describe
	return r
}

// derive makes a communicator of each color.
func (c *Comm) derive(p proposal) *Comm {
	c.proposal = p
	if c.spans() {
		c.agreeAcross()
	} else {
		c.agree()
	}
	p, c.proposal = c.proposal, proposal{}
	if p.disputed {
		if p.suspect { // a stranger is the better explanation
			c.needMembers(p.members)
		}
		c.sync()
		panic(engine.Disagreement("group"))
	}
	c.self.call.proposal = nil
	return finished(c.self, p.answer)
}

// agree leaves an answer in each rank's proposal.
func (c *Comm) agree() {
	c.engine.Sync()
	if c.rank == 0 && c.proposalsAgree() {
		c.answerProposals()
	}
	c.engine.Sync()
}

// proposalsAgree panics if the grids differ, and tells every rank if the groups do.
func (c *Comm) proposalsAgree() bool {
	for _, other := range c.comms {
		if other.proposal.agreed != c.proposal.agreed {
			panic(engine.Disagreement("grid"))
		}
	}
	suspect := slices.IndexFunc(c.comms, c.passesOddGroup)
	if suspect < 0 {
		return true
	}
	for rank, other := range c.comms {
		other.proposal.disputed, other.proposal.suspect = true, rank == suspect
	}
	return false
}

// passesOddGroup checks a rank's group against its first member's. For that member
// itself, it checks that the rest name it.
func (c *Comm) passesOddGroup(other *Comm) bool {
	p := &other.proposal
	switch {
	case p.members.Size() == 0:
		return false
	case other.rank != p.first:
		return p.members.Compare(c.comms[p.first].proposal.members) != topo.Identical
	}
	return slices.ContainsFunc(p.members.Members(), func(m int) bool { return c.comms[c.members().Rank(m)].proposal.color != p.first })
}

func (c *Comm) answerProposals() {
	var joining []int
	for rank, member := range c.comms {
		if member.proposal.color != topo.Undefined {
			joining = append(joining, rank)
		}
	}
	of := func(rank int) *proposal { return &c.comms[rank].proposal }
	slices.SortStableFunc(joining, func(a, b int) int {
		return cmp.Or(cmp.Compare(of(a).color, of(b).color), cmp.Compare(of(a).key, of(b).key))
	})
	for len(joining) > 0 {
		n := 1
		for n < len(joining) && of(joining[n]).color == of(joining[0]).color {
			n++
		}
		c.answer(joining[:n], c.self.team.newContext())
		joining = joining[n:]
	}
}

// answer makes a communicator of these ranks of c, and gives it to those in this process.
func (c *Comm) answer(joining []int, context uint64) {
	ids, grid := make([]int, len(joining)), line(len(joining))
	for i, rank := range joining {
		ids[i] = c.ids[rank]
		if member := c.comms[rank]; member != nil && member.proposal.grid != nil {
			grid = *member.proposal.grid
		}
	}
	for i, made := range c.self.team.newGroup(c.self.call.kind.String(), ids, grid, context).comms {
		if made != nil {
			c.comms[joining[i]].proposal.answer = made
		}
	}
}
