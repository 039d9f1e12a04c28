package comm

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/diagnose"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/team"
	"github.com/lockstep/lockstep/internal/team/goid"
)

// noCopy makes go vet flag a copy of the struct that holds it.
type noCopy struct{}

func (*noCopy) Lock()   {}
func (*noCopy) Unlock() {}

func nilComm(name string) error {
	return words.Errorf(ErrArgument, "%s at %s: the Comm is nil, as it is for a rank left out of Split, Create or Cart", name, diagnose.Caller())
}

// admit decides on a call that does not come from a computing rank, on its own
// goroutine, by its own Comm. It returns only to a goroutine that is no other
// rank, and so is taken to be a proxy for this one, and holds its gate. Until then
// the caller may be any goroutine, and nothing of the rank's is changed.
func (c *Comm) admit(k kind.Kind) { // steps: check
	r := c.self
	if (!goid.Quick || r.callingRank() == r) && !c.retired.Load() && r.gate.take() {
		if c.original == c && r.phase == computing { // only now, since the Comm may just have been retired
			r.gate.held = true
			return
		}
		r.gate.vacate()
	}
	culprit := r.callingRank()
	cause, fault := c.faultInCaller(culprit)
	err := words.Errorf(cause, "%v at %s: %s", k, diagnose.Caller(), fault)
	failure := &team.Failure{Cause: r.team.config.RankError(culprit.number, err, debug.Stack())}
	switch {
	case !r.team.life.FailUnless(&c.retired, failure):
		err = words.Errorf(team.ErrClosed, "%v at %s: the Comm of rank %d is used outside a run", k, diagnose.Caller(), r.number)
	case cause == ErrUnfinished: //nolint:errorlint // it is not wrapped
		runtime.Goexit() // as an abandoned proxy does
	}
	panic(err) // which says more than Unwinding to a goroutine that nobody recovers
}

// faultInCaller says why the culprit's goroutine, or its proxy, may not use c now.
func (c *Comm) faultInCaller(culprit *Rank) (cause error, fault string) { //nolint:staticcheck // cause is no failure of this function
	switch r := c.self; {
	case culprit != r:
		return ErrArgument, fmt.Sprintf("the Comm belongs to rank %d; each rank must use the one that it was given", r.number)
	case c.retired.Load() || r.gate.state.Load() == shut:
		return ErrUnfinished, "the rank has returned, and one of its goroutines goes on making calls; wait for that goroutine"
	case c.original != c:
		return ErrArgument, "the Comm is a copy; keep the pointer"
	case r.phase == inCall && r.Call.comm != nil && r.Call.comm.loans.open != 0:
		return ErrArgument, "the rank is inside Borrow, whose f may not communicate"
	case r.phase == inCall && r.Call.Kind == kind.For:
		return ErrArgument, "the rank is inside For, whose f may not communicate"
	}
	return ErrArgument, "the rank is already in a call, so an operator, a second goroutine or a rank of a nested Run is using one of its Comms"
}

// callingRank returns the rank of r's team whose goroutine is the caller, or r if none.
func (r *Rank) callingRank() *Rank {
	goroutine := goid.Current()
	if r.RunsOn(goroutine) {
		return r
	}
	if id := r.team.life.RankOn(goroutine); id >= 0 {
		return r.team.ranks[id]
	}
	return r
}
