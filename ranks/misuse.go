package ranks

import (
	"fmt"
	"runtime/debug"

	"github.com/lockstep/lockstep/internal/diagnose"
	"github.com/lockstep/lockstep/internal/goid"
	"github.com/lockstep/lockstep/internal/team"
	"github.com/lockstep/lockstep/internal/words"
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
// rank, and so is taken to be acting for this one. Until then the caller may be
// a stranger, and nothing of the rank's is changed.
func (c *Comm) admit(k kind) {
	r, culprit := c.self, c.self
	if goid.Quick {
		culprit = r.callingRank()
	}
	var fault string
	switch {
	case c.retired.Load(), culprit == r && r.phase == betweenRuns:
		panic(words.Errorf(ErrClosed, "%v at %s: the Comm of rank %d is used outside a run", k, diagnose.Caller(), r.number))
	case culprit != r:
		fault = fmt.Sprintf("the Comm belongs to rank %d; each rank must use the one that it was given", r.number)
	case c.original != c:
		fault = "the Comm is a copy; keep the pointer"
	case r.phase == inCall && r.call.comm != nil && r.call.comm.loans.open != 0:
		fault = "the rank is inside Borrow, whose f may not communicate"
	case r.phase == inCall && r.call.kind == callFor:
		fault = "the rank is inside For, whose f may not communicate"
	case r.phase != computing:
		fault = "the rank is already in a call, so an operator, a second goroutine or a rank of a nested Run is using one of its Comms"
	default:
		return
	}
	err := words.Errorf(ErrArgument, "%v at %s: %s", k, diagnose.Caller(), fault)
	r.team.life.Fail(&team.Failure{Cause: &RankError{culprit.number, err, debug.Stack()}})
	panic(err) // which says more than Unwinding to a goroutine that nobody recovers
}

// callingRank returns the rank of r's team that the caller is playing, or r if none.
func (r *rank) callingRank() *rank {
	goroutine := goid.Current()
	if r.PlayedBy(goroutine) {
		return r
	}
	if id := r.team.life.Player(goroutine); id >= 0 {
		return r.team.ranks[id]
	}
	return r
}
