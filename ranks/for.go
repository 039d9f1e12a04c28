package ranks

import (
	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/comm/kind"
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
// the like, but may not communicate, nor wait for another rank. It may call For on c again, so a
// parallel function can call another. That inner loop is no collective: the caller runs all its
// ranges, in order, with any n and grain. A grain of 0 then makes one range.
//
// MPI has no twin. In OpenMP it is a for with schedule(nonmonotonic:dynamic).
func (c *Comm) For(n, grain int, f func(lo, hi int)) {
	if c.valid("For").InsideFor() {
		c.core().NestedFor(n, grain, f)
		return
	}
	c.core().RecordGrain(grain)
	r := c.enter(kind.For, nil, n, nil, comm.NoRoot)
	defer r.Leave()
	comm.Need(comm.CheckLoop(n, grain, f))
	c.core().For(n, grain, f)
	r.Finish()
}
