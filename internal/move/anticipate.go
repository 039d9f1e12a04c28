package move

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/wait"
)

// A flag and the data that it publishes cross one after the other. A reader that knows
// where the data will be can keep asking for it as it spins, and then they cross together.
// But each time that it asks too early, the writer has to take the lines back.

// Anticipates reports whether that pays for n bytes inside an L3. On Ice Lake it takes
// an eighth off a call up to this length, and loses beyond. On AMD's CPUs it needs a
// writer that does not prefetch, and pays for half as much.
func Anticipates(n int) bool {
	if PreferPush {
		return n <= 4*elem.Line && JustInTime
	}
	return n <= 8*elem.Line
}

// TakesBack reports whether a writer should prefetch n bytes of staging, once they have been read.
func TakesBack(n int) bool { return !JustInTime || !Anticipates(n) }

// Anticipate is [wait.Waiter.SpinUntilSet] for a flag that is likely to publish this
// data. That need not be valid, and may be empty.
func Anticipate(w *wait.Waiter, flag *wait.Flag, value uint64, likely elem.Ref) bool {
	if !w.Spins() {
		return flag.Load() == value
	}
	for poll := range wait.BriefSpin {
		if likely.Len > 0 && poll%2 == 1 {
			PrefetchForRead(likely.Addr, int(likely.Len))
		}
		if flag.Load() == value {
			return true
		}
		wait.Pause()
	}
	return flag.Load() == value
}
