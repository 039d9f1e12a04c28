package ranks_test

import (
	"errors"
	"math"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/ranks"
)

// Rank 0's length cannot be mapped, so an attempt would be the run's error.
func TestSharedMapsNothingUntilTheRanksAgree(t *testing.T) {
	err := try(t, 2, func(c *ranks.Comm) { ranks.Shared[int](c, []int{math.MaxInt, 5}[c.Rank()]) })
	wantError(t, err, ranks.ErrMismatch, "length")
}

// isMapped reports whether x can be read.
func isMapped(x []byte) (mapped bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { _ = recover() }()
	return x[0] == 0
}

// failInShared has rank 1 fail as it waits in the given rendezvous of Shared. Each
// wait takes a second of the bubble's, so the ranks take turns to be last. It returns
// the array if rank 0 got it, and has closed its handle.
func failInShared(t *testing.T, late int, rendezvous uint64) (array []byte, err error) {
	err = try(t, 2, func(c *ranks.Comm) {
		c.Barrier() // in a new team's first rendezvous both ranks wait, and Run may reuse a team or not
		before := c.Rendezvous()
		c.AtEachPoll(func() {
			time.Sleep(time.Second)
			if c.Rank() == 1 && c.Rendezvous()-before == rendezvous {
				panic(errInjected)
			}
		})
		if c.Rank() == late {
			time.Sleep(time.Millisecond)
		}
		b := ranks.Shared[byte](c, 1<<20)
		defer b.Close()
		if c.Rank() == 0 {
			array = b.Slice()
		}
	})
	return array, err
}

func TestARankThatFailsInSharedLeavesNoHandleOpen(t *testing.T) {
	if race.Enabled {
		t.Skip("the array is on the heap, where the race detector can see it")
	}
	halfDone := 0
	for late := range 2 {
		for rendezvous := range uint64(6) {
			synctest.Test(t, func(t *testing.T) {
				array, err := failInShared(t, late, rendezvous)
				if err != nil && !errors.Is(err, errInjected) {
					t.Fatal(err)
				}
				if err != nil && array != nil {
					halfDone++
				}
				if array != nil && isMapped(array) {
					t.Errorf("with rank %d late and a failure in rendezvous %d, the array is still mapped", late, rendezvous)
				}
			})
		}
	}
	if halfDone == 0 {
		t.Error("the call never returned on one rank and failed on the other")
	}
}
