package move

import (
	"github.com/klauspost/cpuid/v2"

	"github.com/lockstep/lockstep/internal/tuning/isa"
	"github.com/lockstep/lockstep/topo"
)

// From Zen 2 on, a store to a line that another core has read costs as much as that reading did.
// So a rank spares its caller's stores if it sets out a copy of its data, and lets its peers read that.

// LongestSetOut is the longest vector for which that pays on this CPU, or 0.
var LongestSetOut = WorthSettingOut(&cpuid.CPU, topo.HostCaches().L2)

// WorthSettingOut returns that length on a CPU with an L2 of this size.
//
// Beyond the L2, it costs a Zen 3 up to a fifth inside an L3, and nearly halves the
// time between two, as on Zen 2. A virtual machine's cores may lie so without our knowing.
func WorthSettingOut(cpu *cpuid.CPUInfo, l2 int) int {
	switch {
	case !isa.FromZen2(cpu):
		return 0
	case !isa.FromZen5(cpu) && cpu.Has(cpuid.HYPERVISOR):
		return 8 * l2
	}
	return l2
}

// SetsOut reports whether it pays for n bytes, where so many ranks share an L3.
func SetsOut(n, ranks int) bool { return n <= LongestSetOut && !OverflowsL3(2*n, ranks) }

// SetsOutInScratch says that it pays even in memory that the peers only read, and so take away.
// On Zen 5 a Push over such lines costs next to nothing. Before that it costs as much as a store.
var SetsOutInScratch = isa.FromZen5(&cpuid.CPU)
