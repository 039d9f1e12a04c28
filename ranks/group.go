package ranks

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/topo"
)

// A group is what the ranks of a communicator share. It does not change, but for retired.
type group struct {
	ranks []*rank // nil, as its Comm is, for one in another process
	ids   []int   // their numbers in the team
	comms []*Comm
	grid  topo.Cart
	dims  int // of the grid
	mail  mail.Group
	loops *loopTable
	// retired says that the run has ended, and that its ranks may be serving another caller.
	retired atomic.Bool

	// These are worked out when a rank first asks.
	name    func() string
	members func() topo.Group
}

// worldContext keeps the whole team's messages and calls apart from all others'.
const worldContext = 0

// newContext returns one for another communicator. No other process draws the same.
func (t *Team) newContext() uint64 {
	n := t.contexts.Add(1)
	if j := t.joined; j != nil {
		return n*uint64(len(j.Starts)-1) + uint64(j.Process)
	}
	return n
}

// newGroup makes a communicator of the ranks with these numbers. origin is the call that does so,
// or "" for the whole team. Each rank makes its own part of the engine when it first needs it.
func (t *Team) newGroup(origin string, ids []int, grid topo.Cart, context uint64) *group {
	g := &group{ranks: make([]*rank, len(ids)), ids: ids, comms: make([]*Comm, len(ids)), grid: grid, dims: len(grid.Dims())}
	g.loops = new(loopTable)
	g.name = sync.OnceValue(func() string {
		if origin == "" {
			return "the team"
		}
		return fmt.Sprintf("communicator %d (%s of %s)", context, origin, words.Ranks(ids))
	})
	g.members = sync.OnceValue(func() topo.Group {
		members, _ := topo.NewGroup(ids...) // they are distinct
		return members
	})
	g.mail = mail.Group{Context: context, Boxes: make([]*mail.Box, len(ids)), Ranks: ids, Name: g.name}
	shared := engine.NewGroup(&t.life.Signal, sync.OnceValue(func() *schedule.Plan { return t.plan(g) }))
	for i, id := range ids {
		if r := t.rankOf(id); r != nil {
			g.ranks[i], g.mail.Boxes[i] = r, &r.box
			g.seat(new(Comm), i, shared.Add(&r.engine))
		}
	}
	shared.Partial = slices.Contains(g.ranks, nil)
	if shared.Partial {
		t.span(g)
	}
	return g
}

// span ties a group to its ranks in other processes. Those are numbered as they first come in it.
func (t *Team) span(g *group) {
	var processes []int
	holders, numbers := make([]int, len(g.ids)), map[int]int{}
	for rank, id := range g.ids {
		process := t.joined.Starts.ProcessOf(id)
		if _, met := numbers[process]; !met {
			numbers[process], processes = len(processes), append(processes, process)
		}
		holders[rank] = numbers[process]
	}
	spread := schedule.NewSpread(g.grid, holders, numbers[t.joined.Process], t.config.lengths)
	shared := t.joined.node.NewGroup(g.mail.Context, spread, processes)
	for _, rank := range spread.Own {
		r := g.ranks[rank]
		g.comms[rank].remote = shared.Add(&r.worker, &r.Waiter)
	}
}

// seat makes c a rank's handle to g.
func (g *group) seat(c *Comm, rank int, member *engine.Member) {
	r := g.ranks[rank]
	c.group, c.original, c.self, c.rank, c.engine = g, c, r, rank, member
	c.nextSlot = member.NextSlot()
	c.port, g.comms[rank] = mail.Port{Box: &r.box, Group: &g.mail, Source: rank}, c
}

// plan lays a group out on the CPUs that its ranks are meant to run on. Of one that spans
// processes, it lays out those in this one, as a line.
func (t *Team) plan(g *group) *schedule.Plan {
	own, grid := slices.DeleteFunc(slices.Clone(g.ranks), func(r *rank) bool { return r == nil }), g.grid
	if len(own) < len(g.ranks) {
		grid = line(len(own))
	}
	all := t.config.described
	if all == nil {
		all = t.life.Intended()
	}
	if all == nil {
		return schedule.NewPlan(grid, nil, schedule.MostPerL3(topo.Host().CPUs()), t.config.sizes)
	}
	cpus := make([]topo.CPU, len(own))
	for i, r := range own {
		cpus[i] = all[r.ID]
	}
	return schedule.NewPlan(grid, cpus, schedule.MostPerL3(cpus), t.config.sizes)
}

// diagnosed is a group as a diagnose.Communicator. Methods of group itself would
// join the API, since a Comm embeds it.
type diagnosed group

func (g *diagnosed) TeamRanks() []int { return g.ids }

func (g *diagnosed) Arrivals(member int) (rendezvous, started uint64) {
	return g.comms[member].engine.Arrivals()
}

// senders is a communicator's mail as a diagnose.Group.
type senders mail.Group

func (g *senders) TeamRanks() []int { return g.Ranks }

func line(n int) topo.Cart {
	grid, _ := topo.NewCart([]int{n}, nil) // n is a number of ranks
	return grid
}
