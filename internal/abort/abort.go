// Package abort keeps peers out of the memory of a rank that is unwinding.
//
// A rank marks itself busy and then looks at the signal before it touches
// another's memory. A rank that unwinds looks at the marks after the signal has
// been raised. Both sides use sequentially consistent atomics (see package wait
// for arm64), so either the first sees the signal and touches nothing, or the
// second sees the mark and waits. proof/drain.pml is the model.
//
// Marks are kept by scope, such as one communicator, and a rank waits only for
// the scopes to which it has lent memory. A peer that is busy elsewhere may be
// in a user's operator, waiting for a lock that the unwinding rank holds.
package abort

import (
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/elem"
)

// Unwinding is the panic that takes a rank out of a failed run.
type Unwinding struct{}

func (Unwinding) Error() string { return "lockstep: the run has failed; Run returns the cause" }

// A Signal tells a team's ranks that their run has failed.
type Signal struct {
	_      elem.Pad
	raised atomic.Bool // read by every call, so its line is otherwise quiet
	resets uint64      // written only while no rank runs
	_      elem.Pad
}

// Raise fails the run.
func (s *Signal) Raise() { s.raised.Store(true) } // steps: guard; step: park.raise

// Raised reports whether the run has failed.
func (s *Signal) Raised() bool { return s.raised.Load() }

// Check unwinds if the run has failed.
func (s *Signal) Check() { // steps: guard
	if s.Raised() {
		panic(Unwinding{}) // step: drain.unwind
	}
}

// Reset lowers the signal, once every rank has stopped.
func (s *Signal) Reset() {
	s.resets++            // step: drain.count-reset
	s.raised.Store(false) // step: drain.reset
}

// A Scope is the guards of ranks that may touch each other's memory.
type Scope struct {
	signal *Signal
	guards []*Guard

	mu      sync.Mutex // guards the rest
	emptied sync.Cond
	// No guard goes back to work once the signal is raised, so all ranks share one pass over the guards.
	idle   int    // the pass has seen that guards[:idle] are not busy
	resets uint64 // the signal's count when the pass began, by which a later failure restarts it
}

// NewScope returns a scope with no guards.
func (s *Signal) NewScope() *Scope {
	scope := &Scope{signal: s}
	scope.emptied.L = &scope.mu
	return scope
}

// Attach makes g one of the scope's guards, before any of them is used.
func (s *Scope) Attach(g *Guard) {
	g.signal, g.scope = s.signal, s
	s.guards = append(s.guards, g)
}

// sweep continues the pass over the guards as far as it can go, and reports whether it is over.
// The caller holds mu, and has seen the signal raised.
func (s *Scope) sweep() bool {
	if s.resets != s.signal.resets {
		s.resets, s.idle = s.signal.resets, 0 // step: drain.restart-sweep
	}
	for s.idle < len(s.guards) && !s.guards[s.idle].busy.Load() { // step: drain.sweep
		s.idle++
	}
	return s.idle == len(s.guards)
}

// release wakes the ranks in Drain, if the caller was the last that they awaited.
func (s *Scope) release() {
	s.mu.Lock() // step: drain.release-lock
	defer s.mu.Unlock()
	if s.sweep() {
		s.emptied.Broadcast() // step: drain.broadcast
	}
}

// A Guard marks one rank as touching its peers' memory. Only that rank calls its methods.
type Guard struct {
	signal *Signal
	scope  *Scope
	depth  int // calls of Enter that have not been undone
	busy   atomic.Bool
}

// Check unwinds if the run has failed.
func (g *Guard) Check() { g.signal.Check() } // steps: guard; step: drain.check

// Enter makes the memory of the scope's ranks safe to touch until Exit or Drop, or unwinds.
func (g *Guard) Enter() { // steps: guard
	g.depth++
	g.busy.Store(true) // step: drain.mark
	g.Check()          // step: drain.look
}

// Exit undoes one Enter.
func (g *Guard) Exit() { // steps: guard
	g.depth--
	if g.depth == 0 { // step: drain.outermost
		g.unmark() // step: drain.exit
	}
}

// Drop undoes every Enter, and reports whether there was one. A rank that unwinds
// drops all its guards before it drains any, or two could wait for each other.
func (g *Guard) Drop() bool { // steps: guard
	if g.depth == 0 {
		return false
	}
	g.depth = 0
	g.unmark() // step: drain.drop
	return true
}

func (g *Guard) unmark() {
	g.busy.Store(false) // step: drain.unmark
	if g.signal.Raised() {
		g.scope.release() // step: drain.release
	}
}

// Drain waits until no rank of the scope touches another's memory. The signal
// must have been raised, so that none starts again.
func (g *Guard) Drain() { // steps: guard
	s := g.scope
	s.mu.Lock()
	defer s.mu.Unlock()
	for !s.sweep() {
		s.emptied.Wait() // step: drain.wait
	}
}
