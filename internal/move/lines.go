package move

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/wait"
)

// This file moves cache lines ahead of need, and changes no data.

// TakeOwnership rewrites a byte of each line of b with itself, after another core has written or
// read b. Nobody else may be writing it. See OwnFrom in package tuning.
func TakeOwnership(b []byte) {
	if len(b) > 0 {
		race.Read(b)
		rewriteLines(&b[0], len(b))
	}
}

// TakeOwnershipAhead takes ownership of the whole lines in b, which the caller is about to read. It needs AVX-512. It
// stores under an empty mask, which cannot fault, so b may be read-only, and others may be reading it.
// Lines beyond the first Chunk are left, since they would push the others out of the L2.
func TakeOwnershipAhead(b []byte) {
	if lines := wholeLines(b[:min(len(b), kernel.Chunk)]); len(lines) > 0 {
		storeNothing(&lines[0], len(lines))
	}
}

// wholeLines returns b without the lines that it shares with its neighbours.
func wholeLines(b []byte) []byte {
	b = b[min(len(b), int(-elem.RefOf(b).Addr&(elem.Line-1))):]
	return b[:len(b)&^(elem.Line-1)]
}

// SpinPrefetching is [wait.Waiter.SpinUntilSet] for a flag that is likely to publish some data, which
// may be empty and need not be valid. It keeps prefetching that data, so that the two cross together.
// But each time that it is too early, the writer has to take the lines back.
func SpinPrefetching(w *wait.Waiter, flag *wait.Flag, value uint64, likely elem.Ref) bool {
	if !w.Spins() {
		return flag.Load() == value
	}
	for poll := range w.BriefPolls() {
		if likely.Len > 0 && poll%2 == 1 {
			PrefetchForRead(likely.Addr, int(likely.Len))
		}
		if flag.Load() == value {
			return true
		}
		w.Pause()
	}
	return flag.Load() == value
}
