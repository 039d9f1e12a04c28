package wait

import (
	"sync/atomic"

	"github.com/klauspost/cpuid/v2"

	"github.com/lockstep/lockstep/internal/isa"
	"github.com/lockstep/lockstep/internal/pin"
)

// This file is the brief spin that comes before any other waiting. It covers the usual
// case of a peer that is a line transfer or two behind.

// On Zen 5 a pause lasts nearly as long as a transfer, so a spin sees its flag late. An empty
// loop is slower still, but a locked instruction between looks takes a sixth off a barrier.
var interlocks = isa.FromZen5(&cpuid.CPU)

// BriefSpin is how many times such a spin looks.
var BriefSpin = briefSpin(interlocks)

func briefSpin(interlocks bool) int {
	if interlocks {
		return 5 * pollsPerTick // which take as long
	}
	return pollsPerTick
}

// Pause comes between two looks of a brief spin.
func Pause() {
	if interlocks {
		var word uint32
		atomic.SwapUint32(&word, 0)
	} else {
		pause()
	}
}

// Two ranks that each set a flag usually ask for the other's before their fence, so that the lines
// cross together. But to ask just before the peer's store takes its line away, which costs two more transfers.

// HoldsBack says that a one-word call should call [HoldBack] instead. Each caller makes the
// choice itself: a helper that took the peer's flag would read its line, in Go's check for nil.
var HoldsBack = isa.FromZen3(&cpuid.CPU)

// HoldBack puts the first look off by locked instructions. On Zen 5 one is best. Before that it runs three, or five
// if longer: on Zen 3, six lose the gain in a copying call, and a Borrow does more between two meetings.
func HoldBack(longer bool) {
	var word uint32
	last := atomic.SwapUint32(&word, 0)
	if !interlocks {
		last = atomic.SwapUint32(&word, atomic.SwapUint32(&word, last))
		if longer {
			atomic.SwapUint32(&word, atomic.SwapUint32(&word, last))
		}
	}
}

// HoldLong takes its place for a rank that is [Waiter.Far]. Between two L3s of a Zen 2, a hold of
// ten locked instructions pays only at times. Inside one, it would double a barrier's time.
func HoldLong() {
	var word uint32
	for range 14 {
		atomic.SwapUint32(&word, 0)
	}
}

// Spins reports whether the owner may make one.
func (w *Waiter) Spins() bool { return w.Spin > 0 && !w.Timed && !w.outOfStep && !pin.Crowded() }

// SpinUntilSet spins briefly, and reports whether flag came to hold value.
func (w *Waiter) SpinUntilSet(flag *Flag, value uint64) bool {
	if w.Spins() {
		for range BriefSpin {
			if flag.Load() == value {
				return true
			}
			Pause()
		}
	}
	return flag.Load() == value
}

// SpinUntilStored is SpinUntilSet for an atomic word, and lasts about as long as an empty run of a team.
func (w *Waiter) SpinUntilStored(word *atomic.Uint64, value uint64) bool {
	if w.Spins() {
		for range 3 * BriefSpin {
			if word.Load() == value {
				return true
			}
			Pause()
		}
	}
	return false
}
