// Package move decides how bytes cross between cores. The algorithms say what
// goes where, and only this package says by which instructions.
package move

import (
	"math"

	"github.com/klauspost/cpuid/v2"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/tuning/isa"
	"github.com/lockstep/lockstep/topo"
)

// A Way is a kind of copy.
type Way uint8

const (
	// Pull writes memory that this core is likely to hold or to read next.
	Pull Way = iota
	// Push writes memory that another core holds and will read next.
	Push
	// Stream writes around the caches, which the call's data would overflow anyway.
	Stream
)

// PreferPush says that, where either side could copy, the sender should, and with
// instructions that write whole lines without fetching them. From AMD's Zen 3 on, that is
// as quick as pulling inside an L3, and twice as quick between two. On Intel's
// Skylake it is a tenth slower. Every CPU but AMD's pulls, with Go's own copy.
// On Zen 3 and Zen 4 it also depends on the length: see [Pushes]. For Zen 2, see [PlainPush].
var PreferPush = cpuid.CPU.VendorID == cpuid.AMD

// PlainPush says that those instructions gain nothing, although PreferPush holds. On
// Zen 2, Go's copy takes a fifth less time between two L3s.
var PlainPush = isa.IsZen2(&cpuid.CPU)

// JustInTime says that a meeting should ask for a line just before it needs it. Elsewhere
// it asks for the next call's lines as soon as the peer has done with them. From Zen 2 on, that
// gains only if the next call comes at once, and otherwise costs a transfer.
var JustInTime = isa.FromZen2(&cpuid.CPU)

// StreamFrom is the size of a call's data at which it overflows the caches.
// Below it, streaming stores lose up to threefold.
var StreamFrom = WorthStreaming(&cpuid.CPU, topo.HostCaches().L3)

// WorthStreaming returns that size on a CPU with an L3 of this size.
func WorthStreaming(cpu *cpuid.CPUInfo, l3 int) int {
	switch {
	case cpu.VendorID == cpuid.AMD:
		return l3
	case cpu.VendorID == cpuid.Intel && cpu.Has(cpuid.FSRM): // Ice Lake and later
		return l3 / 2 // since there is a source for each byte that is written
	}
	return math.MaxInt
}

// OverflowsL3 reports whether a call should stream, if so many ranks share an L3
// and each touches so many bytes.
func OverflowsL3(bytes, ranks int) bool { return int64(bytes)*int64(ranks) >= int64(StreamFrom) }

// NewStaging returns n bytes that one core will write and another read, again and again.
//
// A CPU fetches up to 20 lines beyond those that it reads in order. If those were the
// writer's next buffer, the writer would have to take them back, which costs a call of
// 1 KiB a sixth of its time. So unused memory follows.
func NewStaging(n int) []byte { return elem.Aligned(StagingBytes(n), elem.Line)[:n:n] }

// StagingBytes returns the memory that NewStaging takes for n bytes.
func StagingBytes(n int) int { return n + min(2*n, 32*elem.Line) }

// Short is the length below which Go's copy is best, whatever the way: the other
// instructions take dozens of cycles to start. From longPull on, they are best for a Pull too.
var Short, longPull = plainLengths(&cpuid.CPU)

func plainLengths(cpu *cpuid.CPUInfo) (short, longPull int) {
	switch {
	case isa.FromZen5(cpu):
		return 2048 + elem.Line, 32 << 10
	case isa.FromZen2(cpu):
		return 2048 + elem.Line, math.MaxInt
	}
	return 1024, math.MaxInt
}

// Plain reports whether Copy of n bytes that hold no pointers is just Go's copy.
func Plain(n int, way Way) bool {
	return n < Short || n <= kernel.Chunk && (way == Pull && n < longPull || way == Push && (!PreferPush || PlainPush))
}

// ByLines reports whether a copy of n bytes that hold no pointers is best made by [CopyByLines].
// On Zen 5 that takes a twentieth off a short call, since it has a third of the instructions of Go's copy.
func ByLines(n int) bool { return n < longByLines && n >= elem.Line }

// longByLines is Short where there is AVX-512 to copy with. The race detector sees only Go's copy.
var longByLines = func() int {
	if isa.FromZen5(&cpuid.CPU) && isa.Chosen == isa.AVX512 && !race.Enabled {
		return Short
	}
	return 0
}()

// CopyShort is Copy for fewer than Short bytes that hold no pointers.
func CopyShort(dst, src []byte) {
	if !elem.Same(dst, src) {
		copy(dst, src)
	}
}

// Copy copies src to dst, which are equally long views of type t, and either
// the same or apart.
func Copy(t *elem.Type, dst, src []byte, way Way) {
	if elem.Same(dst, src) { // even rewriting it would race with a peer that reads it
		return
	}
	if ByLines(len(src)) && !t.Pointers {
		CopyByLines(&dst[:len(src)][0], &src[0], len(src))
		return
	}
	if Plain(len(src), way) && !t.Pointers {
		copy(dst, src)
		return
	}
	// Neither assembly nor copy can be preempted. Chunks also keep copy from
	// turning to streaming stores by a threshold of its own.
	step := kernel.Chunk
	if t.Pointers {
		step = max(1, step/t.Size) * t.Size
	}
	for len(src) > 0 {
		n := min(len(src), step)
		chunk(t, dst[:n], src[:n], way)
		dst, src = dst[n:], src[n:]
	}
}

// chunk is not inlined because its prologue is where preemption happens.
//
//go:noinline
func chunk(t *elem.Type, dst, src []byte, way Way) {
	switch {
	case t.Pointers:
		t.Copy(dst, src)
	case Plain(len(src), way) || race.Enabled: // the detector sees copy, and not assembly
		copy(dst, src)
	default:
		tuned(dst, src, way)
	}
}
