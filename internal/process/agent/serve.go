package agent

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/pin"
	"github.com/lockstep/lockstep/internal/process/remote"
	"github.com/lockstep/lockstep/internal/team"
	"github.com/lockstep/lockstep/internal/wait"
)

// This file is the loop of the agent's goroutine. Between runs too it answers pings, and takes in
// frames from processes that are a run ahead, however long the program computes.

// signals let others ring the agent's bell only when that is needed. They set a flag and then
// read the agent's, and the agent sets its own and then reads theirs, so one side sees the other.
type signals struct {
	// The agent sets these before a pause, and so asks for a ring: when a run begins, when a
	// rank starts a call, and when the lookout stops polling.
	idle, unwary, relieved atomic.Bool
	// The agent clears these at each look.
	ran, started atomic.Bool
	waited       atomic.Int64 // for how long the lookout had spun in vain
}

func (a *Agent) noteRun()   { a.note(&a.signals.ran, &a.signals.idle) }
func (a *Agent) noteStart() { a.note(&a.signals.started, &a.signals.unwary) }

func (a *Agent) note(event, wantsRing *atomic.Bool) {
	if !event.Load() {
		event.Store(true)
	}
	if wantsRing.Load() && wantsRing.Swap(false) {
		a.bell.Ring()
	}
}

// takeNodeBell reports whether the node has had news for the agent since the last call. The agent does not
// sleep on the node's bell, or every control message would wake it, though Run's caller was there to take it.
func (a *Agent) takeNodeBell() bool {
	select {
	case <-a.node.Bell:
		return true
	default:
		return false
	}
}

// serve returns once the agent has been dismissed.
func (a *Agent) serve() {
	p := newPace(wait.Now())
	var c *crew
	var looked time.Duration
	for rung := false; len(a.last) == 0; {
		if now := wait.Now(); !rung && p.alert && now-looked < longestBetweenLooks {
			if s, enough := a.glance(c); enough {
				p = p.next(now, s)
				rung = a.bell.Pause(p.pause)
				continue
			}
		}
		var s sight
		var more bool
		s, c, more = a.look()
		looked = wait.Now()
		s.rung, rung = rung, false
		p = p.next(looked, s)
		if more || !a.askForRings(p, s, c) {
			continue
		}
		if p.pause == 0 || p.pause < wait.TimerPause && (s.cramped || pin.Crowded()) {
			runtime.Gosched() // a rank that it has woken may need this processor
			pin.Offer()
		}
		rung = a.bell.Pause(p.pause)
	}
}

// askForRings reports false if something that it would ask a ring for has happened since the look.
func (a *Agent) askForRings(p pace, s sight, c *crew) bool {
	idle := p.pause > runPause
	a.signals.idle.Store(idle)
	a.signals.unwary.Store(!p.alert)
	a.signals.relieved.Store(s.relieved)
	missed := idle && a.signals.ran.Load() || !p.alert && a.signals.started.Load() || s.relieved && !c.lookout.Taken()
	return !missed
}

// longestBetweenLooks bounds how long glances may stand in for looks.
const longestBetweenLooks = 8 * time.Millisecond

// glance stands in for a look, if no rank is asleep and one is polling for its calls at this moment. It takes no lock:
// the agent may have preempted the holder, and the two would then take many times as long to hand it over as to poll.
func (a *Agent) glance(c *crew) (s sight, enough bool) {
	if c == nil || a.signals.relieved.Load() || !a.node.InUse() && !c.lookout.Spinning() {
		return s, false
	}
	for id := range c.ranks {
		if c.ranks[id].waiter.Asleep() {
			return s, false
		}
	}
	if !a.node.RanksPoll() {
		return s, false
	}
	return sight{running: true, attended: true, pending: true, started: a.signals.started.Swap(false), cramped: c.isCramped()}, true
}

// look polls, and does what the run allows. It returns the run's crew, if it has one, and whether to look again at once.
func (a *Agent) look() (s sight, c *crew, more bool) {
	a.duty.Lock()
	defer a.duty.Unlock()
	s.running, s.started = a.signals.ran.Swap(false), a.signals.started.Swap(false)
	s.waited = time.Duration(a.signals.waited.Swap(0))
	busy := a.poll()
	if !busy { // an MPI may show a message only at the call after the one that has taken it in
		busy = a.poll()
	}
	var handled, ofSweeps int
	if r := a.current.Load(); r != nil {
		handled, ofSweeps = r.takeTurns()
		if s.running = true; !r.isOver.Load() {
			c, s.awaited = r.crew, r.failing || r.blocked.Load()
		}
	}
	s.attended, s.moving = a.node.RanksPoll(), a.node.Moving.Load()
	if c != nil {
		c.inspect(&s)
	}
	// Sweeps go on throughout a long wait, and must not keep its pauses short.
	s.heard = !s.attended && (handled > ofSweeps || busy && ofSweeps == 0)
	return s, c, handled > 0 || busy && !s.attended
}

// inspect adds what the ranks are doing to a sight.
func (c *crew) inspect(s *sight) {
	for id := range c.ranks {
		if rank := &c.ranks[id]; rank.waiter.Asleep() {
			s.awaited = true
		} else if !s.pending {
			s.pending = rank.hasPending()
		}
	}
	s.relieved = c.lookout.Taken() && (s.awaited || s.pending)
	s.cramped = c.isCramped()
}

func (c *crew) isCramped() bool { return len(c.ranks) >= runtime.GOMAXPROCS(0) }

// poll takes in a frame, and reports whether anything has happened. It may copy a user's
// memory, and if that has been unmapped the run fails, and not the process.
func (a *Agent) poll() (busy bool) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			a.node.Team.Life().Fail(&team.Failure{Cause: fmt.Errorf("the memory at %#x, which a pending call uses, is unmapped or read-only", p.Addr())})
		default:
			a.node.Team.Life().Fail(&team.Failure{Cause: fmt.Errorf("panic while working for a pending call: %v\n%s", p, debug.Stack())})
		}
	}()
	return a.worker.Poll()
}

func (a *Agent) flushed() (flushed bool) {
	a.node.Look(func(s remote.State) { flushed = s.Flushed })
	return flushed
}
