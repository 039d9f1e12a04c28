package ranks_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/ranks"
)

// abandonable are calls that rank 0 makes with its peers, and that write its dst.
var abandonable = map[string]func(c *ranks.Comm, dst, src []int){
	"Allreduce":  func(c *ranks.Comm, dst, src []int) { ranks.Allreduce(c, dst, src, sum) },
	"Wait":       func(c *ranks.Comm, dst, src []int) { ranks.Iallreduce(c, dst, src, sum).Wait() },
	"Allgatherv": func(c *ranks.Comm, dst, src []int) { ranks.Allgatherv(c, dst[:0], src[:len(src)/c.Size()], nil) },
	"Borrow": func(c *ranks.Comm, dst, src []int) {
		ranks.Borrow(c, src, func(l ranks.Loan[int]) { copy(dst, l.From(1)) })
	},
	"Sendrecv": func(c *ranks.Comm, dst, src []int) {
		ranks.Sendrecv(c, dst, (c.Rank()+1)%c.Size(), src, (c.Rank()+c.Size()-1)%c.Size(), 0)
	},
}

func awaitSleep(c *ranks.Comm) {
	for !c.Sleeping() {
		time.Sleep(100 * time.Microsecond)
	}
}

// patient keeps a goroutine that waits for a slow test from being taken for a deadlock.
var patient = ranks.SearchingAfter(time.Hour)

// No goroutine recovers, so a panic in one would end the test.
func TestARankThatReturnsBeforeItsGoroutinesCallIsUnfinished(t *testing.T) {
	for name, call := range abandonable {
		for _, n := range []int{2, 3, 7} {
			for _, length := range []int{1, 100, 10_000} {
				dst, ones, gaveUp := make([]int, length), slices.Repeat([]int{1}, length), make(chan bool)
				var proxies sync.WaitGroup
				err := try(t, n, func(c *ranks.Comm) {
					if c.Rank() > 0 {
						<-gaveUp
						select { // at c.Context's end the run has failed
						case <-c.Context().Done():
						case <-time.After(time.Second):
						}
						call(c, make([]int, length), ones)
						return
					}
					proxies.Go(func() {
						call(c, dst, ones)
						t.Errorf("%s returned", name)
					})
					awaitSleep(c)
					close(gaveUp)
				}, ranks.WithPinning(false))
				wantError(t, err, ranks.ErrUnfinished, "rank 0: |another of its goroutines was in "+name+"(|proxy_test.go")
				same("dst", dst, make([]int, length))
				proxies.Wait()
				run(t, n, func(c *ranks.Comm) { // on that team, had it been pooled
					check(ranks.AllreduceValue(c, 1, sum) == n, "the next run has a wrong sum")
				}, ranks.WithPinning(false))
			}
		}
	}
}

func TestAGoroutineThatItsRankGivesUpOnDoesNotEndTheProcess(t *testing.T) {
	for name, end := range map[string]func(c *ranks.Comm, cancel func()) error{
		"the context ends": func(c *ranks.Comm, cancel func()) error {
			cancel()
			<-c.Context().Done()
			time.Sleep(5 * time.Millisecond) // the calls unwind first
			return nil
		},
		"an error": func(*ranks.Comm, func()) error { return errInjected },
		"a panic":  func(*ranks.Comm, func()) error { panic(errInjected) },
	} {
		team := must(ranks.NewTeam(3, patient))
		ctx, cancel := context.WithCancel(t.Context())
		var asleep sync.WaitGroup
		asleep.Add(2)
		err := team.Run(ctx, func(c *ranks.Comm) error {
			if c.Rank() < 2 {
				go c.Barrier()
				awaitSleep(c)
				asleep.Done()
			}
			asleep.Wait()
			return end(c, cancel)
		})
		cancel()
		if !errors.Is(err, errInjected) && !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", name, err)
		}
		works(t, team)
		check(team.Close() == nil, "Close")
	}
}

func TestAGoroutineThatBeginsACallAfterItsRankHasReturnedIsUnfinished(t *testing.T) {
	comms := make(chan *ranks.Comm, 1)
	err := try(t, 2, func(c *ranks.Comm) {
		if c.Rank() == 1 {
			comms <- c
			return
		}
		late := <-comms
		for !late.Stopped() {
			time.Sleep(100 * time.Microsecond)
		}
		var proxy sync.WaitGroup
		proxy.Go(late.Barrier)
		proxy.Wait()
	})
	wantError(t, err, ranks.ErrUnfinished, "rank 1: |Barrier at|has returned")
}

func TestAGoroutineThatItsRankWaitsForPanicsInAFailedRun(t *testing.T) {
	err := try(t, 2, func(c *ranks.Comm) {
		if c.Rank() == 1 {
			panic(errInjected)
		}
		recovered := make(chan bool)
		go func() {
			defer func() { recovered <- recover() != nil }()
			c.Barrier()
		}()
		if !<-recovered {
			t.Error("there was nothing to recover")
		}
	})
	wantError(t, err, errInjected, "rank 1")
}

// The rank's second call must not take the gate from the goroutine, which would then panic a second later.
func TestARankThatCallsOnAfterGivingUpOnItsGoroutineDoesNotEndTheProcess(t *testing.T) {
	var proxy sync.WaitGroup
	asleep := make(chan bool)
	err := try(t, 2, func(c *ranks.Comm) {
		if c.Rank() == 1 {
			<-asleep
			panic(errInjected)
		}
		proxy.Go(c.Barrier)
		awaitSleep(c)
		close(asleep)
		<-c.Context().Done()
		time.Sleep(20 * time.Millisecond) // the goroutine's call unwinds first
		if !race.Enabled {                // which would report these two goroutines
			c.Barrier()
		}
	}, patient)
	proxy.Wait()
	wantError(t, err, errInjected, "rank 1")
}
