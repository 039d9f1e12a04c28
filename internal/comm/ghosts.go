package comm

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/diagnose"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/ghost"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/mail"
)

// This file enters, awaits and describes the calls of package ghost. One that has to wait is recorded as a startedCall.

// Ghosts is one rank's plan, on its communicator.
type Ghosts struct {
	*ghost.Plan
	comm  *Comm
	epoch uint64 // the rank's, at its last call
}

// ghostsMade is what a rank keeps of the Ghosts that it has made on a communicator.
type ghostsMade struct {
	count   int
	joining *ghost.Plan // its neighbours read it, between two rendezvous of NewGhosts
}

// ghostKinds has the call of each verb.
var ghostKinds = [...]kind.Kind{ghost.Fill: kind.FillGhosts, ghost.StartFill: kind.IfillGhosts, ghost.Reduce: kind.ReduceGhosts}

// DrawGhostsNumber returns a number that the rank has not yet drawn on c. Ranks' draws may differ once a run has failed.
func (c *Comm) DrawGhostsNumber() int {
	c.ghosts.count++
	return c.ghosts.count
}

// NewGhosts ends the call of that name. Its arguments are those of [ghost.NewPlan].
func (c *Comm) NewGhosts(number, owned int, uses ghost.Uses, asked [][]int) *Ghosts {
	r := c.self
	plan := ghost.NewPlan(ghost.Rank{Port: c.port, Processes: r.team.place.Processes}, number, owned, uses, asked)
	c.ghosts.joining = plan
	c.backend.Sync()
	plan.Join(func(rank int) *ghost.Plan { return c.comms[rank].ghosts.joining })
	c.backend.Sync()
	c.ghosts.joining = nil
	return Finished(r, &Ghosts{plan, c, r.engine.Epoch})
}

// Enter is [Comm.Enter] for a call on g.
func (g *Ghosts) Enter(v ghost.Verb, t *elem.Type, op *kernel.Kernel) *Rank {
	if g == nil {
		panic(words.Errorf(ErrArgument, "%v at %s: the Ghosts is nil or zero; NewGhosts makes one", ghostKinds[v], diagnose.Caller()))
	}
	r := g.comm.Enter(ghostKinds[v], t, g.Used, op, NoRoot)
	r.Call.Tag = g.Number
	return r
}

// start begins the exchange of a call that has been entered and checked.
func (g *Ghosts) start(call *ghost.Call) *ghost.Exchange {
	r := g.comm.self
	r.signal.Check()
	g.comm.NeedPlain(call.Type)
	r.needSpareRecord()
	if g.epoch != r.engine.Epoch {
		g.epoch = r.engine.Epoch
		g.Reset()
	}
	return g.Plan.Start(call)
}

// Run does a blocking call, and finishes it.
func (g *Ghosts) Run(call *ghost.Call) {
	r := g.comm.self
	if x := g.start(call); x.Advance(true) {
		x.End()
	} else {
		request := r.recordExchange(x)
		r.awaited = append(r.awaited, request)
		r.await(false)
		r.dropAwaited()
		r.conclude(request.started)
	}
	r.end()
}

// Start starts a call, and finishes the starting.
func (g *Ghosts) Start(call *ghost.Call) Request {
	r, x := g.comm.self, g.start(call)
	if race.Enabled {
		x.Watch(&r.engine.Pending)
	}
	request := r.recordExchange(x)
	request.started.site = r.observer.current
	r.end()
	return request
}

func (r *Rank) recordExchange(x *ghost.Exchange) Request {
	s := r.record()
	s.exchange = x
	return Request{owner: r, started: s, start: s.start}
}

// explainGhosts says how a neighbour's call differs from the rank's, or clashes with it.
func explainGhosts(m ghost.Mismatch) error {
	var what, theirs string
	switch a, b := m.Ours, m.Theirs; {
	case a == b:
		return words.Errorf(ErrArgument, "it writes the same slice as rank %d; each rank needs its own", m.Neighbor)
	case a.Plan != b.Plan:
		what, theirs = "Ghosts", fmt.Sprint("Ghosts ", b.Plan)
	case a.Verb != b.Verb:
		what, theirs = "call", ghostKinds[b.Verb].String()
	case a.Type != b.Type && m.Crossed:
		what, theirs = "element type", "one of another name or layout"
	case a.Type != b.Type:
		what, theirs = "element type", elem.ByID(b.Type).Name
	case a.Op != b.Op && b.Op == 0:
		what, theirs = "operator", "a user's operator"
	case a.Op != b.Op:
		what, theirs = "operator", namedOperators[b.Op].Name
	default:
		what, theirs = orderOfCalls, "started another number of fills by this call"
	}
	return words.Errorf(ErrMismatch, "neighbours disagree on the %s: rank %d has %s", what, m.Neighbor, theirs)
}

// describeGhostsMisfit words a message from another process that is longer than its receive, and so cannot be read.
func describeGhostsMisfit(m mail.Misfit) string {
	return fmt.Sprintf("neighbours disagree on the Ghosts, the call or the element type: rank %d has sent %s more than this call on %s takes",
		m.Letter.From, words.Plural(m.Letter.Count-m.Request.Count, "byte"), m.Request.Group.Name())
}
