package wait

import (
	"sync/atomic"
	"time"
)

// This file lets a wait for another process spin beyond [Policy.Spin].
//
// No other process can wake a rank: only a poll shows that its data has come. A rank that sleeps leaves
// the polling to the process's agent, and goes on some 150 µs late. That is 1% of a wait only after
// tens of milliseconds. So all the waiting ranks spin for a share of a budget, and one, the lookout, for longer.

// A Lookout is what the waiting ranks of one process share. Its exported fields do not change.
type Lookout struct {
	// Ranks is how many the process has. Coreless says that other processes need their cores.
	Ranks    int
	Coreless bool
	// Frames returns how many the process has sent and received.
	Frames func() uint64
	// Left is called when the lookout stops polling. If it is still waiting, waited says for how long it has been.
	Left func(waited time.Duration)

	taken    atomic.Bool
	spinning atomic.Int32 // ranks
}

// Spinning reports whether some rank is spinning in a wait.
func (l *Lookout) Spinning() bool { return l.spinning.Load() > 0 }

// Taken reports whether some rank is the lookout.
func (l *Lookout) Taken() bool { return l.taken.Load() }

// These limits hold for a Spin of usualSpin or more, and shrink with a shorter one.
const (
	usualSpin = 500 * time.Microsecond
	// lookoutSpin leaves the agent more than half of the tenth of a core that a wait of a second may use.
	lookoutSpin = 32 * time.Millisecond
	// sharedSpin is divided among the ranks. To wake one costs 1% of the longest share.
	sharedSpin, longestShare = 16 * time.Millisecond, 8 * time.Millisecond
)

// Limit returns how long a rank with this Spin spins while it waits for another process, and no frame comes.
func (l *Lookout) Limit(spin time.Duration, isLookout bool) time.Duration {
	limit := lookoutSpin
	if !isLookout {
		limit = min(sharedSpin/time.Duration(l.Ranks), longestShare)
	}
	return max(spin, limit*min(spin, usualSpin)/usualSpin)
}

// overtime is the state of one spin that has outlasted Spin.
type overtime struct {
	spun      time.Duration
	renewed   time.Duration // how long it had spun when it last found that data was getting through
	frames    uint64        // at that time
	isLookout bool
}

// spinsOn reports whether a spin that has lasted so long may go on.
func (w *Waiter) spinsOn(spun time.Duration) bool {
	l, o := w.Lookout, &w.overtime
	if l == nil || !w.Crossed { // a rank that does not poll must not relieve the agent
		return false
	}
	o.spun = spun
	moving := w.Moving.Load()
	switch {
	case !moving && l.Coreless:
		return false
	case spun-o.renewed <= l.Limit(w.Spin, o.isLookout):
		return true
	case moving:
		if frames := l.Frames(); frames != o.frames {
			o.renewed, o.frames = spun, frames
			return true
		}
	}
	if o.isLookout || !l.taken.CompareAndSwap(false, true) {
		return false
	}
	o.isLookout = true
	return true
}

// spinForProcess is spin for a waiter that has a Lookout.
func (w *Waiter) spinForProcess(ready func() bool) (done bool) {
	w.overtime.spun, w.overtime.renewed = 0, 0
	w.Lookout.spinning.Add(1)
	defer func() { // also if the run fails
		w.Lookout.spinning.Add(-1)
		if o := &w.overtime; o.isLookout {
			o.isLookout = false
			w.Lookout.taken.Store(false)
			if done {
				o.spun = 0
			}
			w.Lookout.Left(o.spun - min(o.spun, o.renewed))
		}
	}()
	return w.spin(ready)
}
