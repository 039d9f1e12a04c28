// Package abort keeps peers out of the memory of a rank that is unwinding.
//
// A rank marks itself busy and then looks at the signal before it touches
// another's memory. A rank that unwinds looks at every mark after the signal
// has been raised. Both sides use sequentially consistent atomics (see package
// wait for arm64), so either the first sees the signal and touches nothing, or
// the second sees the mark and waits. proof/drain.pml is the model.
package abort

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/elem"
)

// Unwinding is the panic that takes a rank out of a failed run.
type Unwinding struct{}

func (Unwinding) Error() string { return "lockstep: the run has failed; Run returns the cause" }

// A Signal tells a team's ranks that their run has failed.
type Signal struct {
	_      elem.Pad
	raised atomic.Bool // read by every call, so its line is otherwise quiet
	_      elem.Pad

	guards  []*Guard
	mu      sync.Mutex
	drained bool
}

// Raise fails the run.
func (s *Signal) Raise() { s.raised.Store(true) }

// Raised reports whether the run has failed.
func (s *Signal) Raised() bool { return s.raised.Load() }

// Reset lowers the signal, once every rank has stopped.
func (s *Signal) Reset() {
	s.drained = false
	s.raised.Store(false)
}

// A Guard marks one rank as touching its peers' memory.
type Guard struct {
	signal *Signal
	depth  int // a rank may deliver a message in the middle of a collective
	busy   atomic.Bool
}

// Attach makes g one of the signal's guards, before any rank runs.
func (s *Signal) Attach(g *Guard) {
	g.signal = s
	s.guards = append(s.guards, g)
}

// Check unwinds if the run has failed.
func (g *Guard) Check() {
	if g.signal.Raised() {
		panic(Unwinding{})
	}
}

// Enter makes peers' memory safe to touch until Exit or Drain, or unwinds.
func (g *Guard) Enter() {
	g.depth++
	g.busy.Store(true)
	g.Check()
}

// Exit undoes Enter.
func (g *Guard) Exit() {
	if g.depth--; g.depth == 0 {
		g.busy.Store(false)
	}
}

// Held reports whether an Enter is outstanding.
func (g *Guard) Held() bool { return g.depth > 0 }

// Drain drops the guard, and waits until no rank touches another's memory. The
// signal has been raised, so none will start again, and one scan serves all.
func (g *Guard) Drain() {
	g.depth = 0
	g.busy.Store(false)
	s := g.signal
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.drained {
		return
	}
	for _, other := range s.guards {
		for tries := 0; other.busy.Load(); tries++ {
			if runtime.Gosched(); tries > 100 { // a slow operator, or a huge copy
				time.Sleep(time.Millisecond)
			}
		}
	}
	s.drained = true
}
