package ranks_test

import (
	"cmp"
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// loopCovers runs a loop, and checks the ranges of all ranks against their definition.
func loopCovers(c *ranks.Comm, n, grain int) {
	var mine [][2]int
	c.For(n, grain, func(lo, hi int) { mine = append(mine, [2]int{lo, hi}) })
	step := max(grain, 1)
	if first, end := c.Block(n/step + min(1, n%step)); first < end {
		check(len(mine) > 0 && mine[0][0] == first*step, "n %d, grain %d: the rank did not start at %d", n, grain, first*step)
	}
	all := ranks.Gatherv(c, nil, mine, nil, 0)
	slices.SortFunc(all, func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) })
	at := 0
	for _, r := range all {
		check(r[0] == at && r[1] > at && (grain == 0 || r[1]-at == min(grain, n-at)), "n %d, grain %d: after %d comes %v", n, grain, at, r)
		at = r[1]
	}
	check(c.Rank() != 0 || at == n, "n %d, grain %d: the ranges end at %d", n, grain, at)
}

func TestForCallsFOnceForEachRange(t *testing.T) {
	const most = math.MaxInt
	loops := func(c *ranks.Comm) {
		for _, l := range [][2]int{
			{0, 0}, {0, 5}, {1, 0}, {c.Size(), 1}, {1009, 0}, {1009, 1}, {1009, 10}, {1000, 10},
			{3, most}, {most, 0}, {most, most}, {most, most - 1}, {most, most / 100},
		} {
			loopCovers(c, l[0], l[1])
		}
	}
	for _, n := range []int{1, 2, 3, 4, 5, 7, 13, 16, 17, 37, 101} {
		run(t, n, loops)
		run(t, n, func(c *ranks.Comm) { loops(c.Split(c.Rank()%3, -c.Rank())) })
		run(t, n, loops, ranks.On(tabulate(n, func(i int) topo.CPU { return topo.CPU{ID: i, Core: i, L3: i / 3, Socket: i / 9} })))
	}
}

func TestForOnThousandsOfRanks(t *testing.T) {
	n := 10_007
	if race.Enabled || testing.Short() {
		n = 1009
	}
	run(t, n, func(c *ranks.Comm) {
		loopCovers(c, 20*n, 0)
		loopCovers(c, 5, 1)
	})
}

// inBubble runs f where a sleep counts as work: the clock moves only when no rank can go on.
func inBubble(t *testing.T, n int, f func(*ranks.Comm)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		if err := ranks.Run(t.Context(), n, func(c *ranks.Comm) error { f(c); return nil }); err != nil {
			t.Errorf("%d ranks: %v", n, err)
		}
	})
}

func TestForStartsAndEndsAsABarrier(t *testing.T) {
	for _, n := range []int{1, 2, 3, 7} {
		before, during := make([]int, n), make([]int, 2*n)
		inBubble(t, n, func(c *ranks.Comm) {
			time.Sleep(time.Duration(c.Rank()) * time.Hour)
			before[c.Rank()] = 1
			c.For(len(during), 1, func(lo, _ int) {
				check(!slices.Contains(before, 0), "f was called before all ranks had arrived")
				time.Sleep(time.Duration(lo) * time.Minute)
				during[lo]++
			})
			check(!slices.Contains(during, 0), "For returned before every f had")
		})
	}
}

func TestForSharesOutUnevenWork(t *testing.T) {
	for _, size := range []int{2, 3, 7, 19} {
		n := 1000 * size
		for name, cost := range map[string]func(i int) int{
			"triangle":        func(i int) int { return i },
			"heavy tenth":     func(i int) int { return 1 + 49*min(1, i/(n-n/10)) },
			"one heavy share": func(i int) int { return 1000 - 999*min(1, i/1000) },
		} {
			before := make([]time.Duration, n+1)
			for i := range n {
				before[i+1] = before[i] + time.Duration(cost(i))
			}
			for _, grain := range []int{0, 3} {
				inBubble(t, size, func(c *ranks.Comm) {
					var work time.Duration
					c.For(n, grain, func(lo, hi int) {
						work += before[hi] - before[lo]
						time.Sleep(before[hi] - before[lo])
					})
					ratio := float64(work) * float64(size) / float64(before[n])
					check(ratio < 1.1, "%s, grain %d: the rank did %.2f times its part", name, grain, ratio)
				})
			}
		}
	}
}

func TestForAllocatesNothing(t *testing.T) {
	if race.Enabled {
		t.Skip("the race detector allocates")
	}
	const runs = 200
	for _, n := range []int{1, 2, 5} {
		run(t, n, func(c *ranks.Comm) {
			loop := func() {
				sum := 0
				c.For(1000, 0, func(lo, hi int) { sum += hi - lo })
				c.For(1000, 7, func(lo, hi int) { sum += hi - lo })
			}
			loop()
			if c.Rank() == 0 {
				allocations := testing.AllocsPerRun(runs, loop)
				check(allocations == 0, "%v allocations", allocations)
				return
			}
			for range runs + 1 {
				loop()
			}
		})
	}
}

