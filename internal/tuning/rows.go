package tuning

import (
	"fmt"
	"math"
	"slices"

	"github.com/klauspost/cpuid/v2"

	"github.com/lockstep/lockstep/topo"
)

// A Machine is what a row may depend on, besides the CPU's model.
type Machine struct {
	topo.Caches
	// Virtual says that the host may move the cores between L3s, without our knowing.
	Virtual bool
}

// A model names a row, and says which CPUs take it.
type model struct {
	name  string
	takes func(cpu *cpuid.CPUInfo) bool
	row   func(Machine) Row
}

// models are tried from the last. So each takes its maker's later CPUs too, until one has a row of its own.
var models = []model{
	{"generic", func(*cpuid.CPUInfo) bool { return true }, generic},
	{"skylake", func(c *cpuid.CPUInfo) bool { return c.VendorID == cpuid.Intel && c.Family == 6 && c.Model == 85 }, skylake},
	{"icelake", func(c *cpuid.CPUInfo) bool { return c.VendorID == cpuid.Intel && c.Has(cpuid.FSRM) }, icelake},
	{"zen2", func(c *cpuid.CPUInfo) bool { return c.VendorID == cpuid.AMD && c.Family == 0x17 && c.Model >= 0x30 }, zen2},
	{"zen3", func(c *cpuid.CPUInfo) bool { return c.VendorID == cpuid.AMD && c.Family >= 0x19 }, zen3},
	{"zen4", func(c *cpuid.CPUInfo) bool { return c.VendorID == cpuid.AMD && c.Has(cpuid.AVX512F) }, zen4},
	{"zen5", func(c *cpuid.CPUInfo) bool { return c.VendorID == cpuid.AMD && c.Family >= 0x1a }, zen5},
}

func modelOf(cpu *cpuid.CPUInfo) model {
	for _, m := range slices.Backward(models) {
		if m.takes(cpu) {
			return m
		}
	}
	return models[0]
}

// never is a size that no call reaches.
const never = math.MaxInt

func generic(m Machine) Row {
	return Row{
		Stage: m.L1 / 4, Tile: m.L1 / 4, Partial: min(m.L2/4, 256<<10),
		Borrow: min(m.L1/16, LongestBorrowCopy), PairBorrow: min(m.L1/16, LongestBorrowCopy),
		PushUpTo: never, PushPiece: 256 << 10, MovsbPush: never, MovsbPull: never, Stream: never,
		PrefetchNext: true, SpinPrefetch: 512, WritePrefetch: never,
	}
}

// LongestBorrowCopy is the most that Borrow copies under any row. A longer copy can pay, but Borrow promises not to make one.
const LongestBorrowCopy = 16 << 10

func skylake(m Machine) Row {
	r := generic(m)
	r.NarrowCollectives, r.NarrowLong = true, true
	return r
}

func icelake(m Machine) Row {
	r := generic(m)
	r.Stream = m.L3 / 2 // there is a source for each byte that is written
	return r
}

func zen2(m Machine) Row {
	r := generic(m)
	r.PairStage = min(8*r.Stage, 64<<10)
	r.MessageStage = r.PairStage
	r.Borrow, r.PairBorrow = min(r.Stage, LongestBorrowCopy), min(2*r.Stage, LongestBorrowCopy)
	r.Push, r.PushUpTo, r.Stream = true, 0, m.L3
	r.CopyIn, r.FoldInPlace, r.Pass = m.L2, true, true
	if m.Virtual {
		r.CopyIn *= 8
	}
	r.PushPiece = max(r.PushPiece, r.CopyIn)
	r.LatePrefetch, r.PrefetchNext, r.SpinPrefetch, r.WritePrefetch = true, false, 256, 2048
	r.Spin = Spin{Delay: 3, BorrowDelay: 5}
	return r
}

func zen3(m Machine) Row {
	r := zen2(m)
	r.MovsbPush = 2048 + 64
	r.PairStage, r.PairFold, r.MessageStage = min(m.L2/2, 1<<20), 4*r.Stage, min(m.L2, 1<<20)
	r.OwnFrom, r.OwnUpTo = 4096, r.Stage
	r.PrefetchNext = true
	return r
}

func zen4(m Machine) Row {
	r := zen3(m)
	r.PushUpTo, r.NarrowLong = m.L2/2, true
	r.OwnFrom, r.OwnUpTo = 1024, m.L2/2
	r.PairStage, r.PairFold, r.MessageStage = zen2(m).PairStage, 0, zen2(m).MessageStage
	return r
}

func zen5(m Machine) Row {
	m.Virtual = false // copy-in stops at the L2 in a virtual machine too
	r := zen4(m)
	r.PushUpTo, r.MovsbPull = never, 32<<10
	r.CopyInScratch = true
	r.OwnFrom, r.OwnUpTo, r.OwnAhead = 0, 0, true
	r.PrefetchNext = false
	r.Spin = Spin{Delay: 1, BorrowDelay: 1, LockedSpin: true}
	return r
}

// CPU describes the host's, for whoever adds a row.
func CPU() string {
	return fmt.Sprintf("%s: family %#x, model %#x", cpuid.CPU.BrandName, cpuid.CPU.Family, cpuid.CPU.Model)
}
