package ranks

import (
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/topo"
)

// forAcross is For on a communicator that spans processes. The members' own shares, one after
// another, make a shorter loop, which they share out. It is cut where their shares meet.
func (c *Comm) forAcross(n, grain int, f func(lo, hi int)) {
	step, own := max(1, grain), c.remote.Spread().Own
	steps, ownSteps := n/step+min(1, n%step), 0
	for _, rank := range own {
		lo, hi := topo.Block(steps, len(c.ranks), rank)
		ownSteps += hi - lo
	}
	loop := c.joinLoops(c.remote.Index())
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

// needSameLoop meets all the ranks, and panics unless they have the same n and grain.
func (c *Comm) needSameLoop(n, grain int) { // steps: check
	extremes := append(values[int](c.self, 4)[:0], n, -n, grain, -grain)
	allreduceOwn(c, extremes, combine.Max)
	switch {
	case extremes[0] != -extremes[1]:
		panic(engine.Disagreement("loop's n"))
	case extremes[2] != -extremes[3]:
		panic(engine.Disagreement("grain"))
	}
}
