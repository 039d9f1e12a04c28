package ranks_test

import (
	"errors"
	"iter"
	"math"
	"os/exec"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/team/goid"
	"github.com/lockstep/lockstep/ranks"
)

// wantError checks that err is of a kind, and has each of the pieces between bars.
func wantError(t *testing.T, err, kind error, pieces string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got %v, want %v", err, kind)
	}
	for piece := range strings.SplitSeq(pieces, "|") {
		if !strings.Contains(err.Error(), piece) {
			t.Fatalf("%q is not in: %v", piece, err)
		}
	}
}

// copyOf is *p, hidden from go vet.
func copyOf[T any](p *T) *T {
	copied := new(T)
	reflect.ValueOf(copied).Elem().Set(reflect.ValueOf(p).Elem())
	return copied
}

func TestACopiedCommIsRefused(t *testing.T) {
	for name, call := range map[string]func(*ranks.Comm){
		"AllreduceValue": func(c *ranks.Comm) { ranks.AllreduceValue(c, 100, combine.Sum) },
		"Send":           func(c *ranks.Comm) { ranks.Send(c, []int{1}, 0, 0) },
		"Dup":            func(c *ranks.Comm) { c.Dup() },
		"ExchangeHalo":   func(c *ranks.Comm) { ranks.ExchangeHalo(c, make([]int, 3), []int{1}, 1) },
	} {
		wantError(t, try(t, 2, func(c *ranks.Comm) { call(copyOf(c)) }), ranks.ErrArgument, name+" at misuse_test.go|is a copy")
	}
}

func TestACopiedTeamIsRefused(t *testing.T) {
	team := must(ranks.NewTeam(2))
	defer team.Close()
	copied := copyOf(team)
	wantError(t, copied.Run(t.Context(), nothing), ranks.ErrArgument, "ranks.Run|is a copy")
	wantError(t, copied.Close(), ranks.ErrArgument, "ranks.Close|is a copy")
	works(t, team)
}

func TestVetFlagsACopiedComm(t *testing.T) {
	if testing.Short() {
		t.Skip("runs go vet")
	}
	out, err := exec.Command("go", "vet", "./testdata/copied").CombinedOutput()
	if err == nil || !strings.Contains(string(out), "passes lock by value") {
		t.Errorf("%v: %s", err, out)
	}
}

func TestAnotherRanksCommIsRefused(t *testing.T) {
	if !goid.Quick {
		t.Skip("only builds with assembly can afford to check")
	}
	for range 200 { // two ranks assign to one variable
		var mu sync.Mutex
		var sub *ranks.Comm
		err := try(t, 2, func(c *ranks.Comm) {
			made := c.Split(0, 0)
			mu.Lock()
			sub = made
			mu.Unlock()
			c.Barrier()
			sub.Barrier()
		})
		wantError(t, err, ranks.ErrArgument, "Barrier at misuse_test.go|belongs to rank")
	}
	for _, ownerReturns := range []bool{false, true} {
		err := try(t, 2, func(c *ranks.Comm) {
			dups := ranks.AllgatherValue(c, c.Dup())
			if c.Rank() == 0 {
				time.Sleep(time.Millisecond)
				dups[1].Barrier()
			} else if !ownerReturns {
				<-c.Context().Done()
			}
		})
		wantError(t, err, ranks.ErrArgument, "rank 0: |belongs to rank 1")
	}
}

