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
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/tuning"
)

// The states of a Waiter.
const (
	awake   = iota
	dozing  // taking a last look
	napping // as dozing, and then blocked in the kernel for a moment: see nap
	asleep
)

// A Waiter is how one goroutine waits. Others only wake or freeze it.
type Waiter struct {
	_     elem.Pad
	state atomic.Uint32 // every publisher reads this, so its line is otherwise quiet
	// A sleeper blocks on a Cond because, unlike a channel, that serves both
	// inside and outside a testing/synctest bubble.
	bell     sync.Cond
	bellLock sync.Mutex
	gate     sync.Mutex // held by the detector to keep a woken sleeper from moving on
	_        elem.Pad

	// Only the owner uses the rest.
	Policy
	Tuning tuning.Spin
	// Timed makes Until add its time to Waited.
	Timed  bool
	Waited time.Duration
	// Moving is nil unless the host polls other processes, which a nap or a yield would hold up.
	// It is set while their data is under way, and a spin that polls for it then goes on.
	Moving *atomic.Bool
	// Lookout is set only along with Moving. Crossed says that the current wait may be for another process, and so polls.
	Lookout *Lookout
	Crossed bool
	// Host, if not nil, is attended to during a wait.
	Host Host

	slicesLost     int  // offers in a row that cost a time slice each
	offerTaken     bool // another thread took the last offer
	collided       bool // see TakeCollision
	outOfStep      bool // in company, spinning has not been worth while
	waitsInCompany uint
	overtime       overtime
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
func (w *Waiter) Init() { w.bell.L = &w.bellLock }

// Until returns once ready does. Whoever makes it true must then wake w.
func (w *Waiter) Until(ready func() bool) {
	if w.Timed {
		defer func(start time.Duration) { w.Waited += Now() - start }(Now())
	}
	for !w.Linger(ready) && !w.nap(ready) {
		w.state.Store(dozing) // step: park.doze
		if w.poll(ready) {    // step: park.look
			w.state.Store(awake) // step: park.rise
			return
		}
		if w.state.CompareAndSwap(dozing, asleep) { // step: park.commit
			w.sleep() // step: park.sleep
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
	w.Host.Check() // step: park.check
	return false
}

func (w *Waiter) sleep() {
	if w.Host != nil {
		w.Host.Sleeping() // step: deadlock.sleeping
	}
	w.bellLock.Lock()
	for w.Asleep() { // step: park.locked-look
		w.bell.Wait()
	}
	w.bellLock.Unlock()
	w.gate.Lock()   // step: deadlock.gate
	w.gate.Unlock() //nolint:staticcheck // passing the gate is the point
}

// Wake ends w's sleep, if any. The caller has published what w waits for, by
// sync/atomic or by [Flag.Set] and [Fence].
func (w *Waiter) Wake() { // steps: wake-up
	if !w.Awake() {
		w.rouse() // step: park.rouse
	}
}

// Awake reports whether Wake would have nothing to do.
func (w *Waiter) Awake() bool { return w.state.Load() == awake }

func (w *Waiter) rouse() { // steps: wake-up
	switch w.state.Swap(awake) {
	case napping:
		endNap(&w.state) // step: park.end-nap
	case asleep:
		w.ring() // step: park.ring
	}
}

func (w *Waiter) ring() { // steps: wake-up
	w.bellLock.Lock()   // step: park.ring-lock
	w.bellLock.Unlock() //nolint:staticcheck // the sleeper has now joined the Cond, or will see its state
	w.bell.Broadcast()  // step: park.broadcast
}

// Interrupt is Wake for a failed run. It does not trust the state, which two
// goroutines that wrongly share w may have overwritten for each other.
func (w *Waiter) Interrupt() { // steps: wake-up
	w.rouse() // step: park.interrupt-rouse
	w.ring()  // step: park.interrupt-ring
}

// Freeze reports whether w is asleep. If so its owner stays inside Until, even
// if woken, until Thaw, and its earlier writes may be read.
func (w *Waiter) Freeze() bool { // steps: guard
	w.gate.Lock() // step: deadlock.freeze
	if w.Asleep() {
		return true
	}
	w.gate.Unlock()
	return false
}

// Asleep reports whether w sleeps and has not been woken.
func (w *Waiter) Asleep() bool { return w.state.Load() == asleep } // step: deadlock.asleep

// Thaw undoes a Freeze that returned true.
func (w *Waiter) Thaw() { w.gate.Unlock() } // steps: guard; step: deadlock.open-gate
