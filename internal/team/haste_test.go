package team

import (
	"runtime"
	"testing"
	"time"
)

// runCold runs a job once the team has no goroutine, and reports whether the run was hasty.
func (c *crew) runCold(t *testing.T, job func(*Rank)) bool {
	for c.goroutines.Load() > 0 {
		runtime.Gosched()
	}
	if err := c.run(t, job); err != nil {
		t.Fatal(err)
	}
	return c.hasty
}

// learn runs a job until it is hasty. A loaded machine can make any one run long.
func (c *crew) learn(t *testing.T, job func(*Rank)) {
	for tries := 0; !c.runCold(t, job); tries++ {
		if tries == 1000 {
			t.Fatal("a brief job is never hasty")
		}
	}
}

func TestOnlyAFunctionThatWasLastBriefOnAllRanksIsHasty(t *testing.T) {
	c, sleeper := newCrew(t, 2), -1
	c.placement.oneNode = true
	job := func(r *Rank) {
		if r.ID == sleeper {
			time.Sleep(2 * repaysPinning)
		}
	}
	for rank := range 2 {
		sleeper = -1
		c.learn(t, job)
		sleeper = rank
		if c.runCold(t, job); c.runCold(t, job) {
			t.Errorf("the job is hasty, though rank %d was slow in it", rank)
		}
	}
	sleeper = -1
	if c.learn(t, job); c.runCold(t, func(*Rank) {}) {
		t.Error("a new function is hasty")
	}
}

func TestATeamThatMustPinOrHasSeveralNodesIsNeverHasty(t *testing.T) {
	for pinning, oneNode := range map[Pinning]bool{PinAlways: true, PinIfAlone: false} {
		c := newCrew(t, 2)
		c.Pinning, c.placement.oneNode = pinning, oneNode
		for range 20 {
			if c.runCold(t, func(*Rank) {}) {
				t.Fatalf("a run was hasty, with pinning %v", pinning)
			}
		}
	}
}

func TestTheCallerPinsItselfAfterARunInWhichARankLostItsCPU(t *testing.T) {
	c := newCrew(t, 1)
	for _, collided := range []bool{false, true, false} {
		c.collided.Store(c.collided.Load() || collided)
		if c.learnLength(0); c.brief == collided {
			t.Errorf("after a collision is %v, the next run is taken to be brief: %v", collided, c.brief)
		}
	}
}
