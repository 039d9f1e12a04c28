package wait

import (
	"time"

	"github.com/klauspost/cpuid/v2"

	"github.com/lockstep/lockstep/internal/tuning/isa"
)

// This file finds out whether the two ranks of a team share an L3, by timing a line that
// crosses between them. The topology cannot tell, since the host of a virtual machine moves its cores about.

// Gauges says that the ranks of a team of two should call [Waiter.Gauge] now and then. It is
// tuned only for Zen 2, where the best [Rhythm] depends much on the answer.
var Gauges = isa.IsZen2(&cpuid.CPU)

// FarFrom divides near from far. Gauge finds up to 40 ns inside a Zen 2's L3, and 90 or more between two.
var FarFrom = 70 * time.Nanosecond

// surest is the most that a gauge leans. Once it has settled, it takes three timings in a row to turn it.
const surest = 5

// A gauge is what a Waiter's owner has found.
type gauge struct {
	leansFar int    // from 0 to surest
	lastSeen uint64 // of the peer's mark
}

// Gauge times a reading of the peer's mark, which has to cross if it has changed.
// It then sets the owner's rhythm, and changes the owner's mark for the peer to time.
func (w *Waiter) Gauge(peer *Waiter) {
	Now() // which brings the clock's own lines in
	start := Now()
	mark := peer.mark.Load()
	loaded := Now()
	clock := Now() - loaded
	w.note(mark, loaded-start-clock)
	w.Rhythm = w.bestRhythm()
	w.mark.Set(w.mark.Load() + 1)
}

func (g *gauge) note(mark uint64, took time.Duration) {
	switch {
	case mark == g.lastSeen:
	case took >= FarFrom:
		g.leansFar = min(g.leansFar+1, surest)
	default:
		g.leansFar = max(g.leansFar-1, 0)
	}
	g.lastSeen = mark
}

func (g *gauge) bestRhythm() Rhythm {
	if 2*g.leansFar > surest {
		return Rhythm{LongHold, true}
	}
	return Rhythm{ShortHold, false}
}
