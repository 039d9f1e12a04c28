// Package cores readies a team's cores for a timing, and measures how far apart they are.
package cores

import (
	"slices"
	"sync/atomic"
	"time"
)

// WarmUp keeps the caller's core busy until 8 ms after start. For about that long after a wake-up, a thread runs a
// seventh slower. Ranks share one start, so that it takes no longer when they outnumber the cores.
func WarmUp(start time.Time) {
	for time.Since(start) < 8*time.Millisecond {
	}
}

// A Line is a cache line that ranks 0 and 1 write in turn. It serves for one measurement.
type Line struct {
	_    [128]byte
	turn atomic.Int32 // rank 0 makes it odd, and rank 1 even
	_    [128]byte
}

const (
	batches, roundTrips = 9, 32
	// patience bounds a measurement, since the peer may have failed, or may be waiting for the caller's core.
	patience = 5 * time.Millisecond
)

// Crossing returns the nanoseconds that the line takes to go from one core to the other. Ranks 0 and 1 call it at
// about the same time. It returns 0 if they did not run together, and on any other rank.
func (l *Line) Crossing(rank int) float64 {
	if rank > 1 {
		return 0
	}
	deadline, turn := time.Now().Add(patience), int32(rank)
	var times [batches]time.Duration
	for i := range times {
		start := time.Now()
		for range roundTrips {
			for looks := 1; l.turn.Load() != turn; looks++ {
				if looks%4096 == 0 && time.Now().After(deadline) {
					return 0
				}
			}
			l.turn.Store(turn + 1)
			turn += 2
		}
		times[i] = time.Since(start)
	}
	slices.Sort(times[:])
	return float64(times[batches/2]) / (2 * roundTrips)
}
