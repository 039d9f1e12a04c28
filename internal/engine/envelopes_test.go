package engine_test

import (
	"slices"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/tuning"
)

func TestAParcelThatFitsNoEnvelopeStaysUntilItIsFetched(t *testing.T) {
	const n, long, slow = 50, 200, 33
	inBubble(t, func() {
		room := make([]uint64, long)
		panics := newStage(n, 8).together(func(rank int, m *engine.Member) {
			src := slices.Repeat([]uint64{7}, long)
			parcels := make([][]uint64, n)
			if rank == 0 {
				parcels[slow] = src
			}
			e, elements := begin(m, schedule.Varying{Collective: tuning.Alltoall}, parcels...)
			if rank == slow {
				time.Sleep(time.Hour)
			}
			m.EndExchange(e, elem.Bytes(room[:elements]))
			clear(src)
			if m.Guard.Drop() {
				t.Errorf("rank %d has kept its guard", rank)
			}
		})
		if slices.Contains(room, 0) || slices.ContainsFunc(panics, func(p any) bool { return p != nil }) {
			t.Errorf("got %v, and the panics %v", room, panics)
		}
	})
}

func TestEnvelopesThatAreTheWholeCallLeaveNoGuardHeld(t *testing.T) {
	const n = 50
	inBubble(t, func() {
		newStage(n, 8).together(func(rank int, m *engine.Member) {
			e, _ := begin(m, schedule.Varying{Collective: tuning.Alltoall}, make([][]uint64, n)...)
			m.EndExchange(e, nil)
			if m.Seq != 2 || m.Guard.Drop() {
				t.Errorf("rank %d has met %d times, or has not left its guard as it found it", rank, m.Seq)
			}
		})
	})
}
