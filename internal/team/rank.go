package team

import (
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/pin"
	"github.com/lockstep/lockstep/internal/team/goid"
	"github.com/lockstep/lockstep/internal/tuning"
	"github.com/lockstep/lockstep/internal/wait"
)

// A Rank is one member of a team. Only its own goroutine uses a field, unless
// the field's comment says otherwise.
type Rank struct {
	ID int
	// Balance is what the rank has given in this run, less what it has taken.
	// The run fails unless the ranks' balances add up to zero.
	Balance int

	team      *Team
	children  []*Rank
	ticker    ticker
	goroutine wait.Flag   // the goid of the rank's goroutine, or 0; a misused Comm is traced by it
	thread    *pin.Thread // that goroutine's
	refused   bool        // the system would not pin it, at the last try

	// Waiter serves the rank's calls, and idle the start and end of runs.
	Waiter, idle wait.Waiter

	stopped atomic.Uint64 // the last generation in which it has left Work.RunRank; the detector reads it
	_       elem.Pad
	// The rank's parent reads slot, which does not change.
	slot *slotHeader
	_    elem.Pad
}

// longestLinger is short, because between runs the cores are the application's again.
const longestLinger = 150 * time.Microsecond

// AddRank makes r the team's next rank.
func (t *Team) AddRank(r *Rank, spin tuning.Spin) {
	r.ID, r.team, r.slot = len(t.ranks), t, t.slots.add()
	if r.ID == 0 {
		r.thread = new(pin.Thread)
	}
	r.Waiter.Init()
	r.idle.Init()
	r.Waiter.Tuning, r.idle.Tuning = spin, spin
	t.ranks = append(t.ranks, r)
	if r.ID > 0 {
		parent := t.ranks[(r.ID-1)/2]
		parent.children = t.ranks[parent.firstChild() : r.ID+1]
	}
}

// RunsOn reports whether the goroutine with this goid is r's.
func (r *Rank) RunsOn(goroutine uint64) bool { return r.goroutine.Load() == goroutine }

// RankOn returns the rank that runs on the goroutine with this goid, or -1.
func (t *Team) RankOn(goroutine uint64) int {
	return slices.IndexFunc(t.ranks, func(r *Rank) bool { return r.RunsOn(goroutine) })
}

// Stopped reports whether r has finished its part in the current run. If so, its
// earlier writes may be read.
func (r *Rank) Stopped() bool { return r.stopped.Load() == r.team.generation }

func (r *Rank) firstChild() int { return 2*r.ID + 1 }

// startRank has r join a run, on its lingering goroutine or on a new one.
func (t *Team) startRank(r *Rank, generation uint64) { // steps: wake-up
	if !r.slot.started.CompareAndSwap(generation-1, generation) { // step: linger.call
		r.slot.started.Store(generation) // step: linger.attend
		t.goroutines.Add(1)              // step: linger.count
		go r.serve(generation)           // step: linger.spawn
	}
}

// serve is the life of a goroutine of any rank but 0. Once started is noGoroutine, the rank
// may have another goroutine, so this one then touches only its own thread.
func (r *Rank) serve(generation uint64) {
	growStack()
	thread := new(pin.Thread)
	defer r.team.goroutines.Add(-1) // step: linger.uncount
	defer thread.Lock(false)
	r.thread = thread
	var pinAt time.Duration
	if r.team.hasty {
		pinAt = r.slot.start + repaysPinning
	}
	for r.run(generation, pinAt) && r.linger(generation) {
		generation, pinAt = generation+1, 0
	}
}

// growStack has a new goroutine's stack grow now, while there is one frame to move. Its
// first wait would otherwise do so, and move a dozen, which takes longer than an empty run.
//
//go:noinline
func growStack() {
	var frame [2 << 10]byte
	runtime.KeepAlive(&frame)
}

// linger reports whether the run after this generation came soon enough.
func (r *Rank) linger(generation uint64) bool {
	if r.idle.SpinUntilStored(&r.slot.started, generation+1) {
		return true
	}
	restarted := func() bool { return r.slot.started.Load() != generation }
	r.idle.Linger(func() bool { return restarted() || r.team.dismissed.Load() })
	return restarted() || !r.slot.started.CompareAndSwap(generation, noGoroutine) // step: linger.leave
}

// run is the rank's share of one run. It reports whether its goroutine should linger.
func (r *Rank) run(generation uint64, pinAt time.Duration) (lingers bool) {
	t := r.team
	for i, child := range r.children {
		t.slots.copyArgs(r.ID, r.firstChild()+i) // the child's own ID lies among the fields that it writes
		child.slot.start = r.slot.start
		t.startRank(child, generation) // step: linger.summon
	}
	if t.hasty && len(r.children) > 0 {
		// Go keeps the newest goroutine for this processor, and others are slow to take it. So it
		// runs here at once, and the rank moves to whichever processor is free first.
		runtime.Gosched()
	}
	r.goroutine.Set(goid.Current())
	r.thread.Lock(t.locks)
	policy := wait.Policy{Spin: t.spin(), Locked: t.locks, Company: t.Company, Starting: t.hasty}
	if t.bubbled { // the bubble's clock moves only while every rank sleeps in Go's own way
		policy.Spin, policy.Locked = 0, false
	}
	r.Waiter.Policy = policy
	policy.Spin = min(policy.Spin, longestLinger)
	r.idle.Policy = policy
	r.ticker.pinAt = pinAt
	switch {
	case t.hasty || t.neverPinned():
		r.ticker.restart()
		r.ticker.last = r.slot.start
	case pinAt == 0:
		if t.cold { // the pace of the last run's calls says nothing of this one's
			r.ticker.restart()
		}
		r.updatePin(r.slot.start)
	default:
		r.ticker.hasten(r.slot.start)
	}

	defer func() { r.stop(generation, lingers) }() // Goexit leaves lingers false
	if !t.cold || t.neverPinned() {
		t.slots.runRank(r.ID)
		return t.lingers
	}
	start := wait.Now()
	t.slots.runRank(r.ID)
	if wait.Now()-start > repaysPinning {
		t.lasted.Store(true)
	}
	if t.hasty && r.thread.CPU() == pin.None { // so that it can yield cheaply to a rank that has no thread yet
		r.thread.Lock(false)
		r.idle.Locked = false
	}
	return t.lingers
}

// stop waits for the rank's subtree, and tells its parent.
func (r *Rank) stop(generation uint64, lingers bool) {
	t := r.team
	r.goroutine.Set(0)
	r.stopped.Store(generation) // step: deadlock.stop
	t.ScheduleSearch()          // step: deadlock.suspect

	balance := r.Balance
	for _, child := range r.children {
		if !r.idle.SpinUntilStored(&child.slot.joined, generation) {
			r.idle.Until(func() bool { return child.slot.joined.Load() == generation }) // step: linger.join
		}
		balance += child.slot.balance
	}
	if r.idle.TakeCollision() || r.Waiter.TakeCollision() {
		t.collided.Store(true)
	}
	t.slots.clearArgs(r.ID)
	r.slot.balance = balance
	if r.ID == 0 {
		return
	}
	if !lingers {
		r.slot.started.Store(noGoroutine) // step: linger.absent
	}
	r.slot.joined.Store(generation) // step: linger.joined
	t.ranks[(r.ID-1)/2].idle.Wake() // step: linger.wake
}
