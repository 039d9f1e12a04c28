package wait

import (
	"sync/atomic"

	"github.com/klauspost/cpuid/v2"

	"github.com/lockstep/lockstep/internal/tuning/isa"
)

// Two ranks that each set a flag usually ask for the other's before their fence, so that the lines
// cross together. But to ask just before the peer's store takes its line away, which costs two more transfers.

// A Rhythm says when a rank's one-word calls ask for lines. It affects only their speed, so ranks need not agree on it.
type Rhythm struct {
	// Hold says what comes before the first look at the peer's flag. Each caller makes the choice
	// itself: a helper that took that flag would read its line, in Go's check for nil.
	Hold Hold
	// Ahead says that a call should ask for the next call's line as it ends. On Zen 2 and Zen 3
	// that takes a quarter off it between two L3s. Inside a Zen 2's L3 it adds as much.
	Ahead bool
}

// A Hold is a way to put the first look off.
type Hold uint8

// The holds.
const (
	NoHold    Hold = iota
	ShortHold      // by [HoldBack]
	LongHold       // by [HoldLong]
)

// UsualRhythm is that of a new Waiter. [Waiter.Gauge] may change it.
var UsualRhythm = usualRhythm(&cpuid.CPU)

func usualRhythm(cpu *cpuid.CPUInfo) Rhythm {
	if isa.FromZen3(cpu) {
		return Rhythm{ShortHold, !isa.FromZen5(cpu)}
	}
	return Rhythm{NoHold, true}
}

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

// HoldLong is HoldBack for two ranks in different L3s of a Zen 2. There 14 to 20 locked instructions
// do equally well, and ten pay only at times. Inside one L3, it would more than double a barrier's time.
func HoldLong() {
	var word uint32
	for range 16 {
		atomic.SwapUint32(&word, 0)
	}
}
