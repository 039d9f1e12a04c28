package comm

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/team"
	"github.com/lockstep/lockstep/internal/team/goid"
)

// This file keeps a call from outliving its run. A proxy is a goroutine of the user's that makes
// a call for a rank. It holds the rank's gate for the length of that call, and the rank does not
// stop until it has shut the gate. Builds that cannot tell goroutines apart take every caller for a proxy.

// A gate lets one proxy at a time into a rank, while the rank's function runs.
type gate struct {
	state atomic.Uint32
	// held says that the current call came through the gate. Only that call uses it.
	held bool
	// vacated is closed by a proxy that has been abandoned, as it leaves. That state publishes it.
	vacated chan struct{}
}

// The states of a gate.
const (
	shut = iota
	vacant
	occupied
	abandoned // occupied, and the rank's function has returned
)

// take reports whether the caller has got in.
func (g *gate) take() bool { return g.state.CompareAndSwap(vacant, occupied) }

// vacate undoes take.
func (g *gate) vacate() {
	if !g.state.CompareAndSwap(occupied, vacant) && g.state.CompareAndSwap(abandoned, shut) {
		close(g.vacated)
	}
}

// release ends a call that came through the gate. It is the last thing that the proxy does with the rank.
func (g *gate) release() {
	g.held = false
	g.vacate()
}

// shutGate follows the rank's function. If a proxy is still in a call, it fails the run, and waits for that call to unwind.
func (r *Rank) shutGate() {
	g := &r.gate
	for !g.state.CompareAndSwap(vacant, shut) {
		vacated := make(chan struct{})
		g.vacated = vacated
		if g.state.CompareAndSwap(occupied, abandoned) {
			r.team.life.Fail(r.abandonment())
			<-vacated
			return
		}
	}
}

// abandonment is the failure of a rank that has returned before its proxy's call.
func (r *Rank) abandonment() *team.Failure {
	in := func(call string) error {
		return r.team.config.RankError(r.number, words.Errorf(ErrUnfinished,
			"it returned while another of its goroutines was in %s; wait for that goroutine, or give Run a context with a deadline", call), nil)
	}
	return &team.Failure{Cause: in("a call"), Restate: func() error {
		if r.finalState == nil { // the call ended at that very moment
			return nil
		}
		return in(r.finalState.Text)
	}}
}

// abandonPatience is how long the proxy of a failed call waits to be abandoned.
const abandonPatience = time.Second

// dismissProxy releases the gate after a call that has failed.
//
// A panic would end the process, unless the user recovers it. So a proxy that nobody waits for
// just exits, and Run reports the failure. One that the rank does wait for must panic, or
// the rank might wait for ever. Only time tells the two apart.
func (r *Rank) dismissProxy(panicking bool) {
	g := &r.gate
	exits := panicking && !r.RunsOn(goid.Current())
	for start := time.Now(); exits && g.state.Load() != abandoned; time.Sleep(time.Millisecond) {
		exits = time.Since(start) < abandonPatience
	}
	r.phase = computing
	g.release()
	if exits {
		runtime.Goexit()
	}
}
