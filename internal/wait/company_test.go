package wait

import (
	"testing"
	"testing/synctest"
	"time"
)

const ms = time.Millisecond

// live plays a rank that loses so much time in every period while it spins, from
// start to end. It returns the time spent with company, and the time lost.
func live(c *Company, start, end, loss, period time.Duration) (present, lost time.Duration) {
	for now := start; now < end; now += period {
		if c.Present(now) {
			present += period
		} else {
			c.Lose(now, now+loss, false)
			lost += loss
		}
	}
	return present, lost
}

func TestCompanyIsJudgedByTheShareOfTimeLost(t *testing.T) {
	for _, c := range []struct {
		name         string
		loss, period time.Duration
		company      bool
	}{
		{"a busy process", 3 * ms, 3*ms + ms/10, true},
		{"another team, in equal turns", ms / 10, ms / 5, false},
		{"another team, in far longer turns", 4 * ms / 10, 41 * ms / 100, true},
		{"a daemon", ms, 20 * ms, false},
		{"a long job now and then", 50 * ms, time.Second, false},
	} {
		const total = 20 * time.Second
		present, lost := live(new(Company), time.Second, total, c.loss, c.period)
		if c.company && (present < total*85/100 || lost > total/10) || !c.company && present > 0 {
			t.Errorf("%s: company for %v, and %v lost, in %v", c.name, present, lost, total)
		}
	}
}

func TestCompanyThatHasLeftIsSoonForgotten(t *testing.T) {
	var c Company
	live(&c, time.Second, 10*time.Second, 3*ms, 3*ms)
	later := 10*time.Second + longestStay + 3*ms
	if !c.Present(10*time.Second) || c.Present(later) {
		t.Error("the verdict does not follow the company")
	}
	c.Lose(later+time.Second, later+time.Second+3*ms, false)
	if c.Present(later + time.Second + 3*ms) {
		t.Error("one loss, long after, brought it back")
	}
}

func TestOneLossOnManyCPUsCountsOnce(t *testing.T) {
	var c Company
	for cpu := range time.Duration(256) {
		c.Lose(time.Second, time.Second+3*ms+cpu, false)
	}
	if c.Present(time.Second + 4*ms) {
		t.Error("one brief event made company")
	}
}

func TestRareOffersThatAllLoseAreCompany(t *testing.T) {
	var c Company
	c.Lose(time.Second, time.Second+3*ms, true)
	if !c.Present(time.Second + 4*ms) {
		t.Error("no company was found")
	}
}

func TestTheQuickVerdictFollowsTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(epoch) + time.Second) // a bubble's clock starts long before the epoch
		var c Company
		c.Lose(Now()-3*ms, Now(), true)
		if !c.PresentNow() {
			t.Error("new company does not show")
		}
		time.Sleep(longestStay)
		if c.PresentNow() || c.seen.Load() {
			t.Error("company that has left is present, or still costs each wait the clock and a lock")
		}
	})
}

func TestADecreeOutlastsLossesAndEarlierDecrees(t *testing.T) {
	var c Company
	for _, present := range []bool{true, false, true} {
		c.Decree(present)
		c.Lose(Now(), Now()+time.Hour, true)
		if c.Present(Now()) != present || c.PresentNow() != present {
			t.Errorf("a decree of %v does not hold", present)
		}
	}
}
