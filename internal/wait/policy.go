package wait

import (
	"runtime"
	"time"

	"github.com/lockstep/lockstep/internal/pin"
)

// A Policy says what a Waiter may do before it sleeps.
type Policy struct {
	// Spin is how long to spin, when the owner has a CPU to itself.
	Spin time.Duration
	// Locked says that the owner is locked to its thread, which makes Gosched
	// and sleeping slow.
	Locked bool
	// Company says whether other programs want the CPU.
	Company *Company
	// Starting says that a peer may still be queued for the owner's processor. The next spin
	// then yields first, and clears it.
	Starting bool
}

const (
	pollsPerTick = 16 // between readings of the clock, which cost about a poll
	// A tick takes longer than this, so counting ticks ends a spin even if the
	// clock is coarse, as on Windows, or stands still.
	shortestTick = 32 * time.Nanosecond
	// A rank among more ranks than processors yields this often before it sleeps,
	// which is enough when its peers are next in the run queue.
	yields = 3
	// A spinning rank offers its CPU this often, which takes up to 2 µs if
	// nobody wants it.
	offerEvery           = 10 * time.Microsecond
	longestDeclinedOffer = 3 * time.Microsecond
	// Gosched costs a locked thread 25 to 50 µs, so a rank that called it sooner
	// would keep its peers waiting until they did the same. But it must call it:
	// a peer that it has woken may be queued behind it.
	firstYield = 80 * time.Microsecond
	// From cheapYield on, that is at most 1% of the wait.
	cheapYield = 5 * time.Millisecond
	// In company, a watch must outlast the wake-up of a peer that has napped.
	longestWatch, retryEvery = 30 * time.Microsecond, 16
	// A napping rank keeps its processor from other goroutines, as a spinning one does.
	longestNap = time.Millisecond
	// A loss this long is another thread's time slice, and this many in a row are no accident.
	slice, slicesInARow = 500 * time.Microsecond, 4
)

// Linger waits for as long as the policy allows without blocking, and reports
// whether ready came true.
func (w *Waiter) Linger(ready func() bool) bool {
	switch {
	case pin.Crowded() && !w.Locked:
		return w.giveWay(ready)
	case pin.Crowded() || w.Spin == 0:
		return w.poll(ready)
	case w.Company.PresentNow():
		return w.tryInStep(ready)
	}
	w.outOfStep = false
	if w.Lookout != nil {
		return w.spinForProcess(ready)
	}
	return w.spin(ready)
}

// tryInStep is all the spinning that is left in company. A goroutine that is free
// to move sleeps at once, as on a channel. But each sleep costs a locked thread
// more than a short step takes, so it watches for a moment for as long as that
// succeeds, and otherwise now and then. It makes no offers, which would lose it the CPU.
func (w *Waiter) tryInStep(ready func() bool) bool {
	w.waitsInCompany++
	if !w.Locked || w.outOfStep && w.waitsInCompany%retryEvery != 0 {
		w.outOfStep = true
		return w.poll(ready)
	}
	limit, start := min(w.Spin, longestWatch), Now()
	for tick := time.Duration(0); tick <= limit/shortestTick && Now()-start <= limit; tick++ {
		if w.tick(ready) {
			w.outOfStep = false
			return true
		}
	}
	w.outOfStep = true
	return false
}

// tick polls for about as long as is worth a reading of the clock.
func (w *Waiter) tick(ready func() bool) bool {
	for range pollsPerTick {
		if w.poll(ready) {
			return true
		}
		pause()
	}
	return false
}

func (w *Waiter) giveWay(ready func() bool) bool {
	for range yields {
		if w.poll(ready) {
			return true
		}
		runtime.Gosched()
	}
	return false
}

func (w *Waiter) spin(ready func() bool) bool {
	if w.Starting && !w.poll(ready) {
		w.Starting = false
		runtime.Gosched()
	}
	var start, offered time.Duration
	longest, yieldAt, secondYield, every := w.Spin, firstYield, time.Duration(0), offerEvery
	if w.Lookout != nil { // each of its polls takes microseconds, and moves data
		longest, yieldAt, secondYield, every = w.Lookout.Limit(w.Spin, true), usualSpin, cheapYield, 20*offerEvery
	}
	for tick := range 1 + longest/shortestTick {
		if w.tick(ready) {
			return true
		}
		now := Now()
		if tick == 0 {
			start, offered = now, now
		}
		if now-start > w.Spin && !w.spinsOn(now-start) || pin.Crowded() || w.Company.Present(now) {
			break
		}
		if now-offered > every || w.offerTaken { // the taker may well be the peer
			offered = w.Offer(now)
			if !w.Locked || now-start > yieldAt {
				runtime.Gosched()
				yieldAt, offered = max(2*(now-start), secondYield), Now()
			}
		}
	}
	return false
}

// Offer lets any thread that wants the CPU have it, and tells Company what that
// cost. It takes the time now, and returns the time afterwards.
func (w *Waiter) Offer(now time.Duration) time.Duration {
	pin.Offer()
	after := Now()
	w.offerTaken = after-now > longestDeclinedOffer
	w.collided = w.collided || w.offerTaken
	w.slicesLost++
	if after-now < slice {
		w.slicesLost = 0
	}
	if after-now >= shortestLoss {
		w.Company.Lose(now, after, w.slicesLost >= slicesInARow)
	}
	return after
}

// TakeCollision reports whether another thread has taken one of the owner's offers since it last asked.
func (w *Waiter) TakeCollision() (collided bool) {
	collided, w.collided = w.collided, false
	return collided
}

// nap blocks a locked thread in the kernel for a moment, where it would have
// liked to spin, and reports whether ready came true. Go's own sleep moves such a
// thread's processor to another thread and back, which takes two more wake-ups,
// and on a shared machine each of them may have to wait for a CPU.
func (w *Waiter) nap(ready func() bool) bool {
	if !canNap || !w.Locked || w.Moving != nil || pin.Crowded() || w.Spin > 0 && !w.Company.PresentNow() {
		return false
	}
	for woken := true; woken; woken = w.state.Load() == awake {
		w.state.Store(napping) // step: park.nap
		if w.poll(ready) {     // step: park.nap-look
			w.state.Store(awake) // step: park.nap-rise
			return true
		}
		napWhile(&w.state, napping, longestNap)
	}
	return false
}

// Yield lets other goroutines run, if the owner has no processor to itself.
func (w *Waiter) Yield() {
	if w.Spin == 0 && !w.Locked || pin.Crowded() {
		runtime.Gosched()
	}
}