func TestForAppearsInAProfile(t *testing.T) {
	var profile ranks.Profile
	run(t, 3, func(c *ranks.Comm) { c.For(10, 0, func(int, int) {}) }, ranks.WithProfile(&profile))
	if calls := profile.Ranks[2].Calls["For"].Count; calls != 1 {
		t.Errorf("%d calls of For, want 1", calls)
	}
}

func TestForRefusesBadArgumentsBeforeAnyRange(t *testing.T) {
	const most = math.MaxInt
	never := func(int, int) { t.Error("f was called") }
	for _, bad := range []struct {
		others, last [2]int // n and grain
		kind         error
		pieces       string
	}{
		{[2]int{9, 2}, [2]int{-1, 2}, ranks.ErrArgument, "For(n -1, grain 2)|for_test.go|n is -1"},
		{[2]int{9, 2}, [2]int{9, -2}, ranks.ErrArgument, "For(n 9, grain -2)|grain is -2"},
		{[2]int{9, 2}, [2]int{8, 2}, ranks.ErrMismatch, "disagree on the loop's n|For(n 8, grain 2)|For(n 9, grain 2)"},
		{[2]int{9, 2}, [2]int{2, 9}, ranks.ErrMismatch, "disagree on the loop's n"},
		{[2]int{9, 2}, [2]int{9, 0}, ranks.ErrMismatch, "disagree on the grain|For(n 9, grain 0)|For(n 9, grain 2)"},
		{[2]int{most, 0}, [2]int{most / 2, 0}, ranks.ErrMismatch, "disagree on the loop's n"},
		{[2]int{1, 1}, [2]int{1, most/2 + 2}, ranks.ErrMismatch, "disagree on the grain"},
		{[2]int{1, most}, [2]int{1, most - 1}, ranks.ErrMismatch, "disagree on the grain"},
	} {
		for _, n := range []int{2, 3, 7, 19} {
			wantError(t, try(t, n, func(c *ranks.Comm) {
				args := bad.others
				if c.Rank() == n-1 {
					args = bad.last
				}
				c.For(args[0], args[1], never)
			}), bad.kind, bad.pieces)
		}
	}
	lastRankCalls := func(other func(*ranks.Comm)) error {
		return try(t, 5, func(c *ranks.Comm) {
			if c.Rank() == 4 {
				other(c)
			}
			c.For(9, 0, never)
		})
	}
	wantError(t, lastRankCalls(func(c *ranks.Comm) { c.For(9, 0, nil) }), ranks.ErrArgument, "rank 4: |For(n 9, grain 0)|f is nil")
	wantError(t, lastRankCalls((*ranks.Comm).Barrier), ranks.ErrMismatch, "disagree on the call|Barrier()")
	wantError(t, lastRankCalls(func(*ranks.Comm) { (*ranks.Comm)(nil).For(9, 0, never) }), ranks.ErrArgument, "For at|the Comm is nil")
}

func TestForRefusesAnFThatCommunicates(t *testing.T) {
	for name, call := range map[string]func(*ranks.Comm){
		"Barrier": (*ranks.Comm).Barrier,
		"Send":    func(c *ranks.Comm) { ranks.Send(c, []int{1}, 0, 0) },
		"Route": func(c *ranks.Comm) {
			c.For(1, 1, func(int, int) { ranks.Route(c, nil, []int{1}, func(int) int { return 0 }) })
		},
	} {
		for _, n := range []int{1, 3} {
			wantError(t, try(t, n, func(c *ranks.Comm) {
				c.For(1, 0, func(int, int) {
					defer func() { _ = recover() }()
					call(c)
				})
				t.Error("For returned in a failed run")
			}), ranks.ErrArgument, "rank 0: |"+name+" at for_test.go|inside For, whose f may not communicate")
		}
	}
	run(t, 3, func(c *ranks.Comm) {
		c.For(9, 1, func(int, int) {
			lo, hi := c.Block(c.Size())
			check(lo == c.Rank() && hi == lo+1 && c.Context().Err() == nil, "f cannot ask about its rank")
		})
	})
}

func TestANestedForRunsAllItsRangesOnTheCaller(t *testing.T) {
	const most = math.MaxInt
	inner := map[[2]int][][2]int{ // by n and grain
		{0, 0}: nil, {0, 3}: nil, {7, 0}: {{0, 7}}, {7, 3}: {{0, 3}, {3, 6}, {6, 7}}, {2, most}: {{0, 2}},
		{most, most - 1}: {{0, most - 1}, {most - 1, most}},
	}
	loops := func(c *ranks.Comm) {
		cells := make([]int, 11*6)
		c.For(11, 1, func(i, _ int) {
			for args, want := range inner {
				var got [][2]int
				c.For(args[0], args[1], func(lo, hi int) { got = append(got, [2]int{lo, hi}) })
				same("the inner ranges", got, want)
			}
			c.For(2, 1, func(j, _ int) { c.For(3, 1, func(k, _ int) { cells[6*i+3*j+k]++ }) })
		})
		ranks.Allreduce(c, cells, cells, sum)
		same("three loops deep", cells, slices.Repeat([]int{1}, len(cells)))
		loopCovers(c, 100, 3) // which is shared out again
	}
	for _, n := range []int{1, 2, 3, 7, 13} {
		run(t, n, loops)
	}
	inProcesses(t, 2, 5, func(p process) { p.run(loops) })
}

