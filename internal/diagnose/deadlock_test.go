package diagnose_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/lockstep/lockstep/internal/diagnose"
	"github.com/lockstep/lockstep/internal/team"
	"github.com/lockstep/lockstep/internal/tuning"
)

// A trio is a communicator of ranks 0 to 2.
type trio struct{ rendezvous, started [3]uint64 }

func (*trio) TeamRanks() []int { return []int{0, 1, 2} }

func (c *trio) Arrivals(member int) (rendezvous, started uint64) {
	return c.rendezvous[member], c.started[member]
}

// A cast is a team's work, with no judgement of its own.
type cast struct{}

func (cast) RunRank(_ context.Context, rank int, part func(rank int)) { part(rank) }
func (cast) Search() *team.Failure                                    { return nil }
func (cast) Report() string                                           { return "" }
func (cast) Unbalanced() *team.Failure                                { return nil }
func (cast) Finish(bool)                                              {}

// search has a fourth rank search, once these ranks sleep and the rest of the trio
// are running or, if so asked, have stopped.
func search(t *testing.T, waits map[int]diagnose.Wait, restStop bool) (stuck []int) {
	synctest.Test(t, func(t *testing.T) {
		var life team.Runner[func(int)]
		if err := life.Init(4, team.Defaults(), cast{}); err != nil {
			t.Fatal(err)
		}
		for range 4 {
			life.AddRank(new(team.Rank), tuning.Spin{})
		}
		var over atomic.Bool
		searched := make(chan bool)
		refusal, failure := life.Run(t.Context(), func(id int) {
			switch _, sleeps := waits[id]; {
			case sleeps:
				life.Ranks()[id].Waiter.Until(over.Load)
			case id == 3:
				synctest.Wait()
				stuck = diagnose.Search(life.Ranks(), 0, func(id int) diagnose.Wait { return waits[id] })
				over.Store(true)
				close(searched)
				for _, r := range life.Ranks() {
					r.Waiter.Wake()
				}
			case !restStop:
				<-searched
			}
		})
		if refusal != nil || failure != nil {
			t.Fatal(refusal, failure)
		}
	})
	return stuck
}

func on(ranks ...int) diagnose.Wait { return diagnose.Wait{Partners: ranks} }

func TestASearchReportsJustThoseWhoCanNeverGoOn(t *testing.T) {
	c := &trio{rendezvous: [3]uint64{1, 0, 1}, started: [3]uint64{1, 1, 0}}
	blocking := diagnose.Wait{SyncPoints: []diagnose.SyncPoint{{Of: c, Number: 1}}}
	started := diagnose.Wait{SyncPoints: []diagnose.SyncPoint{{Of: c, Started: true, Number: 1}}}
	anyone := diagnose.Wait{Anyone: []diagnose.Group{c}}
	type sleepers = map[int]diagnose.Wait // the other ranks are running
	for name, c := range map[string]struct {
		waits sleepers
		stuck []int
	}{
		"a cycle":                         {sleepers{0: on(1), 1: on(0)}, []int{0, 1}},
		"a chain to a running rank":       {sleepers{0: on(1), 1: on(2)}, nil},
		"all of two, one in a cycle":      {sleepers{0: on(1, 2), 1: on(0)}, []int{0, 1}},
		"any of two, one running":         {sleepers{0: {Partners: []int{1, 2}, AnyOf: true}, 1: on(0)}, nil},
		"any sender, one running":         {sleepers{0: anyone, 1: anyone}, nil},
		"any sender, all asleep":          {sleepers{0: anyone, 1: anyone, 2: on(0)}, []int{0, 1, 2}},
		"a rendezvous that 1 misses":      {sleepers{0: blocking, 1: on(0)}, []int{0, 1}},
		"a call that 1 has started":       {sleepers{0: started, 1: on(0)}, nil},
		"a call that 2 has not started":   {sleepers{0: started, 2: on(0)}, []int{0, 2}},
		"a rendezvous that 2 has reached": {sleepers{0: blocking, 2: on(0)}, nil},
	} {
		if stuck := search(t, c.waits, false); !slices.Equal(stuck, c.stuck) {
			t.Errorf("%s: got %v, want %v", name, stuck, c.stuck)
		}
	}
}

func TestARankThatHasStoppedGivesNothing(t *testing.T) {
	if stuck := search(t, map[int]diagnose.Wait{0: on(1), 1: on(2)}, true); !slices.Equal(stuck, []int{0, 1}) {
		t.Errorf("got %v", stuck)
	}
}