func TestAnotherGoroutineMayActForItsRank(t *testing.T) {
	calls := func(c *ranks.Comm) {
		for i := range 600 { // enough for some to fall on the rank's housekeeping
			peer, got := 1-c.Rank(), make([]int, 2)
			rs := []ranks.Request{ranks.Irecv(c, got[:1], peer, 0), ranks.Irecv(c, got[1:], peer, 0), ranks.Isend(c, []int{i}, peer, 0)}
			ranks.Isend(c, []int{-i}, peer, 0).Wait()
			rs[0].Done()
			ranks.WaitAny(rs...)
			ranks.WaitAll(rs...)
			check(got[0] == i && got[1] == -i && ranks.AllreduceValue(c, i, combine.Sum) == 2*i, "got %v", got)
		}
	}
	team := must(ranks.NewTeam(2))
	for _, elsewhere := range []func(f func()){
		func(f func()) {
			var wg sync.WaitGroup
			wg.Go(f)
			wg.Wait()
		},
		func(f func()) {
			next, stop := iter.Pull(func(func(int) bool) { f() })
			defer stop()
			next()
		},
	} {
		// After a brief run, rank 0 is due to be pinned in the middle of the next.
		if err := errors.Join(team.Run(t.Context(), nothing), team.Run(t.Context(), nothing), team.Run(t.Context(), func(c *ranks.Comm) error {
			elsewhere(func() { calls(c) })
			return nil
		})); err != nil {
			t.Error(err)
		}
	}
	if team.Close() != nil || leftPinned() > 0 {
		t.Error("a thread that was not the rank's has been pinned")
	}
}

func TestASecondGoroutineIsCaught(t *testing.T) {
	if race.Enabled {
		t.Skip("the race detector reports this program itself")
	}
	for _, onDup := range []bool{false, true} {
		var panicked error
		err := try(t, 2, func(c *ranks.Comm) {
			second := map[bool]*ranks.Comm{false: c, true: c.Dup()}[onDup]
			if c.Rank() == 1 {
				<-c.Context().Done()
				return
			}
			var wg sync.WaitGroup
			defer wg.Wait()
			wg.Go(func() {
				defer func() { panicked, _ = recover().(error) }()
				for !c.Sleeping() {
					time.Sleep(time.Millisecond)
				}
				second.Barrier()
			})
			c.Barrier()
		})
		wantError(t, err, ranks.ErrArgument, "second goroutine")
		wantError(t, panicked, ranks.ErrArgument, "second goroutine")
	}
}

func TestGoexitInAnOperatorFailsTheRunBeforeItsDefers(t *testing.T) {
	for name, call := range map[string]func(c *ranks.Comm, x []int, op combine.Op[int]){
		"AllreduceValue": func(c *ranks.Comm, _ []int, op combine.Op[int]) { ranks.AllreduceValue(c, 1, op) },
		"Allreduce":      func(c *ranks.Comm, x []int, op combine.Op[int]) { ranks.Allreduce(c, x, x, op) },
		"Reduce":         func(c *ranks.Comm, x []int, op combine.Op[int]) { ranks.Reduce(c, x, x, op, 1) },
		"Scan":           func(c *ranks.Comm, x []int, op combine.Op[int]) { ranks.Scan(c, x, x, op) },
		"ReduceScatter":  func(c *ranks.Comm, x []int, op combine.Op[int]) { ranks.ReduceScatter(c, x[:len(x)/c.Size()], x, op) },
	} {
		for _, size := range [][2]int{{2, 4}, {2, 8000}, {4, 4}, {4, 8000}} {
			err := try(t, size[0], func(c *ranks.Comm) {
				defer func() {
					c.Barrier()
					t.Errorf("%s, %v: a deferred Barrier passed", name, size)
				}()
				call(c, make([]int, size[1]), combine.Func(func(a, _ int) int {
					if c.Rank() == 1 {
						runtime.Goexit()
					}
					return a
				}))
			})
			if err == nil || !strings.Contains(err.Error(), "rank 1: runtime.Goexit") {
				t.Errorf("%s, %v: got %v", name, size, err)
			}
		}
	}
}