func TestAWrongNestedForFailsTheRun(t *testing.T) {
	never := func(int, int) { t.Error("f was called") }
	for pieces, call := range map[string]func(c, other *ranks.Comm){
		"For(n -1, grain 2) on the team at for_test.go|n is -1": func(c, _ *ranks.Comm) { c.For(-1, 2, never) },
		"For(n 4, grain -2)|grain is -2":                        func(c, _ *ranks.Comm) { c.For(4, -2, never) },
		"For(n 0, grain 0)|f is nil":                            func(c, _ *ranks.Comm) { c.For(0, 0, nil) },
		"For at for_test.go|may not communicate":                func(_, other *ranks.Comm) { other.For(4, 0, never) },
		"For at for_test.go|the Comm is a copy":                 func(c, _ *ranks.Comm) { copyOf(c).For(4, 0, never) },
	} {
		wantError(t, try(t, 3, func(c *ranks.Comm) {
			other := c.Dup()
			c.For(1, 0, func(int, int) {
				defer func() {
					if err, _ := recover().(error); !errors.Is(err, ranks.ErrArgument) {
						t.Errorf("%s: the call panicked with %v", pieces, err)
					}
				}()
				call(c, other)
			})
			t.Error("For returned in a failed run")
		}), ranks.ErrArgument, "rank 0: |"+pieces)
	}
}

func TestANestedForStopsBetweenRanges(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	begun := 0
	wantError(t, ranks.Run(ctx, 1, func(c *ranks.Comm) error {
		c.For(1, 0, func(int, int) {
			c.For(9, 1, func(int, int) {
				begun++
				cancel()
				<-c.Context().Done()
			})
		})
		return nil
	}), context.Canceled, "For(n 1, grain 0)")
	if begun != 1 {
		t.Errorf("%d ranges were begun", begun)
	}
}

func TestForStopsBetweenRanges(t *testing.T) {
	for pieces, fail := range map[string]func(cancel func()){
		"rank 1: |panic: bad range|for_test.go": func(func()) { panic("bad range") },
		"rank 1: |Goexit":                       func(func()) { runtime.Goexit() },
		"context canceled|For(n 5000, grain 1)": func(cancel func()) { cancel() },
	} {
		for _, n := range []int{2, 5, 19} {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				var begun atomic.Int32
				err := ranks.Run(ctx, n, func(c *ranks.Comm) error {
					c.For(5000, 1, func(int, int) {
						begun.Add(1)
						time.Sleep(time.Microsecond)
						if c.Rank() == 1 {
							fail(cancel)
						}
						time.Sleep(time.Microsecond)
					})
					return errors.New("the loop ended")
				})
				wantError(t, err, err, pieces)
				if int(begun.Load()) != n {
					t.Errorf("%s: %d ranks began %d ranges", pieces, n, begun.Load())
				}
			})
		}
	}
}

// The ranks of the failed run have begun unequal numbers of loops, and have left work in them.
func TestForWorksAfterAFailedRun(t *testing.T) {
	for _, n := range []int{2, 5, 19} {
		synctest.Test(t, func(t *testing.T) {
			team := must(ranks.NewTeam(n))
			defer team.Close()
			for _, fail := range []func(c *ranks.Comm){
				func(c *ranks.Comm) { c.For(1000, 1, func(int, int) { panic("bad range") }) },
				func(c *ranks.Comm) {
					if c.Rank() == 0 {
						time.Sleep(time.Microsecond)
						panic("before the loop")
					}
					c.For(1000, 1, func(int, int) {})
				},
			} {
				if team.Run(t.Context(), func(c *ranks.Comm) error { fail(c); return nil }) == nil {
					t.Error("the run did not fail")
				}
				if err := team.Run(t.Context(), func(c *ranks.Comm) error {
					loopCovers(c, 1009, 3)
					for range 2 { // in the second, marks from the first could pass for new
						ranges := 0
						c.For(10*n, 1, func(int, int) {
							ranges++
							time.Sleep(time.Duration(min(1, c.Rank())) * time.Microsecond)
						})
						check(c.Rank() == 0 || ranges == 1, "rank 0 did not help a slow rank, which did %d ranges", ranges)
					}
					return nil
				}); err != nil {
					t.Error(err)
				}
			}
		})
	}
}

func TestForIsDescribedWhenItsRunHasAlreadyFailed(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	wantError(t, ranks.Run(ctx, 1, func(c *ranks.Comm) error {
		c.For(5, 2, func(int, int) {})
		cancel()
		<-c.Context().Done()
		c.For(6, 3, func(int, int) {})
		return nil
	}), context.Canceled, "had not arrived at For(n 6, grain 3)")
}
