package ranks_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
)

var unpinned = ranks.WithPinning(false)

// sumOfRanks is a library function. It returns seed times the sum of 1…n.
func sumOfRanks(ctx context.Context, n, seed int) (total int, err error) {
	err = ranks.Run(ctx, n, func(c *ranks.Comm) error {
		passed := []int{seed * (c.Rank() + 1)}
		if seed%3 == 0 {
			ranks.Sendrecv(c, passed, (c.Rank()+1)%n, passed, (c.Rank()+n-1)%n, 0)
		}
		if seed%5 == 0 {
			c = c.Dup()
		}
		c.For(seed, 1, func(lo, _ int) { passed[0] += 2*lo + 1 - seed }) // these add up to zero
		if sum := ranks.AllreduceValue(c, passed[0], combine.Sum); c.Rank() == 0 {
			total = sum
		}
		if seed%7 == 0 {
			return errInjected
		}
		return nil
	}, unpinned)
	return total, err
}

func checkSumOfRanks(ctx context.Context, n, seed int) error {
	total, err := sumOfRanks(ctx, n, seed)
	if failed := seed%7 == 0; errors.Is(err, errInjected) != failed || !failed && (err != nil || total != seed*n*(n+1)/2) {
		return fmt.Errorf("%d ranks with seed %d: got %d, and %w", n, seed, total, err)
	}
	return nil
}

func TestUnpinnedRunsServeManyCallersAtOnceAndNest(t *testing.T) {
	var callers sync.WaitGroup
	for caller := range 8 {
		callers.Go(func() {
			for seed := 1; seed < 60; seed++ {
				n := []int{1, 2, 3, 7}[(caller+seed)%4]
				if err := ranks.Run(t.Context(), 2, func(c *ranks.Comm) error {
					defer c.Barrier()
					return checkSumOfRanks(c.Context(), n, seed+c.Rank())
				}, ranks.WithPinning(caller == 0)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	callers.Wait()
}

func TestAnUnpinnedRunLeavesNoGoroutine(t *testing.T) {
	stacks := make([]byte, 1<<20)
	for seed := range 30 {
		if err := checkSumOfRanks(t.Context(), 3, seed); err != nil {
			t.Fatal(err)
		}
		if all := string(stacks[:runtime.Stack(stacks, true)]); strings.Contains(all, "team.(*Rank).linger") || strings.Contains(all, "team.(*Rank).run") {
			t.Fatalf("after the run with seed %d:\n%s", seed, all)
		}
	}
}

// The second run is likely to get the first one's team, and has the same goroutine for rank 0.
func TestACommFromAnEndedRunCannotReachALaterOne(t *testing.T) {
	type key struct{}
	for name, use := range map[string]func(c *ranks.Comm) (later func()){
		"a Barrier":      func(c *ranks.Comm) func() { c.Barrier(); return c.Barrier },
		"a Send":         func(c *ranks.Comm) func() { return func() { ranks.Send(c, []int{1}, 0, 0) } },
		"a Dup":          func(c *ranks.Comm) func() { return c.Dup().Barrier },
		"an old request": func(c *ranks.Comm) func() { r := c.Ibarrier(); r.Wait(); return func() { r.Wait() } },
		"a Loan": func(c *ranks.Comm) (later func()) {
			ranks.Borrow(c, []int{1}, func(l ranks.Loan[int]) { later = func() { l.From(0) } })
			return later
		},
	} {
		for range 10 {
			var old *ranks.Comm
			var later func()
			run(t, 1, func(c *ranks.Comm) { old, later = c, use(c) }, unpinned)
			err := ranks.Run(context.WithValue(t.Context(), key{}, 1), 1, func(c *ranks.Comm) error {
				defer c.Barrier()
				defer func() {
					if err, _ := recover().(error); !errors.Is(err, ranks.ErrClosed) && name != "a Loan" || err == nil {
						t.Errorf("%s: it panics with %v", name, err)
					}
				}()
				if ctx := old.Context(); ctx.Err() == nil || ctx.Value(key{}) != nil || old.Size() != 1 {
					t.Errorf("%s: the old Comm has a live context, or the later run's", name)
				}
				later()
				return nil
			}, unpinned)
			if err != nil {
				t.Fatalf("%s: the later run failed: %v", name, err)
			}
		}
	}
}

// The race detector is the judge of what the stale calls touch.
func TestAStaleCommTouchesNothingOfALaterRun(t *testing.T) {
	for range 20 {
		var old *ranks.Comm
		var loan ranks.Loan[int]
		run(t, 2, func(c *ranks.Comm) {
			ranks.Borrow(c, []int{1}, func(l ranks.Loan[int]) {
				if c.Rank() == 0 {
					old, loan = c, l
				}
			})
		}, unpinned)
		var strangers sync.WaitGroup
		for _, use := range []func(){
			old.Barrier, func() { old.For(1, 7, func(int, int) {}) }, func() { loan.From(1) }, func() { ranks.Send(old, []int{1}, 1, 0) },
		} {
			strangers.Go(func() {
				defer func() {
					if recover() == nil {
						t.Error("a stale call has returned")
					}
				}()
				time.Sleep(time.Millisecond)
				use()
			})
		}
		wantError(t, try(t, 2, func(c *ranks.Comm) {
			c.For(4, 1, func(int, int) {})
			ranks.Borrow(c, []int{1}, func(ranks.Loan[int]) {})
			time.Sleep(3 * time.Millisecond) // the end of the run would order what came before it
			panic(errInjected)
		}, unpinned), errInjected, "")
		strangers.Wait()
	}
}

func TestAStaleCommInABubbleDoesNotMakeALaterRunsContext(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that the pool gives the same team back
	var old *ranks.Comm
	run(t, 1, func(c *ranks.Comm) { old = c }, unpinned)
	run(t, 1, func(*ranks.Comm) {
		var stranger sync.WaitGroup
		stranger.Go(func() {
			synctest.Test(t, func(t *testing.T) {
				if old.Context().Err() == nil {
					t.Error("the old Comm has a live context")
				}
			})
		})
		stranger.Wait()
	}, unpinned)
}

func TestUnpinnedRunsGoInAndOutOfBubbles(t *testing.T) {
	for range 5 {
		run(t, 2, (*ranks.Comm).Barrier, unpinned)
		synctest.Test(t, func(t *testing.T) {
			run(t, 2, func(c *ranks.Comm) {
				time.Sleep(time.Duration(c.Rank()) * time.Second)
				c.Barrier()
			}, unpinned)
		})
	}
}

func TestAnUnpinnedRunKeepsItsOwnOptionsAndFindsItsDeadlock(t *testing.T) {
	headToHead := func(c *ranks.Comm) {
		ranks.Send(c, []int{1}, 1-c.Rank(), 0)
		ranks.Recv(c, []int{0}, 1-c.Rank(), 0)
	}
	run(t, 2, (*ranks.Comm).Barrier, unpinned)
	wantError(t, try(t, 2, headToHead, unpinned, ranks.WithSynchronousSends()), ranks.ErrDeadlock, "Send")
	run(t, 2, headToHead, unpinned)
	run(t, 2, (*ranks.Comm).Barrier, unpinned)
	wantError(t, try(t, 2, func(c *ranks.Comm) { ranks.Recv(c, []int{0}, 1-c.Rank(), 0) }, unpinned), ranks.ErrDeadlock, "Recv|on the team")
}
