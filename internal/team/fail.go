package team

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/elem"
)

// A Failure is why a run ended.
type Failure struct {
	Cause error
	// Report, if not nil, says what the ranks were doing. Each rank describes
	// itself as it unwinds, which costs a run that works nothing, so Report is
	// called only once all have stopped.
	Report func() string
	// Restate, if not nil, is also called once all have stopped. If it returns an error, that error
	// says all that Cause does and more, and takes its place.
	Restate func() error
}

func (f *Failure) error() error {
	if f.Restate != nil {
		f.Cause = cmp.Or(f.Restate(), f.Cause)
	}
	if f.Report == nil {
		return f.Cause
	}
	return fmt.Errorf("%w%s", f.Cause, f.Report())
}

// Fail ends the run with f, unless it has already failed.
func (t *Team) Fail(f *Failure) { t.FailUnless(new(atomic.Bool), f) }

// FailUnless is Fail for a caller whose own run may be over. It does nothing if stale was set
// before the current run began. It reports whether a run is under way, and has now failed.
func (t *Team) FailUnless(stale *atomic.Bool, f *Failure) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.running || stale.Load() {
		return false
	}
	t.failIfExpired() // then the context came first, and f probably results from it
	t.failLocked(f)
	return true
}

func (t *Team) failLocked(f *Failure) {
	if !t.running || t.failure != nil {
		return
	}
	t.failure = f
	if t.Failing != nil {
		t.Failing(f)
	}
	t.Signal.Raise() // step: park.fail
	if c := t.runContext.Load(); c != nil {
		c.end(f.Cause)
	}
	for _, r := range t.ranks {
		r.Waiter.Interrupt() // step: park.interrupt
	}
}

// A watch fails the run when its context ends. Setting one up takes as long as a short run
// does, so after a short run it is kept for a moment, in case the next run has the same context.
type watch struct {
	done <-chan struct{} // the context's, or nil
	stop func() bool
}

// watchContext watches the context of a run that has begun. The caller holds mu.
func (t *Team) watchContext() {
	done := t.ctx.Done()
	if done == t.watch.done {
		return
	}
	t.watch.end()
	if done != nil {
		t.watch = watch{done, context.AfterFunc(t.ctx, t.expire)}
	}
}

func (w *watch) end() {
	if w.done != nil {
		w.stop()
		*w = watch{}
	}
}

// expire fails the current run, if it is that run's context that has ended.
func (t *Team) expire() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failIfExpired()
}

// failIfExpired fails the current run if its context has ended. The caller holds mu.
func (t *Team) failIfExpired() {
	if t.running && t.ctx.Err() != nil {
		t.failLocked(&Failure{Cause: contextError(t.ctx), Report: t.supervisor.Report})
	}
}

func contextError(ctx context.Context) error {
	if cause := context.Cause(ctx); !errors.Is(cause, ctx.Err()) {
		return fmt.Errorf("%w: %w", ctx.Err(), cause)
	}
	return context.Cause(ctx)
}

// A detector decides when to search for a deadlock. One can form only when a rank
// falls asleep or stops, and both events arm a timer. The timer says only when to
// search, and never that there is a deadlock. proof/deadlock.pml is the model.
type detector struct {
	_     elem.Pad
	armed atomic.Bool
	timer atomic.Pointer[time.Timer]
	_     elem.Pad
}

// ScheduleSearch arranges a search for a deadlock. A rank calls it once it is asleep or has stopped.
func (t *Team) ScheduleSearch() { // steps: wake-up
	if d := t.detector; !d.armed.Load() && d.armed.CompareAndSwap(false, true) {
		// A search takes about a microsecond a rank.
		d.timer.Store(time.AfterFunc(t.Patience+time.Duration(t.Size())*10*time.Microsecond, func() { t.search(d) })) // step: deadlock.arm
	}
}

func (d *detector) stop() {
	if timer := d.timer.Load(); timer != nil {
		timer.Stop()
	}
}

func (t *Team) search(d *detector) {
	d.armed.Store(false) // step: deadlock.disarm; first, so that whatever the search misses arms another
	t.mu.Lock()
	defer t.mu.Unlock()
	if d == t.detector {
		t.searchLocked()
	}
	if !t.running {
		t.watch.end()
	}
}

func (t *Team) searchLocked() {
	if !t.running || t.failure != nil {
		return
	}
	if deadlock := t.supervisor.Search(); deadlock != nil {
		t.failLocked(deadlock)
	}
}

// SearchAtRest searches for a deadlock now, if every rank is asleep or has stopped.
// Tests use it in place of the timer, for reports that do not depend on timing.
func (t *Team) SearchAtRest() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, atRest := t.atRestLocked(); atRest {
		t.searchLocked()
	}
}

// AtRest reports whether every rank of a run that has not failed is asleep or has stopped,
// and how many are asleep.
func (t *Team) AtRest() (sleepers int, atRest bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.atRestLocked()
}

func (t *Team) atRestLocked() (sleepers int, atRest bool) {
	if !t.running || t.failure != nil {
		return 0, false
	}
	frozen, stopped, thaw := FreezeSleepers(t.ranks)
	defer thaw()
	return len(frozen), len(frozen)+len(stopped) == len(t.ranks)
}

// FreezeSleepers returns the ranks that are asleep, and that stay so until thaw, and those that have stopped.
//
// It freezes the sleepers one by one, and then looks at them again. A rank wakes
// everyone that it has served before it sleeps or stops, so one that is still
// asleep at the second look has no wake-up due from any frozen or stopped rank.
func FreezeSleepers(ranks []*Rank) (asleep, stopped []int, thaw func()) {
	var frozen []*Rank
	for _, r := range ranks {
		if r.Stopped() {
			stopped = append(stopped, r.ID)
		} else if r.Waiter.Freeze() {
			frozen = append(frozen, r)
		}
	}
	for _, r := range frozen {
		if r.Waiter.Asleep() { // step: deadlock.look
			asleep = append(asleep, r.ID)
		}
	}
	return asleep, stopped, func() {
		for _, r := range frozen {
			r.Waiter.Thaw() // step: deadlock.thaw
		}
	}
}
