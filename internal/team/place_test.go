package team

import (
	"math"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/pin"
	"github.com/lockstep/lockstep/topo"
)

// underQuota makes the process seem to have this quota and GOMAXPROCS, until the test ends.
func underQuota(t *testing.T, cpus float64, procs int) {
	oldQuota, oldProcs := cpuQuota, runtime.GOMAXPROCS(procs)
	cpuQuota = func() float64 { return cpus }
	t.Cleanup(func() {
		cpuQuota = oldQuota
		runtime.GOMAXPROCS(oldProcs)
	})
}

func TestTheDefaultSizeIsWithinTheQuotaRoundedUp(t *testing.T) {
	for _, c := range []struct {
		quota       float64
		procs, want int
	}{{0.01, 2, 1}, {0.5, 2, 1}, {1, 2, 1}, {1, 64, 1}, {1.01, 2, 2}, {1.5, 64, 2}, {2.5, 64, 3}, {8, 3, 3}, {math.Inf(1), 5, 5}} {
		underQuota(t, c.quota, c.procs)
		var team crew
		if err := team.Init(0, Defaults(), &team); err != nil {
			t.Fatal(err)
		}
		if Processors() != c.want || team.Size() != min(c.want, topo.Host().Cores()) {
			t.Errorf("%+v: %d processors, and %d ranks", c, Processors(), team.Size())
		}
	}
}

func TestRanksBeyondTheQuotaSpinOnlyBriefly(t *testing.T) {
	usual := Defaults().Spin
	for _, c := range []struct {
		quota      float64
		n          int
		pinning    Pinning
		spin, want time.Duration
	}{
		{1, 2, PinIfAlone, usual, spinBeyondQuota},
		{2.5, 3, PinNever, time.Second, spinBeyondQuota},
		{1, 2, PinIfAlone, 0, 0},
		{2, 2, PinIfAlone, usual, usual},
		{1, 2, PinAlways, usual, usual},
	} {
		underQuota(t, c.quota, 4)
		team := newCrew(t, c.n)
		team.Pinning, team.Spin, team.placement.procs = c.pinning, c.spin, 0 // so that it is placed again
		team.Placement()
		err := team.run(t, func(r *Rank) {
			if r.Waiter.Spin != c.want {
				t.Errorf("%+v: rank %d spins for %v", c, r.ID, r.Waiter.Spin)
			}
		})
		if err != nil {
			t.Error(err)
		}
	}
}

func TestAQuotaBelowTheAllowedCPUsLeavesRanksUnpinned(t *testing.T) {
	if !pin.Supported {
		t.Skip("nothing is pinned here")
	}
	machine := topo.NewMachine(topo.CPU{ID: 0, Core: 0}, topo.CPU{ID: 1, Core: 1})
	for quota, pinned := range map[float64]bool{0.5: false, 1: false, 1.5: false, 2: true, math.Inf(1): true} {
		p := Defaults().place(1, machine, 2, quota, 0)
		if (p.CPUs != nil) != pinned || strings.Contains(p.Reason, "quota") == pinned {
			t.Errorf("under a quota of %v: %+v", quota, p)
		}
	}
}
