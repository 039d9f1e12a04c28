package wait

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func newWaiter(p Policy) *Waiter {
	w := &Waiter{Policy: p}
	if w.Company == nil {
		w.Company = new(Company)
	}
	w.Init()
	return w
}

// until starts w.Until(ready), and returns a function that reports whether it has
// returned, once nothing more can happen.
func until(w *Waiter, ready func() bool) (returned func() bool) {
	done := make(chan bool, 1)
	go func() {
		defer func() { _ = recover(); done <- true }()
		w.Until(ready)
	}()
	return func() bool {
		synctest.Wait()
		return len(done) == 1
	}
}

// The publisher is slipped in just after each of the waiter's looks in turn, which
// is the worst moment, and last of all once it is asleep.
func TestNoWakeUpIsLostWheneverItComes(t *testing.T) {
	for _, policy := range []Policy{{}, {Locked: true}, {Spin: 100}} {
		for after, slept := 1, false; !slept; after++ {
			synctest.Test(t, func(t *testing.T) {
				w, looks := newWaiter(policy), 0
				var flag Flag
				publish := func() {
					flag.Set(1)
					Fence()
					w.Wake()
				}
				returned := until(w, func() bool {
					seen := flag.Load() == 1
					looks++
					if looks == after {
						publish()
					}
					return seen
				})
				slept = !returned()
				if slept && (flag.Load() == 1 || !w.Asleep()) {
					t.Fatalf("%+v: a wake-up after look %d was lost", policy, after)
				}
				publish()
				if !returned() || w.state.Load() != awake {
					t.Fatalf("%+v: it did not wake", policy)
				}
			})
		}
	}
}

func TestAWaiterThatFindsItsFlagIsLeftAwake(t *testing.T) {
	for _, state := range []uint32{dozing, napping}[:1+map[bool]int{true: 1}[canNap]] {
		w := newWaiter(Policy{Locked: true})
		w.Until(func() bool { return w.state.Load() == state })
		if w.state.Load() != awake {
			t.Errorf("after state %d it is in state %d", state, w.state.Load())
		}
	}
}

func TestASpinEndsThoughTheClockStandsStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if newWaiter(Policy{Spin: 500 * time.Microsecond}).Linger(func() bool { return false }) {
			t.Error("it was never ready")
		}
	})
}

func TestNobodySpinsUnaskedOrInCompany(t *testing.T) {
	present := new(Company)
	present.Decree(true)
	for _, policy := range []Policy{{}, {Spin: time.Second, Company: present}} {
		looks := 0
		newWaiter(policy).Linger(func() bool { looks++; return false })
		if looks > pollsPerTick {
			t.Errorf("%+v: %d looks", policy, looks)
		}
	}
}

func TestABriefSpinReportsItsFlagHoweverItPauses(t *testing.T) {
	var flag Flag
	var word atomic.Uint64
	flag.Set(7)
	word.Store(7)
	w := newWaiter(Policy{Spin: time.Second})
	for _, w.Tuning.LockedSpin = range []bool{false, true} {
		if !w.SpinUntilSet(&flag, 7) || w.SpinUntilSet(&flag, 8) || !w.SpinUntilStored(&word, 7) || w.SpinUntilStored(&word, 8) {
			t.Errorf("with LockedSpin %v, it misread a flag", w.Tuning.LockedSpin)
		}
	}
}

type host struct{ progress, sleeps, failed atomic.Int32 }

func (h *host) Progress() { h.progress.Add(1) }
func (h *host) Sleeping() { h.sleeps.Add(1) }
func (h *host) Check() {
	if h.failed.Load() != 0 {
		panic("failed")
	}
}

func TestAnInterruptReachesEveryGoroutineOnAWaiter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, h := newWaiter(Policy{}), new(host)
		w.Host = h
		sleeper := until(w, func() bool { return false })
		if sleeper() || h.progress.Load() == 0 || h.sleeps.Load() != 1 {
			t.Fatalf("the host saw %d polls and %d sleeps", h.progress.Load(), h.sleeps.Load())
		}
		w.Until(func() bool { return w.state.Load() == dozing }) // a second goroutine, which leaves it awake
		h.failed.Store(1)
		w.Interrupt()
		if !sleeper() {
			t.Error("the sleeper was not reached")
		}
	})
}

func TestAFrozenSleeperStaysUntilItIsThawed(t *testing.T) {
	w := newWaiter(Policy{})
	if w.Freeze() {
		t.Fatal("a waiter that is awake was frozen")
	}
	var ready, returned atomic.Bool
	var wg sync.WaitGroup
	wg.Go(func() {
		w.Until(ready.Load)
		returned.Store(true)
	})
	for !w.Freeze() {
		runtime.Gosched()
	}
	ready.Store(true)
	w.Wake()
	time.Sleep(10 * time.Millisecond)
	if returned.Load() || w.Asleep() {
		t.Error("it moved on while frozen, or its wake-up does not show")
	}
	w.Thaw()
	wg.Wait()
}

// This is the store-buffering litmus test. Without a fence, x86 lets both sides
// miss the other's store, many times in these rounds, given two free cores.
func TestAFenceKeepsALoadBehindAStore(t *testing.T) {
	const rounds = 100_000
	var sides [2]struct {
		_      [128]byte
		flag   Flag
		_      [128]byte
		round  atomic.Uint64
		missed [rounds + 1]bool
	}
	deadline := time.Now().Add(2 * time.Second) // on a busy machine, fewer rounds will do
	var wg sync.WaitGroup
	for i := range sides {
		mine, theirs := &sides[i], &sides[1-i]
		wg.Go(func() {
			defer mine.round.Store(rounds)
			for round := uint64(1); round <= rounds && (round%64 != 0 || time.Now().Before(deadline)); round++ {
				mine.round.Store(round)
				for polls := 0; theirs.round.Load() < round; polls++ {
					if polls > 1000 {
						runtime.Gosched()
					}
				}
				mine.flag.Set(round)
				Fence()
				mine.missed[round] = theirs.flag.Load() < round
			}
		})
	}
	wg.Wait()
	for round := range rounds {
		if sides[0].missed[round] && sides[1].missed[round] {
			t.Fatalf("in round %d each side missed the other's store", round)
		}
	}
}
