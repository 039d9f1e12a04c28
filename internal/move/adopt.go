package move

import (
	"github.com/klauspost/cpuid/v2"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/tuning/isa"
	"github.com/lockstep/lockstep/topo"
)

// On Zen 3 and Zen 4, a core takes a line back up to five times as quickly if the core
// that last read it has also written it. Most data that crosses is about to be overwritten
// by its sender, for the next call. So its reader adopts it: it rewrites a byte of each
// line with itself. That works only while the lines are in the reader's L2.

// Adopted is the lengths that are worth adopting on this CPU.
var Adopted = WorthAdopting(&cpuid.CPU, topo.HostCaches().L2)

// Lengths are those from Shortest to Longest bytes. The zero value has none.
type Lengths struct{ Shortest, Longest int }

// WorthAdopting returns the lengths that repay adoption on a CPU with an L2 of this size.
func WorthAdopting(cpu *cpuid.CPUInfo, l2 int) Lengths {
	switch {
	case !isa.IsZen3Or4(cpu): // on Zen 5 it costs a twelfth inside an L3, and gains nothing between two
		return Lengths{}
	case !cpu.Has(cpuid.AVX512F): // which Zen 4 was the first to have
		return Lengths{4096, l2 / 2}
	}
	return Lengths{1024, l2 / 2}
}

// Adopts reports whether n bytes are worth adopting.
func Adopts(n int) bool { return n <= Adopted.Longest && n >= Adopted.Shortest && n > 0 }

// Adopt follows a copy to or from b by another core, and leaves b as it is. Nobody
// else may be writing b.
func Adopt(b []byte) {
	if Adopts(len(b)) {
		race.Read(b)
		rewriteLines(&b[0], len(b))
	}
}

// AdoptsAhead says that [AdoptAhead] pays on this CPU, and may be called.
var AdoptsAhead = isa.FromZen5(&cpuid.CPU) && isa.Chosen == isa.AVX512

// AdoptAhead adopts the whole lines in b, which the caller is about to read. It stores under an empty
// mask, which changes nothing and cannot fault, so b may be read-only, and others may be reading it.
// Lines beyond the first Chunk are left, since they would push the others out of the L2.
func AdoptAhead(b []byte) {
	if lines := wholeLines(b[:min(len(b), kernel.Chunk)]); len(lines) > 0 {
		storeNothing(&lines[0], len(lines))
	}
}

// wholeLines returns b without the lines that it shares with its neighbours.
func wholeLines(b []byte) []byte {
	b = b[min(len(b), int(-elem.RefOf(b).Addr&(elem.Line-1))):]
	return b[:len(b)&^(elem.Line-1)]
}

// Pushes reports whether the sender should copy n bytes, where either side could. See [PreferPush].
// On a CPU that adopts, pushing is slower than pulling unless the receiver can adopt them.
// With PlainPush it is no quicker. But wherever PreferPush holds, the sender is the better one to stream.
func Pushes(n int) bool {
	return PreferPush && (!PlainPush && (Adopted.Longest == 0 || n <= Adopted.Longest) || OverflowsL3(n, 2))
}
