package count_test

import (
	"math"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/testkit/count"
)

func line(sockets, l3s, cores int) count.Machine {
	return count.Machine{Sockets: sockets, L3s: l3s, Cores: cores}
}

// ragged are machines whose sockets are not subtrees of the one tree.
var ragged = []count.Machine{line(2, 1, 96), line(2, 12, 8), line(2, 4, 6)}

var allreduce, allgather = count.Named("Allreduce"), count.Named("Allgather")

func TestTheModelGivesTimesWorkedOutOnPaper(t *testing.T) {
	const lines = 1 << 14
	for _, test := range []struct {
		machine count.Machine
		call    string
		bytes   int
		want    float64
	}{
		// One hand-off in an L3, one between L3s, and one between sockets.
		{line(2, 16, 8), "Barrier", 0, 2 * (23 + 107 + 197)},
		// The same, and a claim of each block below the top.
		{line(2, 16, 8), "Ibarrier", 0, 2*(23+107+197) + 23 + 107},
		// Two rendezvous. Between them, rank 1 fetches its lines ten at a time, and copies them.
		{line(1, 1, 2), "Scatter", 64 * lines, 2*46 + lines*(4.6+1) + 2*46},
		// Between the rendezvous, the link takes a nanosecond for each line of 32 ranks, and for their looks at a slot.
		{line(2, 1, 32), "Scatter", 64 * lines, 2*2*(2*51+108) + 32*(lines+1)},
	} {
		got := quick(test.machine).Count(count.Named(test.call), test.bytes, 0).Time
		// A rank that is early for the last rendezvous has done some of its hops already.
		if slack := math.Min(float64(test.bytes), 2*2*51); got > test.want+1e-6 || got < test.want-slack-1e-6 {
			t.Errorf("%s on %v takes %v ns, not %v", test.call, test.machine, got, test.want)
		}
	}
}

func TestTheBoundsAreThoseWorkedOutOnPaper(t *testing.T) {
	const lines = 1000
	pair, gather := line(1, 1, 2), count.Named("Gather")
	for name, test := range map[string]struct{ got, want float64 }{
		// The root writes two blocks. Its peer could help only by a line in 5.6 ns, and must stop 92 ns early.
		"writing alone":     {pair.Bound(gather, 64*40, 0).Writing, 80},
		"writing with help": {pair.Bound(gather, 64*lines, 0).Writing, (2*lines + 92/5.6) / (1 + 1/5.6)},
		// A line takes 4.6 ns to cross and 1 to copy. The peer can begin only after 92 ns.
		"cores": {pair.Bound(count.Named("Bcast"), 64*lines, 0).Cores, (5.6*lines + 92) / 2},
		// A rendezvous, a line across, and a hand-off back.
		"lending little": {pair.Bound(gather, element, 0).IfLent(), 92 + 46 + 92},
		// The link takes a nanosecond for each line of 32 ranks.
		"lending much": {line(2, 1, 32).Bound(gather, 64*lines, 0).Lending, 32*lines + 2*108},
	} {
		if math.Abs(test.got-test.want) > 1e-6 {
			t.Errorf("%s: got %v ns, not %v", name, test.got, test.want)
		}
	}
}

func TestLongerTilesChangeNoCount(t *testing.T) {
	m := line(2, 4, 6)
	tiled, untiled := count.New(m, count.Defaults()), quick(m)
	for _, call := range count.Calls {
		want, got := tiled.Count(call, 512<<10, 7), untiled.Count(call, 512<<10, 7)
		if got.Across != want.Across || got.Transfers != want.Transfers || math.Abs(got.Time/want.Time-1) > 1e-3 {
			t.Errorf("%s: %v bytes, %d transfers and %.0f ns, but with the real tiles %v, %d and %.0f",
				call.Name, got.Across, got.Transfers, got.Time, want.Across, want.Transfers, want.Time)
		}
	}
}

func TestSmallAllreduceCrossesSocketsOnce(t *testing.T) {
	for _, m := range count.Machines {
		for _, bytes := range []int{element, 256} {
			c := quick(m)
			want := [...]int{len(c.Plan.Levels), min(1, m.L3s-1) + m.Sockets - 1, m.Sockets - 1} // a hand-off for each level
			if got := c.Count(allreduce, bytes, 0).HandOffs; got != want {
				t.Errorf("%d B on %v: %v hand-offs in all, between L3s and between sockets, not %v", bytes, m, got, want)
			}
		}
	}
}

func TestLargeAllreduceSendsTheLeastThatTheTreeAllows(t *testing.T) {
	const bytes = 3 << 20
	for _, m := range count.Machines {
		want := float64(m.Sockets - 1)
		if slices.Contains(ragged, m) {
			want = 1.5
		}
		got := float64(quick(m).Count(allreduce, bytes, 0).Across[count.Socket]) / bytes
		least := m.Bound(allreduce, bytes, 0).Across[count.Socket] / bytes
		if least != want || got < want || got > want*1.001 { // slices are cut at whole lines
			t.Errorf("%v: %.4f vectors cross sockets each way, and the bound is %v; want %v", m, got, least, want)
		}
	}
}

