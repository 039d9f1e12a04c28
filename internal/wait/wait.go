// Package wait is the one place that decides how a rank waits: it spins while
// that is cheap, and then sleeps until another rank wakes it.
//
// # The protocol
//
// A sleeper and a publisher each write one word and then read the other's:
//
//	sleeper:   state = dozing; if !ready() && CAS(state, dozing, asleep) { block }
//	publisher: flag = value;   fence; if state != awake && Swap(state, awake) == asleep { unblock }
//
// All of these are sequentially consistent, so at least one side sees the
// other's write, and no wake-up is lost. The state between awake and asleep
// lets the deadlock detector trust that a sleeper has looked and found nothing.
// proof/park.pml is the model.
//
// # Memory order
//
// On arm64, sync/atomic stores are STLR and loads are LDAR. An STLR follows all
// earlier accesses, an LDAR precedes all later ones, and, unlike with LDAPR, an
// LDAR never passes an earlier STLR. That gives a flag's payload its order, and
// the pair above its order with no fence. On amd64 a plain store already
// releases but a later load may pass it, which is what [Fence] forbids.
package wait

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/pin"
)

const (
	awake = iota
	dozing
	asleep
)

const (
	pollsPerTick = 16 // between readings of the clock, which cost about a poll
	// A rank without a core of its own yields this often before it sleeps,
	// which is enough when its peers are next in the run queue.
	yields = 3
	// A spinning rank offers its CPU this often, which takes up to 2 µs if
	// nobody wants it.
	offerEvery = 10 * time.Microsecond
	// Gosched costs a locked thread 25 to 50 µs, so a rank that called it sooner
	// would keep its peers waiting until they did the same. But it must call it:
	// a peer that it has woken may be queued behind it.
	firstYield = 80 * time.Microsecond
)

var epoch = time.Now()

// Now reads the monotonic clock.
func Now() time.Duration { return time.Since(epoch) }

// A Waiter is how one goroutine waits. Others only wake or freeze it.
type Waiter struct {
	_     elem.Pad
	state atomic.Uint32 // every publisher reads this, so its line is otherwise quiet
	bell  chan struct{}
	gate  sync.Mutex // held by the detector to keep a woken sleeper from moving on
	_     elem.Pad

	// Spin is how long to spin before sleeping. It is zero unless the owner
	// has a core to itself.
	Spin time.Duration
	// Locked says that the owner is locked to its thread, which makes Gosched slow.
	Locked bool
	// Timed makes Until add its time to Waited.
	Timed  bool
	Waited time.Duration
	// Host, if not nil, is attended to during a wait.
	Host Host
}

// A Host is what a waiting rank must keep doing.
type Host interface {
	// Progress does work that others may be waiting for.
	Progress()
	// Check panics if the wait should be given up.
	Check()
	// Sleeping is called once the state is asleep.
	Sleeping()
}

// Init prepares a new Waiter.
func (w *Waiter) Init() { w.bell = make(chan struct{}, 1) }

// Glance spins briefly, and reports whether flag came to hold value. It covers
// the usual case of a peer that is a line transfer or two behind.
func (w *Waiter) Glance(flag *Flag, value uint64) bool {
	if flag.Load() == value {
		return true
	}
	if w.Spin > 0 && !w.Timed {
		for range pollsPerTick {
			pause()
			if flag.Load() == value {
				return true
			}
		}
	}
	return false
}

// Until returns once ready does. Whoever makes it true must then wake w.
func (w *Waiter) Until(ready func() bool) {
	if w.Timed {
		defer func(start time.Duration) { w.Waited += Now() - start }(Now())
	}
	for !w.spin(ready) {
		w.state.Store(dozing)
		if w.poll(ready) {
			w.state.Store(awake)
			return
		}
		if w.state.CompareAndSwap(dozing, asleep) {
			if w.Host != nil {
				w.Host.Sleeping()
			}
			<-w.bell
			w.gate.Lock()
			w.gate.Unlock() //nolint:staticcheck // passing the gate is the point
		}
	}
}

func (w *Waiter) poll(ready func() bool) bool {
	if w.Host == nil {
		return ready()
	}
	w.Host.Progress()
	if ready() {
		return true
	}
	w.Host.Check()
	return false
}

// spin reports whether ready came true before it was time to sleep.
func (w *Waiter) spin(ready func() bool) bool {
	if w.Spin == 0 || pin.Crowded() {
		for i := 0; i < yields && !w.Locked; i++ {
			if w.poll(ready) {
				return true
			}
			runtime.Gosched()
		}
		return false
	}
	var start, offered time.Duration
	yieldAt := firstYield
	for {
		for range pollsPerTick {
			if w.poll(ready) {
				return true
			}
			pause()
		}
		switch now := Now(); {
		case start == 0:
			start, offered = now, now
		case now-start > w.Spin || pin.Crowded():
			return false
		case now-offered > offerEvery:
			if pin.Offer(); !w.Locked || now-start > yieldAt {
				runtime.Gosched()
				yieldAt = 2 * (now - start)
			}
			offered = Now()
		}
	}
}

// Wake ends w's sleep, if any. The caller has published what w waits for, by
// sync/atomic or by [Flag.Set] and [Fence].
func (w *Waiter) Wake() {
	if w.state.Load() != awake {
		w.rouse()
	}
}

func (w *Waiter) rouse() {
	if w.state.Swap(awake) == asleep {
		w.bell <- struct{}{}
	}
}

// Freeze reports whether w is asleep. If so its owner stays inside Until, even
// if woken, until Thaw, and its earlier writes may be read.
func (w *Waiter) Freeze() bool {
	w.gate.Lock()
	if w.Asleep() {
		return true
	}
	w.gate.Unlock()
	return false
}

// Asleep reports whether w sleeps and has not been woken.
func (w *Waiter) Asleep() bool { return w.state.Load() == asleep }

// Thaw undoes a Freeze that returned true.
func (w *Waiter) Thaw() { w.gate.Unlock() }

// Yield lets other goroutines run, if the owner has no core to itself.
func (w *Waiter) Yield() {
	if w.Spin == 0 || pin.Crowded() {
		runtime.Gosched()
	}
}
