package comm

import (
	"cmp"
	"fmt"
	"math"
	"runtime/debug"

	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/diagnose"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/steal"
	"github.com/lockstep/lockstep/internal/team"
	"github.com/lockstep/lockstep/internal/team/goid"
	"github.com/lockstep/lockstep/topo"
)

// This file is For. Package steal shares the ranges out.

// RecordGrain records the grain for reports. It comes before Enter, which describes the call
// at once in a run that has failed. So it must change nothing for a caller that Enter refuses.
func (c *Comm) RecordGrain(grain int) {
	if c.isCallers() && c.self.phase == computing {
		c.self.Call.Grain = grain
	}
}

// isCallers reports whether the caller may look at c's rank: c is no copy, and the caller is not known to be another rank.
func (c *Comm) isCallers() bool {
	return c.original == c && (!goid.Quick || c.self.callingRank() == c.self)
}

// CheckLoop returns what is wrong with the arguments of For, or nil.
func CheckLoop(n, grain int, f func(lo, hi int)) error {
	switch {
	case n < 0:
		return words.Errorf(ErrArgument, "n is %d, which is negative", n)
	case grain < 0:
		return words.Errorf(ErrArgument, "grain is %d, which is negative", grain)
	case f == nil:
		return words.Errorf(ErrArgument, "f is nil")
	}
	return nil
}

// InsideFor reports whether the caller is the f of a For on c.
func (c *Comm) InsideFor() bool {
	r := c.self
	return c.isCallers() && r.phase == inCall && r.Call.Kind == kind.For && r.Call.comm == c
}

// NestedFor is a For inside another. It changes nothing of the rank's, whose call is still the outer one.
func (c *Comm) NestedFor(n, grain int, f func(lo, hi int)) {
	r := c.self
	if err := CheckLoop(n, grain, f); err != nil { // the run fails first, since the outer f may recover
		call := Call{comm: c, Kind: kind.For, N: n, Grain: grain, Root: NoRoot}
		err = fmt.Errorf("%s at %s: %w", call.describe(peerName), diagnose.Caller(), err)
		r.team.life.Fail(&team.Failure{Cause: r.team.config.RankError(r.number, err, debug.Stack())})
		panic(err)
	}
	for lo, hi := 0, 0; ; lo = hi {
		r.signal.Check()
		if lo == n {
			return
		}
		hi = lo + min(cmp.Or(grain, n), n-lo)
		f(lo, hi)
	}
}

// For does the rank's call, whose arguments are good.
func (c *Comm) For(n, grain int, f func(lo, hi int)) {
	if c.spans {
		c.forOwnShares(n, grain, f)
	} else {
		loop := c.engine.Loop()
		loop.Begin(n, grain)
		c.needSameLoop(n, grain)
		c.runRanges(loop, f)
	}
	c.backend.Sync()
}

// forOwnShares is For among ranks that cannot all help each other. The shares of those in this
// process, one after another, make a shorter loop. Its ranges are cut where those shares meet.
func (c *Comm) forOwnShares(n, grain int, f func(lo, hi int)) {
	step, own := max(1, grain), c.own
	steps, ownSteps := n/step+min(1, n%step), 0
	for _, rank := range own {
		lo, hi := topo.Block(steps, len(c.ranks), rank)
		ownSteps += hi - lo
	}
	loop := c.engine.Loop()
	loop.Begin(ownSteps, min(grain, 1))
	c.needSameLoop(n, grain)
	c.runRanges(loop, func(lo, hi int) {
		for lo < hi {
			member := topo.Owner(ownSteps, len(own), lo)
			first, end := topo.Block(ownSteps, len(own), member)
			start, _ := topo.Block(steps, len(c.ranks), own[member])
			at, count := (start+lo-first)*step, min(hi, end)-lo
			f(at, at+min(count*step, n-at))
			lo += count
		}
	})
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

// needSameLoop is a rendezvous, and panics unless all ranks have the same n and grain. A signature
// has no room for both, so they ride as a word: together if they fit, or else one at a time.
func (c *Comm) needSameLoop(n, grain int) { // steps: check
	both := engine.Unequal
	if max(n, grain) <= math.MaxInt32 {
		both = uint64(n)<<32 | uint64(grain)
	}
	switch {
	case c.backend.Same(both):
	case !c.backend.Same(uint64(n)):
		panic(engine.Disagreement("loop's n"))
	case !c.backend.Same(uint64(grain)):
		panic(engine.Disagreement("grain"))
	}
}
