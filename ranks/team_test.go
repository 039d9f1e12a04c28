package ranks_test

import (
	"context"
	"errors"
	"iter"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"weak"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

func nothing(*ranks.Comm) error { return nil }

// works checks that a team can run blocking and started collectives and messages, short and long.
func works(t *testing.T, team *ranks.Team) {
	t.Helper()
	if err := team.Run(t.Context(), func(c *ranks.Comm) error {
		for _, n := range []int{1, 1500} {
			x := tabulate(n, func(int) int { return 1 })
			ranks.Allreduce(c, x, x, combine.Sum)
			ranks.Sendrecv(c, x, (c.Rank()+1)%c.Size(), x, (c.Rank()+c.Size()-1)%c.Size(), 0)
			check(x[0] == c.Size() && x[n-1] == c.Size(), "the sum is %d", x[0])
			ranks.Iallreduce(c, x, x, combine.Sum).Wait()
			check(x[0] == c.Size()*c.Size() && x[n-1] == x[0], "the started sum is %d", x[0])
		}
		return nil
	}); err != nil {
		t.Fatalf("the team does not run again: %v", err)
	}
}

// leavesNothing returns a function that checks that the goroutines started since have ended.
func leavesNothing(t *testing.T) func() {
	before := runtime.NumGoroutine()
	return func() {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); runtime.NumGoroutine() > before; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%d goroutines are left", runtime.NumGoroutine()-before)
			}
		}
	}
}

func TestBadTeamsAreRefusedAtOnce(t *testing.T) {
	cpu := topo.Host().CPUs()[0].ID
	for _, c := range []struct {
		n    int
		opt  ranks.Option
		text string
	}{
		{-1, ranks.Tiny, "-1 ranks"},
		{ranks.MaxRanks + 1, ranks.Tiny, "65537 ranks"},
		{math.MaxInt, ranks.Tiny, "ranks are outside"},
		{1, ranks.WithCPUs(99999), "CPU 99999"},
		{1, ranks.WithCPUs(-1), "CPU -1"},
		{2, ranks.WithCPUs(cpu, cpu), "twice"},
		{2, ranks.WithCPUs(cpu), "1 CPU for 2 ranks"},
		{0, ranks.WithCPUs(), "0 CPUs"},
		{1, ranks.WithSpin(-time.Second), "WithSpin is given -1s"},
		{1, nil, "nil"},
	} {
		err := ranks.Run(t.Context(), c.n, func(*ranks.Comm) error { panic("it ran") }, c.opt)
		if !errors.Is(err, ranks.ErrArgument) || !strings.Contains(err.Error(), c.text) {
			t.Errorf("got %v, want it to name %q", err, c.text)
		}
	}
	if err := ranks.Run(t.Context(), 1, nil); !errors.Is(err, ranks.ErrArgument) {
		t.Errorf("a nil function gave %v", err)
	}
}

