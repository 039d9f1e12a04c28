package meet_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/topo"
)

func TestOnlyAPairPassesAndOnlyWhatIsLongEnough(t *testing.T) {
	for _, dims := range shapes {
		gather(t, dims, func(_ int, m *meet.Member) {
			if m.Passes(meet.Inline) || m.Passes(1000) != (size(dims) == 2) {
				t.Errorf("%v: Passes gives %v for what fits a slot, and %v for 1000 bytes", dims, m.Passes(meet.Inline), m.Passes(1000))
			}
		})
	}
}

func TestOnlyLinesThatMustCrossAnywayArePrefetchedBeyondTheFirstKiB(t *testing.T) {
	for _, passesOn := range []bool{true, false} {
		grid, _ := topo.NewCart([]int{2}, nil)
		gatherOn(t, schedule.NewPlan(grid, nil, 1, rowWith(fmt.Sprint("pass=", passesOn))), newWaiters(2), func(_ int, m *meet.Member) {
			for copied, want := range map[int]int{0: 1024, 1000: 1024, 1025: 1025, 16 << 10: 16 << 10} {
				if !passesOn {
					want = 1024
				}
				if got := m.ShownAhead(copied); got != want {
					t.Errorf("passing is %v, and %d bytes were copied: got %d, want %d", passesOn, copied, got, want)
				}
			}
		})
	}
}

// In each round a member passes a payload, stages one, only shows words, or lends its staging. One reads an hour late.
func TestAMemberSendsInWhatItLastReadAndASlowReaderLosesNothing(t *testing.T) {
	const passes, stages, showsWords, lends = 0, 1, 2, 3
	payload := func(rank, round int) []byte { return bytes.Repeat([]byte{byte(rank), byte(round)}, 150) }
	gather(t, []int{2}, func(rank int, m *meet.Member) {
		random := rand.New(rand.NewPCG(1, 2))
		var read uintptr // the passed buffer that the member must hold, if it knows of one
		for round := range 600 {
			ways, slow := [2]int{random.IntN(4), random.IntN(4)}, random.IntN(2)
			var peers *meet.Slot
			switch ways[rank] {
			case passes:
				step := m.Begin(0)
				room := m.Pass(step, 300)
				if read != 0 && elem.RefOf(room).Addr != read {
					t.Errorf("in round %d, rank %d sends in other memory than it has read", round, rank)
				}
				copy(room, payload(rank, round))
				peers = m.Swap(step)
			case stages:
				step := m.Begin(0)
				copy(step.Reserve(300), payload(rank, round))
				peers = m.Swap(step)
			case showsWords:
				peers = m.ShowWords(1, 2, 2)
			case lends:
				step := m.Begin(0)
				m.Lend(nil, nil, step.Reserve(300))
				peers = m.Swap(step)
				m.Forget()
			}
			if rank == slow {
				time.Sleep(time.Hour)
			}
			if ways[1-rank] <= stages && !bytes.Equal(peers.Payload(), payload(1-rank, round)) {
				t.Errorf("in round %d, rank %d reads another payload", round, rank)
			}
			if ways[1-rank] == passes {
				read = peers.PayloadAddr()
			} else if min(ways[0], ways[1]) <= stages {
				read = 0
			}
		}
	})
}
