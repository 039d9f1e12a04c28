package ranks

import (
	"math"
	"sync"

	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/steal"
	"github.com/lockstep/lockstep/internal/team/goid"
)

// For calls f once, on some rank, for each range [k·grain, min(n, (k+1)·grain)) of [0, n).
// A grain of 0 leaves the ranges to For, which suits most loops. They are then never
// empty, and may differ from call to call. All ranks must pass the same n and grain.
//
// A rank starts on its own share, and then helps the others, the nearest first. Its share
// is its [Comm.Block] of the ranges or, with a grain of 0, of the n indices. Who gets a
// range depends on timing, so results that must repeat are stored by range, and never by rank.
// A rank helps only those in its own process.
//
// For starts and ends as a [Comm.Barrier] does: every f sees all ranks' earlier writes, and
// every rank returns to see all that any f wrote. Once the run has failed, a rank begins no
// further range, but does not wait for those that others have begun.
//
// A rank calls only its own f. That may ask for [Comm.Rank], [Comm.Size], [Comm.Block] and
// the like, but may not communicate, nor wait for another rank.
//
// MPI has no twin. In OpenMP it is a for with schedule(nonmonotonic:dynamic).
func (c *Comm) For(n, grain int, f func(lo, hi int)) {
	c.noteGrain(grain)
	r := c.enter(callFor, nil, n, nil, noRoot)
	defer r.leave()
	switch {
	case n < 0:
		reject("n is %d, which is negative", n)
	case grain < 0:
		reject("grain is %d, which is negative", grain)
	case f == nil:
		reject("f is nil")
	}
	if c.spans() {
		c.forAcross(n, grain, f)
	} else {
		loop := c.joinLoops(c.rank)
		loop.Begin(n, grain)
		c.openLoop(n, grain)
		c.runRanges(loop, f)
	}
	c.sync()
	r.finish()
}

// runRanges calls f on the ranges that the rank gets of a loop.
func (c *Comm) runRanges(loop *steal.Member, f func(lo, hi int)) {
	for {
		c.self.signal.Check() // also after the last range, whose f may have recovered from a call that failed the run
		lo, hi, ok := loop.Next()
		if !ok {
			return
		}
		f(lo, hi)
	}
}

// noteGrain records the grain for reports. It comes before enter, which describes the call
// at once in a run that has failed. So it must change nothing for a caller that enter refuses.
func (c *Comm) noteGrain(grain int) {
	r := c.valid("For").self
	if c.original == c && (!goid.Quick || r.callingRank() == r) && r.phase == computing {
		r.call.grain = grain
	}
}

// openLoop meets all the ranks, and panics unless they have the same n and grain. A signature
// has no room for both, so they ride as a word: together if they fit, or else one at a time.
func (c *Comm) openLoop(n, grain int) {
	if len(c.ranks) == 1 {
		c.engine.Begin(0) // there is nobody to meet, but a report must not say that it has yet to arrive
		return
	}
	both := unequal
	if max(n, grain) <= math.MaxInt32 {
		both = uint64(n)<<32 | uint64(grain)
	}
	if c.allHave(both) {
		return
	}
	if !c.allHave(uint64(n)) {
		panic(engine.Disagreement("loop's n"))
	}
	if !c.allHave(uint64(grain)) {
		panic(engine.Disagreement("grain"))
	}
}

// unequal is the join of words that differ. No n or grain has its top bit.
const unequal = uint64(math.MaxUint64)

// allHave is a rendezvous. It reports whether all ranks passed one word, other than unequal.
func (c *Comm) allHave(word uint64) bool { return c.engine.Word(word, common) != unequal }

func common(a, b uint64) uint64 {
	if a != b {
		return unequal
	}
	return a
}

// A loopTable is what a group's ranks share for their loops. A failed run leaves it
// in any state, so it is made anew for each epoch that has a loop.
type loopTable struct {
	mu    sync.Mutex // guards the rest
	epoch uint64
	table *steal.Table
}

// A loopMember is one rank's side of the table of an epoch.
type loopMember struct {
	epoch  uint64
	member *steal.Member
}

const _ = uint(steal.MostMembers - MaxRanks)

// joinLoops returns the rank's side of the table of the current epoch. It is this
// member of those in its process.
func (c *Comm) joinLoops(member int) *steal.Member {
	if epoch := c.engine.Epoch; c.loop.epoch != epoch {
		c.loop = loopMember{epoch, c.loops.open(epoch, c.engine.Plan()).Join(member)}
	}
	return c.loop.member
}

func (l *loopTable) open(epoch uint64, plan *schedule.Plan) *steal.Table {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.epoch != epoch {
		l.epoch, l.table = epoch, steal.NewTable(plan)
	}
	return l.table
}