func TestATeamIsBusyWhileItRunsAndClosedAfter(t *testing.T) {
	defer leavesNothing(t)()
	team := must(ranks.NewTeam(3))
	if err := team.Run(t.Context(), func(c *ranks.Comm) error {
		check(errors.Is(team.Run(t.Context(), nothing), ranks.ErrBusy) && errors.Is(team.Close(), ranks.ErrBusy), "not busy")
		c.Barrier()
		return nil
	}); err != nil {
		t.Error(err)
	}
	works(t, team)
	if err := errors.Join(team.Close(), team.Close()); err != nil || !errors.Is(team.Run(t.Context(), nothing), ranks.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestCommunicatorsLastFromRunToRun(t *testing.T) {
	team := must(ranks.NewTeam(5))
	defer team.Close()
	kept, failure := make([]*ranks.Comm, 5), errors.New("on purpose")
	for round := range 20 {
		err := team.Run(t.Context(), func(c *ranks.Comm) error {
			if round == 0 {
				kept[c.Rank()] = c.Split(0, -c.Rank())
			}
			for i := range 4 {
				if round%2 == 1 && c.Rank() == round%5 && i == round%3 {
					return failure
				}
				check(ranks.AllreduceValue(kept[c.Rank()], round+i, combine.Sum) == 5*(round+i), "a stale slot was read")
			}
			return nil
		})
		if (round%2 == 1) != errors.Is(err, failure) || round%2 == 0 && err != nil {
			t.Fatalf("round %d: %v", round, err)
		}
	}
	defer func() {
		if err, _ := recover().(error); !errors.Is(err, ranks.ErrClosed) || kept[1].Context().Err() == nil {
			t.Errorf("a Comm past its run gave %v", err)
		}
		works(t, team)
	}()
	kept[1].Barrier()
}

func TestTeamsNestAndRunTogether(t *testing.T) {
	defer leavesNothing(t)()
	var wg sync.WaitGroup
	for n := range 4 {
		wg.Go(func() {
			err := try(t, n, func(c *ranks.Comm) {
				if err := try(t, 0, program{seed: uint64(c.Rank()), steps: 20}.run); err != nil {
					panic(err)
				}
				program{seed: uint64(n), steps: 20}.run(c)
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
}

func TestGridsLeaveOutTheLastRanks(t *testing.T) {
	run(t, 14, func(c *ranks.Comm) { check((c.Cart(grid(3, 4)) == nil) == (c.Rank() >= 12), "rank %d", c.Rank()) })
	run(t, 24, func(c *ranks.Comm) {
		g := c.Cart(must(topo.NewCart([]int{2, 3, 4}, []bool{false, true, true})))
		sub, point := g.Along(2, 0), g.Along()
		check(sub.Grid().String() == "2×4p" && (c.Rank() != 17 || sub.Rank() == 5), "rank %d of %v", sub.Rank(), sub.Grid())
		check(point.Size() == 1 && len(point.Grid().Dims()) == 0, "%v", point.Grid())
	})
}

func TestFarMoreRanksThanCores(t *testing.T) {
	if testing.Short() || race.Enabled {
		t.Skip("slow")
	}
	run(t, 1024, func(c *ranks.Comm) {
		all := make([]int, c.Size())
		me, n := c.Rank(), c.Size()
		for _, length := range []int{2, 2 * n} {
			x := tabulate(length, func(i int) int { return i + me })
			ranks.Reduce(c, x, x, combine.Max, 7)
			ranks.Bcast(c, x, 7)
			ranks.Allreduce(c, x, x, combine.Sum)
			ranks.Scan(c, x, x, combine.Sum)
			check(x[1] == n*n*(me+1), "reductions gave %d", x[1])
		}
		ranks.Allgather(c, all, []int{me})
		crossed, one := make([]int, n), []int{0}
		ranks.Alltoall(c, crossed, all)
		ranks.ReduceScatter(c, one, crossed, combine.Sum)
		ranks.Gather(c, all, one, 3)
		ranks.Scatter(c, one, all, 3)
		row := c.Cart(grid(32, 32)).Along(1)
		got := ranks.Alltoallv(row, nil, tabulate(32, func(int) []int { return ranks.Allgatherv(row, nil, one, nil)[:1] }), nil)
		check(crossed[n-1] == me && len(got) == 32 && got[31] == n*(n-1)/2, "exchanges gave %d and %v", crossed[n-1], got)
	})
	n := 2000
	if giant() {
		n = 10_000
	}
	run(t, n, func(c *ranks.Comm) {
		c.Barrier()
		check(ranks.AllreduceValue(c, c.Rank(), combine.Sum) == n*(n-1)/2, "the sum")
	})
}

func TestDroppedCommunicatorsAreCollected(t *testing.T) {
	count := 3000
	if giant() {
		count = 100_000
	}
	run(t, 2, func(c *ranks.Comm) {
		before := heap()
		for range count {
			c = c.Dup()
			ranks.Sendrecv(c, []int{0}, 1-c.Rank(), []int{1}, 1-c.Rank(), 0)
		}
		c.Barrier()
		check(heap()-before < 1<<20, "the heap grew by %d bytes", heap()-before)
	})
}

func TestAnIdleTeamKeepsNobodysBuffers(t *testing.T) {
	team := must(ranks.NewTeam(3, ranks.Tiny))
	defer team.Close()
	watched := make([][2]weak.Pointer[[999]int], 3)
	first := combine.Func(func(a, _ *[999]int) *[999]int { return a })
	if err := team.Run(t.Context(), func(c *ranks.Comm) error {
		x, y := new([999]int), new([999]int)
		watched[c.Rank()] = [2]weak.Pointer[[999]int]{weak.Make(x), weak.Make(y)}
		ranks.AllreduceValue(c, y, first)
		ranks.Sendrecv(c, x[:], (c.Rank()+1)%3, y[:], (c.Rank()+2)%3, 0)
		ranks.Allreduce(c, x[:], x[:], combine.Sum)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	runtime.GC()
	for rank, w := range watched {
		if w[0].Value() != nil || w[1].Value() != nil {
			t.Errorf("rank %d's buffers are still held", rank)
		}
	}
}

func TestUnreceivedMessagesTakeBoundedMemory(t *testing.T) {
	run(t, 20, func(c *ranks.Comm) {
		x := make([]byte, c.Buffered())
		const each = 100
		var sends []ranks.Request
		if c.Rank() == 0 {
			buffered := 0
			for i := range 19 * each {
				if sends = append(sends, ranks.Isend(c, x, 1+i%19, i/19)); sends[i].Done() {
					buffered += len(x)
				}
			}
			check(buffered > 0 && buffered <= 1<<20, "%d bytes were buffered", buffered)
		}
		c.Barrier()
		for i := 0; c.Rank() > 0 && i < each; i++ {
			check(ranks.Recv(c, x, 0, ranks.AnyTag).Tag == i, "message %d is out of order", i)
		}
		ranks.WaitAll(sends...)
	})
}

func TestSharedIsOneArrayUntilTheLastClose(t *testing.T) {
	run(t, 5, func(c *ranks.Comm) {
		b := ranks.Shared[int](c, 5)
		b.Slice()[c.Rank()] = c.Rank() + 1
		if c.Barrier(); c.Rank() != 3 {
			check(b.Close() == nil, "Close")
		}
		if c.Barrier(); c.Rank() == 3 {
			same("the array", b.Slice(), []int{1, 2, 3, 4, 5})
			check(b.Close() == nil, "Close")
		}
	})
}

func TestAnExpiredContextRunsNothing(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cause := errors.New("the cause")
	cancel(cause)
	if err := ranks.Run(ctx, 2, func(*ranks.Comm) error { panic("it ran") }); !errors.Is(err, context.Canceled) || !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}

// The runtime ends the process if such an iterator sees its thread's lock change.
func TestPullIteratorsSurviveChangesOfPlacement(t *testing.T) {
	team := must(ranks.NewTeam(0))
	defer team.Close()
	for range 20 { // after a brief run, rank 0 is pinned only partway through the next
		check(team.Run(t.Context(), nothing) == nil, "Run")
	}
	if err := team.Run(t.Context(), func(c *ranks.Comm) error {
		next, stop := iter.Pull(slices.Values(make([]int, 3000)))
		defer stop()
		use := func(count int) {
			for range count {
				_, ok := next()
				check(ok, "the iterator ended")
				c.Barrier()
			}
		}
		time.Sleep(time.Millisecond)
		use(1000)
		crowded, done := make(chan bool), make(chan bool)
		defer close(done)
		go func() { _ = ranks.Run(t.Context(), 1, func(*ranks.Comm) error { close(crowded); <-done; return nil }) }()
		<-crowded
		use(1000)
		return nil
	}); err != nil {
		t.Error(err)
	}
}
