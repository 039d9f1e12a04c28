package meet_test

import (
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/schedule"
)

// Each member in turn stops before its last stage, so that its top slot is still that of
// an earlier round while others go down the tree. The next one reads late, when the
// rest have begun the following round.
func TestSharesAreFoundWhileOthersAreBehindOrAhead(t *testing.T) {
	for _, dims := range shapes {
		n := size(dims)
		gather(t, dims, func(rank int, m *meet.Member) {
			for round := range n {
				starts := make([]int, n+1)
				for r := range n {
					starts[r+1] = starts[r] + (r*r+round)%4 // some shares are empty
				}
				m.Count(uint64(starts[rank+1]-starts[rank]), false)
				m.Begin(0)
				for stage := range m.Seat.Stages {
					if rank == round && stage == len(m.Seat.Stages)-1 {
						time.Sleep(time.Minute)
					}
					m.Swap(m.Step(stage))
				}
				if rank == (round+1)%n {
					time.Sleep(time.Hour)
				}
				checkShares(t, m, starts)
			}
		})
	}
}

func checkShares(t *testing.T, m *meet.Member, starts []int) {
	n := len(starts) - 1
	if m.Total() != uint64(starts[n]) {
		t.Errorf("%v: rank %d has the total %d", starts, m.Seat.Rank, m.Total())
	}
	for rank, want := range starts {
		if got := m.ShareStart(rank); got != want {
			t.Errorf("%v: rank %d has share %d start at %d", starts, m.Seat.Rank, rank, got)
		}
	}
	for rank := range n {
		want := schedule.Range{Lo: starts[rank], Hi: starts[rank+1]}
		for at := want.Lo; at < want.Hi; at++ {
			if owner, share := m.Share(at); owner != rank || share != want {
				t.Errorf("%v: rank %d finds %d in %v, of rank %d", starts, m.Seat.Rank, at, share, owner)
			}
		}
	}
}