func TestLargeAllgatherSendsEachBlockAcrossOnce(t *testing.T) {
	const bytes = 64 << 10
	for _, m := range count.Machines {
		c := quick(m)
		// In an Allgatherv, each rank also hears a sum and a gap.
		for name, extra := range map[string]int{"Allgather": 0, "Allgatherv": 8 + 2, "Iallgather": 0} {
			got := c.Count(count.Named(name), bytes, 0).Across[count.Socket]
			if want := int64((m.Sockets - 1) * m.Size() / 2 * (bytes + extra)); got != want {
				t.Errorf("%s on %v sends %d bytes each way between sockets, not %d", name, m, got, want)
			}
		}
	}
}

// needNoCliff checks the step after so many bytes, and after each of the plan's thresholds.
func needNoCliff(t *testing.T, m count.Machine, call count.Call, bytes int) {
	c := quick(m)
	for _, bytes := range append(edges(c), bytes) {
		before := c.Count(call, bytes, 0)
		if step := c.Count(call, bytes+element, 0).Time / before.Time; step > steepestRise(bytes) || step < 1/steepest {
			t.Errorf("one more element than %d B on %v makes %s take %.2f× as long", bytes, m, call.Name, step)
		}
	}
}

func TestAllgatherOn256RanksHasNoCliffAfter48Bytes(t *testing.T) {
	needNoCliff(t, line(2, 16, 8), allgather, 48)
}

func TestAllreduceOn256RanksHasNoCliffAfter2728Bytes(t *testing.T) {
	needNoCliff(t, line(2, 16, 8), allreduce, 2728)
}

func TestIbcastInOneLargeL3HasNoCliff(t *testing.T) {
	needNoCliff(t, line(1, 1, 64), count.Named("Ibcast"), element)
}

func TestScanOfOneValueIsLogarithmic(t *testing.T) {
	m := count.Machine{Sockets: 2, L3s: 12, Cores: 8, Shaped: true}
	// For each of eight stages, a fold of two subtrees, a push, and a step of the total.
	if got := quick(m).Count(count.Named("Scan"), element, 0).Busiest; got > 4*8 {
		t.Errorf("one rank copies or combines %d times", got)
	}
}

func TestVaryingCallsLookAtEachSlotOnceAndSpreadOut(t *testing.T) {
	for m, names := range map[count.Machine][]string{line(1, 1, 8): {"Allgatherv+counts", "Alltoallv"}, line(2, 4, 6): {"Alltoallv"}} {
		for _, name := range names {
			looks := quick(m).Count(count.Named(name), element, 0).Looks
			for i := range m.Size() {
				var atOnce []int
				for _, senders := range looks {
					atOnce = append(atOnce, senders[i])
				}
				if !eachOnce(looks[i], m.Size()) || !eachOnce(atOnce, m.Size()) {
					t.Fatalf("%s on %v: rank %d looks at %v, and the ranks' looks number %[3]d are at %[5]v", name, m, i, looks[i], atOnce)
				}
			}
		}
	}
}

func TestCountsOnSeveralLevelsRideWithTheFirstRendezvous(t *testing.T) {
	c := quick(line(2, 4, 8))
	plain, counted := c.Count(count.Named("Allgatherv"), element, 0), c.Count(count.Named("Allgatherv+counts"), element, 0)
	// Up to eight briefs fit in a slot, with their sum. Each rank then reads 32 in two lines.
	if got, want := counted.Transfers-plain.Transfers, int64(64*2); got != want || counted.HandOffs != plain.HandOffs {
		t.Errorf("the counts add %d transfers, not %d, and turn %v hand-offs into %v", got, want, plain.HandOffs, counted.HandOffs)
	}
}

func eachOnce(ranks []int, size int) bool {
	return len(ranks) == size && len(slices.Compact(slices.Sorted(slices.Values(ranks)))) == size
}

func TestStreamingIsDecidedForEachL3(t *testing.T) {
	row := count.Defaults()
	row.Tile, row.Stream = 1<<30, 32<<20 // an EPYC's L3
	c := count.New(line(2, 8, 8), row)
	for _, name := range []string{"Bcast", "Reduce", "Allreduce", "ReduceScatter", "Scan", "Gather", "Scatter", "NeighborAllgather", "Iallreduce"} {
		for bytes, want := range map[int]bool{128 << 10: false, 512 << 10: name == "Gather", 8 << 20: true} {
			if got := c.Count(count.Named(name), bytes, 0).Streams; got != want {
				t.Errorf("%s of %d bytes on 128 cores: streams is %v", name, bytes, got)
			}
		}
	}
}

func TestSchedulesGrowOnlyByTilesAndRounds(t *testing.T) {
	sizes := count.Defaults()
	sizes.Tile, sizes.Partial = 1<<30, 1<<30
	c := count.New(line(2, 4, 6), sizes)
	for _, call := range count.Calls {
		// Both lengths are cut evenly by every block.
		short, long := c.Count(call, 48<<10, 7), c.Count(call, 12<<20, 7)
		if long.Operations != short.Operations || long.Layout.Phases != short.Layout.Phases {
			t.Errorf("%s takes %d operations in %d phases, and %d in %d when it is longer",
				call.Name, short.Operations, short.Layout.Phases, long.Operations, long.Layout.Phases)
		}
	}
}
