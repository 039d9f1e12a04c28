package bench_test

import (
	"flag"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/bench"
	"github.com/lockstep/lockstep/bench/internal/channels"
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
)

func ExampleRun() {
	// In a test file this is func BenchmarkNorm(b *testing.B).
	result := testing.Benchmark(func(b *testing.B) {
		bench.Run(b, 2, func(c *ranks.Comm) func() {
			x := make([]float64, 1000)
			return func() { ranks.AllreduceValue(c, combine.Fold(0, x, combine.Max), combine.Max) }
		})
	})
	fmt.Println(result.AllocsPerOp(), "allocations")
	// Output: 0 allocations
}

// sevenSteps has testing.Benchmark end with a b.N of 7.
func sevenSteps(t *testing.T) {
	benchtime := flag.Lookup("test.benchtime").Value
	old := benchtime.String()
	t.Cleanup(func() { _ = benchtime.Set(old) })
	if err := benchtime.Set("7x"); err != nil {
		t.Fatal(err)
	}
}

func TestRunWarmsUpUntimedAndWithNoStep(t *testing.T) {
	sevenSteps(t)
	for _, n := range []int{1, 2, 3, 101} {
		var steps atomic.Int64
		var setupEnded time.Time
		result := testing.Benchmark(func(b *testing.B) {
			steps.Store(0)
			bench.Run(b, n, func(c *ranks.Comm) func() {
				if c.Rank() == 0 {
					setupEnded = time.Now()
				}
				return func() { steps.Add(ranks.AllreduceValue(c, int64(1), combine.Max)) }
			})
		})
		if untimed := time.Since(setupEnded) - result.T; untimed < 8*time.Millisecond || steps.Load() != int64(7*n) {
			t.Errorf("%d ranks: %v untimed and %d steps, want 8 ms and %d", n, untimed, steps.Load(), 7*n)
		}
	}
}

func TestRunReportsACrossingUnlessItHasOneRank(t *testing.T) {
	sevenSteps(t)
	crossing := func(n int) (float64, bool) {
		ns, ok := testing.Benchmark(func(b *testing.B) {
			bench.Run(b, n, func(c *ranks.Comm) func() { return c.Barrier })
		}).Extra["ns/crossing"]
		return ns, ok
	}
	if ns, ok := crossing(1); ok {
		t.Errorf("one rank has a crossing of %v ns", ns)
	}
	if runtime.GOMAXPROCS(0) == 1 || runtime.NumCPU() == 1 || testing.Short() {
		return
	}
	// On a busy machine, the two ranks seldom run at once.
	for start := time.Now(); time.Since(start) < time.Minute; {
		if ns, _ := crossing(2); ns > 0 {
			return
		}
	}
	t.Error("two ranks never reported a crossing")
}

func TestRunStepsEveryRankOrFails(t *testing.T) {
	sevenSteps(t)
	var steps atomic.Int64
	testing.Benchmark(func(b *testing.B) {
		steps.Store(0)
		bench.Run(b, 3, func(*ranks.Comm) func() { return func() { steps.Add(1) } })
	})
	if steps.Load() != 3*7 {
		t.Errorf("%d steps, want 21", steps.Load())
	}
	failed := false
	testing.Benchmark(func(b *testing.B) {
		defer func() { failed = b.Failed() }()
		bench.Run(b, 2, func(c *ranks.Comm) func() { return func() { ranks.BcastValue(c, 0, c.Rank()) } })
	})
	if !failed {
		t.Error("a mismatch did not fail the benchmark")
	}
}

func TestAProfileOfRunCountsTheStepsAlone(t *testing.T) {
	sevenSteps(t)
	var p ranks.Profile
	var steps int64
	var afterSetup time.Duration
	testing.Benchmark(func(b *testing.B) {
		var setupEnded time.Time
		bench.Run(b, 3, func(c *ranks.Comm) func() {
			ranks.BcastValue(c, 1, 0)
			ranks.AllreduceValue(c, 1, combine.Sum)
			if c.Rank() == 0 {
				time.Sleep(20 * time.Millisecond)
				setupEnded = time.Now()
			}
			return func() { ranks.AllreduceValue(c, 1, combine.Sum) }
		}, ranks.WithProfile(&p))
		steps, afterSetup = steps+int64(b.N), afterSetup+time.Since(setupEnded)
	})
	if len(p.Ranks) != 3 {
		t.Fatalf("got\n%v", &p)
	}
	for rank, r := range p.Ranks {
		total := r.Total()
		if total.Count != steps || len(r.Sites) != 1 || r.Elapsed > afterSetup || r.Elapsed < total.Waiting+total.Working {
			t.Errorf("rank %d: got %+v, want %d steps within %v", rank, r, steps, afterSetup)
		}
	}
}

// A baseline that computed nothing would be hard to beat.
func TestTheBaselineIsRight(t *testing.T) {
	for _, n := range []int{1, 3000} {
		channels.Run(3, func(p *channels.Peer) {
			of := func(values ...float64) (x []float64) {
				for _, v := range values {
					x = append(x, slices.Repeat([]float64{v}, n)...)
				}
				return x
			}
			me := float64(p.Rank)
			got := [][]float64{of(0), of(me), of(0, 0, 0), of(0, 0, 0), of(0)}
			p.Reduce(got[0], of(me+1), -1)
			p.Bcast(got[1], 2)
			p.Allgather(got[2], of(me))
			p.Alltoall(got[3], of(me, me+10, me+20))
			p.Shift(got[4], of(me))
			if !slices.Equal(slices.Concat(got...), of(6, 2, 0, 1, 2, 10*me, 10*me+1, 10*me+2, float64((p.Rank+2)%3))) {
				t.Errorf("peer %d is wrong at length %d", p.Rank, n)
			}
		})
	}
}
