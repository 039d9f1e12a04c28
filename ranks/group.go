package ranks

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/words"
	"github.com/lockstep/lockstep/topo"
)

// A group is what the ranks of a communicator share. It does not change, but for retired.
type group struct {
	ranks []*rank
	ids   []int // their numbers in the team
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

// newGroup makes a communicator. origin is the call that does so, or "" for the
// whole team. Each rank makes its own part of the engine when it first needs it.
func (t *Team) newGroup(origin string, ranks []*rank, grid topo.Cart) *group {
	g := &group{ranks: ranks, ids: make([]int, len(ranks)), comms: make([]*Comm, len(ranks)), grid: grid, dims: len(grid.Dims())}
	g.loops = new(loopTable)
	g.name = sync.OnceValue(func() string {
		if origin == "" {
			return "the team"
		}
		return fmt.Sprintf("communicator %d (%s of %s)", g.mail.Context, origin, words.Ranks(g.ids))
	})
	g.members = sync.OnceValue(func() topo.Group {
		members, _ := topo.NewGroup(g.ids...) // they are distinct
		return members
	})
	g.mail = mail.Group{Context: t.contexts.Add(1) - 1, Boxes: make([]*mail.Box, len(ranks)), Name: g.name}
	shared := engine.NewGroup(&t.life.Signal, sync.OnceValue(func() *schedule.Plan { return t.plan(g) }))
	for i, r := range ranks {
		g.ids[i], g.mail.Boxes[i] = r.ID, &r.box
		g.seat(new(Comm), i, shared.Add(&r.engine))
	}
	return g
}

// seat makes c a rank's handle to g.
func (g *group) seat(c *Comm, rank int, member *engine.Member) {
	r := g.ranks[rank]
	c.group, c.original, c.self, c.rank, c.engine = g, c, r, rank, member
	c.port, g.comms[rank] = mail.Port{Box: &r.box, Group: &g.mail, Source: rank}, c
}

// plan lays a group out on the CPUs that its ranks are meant to run on.
func (t *Team) plan(g *group) *schedule.Plan {
	all := t.described
	if all == nil {
		all = t.life.Intended()
	}
	if all == nil {
		return schedule.NewPlan(g.grid, nil, schedule.MostPerL3(topo.Host().CPUs()), t.sizes)
	}
	cpus := make([]topo.CPU, len(g.ids))
	for i, id := range g.ids {
		cpus[i] = all[id]
	}
	return schedule.NewPlan(g.grid, cpus, schedule.MostPerL3(cpus), t.sizes)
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

func (g *senders) TeamRanks() []int {
	ids := make([]int, len(g.Boxes))
	for i, box := range g.Boxes {
		ids[i] = box.Rank
	}
	return ids
}

func line(n int) topo.Cart {
	grid, _ := topo.NewCart([]int{n}, nil) // n is a number of ranks
	return grid
}
