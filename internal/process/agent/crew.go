package agent

import (
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/process/remote"
	"github.com/lockstep/lockstep/internal/wait"
)

// A crew is the ranks that a team has in this process, as the agent sees them.
type crew struct {
	part    *comm.Team
	first   int // rank 0's number in the team
	ranks   []localRank
	lookout wait.Lookout
	caller  wait.Waiter // of the goroutine that has called Run, once the ranks have stopped
}

// A localRank is one of a crew.
type localRank struct {
	waiter *wait.Waiter
	box    *mail.Box
	calls  pendingCalls
	worker remote.Worker
}

// newCrew returns a crew of so many ranks, which have yet to be made.
func (a *Agent) newCrew(ranks int, coreless bool) *crew {
	c := &crew{ranks: make([]localRank, ranks)}
	for id := range c.ranks {
		c.ranks[id].worker.Node = a.node
	}
	c.lookout.Ranks, c.lookout.Coreless = ranks, coreless
	c.lookout.Frames = func() (frames uint64) {
		a.node.Look(func(s remote.State) { frames = s.Sent + s.Received })
		return frames
	}
	c.lookout.Left = func(waited time.Duration) {
		a.signals.waited.Store(int64(waited))
		if a.signals.relieved.Load() {
			a.bell.Ring()
		}
	}
	return c
}

// attach gives the crew its ranks.
func (c *crew) attach(part *comm.Team, first int, moving *atomic.Bool) {
	c.part, c.first = part, first
	for id, rank := range part.Life().Ranks() {
		c.ranks[id].waiter, c.ranks[id].box = &rank.Waiter, part.Box(first+id)
		rank.Waiter.Lookout = &c.lookout
	}
	c.caller.Moving, c.caller.Lookout, c.caller.Crossed = moving, &c.lookout, true
}

// pollUntil polls, in rank 0's place, for as long as that would spin. It reports whether done has come true.
func (c *crew) pollUntil(done func() bool) bool {
	rank := &c.ranks[0]
	c.caller.Policy = rank.waiter.Policy
	c.caller.Starting = false
	return done() || c.caller.Linger(func() bool {
		rank.worker.Progress()
		return done()
	})
}

// endRun lets go of what a run has left.
func (c *crew) endRun() {
	for id := range c.ranks {
		c.ranks[id].worker.End()
	}
}
