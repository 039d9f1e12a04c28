package goid_test

import (
	"runtime"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/team/goid"
)

func TestLiveGoroutinesHaveNumbersOfTheirOwn(t *testing.T) {
	const n = 1200 // so that the runtime's numbers have from two to four digits
	ids, release := make(chan uint64), make(chan struct{})
	var group sync.WaitGroup
	for range n {
		group.Go(func() {
			id := goid.Current()
			ids <- id
			<-release // it may well wake on another thread
			if later := goid.Current(); later != id {
				t.Errorf("goroutine %d became %d", id, later)
			}
		})
	}
	seen := map[uint64]bool{goid.Current(): true}
	for range n {
		seen[<-ids] = true
	}
	runtime.GC()
	close(release)
	group.Wait()
	if len(seen) != n+1 {
		t.Errorf("%d goroutines have %d numbers", n+1, len(seen))
	}
}

//go:noinline
func currentAt(depth int) uint64 {
	if depth == 0 {
		return goid.Current()
	}
	return currentAt(depth - 1)
}

// At some depths a new goroutine's stack runs out, and moves, inside Current.
// With -race -tags purego there are the most calls at which it can.
func TestTheNumberIsTheSameAtEveryStackDepth(t *testing.T) {
	var group sync.WaitGroup
	for depth := range 1500 {
		group.Go(func() {
			if deep, shallow := currentAt(depth), goid.Current(); deep != shallow {
				t.Errorf("goroutine %d is %d at depth %d", shallow, deep, depth)
			}
		})
		group.Wait()
	}
}

func TestCurrentAllocatesNothing(t *testing.T) {
	if race.Enabled {
		t.Skip("the race detector allocates")
	}
	if n := testing.AllocsPerRun(10, func() { goid.Current() }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestAskingForAnyLineGivesTheSameNumber(t *testing.T) {
	var want uint64
	if goid.Quick {
		want = goid.Current()
	}
	unmapped := uintptr(64)
	for _, p := range []*uintptr{nil, new(uintptr), &unmapped} {
		if got := goid.CurrentPrefetching(p); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}
