package ranks_test

import (
	"errors"
	"math"
	"math/bits"
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// footprint returns the bytes that a run of f on a new team allocates, and those that
// the idle team then keeps beyond what it had. The run must end with want.
func footprint(t *testing.T, team *ranks.Team, want error, f func(*ranks.Comm)) (allocated, kept float64) {
	t.Helper()
	defer team.Close()
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	if err := team.Run(t.Context(), func(c *ranks.Comm) error { f(c); return nil }); !errors.Is(err, want) {
		t.Fatalf("%d ranks: got %v, want %v", team.Size(), err, want)
	}
	runtime.GC()
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc), float64(after.HeapAlloc) - float64(before.HeapAlloc)
}

func TestMemoryGrowsNoFasterThanNLogN(t *testing.T) {
	if testing.Short() || race.Enabled {
		t.Skip("slow")
	}
	sizes := []int{500, 2000}
	if giant() {
		sizes = append(sizes, 10_000)
	}
	// failing has the last rank fail once all the others are asleep in their call.
	failing := func(call func(*ranks.Comm)) func(*ranks.Comm) {
		return func(c *ranks.Comm) {
			if c.Rank() < c.Size()-1 {
				call(c)
			}
			for c.Sleepers() < c.Size()-1 {
				time.Sleep(time.Millisecond)
			}
			panic(errInjected)
		}
	}
	ones := tabulate(sizes[len(sizes)-1], func(int) int { return 1 }) // which all ranks read
	made := make([]*ranks.Comm, len(ones))
	for _, c := range []struct {
		name string
		want error
		f    func(*ranks.Comm)
	}{
		{"Create", nil, func(c *ranks.Comm) { made[c.Rank()] = c.Create(c.Group()) }},
		{"ReduceScatter", nil, func(c *ranks.Comm) {
			share := []int{0}
			ranks.ReduceScatter(c, share, ones[:c.Size()], combine.Sum)
			check(share[0] == c.Size(), "the share is %d", share[0])
		}},
		{"a failure in Create", errInjected, failing(func(c *ranks.Comm) { c.Create(c.Group()) })},
		{"a failure in Barrier", errInjected, failing((*ranks.Comm).Barrier)},
		{"a failure in Wait", errInjected, failing(func(c *ranks.Comm) { c.Ibarrier().Wait() })},
	} {
		var firstAllocated, firstKept float64
		for i, n := range sizes {
			team := must(ranks.NewTeam(n))
			closed := weak.Make(team)
			allocated, kept := footprint(t, team, c.want, c.f)
			clear(made)
			// If the team were collected during the next run, that would seem to keep less.
			for deadline := time.Now().Add(time.Minute); closed.Value() != nil; runtime.GC() {
				if time.Now().After(deadline) {
					t.Fatalf("%s: a closed team is never collected", c.name)
				}
				time.Sleep(time.Millisecond)
			}
			t.Logf("%s on %d ranks: %.0f bytes allocated for each, and %.0f kept", c.name, n, allocated/float64(n), kept/float64(n))
			scale := float64(n) * math.Log2(float64(n))
			if i == 0 {
				firstAllocated, firstKept = allocated/scale, max(0, kept)/scale
				continue
			}
			// The slack is for the runtime's own records of goroutines, which it reuses.
			slack := 1024 * float64(n)
			if allocated > 1.25*firstAllocated*scale+slack || kept > 1.25*firstKept*scale+slack {
				t.Errorf("%s: %d ranks take too much more than %d", c.name, n, sizes[0])
			}
		}
	}
}

func TestNoRankCombinesMuchInAScanOfOneValue(t *testing.T) {
	g := grid(2, 12, 8)
	most := 2 * bits.Len(uint(g.Size()))
	for _, opt := range []ranks.Option{ranks.WithPinning(false), ranks.On(oracle.Machine(2, 12, 8))} {
		run(t, g.Size(), func(c *ranks.Comm) {
			calls, x := 0, []int{1}
			ranks.Scan(c.Cart(g), x, x, combine.Func(func(a, b int) int { calls++; return a + b }))
			check(x[0] == c.Rank()+1 && calls <= most, "got %d by %d calls of the operator; the most is %d", x[0], calls, most)
		}, opt)
	}
}

func TestAHaloExchangeMeetsAllRanksOnce(t *testing.T) {
	for _, g := range []topo.Cart{grid(3, 4), grid(2, 1)} { // two ranks close a lent one by a second rendezvous
		run(t, g.Size(), func(c *ranks.Comm) {
			c = c.Cart(g)
			for turn := range 9 {
				side, before := 16>>(turn%3), c.Rendezvous()
				ranks.ExchangeHalo(c, make([]float64, (side+2)*(side+2)), []int{side, side}, 1)
				check(c.Rendezvous() == before+1, "exchange %d met all ranks %d times", turn, c.Rendezvous()-before)
			}
		})
	}
}

func TestAShortAlltoallKeepsLittleOnEachRank(t *testing.T) {
	if testing.Short() || race.Enabled {
		t.Skip("slow")
	}
	const n = 1000
	_, kept := footprint(t, must(ranks.NewTeam(n)), nil, func(c *ranks.Comm) {
		dst := make([]byte, n)
		ranks.Alltoall(c, dst, tabulate(n, func(to int) byte { return byte(c.Rank() + 3*to) }))
		same("Alltoall", dst, tabulate(n, func(from int) byte { return byte(from + 3*c.Rank()) }))
	})
	if kept > n*64<<10 {
		t.Errorf("%.0f bytes are kept for each rank", kept/n)
	}
}
