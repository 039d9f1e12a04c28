package meet_test

import (
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/meet"
)

// Rank 1 is late in each phase, and ranks 0 and 2 sleep for it. Nobody waits for rank 3.
func TestAPhaseWaitsForTheNamedMembersAndNoOthers(t *testing.T) {
	gather(t, []int{4}, func(rank int, m *meet.Member) {
		m.Sync()
		start := time.Now()
		for phase := range 3 {
			time.Sleep([]time.Duration{0, time.Minute, 0, time.Hour}[rank])
			m.BeginPhase()
			m.EndPhase()
			m.AwaitPhase([][]int{{2, 1}, nil, {1, 0}, nil}[rank])
			if passed := time.Since(start); rank < 3 && passed != time.Duration(phase+1)*time.Minute {
				t.Errorf("rank %d left phase %d after %v on the bubble's clock", rank, phase, passed)
			}
		}
	})
}

func TestAMemberThatIsPhasesAheadHoldsNobodyUp(t *testing.T) {
	gather(t, []int{2}, func(rank int, m *meet.Member) {
		m.Sync()
		time.Sleep(time.Duration(rank) * time.Hour)
		for range 3 {
			m.EndPhase()
			m.AwaitPhase([][]int{nil, {0}}[rank]) // the bubble panics if this sleeps for good
		}
	})
}
