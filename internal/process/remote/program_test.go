package remote

import (
	"runtime"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/process/cross"
	"github.com/lockstep/lockstep/internal/process/wire"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/topo"
)

// planned returns process 0's program for the first segment of a call on float64s.
func planned(a schedule.Algorithm, processes, ranksEach, bytes int) func() *program {
	holders := make([]int, processes*ranksEach)
	for rank := range holders {
		holders[rank] = rank / ranksEach
	}
	grid, _ := topo.NewCart([]int{len(holders)}, nil)
	g := Group{Spread: cross.NewSpread(grid, holders, 0, cross.DefaultLengths)}
	return func() *program {
		return g.programFor(cross.Of[a], &cross.Job{Spread: g.Spread, Bytes: bytes, Record: 8, Root: schedule.Everyone}, 0)
	}
}

func TestAnAlltoallsPlanIsFarSmallerThanItsData(t *testing.T) {
	const processes, ranksEach = 1024, 64
	plan := planned(schedule.Alltoall, processes, ranksEach, 8)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	p := plan()
	runtime.ReadMemStats(&after)
	if got, data := after.TotalAlloc-before.TotalAlloc, uint64(ranksEach*processes*ranksEach*8); got > data/8 || p.receives != processes-1 {
		t.Errorf("a plan of %d receives took %d bytes, for %d of data", p.receives, got, data)
	}
}

func TestLongDataIsCopiedOnceToBeSentAndBySeveralRanks(t *testing.T) {
	for name, a := range map[string]schedule.Algorithm{"Allreduce": schedule.Reduce, "Allgather": schedule.Allgather, "Alltoall": schedule.Alltoall} {
		p := planned(a, 2, 1, 4<<20)()
		at := slices.IndexFunc(p.steps, func(s step) bool { return s.action == send })
		sent := p.steps[at]
		if work := p.steps[:at]; len(work) != 1 || work[0].bytes != sent.bytes || work[0].tasks < 3 && a != schedule.Alltoall {
			t.Errorf("%s: before it sends %d bytes, it does %+v", name, sent.bytes, work)
		}
		if !p.more || sent.bytes > wire.Longest || !p.regions[sent.data.Of()].sent {
			t.Errorf("%s: it sends %+v, of the regions %+v", name, sent, p.regions)
		}
	}
}
