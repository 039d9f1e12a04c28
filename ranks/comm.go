package ranks

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/internal/abort"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/sliced"
	"github.com/lockstep/lockstep/internal/wait"
	"github.com/lockstep/lockstep/internal/words"
	"github.com/lockstep/lockstep/topo"
)

// A Comm is one rank's handle to a communicator: an ordered set of ranks that
// make collective calls together, and whose messages match no other's. It lasts as
// long as its team, and is collected when no rank holds it. It is MPI_Comm.
//
// Only that rank may use it, only during a run, and only by its pointer. A rank
// makes one call at a time, over all its Comms. Another goroutine, such as an
// iterator from iter.Pull, may make it while the rank's own makes none.
type Comm struct {
	_ elem.Pad
	*group
	_        noCopy
	original *Comm // which a copy can tell from itself
	self     *rank
	guard    abort.Guard // held while the rank is in its peers' buffers, or they in its
	rank     int
	meet     meet.Member
	began    uint64 // meet.Seq at the start of the latest collective

	job      sliced.Job
	sides    []int // see neighbours
	ends     []int // see shareEnds
	halo     haloPlan
	proposal proposal
	// describeProposal gives the arguments of the latest such call, or is nil.
	describeProposal func() string
	_                elem.Pad
}

// A group is what the ranks of a communicator share. It does not change.
type group struct {
	ranks   []*rank
	comms   []*Comm
	grid    topo.Cart
	mail    mail.Group
	origin  string // the call that made it, or "" for the whole team
	members func() topo.Group
	plan    func() *sliced.Plan

	// staged is the most bytes that travel through the slots at every stage.
	staged int
	// linear says that the grid's tree is that of a line.
	linear bool
}

func (t *Team) newGroup(origin string, ranks []*rank, grid topo.Cart) *group {
	butterfly := grid.Butterfly()
	g := &group{
		ranks: ranks, comms: make([]*Comm, len(ranks)), grid: grid, origin: origin,
		// Each stage moves the whole vector, which the sliced path does only twice.
		staged: 2 * t.small / (1 + max(1, butterfly.Stages())),
		linear: !slices.ContainsFunc(grid.Dims()[min(1, len(grid.Dims())):], func(d int) bool { return d&(d-1) != 0 }),
	}
	g.mail = mail.Group{Context: t.contexts.Add(1) - 1, Boxes: make([]*mail.Box, len(ranks)), Name: g.name}
	g.members = sync.OnceValue(func() topo.Group { return must(topo.NewGroup(teamRanks(&g.mail)...)) })
	g.plan = sync.OnceValue(func() *sliced.Plan { return sliced.NewPlan(grid, t.cpusOf(ranks)) })
	waiters := make([]*wait.Waiter, len(ranks))
	for i, r := range ranks {
		waiters[i], g.mail.Boxes[i] = &r.Waiter, &r.box
	}
	table := meet.NewTable(butterfly, waiters)
	scope := t.life.Signal.NewScope()
	for i, r := range ranks {
		c := &Comm{group: g, self: r, rank: i, meet: table.Member(i)}
		c.original, g.comms[i] = c, c
		scope.Attach(&c.guard)
	}
	return g
}

// cpusOf returns where these ranks are meant to run, or nil if anywhere.
func (t *Team) cpusOf(ranks []*rank) (cpus []topo.CPU) {
	all := t.life.Intended()
	if t.described != nil {
		all = t.described
	}
	for i := 0; all != nil && i < len(ranks); i++ {
		cpus = append(cpus, all[ranks[i].ID])
	}
	return cpus
}

func (g *group) name() string {
	if g.origin == "" {
		return "the team"
	}
	return fmt.Sprintf("communicator %d (%s of %s)", g.mail.Context, g.origin, words.Ranks(teamRanks(&g.mail)))
}

func line(n int) topo.Cart { return must(topo.NewCart([]int{n}, nil)) }

// must is for calls into topo whose arguments are already known to be good.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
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
func (c *Comm) Context() context.Context { return c.valid("Context").self.team.life.Context() }

// Block returns the caller's share of n elements, as [topo.Block] cuts them.
func (c *Comm) Block(n int) (lo, hi int) {
	if n < 0 {
		defer c.enter(callBlock, nil, 0, nil, everyone).leave()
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
func (c *Comm) Coords() []int { return must(c.valid("Coords").grid.Coords(c.rank)) }

// Shift returns the ranks that the caller receives from and sends to when data
// moves disp steps along dim. Beyond an edge lies [topo.NoRank]. It is MPI_Cart_shift.
func (c *Comm) Shift(dim, disp int) (from, to int) {
	from, to, err := c.valid("Shift").grid.Shift(c.rank, dim, disp)
	if err != nil {
		defer c.enter(callShift, nil, 0, nil, everyone).leave()
		reject("%w", err)
	}
	return from, to
}

// Barrier returns once every rank has called it. It orders every rank's earlier
// writes before every rank's later reads. It is MPI_Barrier.
func (c *Comm) Barrier() {
	defer c.enter(callBarrier, nil, 0, nil, everyone).leave()
	c.meet.Sync()
	c.self.finish()
}
