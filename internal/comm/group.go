package comm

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
	ranks []*Rank // nil, as its Comm is, for one in another process
	ids   []int   // the ranks' numbers in the team
	comms []*Comm
	own   []int // the ranks in this process, of which the first is their leader
	spans bool  // some ranks are in other processes
	grid  topo.Cart
	dims  int // of the grid
	mail  mail.Group
	// retired says that the run has ended, and that its ranks may be serving another caller.
	retired atomic.Bool

	// name and members are worked out when a rank first asks.
	name    func() string
	members func() topo.Group
}

// worldContext keeps the whole team's messages and calls apart from all others'.
const worldContext = 0

// newContext returns the context of a new communicator. No other process draws the same number.
func (t *Team) newContext() uint64 {
	return t.contexts.Add(1)*uint64(t.place.Count) + uint64(t.place.Process)
}

// newGroup makes a communicator of the ranks with these numbers. origin is the call that makes it,
// or "" for the whole team. Each rank makes its own part of the engine when it first needs it.
func (t *Team) newGroup(origin string, ids []int, grid topo.Cart, context uint64) *group {
	g := &group{ranks: make([]*Rank, len(ids)), ids: ids, comms: make([]*Comm, len(ids)), grid: grid, dims: len(grid.Dims())}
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
			g.ranks[i], g.mail.Boxes[i], g.own = r, &r.box, append(g.own, i)
			g.bind(new(Comm), i, shared.Add(&r.engine))
		}
	}
	g.spans = len(g.own) < len(ids)
	shared.Partial = g.spans
	if g.spans {
		members := slices.DeleteFunc(slices.Clone(g.comms), func(c *Comm) bool { return c == nil })
		for i, backend := range t.place.Span(context, ids, grid, members) {
			members[i].backend = backend
		}
	}
	return g
}

// bind makes c a rank's handle to g.
func (g *group) bind(c *Comm, rank int, member *engine.Member) {
	r := g.ranks[rank]
	c.group, c.original, c.self, c.rank, c.engine, c.backend = g, c, r, rank, member, member
	if r.team.config.Row.LatePrefetch {
		c.nextSlot = member.NextSlot()
	}
	c.port, g.comms[rank] = mail.Port{Box: &r.box, Group: &g.mail, Source: rank}, c
}

// plan lays a group out on the CPUs that its ranks are meant to run on. Of one that spans
// processes, it lays out those in this one, as a line.
func (t *Team) plan(g *group) *schedule.Plan {
	grid := g.grid
	if g.spans {
		grid = line(len(g.own))
	}
	all := t.config.Described
	if all == nil {
		all = t.life.Intended()
	}
	if all == nil {
		return t.plans.Get(grid, nil, schedule.MostPerL3(topo.Host().CPUs()), t.config.Row)
	}
	cpus := make([]topo.CPU, len(g.own))
	for i, rank := range g.own {
		cpus[i] = all[g.ranks[rank].ID]
	}
	return t.plans.Get(grid, cpus, schedule.MostPerL3(cpus), t.config.Row)
}

// diagnosed is a group as a diagnose.Communicator. Methods of group itself would
// join the API, since ranks.Comm embeds it.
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
