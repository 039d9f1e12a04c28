package move

import (
	"github.com/klauspost/cpuid/v2"

	"github.com/lockstep/lockstep/internal/isa"
	"github.com/lockstep/lockstep/topo"
)

// On Zen 5, a store to a line that another core has read costs as much as that reading did,
// but a Push over the line costs next to nothing. So a rank spares its caller's stores if it
// sets out a copy of its data by Push, and lets its peers read that.

// LongestSetOut is the longest vector for which that pays on this CPU, or 0.
var LongestSetOut = WorthSettingOut(&cpuid.CPU, topo.HostCaches().L2)

// WorthSettingOut returns that length on a CPU with an L2 of this size.
func WorthSettingOut(cpu *cpuid.CPUInfo, l2 int) int {
	if !isa.FromZen5(cpu) {
		return 0
	}
	return l2
}
