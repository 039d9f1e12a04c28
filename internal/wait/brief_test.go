package wait

import (
	"testing"

	"github.com/klauspost/cpuid/v2"
)

func TestOnlyAGuestOnZen2HoldsLong(t *testing.T) {
	for name, c := range map[string]struct {
		vendor        cpuid.Vendor
		family, model int
		asGuest       bool
	}{
		"Intel": {cpuid.Intel, 0x17, 0x31, false},
		"Zen+":  {cpuid.AMD, 0x17, 0x18, false},
		"Zen 2": {cpuid.AMD, 0x17, 0x31, true},
		"Zen 3": {cpuid.AMD, 0x19, 0x50, false},
	} {
		cpu := cpuid.CPUInfo{VendorID: c.vendor, Family: c.family, Model: c.model}
		onMetal := worthHoldingLong(&cpu)
		cpu.Enable(cpuid.HYPERVISOR)
		if asGuest := worthHoldingLong(&cpu); onMetal || asGuest != c.asGuest {
			t.Errorf("whether %s holds long is %v, and %v as a guest", name, onMetal, asGuest)
		}
	}
}
