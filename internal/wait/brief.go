package wait

import (
	"sync/atomic"

	"github.com/klauspost/cpuid/v2"

	"github.com/lockstep/lockstep/internal/pin"
	"github.com/lockstep/lockstep/internal/tuning/isa"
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
