package wait

import (
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/pin"
)

// This file is the brief spin that comes before any other waiting. It covers the usual
// case of a peer that is a line transfer or two behind.

// BriefPolls returns how many times a brief spin looks.
func (w *Waiter) BriefPolls() int {
	if w.Tuning.LockedSpin {
		return 5 * pollsPerTick // which take as long as pollsPerTick pauses
	}
	return pollsPerTick
}

// Pause comes between two looks of a brief spin.
func (w *Waiter) Pause() {
	if w.Tuning.LockedSpin {
		var word uint32
		atomic.SwapUint32(&word, 0)
	} else {
		pause()
	}
}

// Delay runs n locked instructions, where n is positive: see [tuning.Spin]. It goes by twos, to run few others.
func Delay(n int) {
	var word uint32
	last := atomic.SwapUint32(&word, 0)
	for ; n > 2; n -= 2 {
		last = atomic.SwapUint32(&word, atomic.SwapUint32(&word, last))
	}
	if n == 2 {
		atomic.SwapUint32(&word, last)
	}
}

// Spins reports whether the owner may spin briefly.
func (w *Waiter) Spins() bool { return w.Spin > 0 && !w.Timed && !w.outOfStep && !pin.Crowded() }

// SpinUntilSet spins briefly, and reports whether flag came to hold value.
func (w *Waiter) SpinUntilSet(flag *Flag, value uint64) bool {
	if w.Spins() {
		for range w.BriefPolls() {
			if flag.Load() == value {
				return true
			}
			w.Pause()
		}
	}
	return flag.Load() == value
}

// SpinUntilStored is SpinUntilSet for an atomic word, and lasts about as long as an empty run of a team.
func (w *Waiter) SpinUntilStored(word *atomic.Uint64, value uint64) bool {
	if w.Spins() {
		for range 3 * w.BriefPolls() {
			if word.Load() == value {
				return true
			}
			w.Pause()
		}
	}
	return false
}

// lockPolls is about as long as it takes to wake a thread that is locked to its goroutine.
const lockPolls = 2048

// Lock locks a mutex that its holders keep for microseconds. Go would park the owner sooner than that.
func (w *Waiter) Lock(mu *sync.Mutex) { // steps: lock
	if !mu.TryLock() {
		w.lockBusy(mu)
	}
}

func (w *Waiter) lockBusy(mu *sync.Mutex) {
	for poll := 0; poll < lockPolls && w.Spins(); poll++ {
		if pause(); mu.TryLock() {
			return
		}
	}
	mu.Lock()
}
