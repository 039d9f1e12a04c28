package team

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/internal/team/goid"
	"github.com/lockstep/lockstep/internal/tuning"
	"github.com/lockstep/lockstep/internal/wait"
)

var errStuck, errUnbalanced = errors.New("stuck"), errors.New("unbalanced")

// A crew is the least work that a team can have: each rank calls the job.
type crew struct {
	Runner[func(*Rank)]
	search func() *Failure
}

func (c *crew) RunRank(_ context.Context, rank int, job func(*Rank)) { job(c.ranks[rank]) }
func (c *crew) Search() *Failure                                     { return c.search() }
func (c *crew) Report() string                                       { return "" }
func (c *crew) Unbalanced() *Failure                                 { return &Failure{Cause: errUnbalanced} }
func (c *crew) Finish(bool)                                          {}

func newCrew(t *testing.T, n int) *crew {
	c := &crew{search: func() *Failure { return nil }}
	if err := c.Init(n, Defaults(), c); err != nil {
		t.Fatal(err)
	}
	for range n {
		c.AddRank(new(Rank), tuning.Spin{})
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil || c.goroutines.Load() != 0 {
			t.Errorf("Close left %d goroutines: %v", c.goroutines.Load(), err)
		}
	})
	return c
}

func (c *crew) run(t *testing.T, job func(*Rank)) error { return errors.Join(c.Run(t.Context(), job)) }

// The gaps between runs straddle the moment at which a goroutine gives up lingering.
func TestEveryRankPlaysEachRunOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{1, 2, 7} {
		c, played := newCrew(t, n), make([]int, n)
		for round := 1; round <= 600; round++ {
			err := c.run(t, func(r *Rank) {
				played[r.ID]++
				if r.ID > 0 && (round+r.ID)%50 == 0 {
					runtime.Goexit()
				}
			})
			for rank, count := range played {
				if err != nil || count != round {
					t.Fatalf("rank %d of %d played %d of %d runs: %v", rank, n, count, round, err)
				}
			}
			for end := wait.Now() + time.Duration(random.Int64N(int64(2*longestLinger))); wait.Now() < end; {
			}
		}
	}
}

func TestARunWaitsForItsSlowestRankAndAddsUpItsBalances(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrew(t, 11)
		for slow := range c.Size() {
			err := c.run(t, func(r *Rank) {
				r.Balance = r.ID - 5
				if r.ID == slow {
					time.Sleep(time.Hour)
					r.Balance += slow % 2
				}
			})
			if errors.Is(err, errUnbalanced) != (slow%2 == 1) {
				t.Errorf("with rank %d slow: %v", slow, err)
			}
		}
	})
}

func TestTheLastRankToStopBringsASearch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrew(t, 3)
		c.search = func() *Failure {
			if c.ranks[2].Stopped() {
				return &Failure{Cause: errStuck}
			}
			return nil
		}
		err := c.run(t, func(r *Rank) {
			switch r.ID {
			case 0:
				r.Waiter.Until(c.Signal.Raised) // which only the failure wakes
			case 2:
				time.Sleep(time.Hour) // long after the search that rank 1 brought
			}
		})
		if !errors.Is(err, errStuck) || c.Signal.Raised() {
			t.Errorf("got %v", err)
		}
	})
}

func TestAnEarlierRunsContextCannotFailALaterRun(t *testing.T) {
	c := newCrew(t, 1)
	if err := errors.Join(c.run(t, func(*Rank) {}), c.run(t, func(*Rank) { c.expire() })); err != nil {
		t.Error(err)
	}
}

func TestAGoroutinePlaysItsRankOnlyDuringTheRun(t *testing.T) {
	c, goroutines := newCrew(t, 3), make([]uint64, 3)
	err := c.run(t, func(r *Rank) {
		goroutines[r.ID] = goid.Current()
		if got := c.RankOn(goid.Current()); got != r.ID {
			t.Errorf("rank %d is taken for rank %d", r.ID, got)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, goroutine := range goroutines {
		if rank := c.RankOn(goroutine); rank != -1 {
			t.Errorf("rank %d is still being played", rank)
		}
	}
}

func TestACallerThatIsNotYetPinnedSoonLooksAtTheClock(t *testing.T) {
	c := newCrew(t, 1)
	c.ranks[0].ticker.left, c.ranks[0].ticker.mask, c.brief = longestGap, longestGap, true
	calls := 0
	if err := c.run(t, func(r *Rank) {
		for !r.Tick() {
			calls++
		}
	}); err != nil || calls > 3 {
		t.Errorf("it looked after %d calls: %v", calls, err)
	}
}

func TestAContextIsWatchedInEachRunThatHasIt(t *testing.T) {
	c := newCrew(t, 1)
	for _, earlier := range []string{"the same", "another", "none"} {
		ctx, cancel := context.WithCancel(t.Context())
		for range 10 { // some of these are brief
			before := map[string]context.Context{"the same": ctx, "another": t.Context(), "none": context.Background()}[earlier]
			if err := errors.Join(c.Run(before, func(*Rank) {})); err != nil {
				t.Fatal(err)
			}
		}
		_, err := c.Run(ctx, func(r *Rank) {
			cancel()
			r.Waiter.Until(c.Signal.Raised) // which only the watch brings about
		})
		if !errors.Is(err, context.Canceled) {
			t.Errorf("after runs with %s: got %v", earlier, err)
		}
	}
}

func TestAnIdleTeamLetsGoOfItsLastContext(t *testing.T) {
	c := newCrew(t, 2)
	for range 100 {
		if err := c.run(t, func(*Rank) {}); err != nil {
			t.Fatal(err)
		}
	}
	for !c.Idle() { // the test times out if the watch stays
		time.Sleep(time.Millisecond)
	}
}

// No rank takes part in this run, so none brings a search. That is how a run ends when the
// search that its ranks brought has already passed.
func TestABriefRunBringsTheSearchThatEndsItsWatch(t *testing.T) {
	c := newCrew(t, 1)
	c.Patience = time.Hour // the test searches in the timer's place
	if _, _, err := c.begin(t.Context(), func() uintptr { return 1 }); err != nil {
		t.Fatal(err)
	}
	if err := c.end(repaysPinning / 2); err != nil {
		t.Fatal(err)
	}
	if kept, armed := c.watch.done != nil, c.detector.armed.Load(); !kept || !armed {
		t.Fatalf("the watch is kept: %t; a search is due: %t", kept, armed)
	}
	c.search = nil // an idle team asks its supervisor nothing
	c.Team.search(c.detector)
	if !c.Idle() {
		t.Error("the search left the watch in place")
	}
}
