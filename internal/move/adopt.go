package move

import (
	"github.com/klauspost/cpuid/v2"

	"github.com/lockstep/lockstep/internal/race"
	"github.com/lockstep/lockstep/topo"
)

// On Zen 4, a core takes a line back up to five times as quickly if the core that
// last read it has also written it. Most data that crosses is about to be overwritten
// by its sender, for the next call. So its reader adopts it: it rewrites a byte of each
// line with itself. That works only while the lines are in the reader's L2.

// LongestAdopted is the most bytes that are worth adopting, or 0 on a CPU that gains nothing.
var LongestAdopted = func() int {
	if cpuid.CPU.VendorID != cpuid.AMD || !cpuid.CPU.Has(cpuid.AVX512F) { // Zen 4 was the first to have that
		return 0
	}
	return topo.HostCaches().L2 / 2
}()

const shortestAdopted = 1024

// Adopts reports whether n bytes are worth adopting.
func Adopts(n int) bool { return n >= shortestAdopted && n <= LongestAdopted }

// Adopt follows a copy to or from b by another core, and leaves b as it is. Nobody
// else may be writing b.
func Adopt(b []byte) {
	if Adopts(len(b)) {
		race.Read(b)
		rewriteLines(&b[0], len(b))
	}
}

// Pushes reports whether the sender should copy n bytes, where either side could. See [PreferPush].
// On a CPU that adopts, pushing is slower than pulling unless the receiver can adopt them.
func Pushes(n int) bool {
	return PreferPush && (LongestAdopted == 0 || n <= LongestAdopted || OverflowsL3(n, 2))
}