func TestAFailingRankDoesNotWaitForOperatorsElsewhere(t *testing.T) {
	for _, n := range []int{1, 9999} {
		for _, bad := range []func(c, alone *ranks.Comm){
			func(c, _ *ranks.Comm) { ranks.Send(c, []int{0}, 99, 0) },
			func(c, _ *ranks.Comm) { ranks.Irecv(c, []int{0}, 0, 0); ranks.Bcast(c, []int{0}, 99) },
			func(_, alone *ranks.Comm) { ranks.ReduceScatter(alone, make([]int, 9), make([]int, 9999), sum) },
		} {
			var mu sync.Mutex
			inOperator := make(chan bool)
			entered := sync.OnceFunc(func() { close(inOperator) })
			err := try(t, 5, func(c *ranks.Comm) {
				if c.Rank() == 4 {
					mu.Lock()
					defer mu.Unlock()
				}
				part := c.Split(c.Rank()/4, 0)
				if c.Rank() == 4 {
					<-inOperator
					bad(c, part)
				}
				x := make([]int, n)
				ranks.Allreduce(part, x, x, combine.Func(func(a, b int) int {
					entered()
					mu.Lock()
					defer mu.Unlock()
					return a + b
				}))
			})
			if !errors.Is(err, ranks.ErrArgument) && !errors.Is(err, ranks.ErrMismatch) {
				t.Errorf("got %v", err)
			}
		}
	}
}

func TestWidthsAreComparedInFull(t *testing.T) {
	for _, shift := range []int{4, 14, 18, 22, 26, 30} {
		err := try(t, 2, func(c *ranks.Comm) {
			ranks.Allreduce(c, nil, nil, combine.SliceFunc(2+c.Rank()<<shift, func(_, _ []byte) {}))
		})
		wantError(t, err, ranks.ErrMismatch, "operator")
	}
	wantError(t, try(t, 2, func(c *ranks.Comm) {
		if c.Rank() == 0 {
			ranks.Allreduce(c, nil, nil, triples)
		}
		ranks.Allreduce(c, nil, nil, combine.SliceFunc(3, func(_, _ []uint) {}))
	}), ranks.ErrMismatch, "element type")
}

func TestLengthsThatOverflowAreRefused(t *testing.T) {
	huge := make([]struct{}, math.MaxInt)
	for _, n := range []int{2, 3, 4} { // the sum wraps to below zero, and back to above it
		for name, call := range map[string]func(c *ranks.Comm){
			"Allgatherv": func(c *ranks.Comm) { ranks.Allgatherv(c, nil, huge, nil) },
			"Gatherv":    func(c *ranks.Comm) { ranks.Gatherv(c, nil, huge, nil, 0) },
			"Alltoallv":  func(c *ranks.Comm) { ranks.Alltoallv(c, nil, tabulate(n, func(int) []struct{} { return huge }), nil) },
		} {
			wantError(t, try(t, n, call), ranks.ErrArgument, name+"|longer than a slice")
		}
	}
	wantError(t, try(t, 3, func(c *ranks.Comm) {
		ranks.ReduceScatter(c, huge[:[]int{math.MaxInt, math.MaxInt, 9}[c.Rank()]], huge[:7], combine.Func(func(a, _ struct{}) struct{} { return a }))
	}), ranks.ErrMismatch, "shares")
}

func TestPollingACallThatPeersMakeBlockingIsAMismatch(t *testing.T) {
	for _, n := range []int{2, 3, 8} {
		for pollers := 1; pollers < n; pollers++ {
			err := try(t, n, func(c *ranks.Comm) {
				if c.Rank() >= pollers {
					c.Barrier()
				}
				for r := c.Ibarrier(); !r.Done(); {
				}
			})
			wantError(t, err, ranks.ErrMismatch, "order of their started and blocking calls|Ibarrier")
		}
	}
}

func TestPollingIsNoMismatchWhilePeersHaveGoneOnInOrder(t *testing.T) {
	run(t, 3, func(c *ranks.Comm) {
		if c.Rank() == 2 {
			ranks.Recv(c, []int{0}, 0, 0)
		}
		rs := []ranks.Request{c.Ibarrier()}
		if c.Rank() == 0 { // rank 1 meanwhile starts another, and enters the Barrier
			for range 10_000 {
				check(!rs[0].Done(), "it was complete without rank 2")
			}
			ranks.Send(c, []int{0}, 2, 0)
		}
		rs = append(rs, c.Ibarrier())
		c.Barrier()
		ranks.WaitAll(rs...)
	})
}
