package team

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/goid"
	"github.com/lockstep/lockstep/internal/pin"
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
	pulse     pulse
	goroutine atomic.Uint64 // the one that plays the rank, or 0; a misused Comm is traced by it
	thread    *pin.Thread   // that goroutine's
	refused   bool          // the system would not pin it, at the last try

	// Waiter serves the rank's calls, and idle the start and end of runs.
	Waiter, idle wait.Waiter

	stopped atomic.Uint64 // the last generation whose Play it has left; the detector reads it
	// The rank's parent shares the rest.
	attendance atomic.Uint32
	joined     struct {
		generation atomic.Uint64 // the last in which its whole subtree has stopped
		balance    int           // of that subtree, published by generation
	}
	_ elem.Pad
}

// A rank's attendance says whether it has a goroutine. Both that goroutine and
// the parent leave lingering by CompareAndSwap, so exactly one of them decides.
const (
	absent = iota
	lingering
	summoned
)

// longestLinger is short, because between runs the cores are the application's again.
const longestLinger = 150 * time.Microsecond

// Enrol makes r the team's next rank.
func (t *Team) Enrol(r *Rank) {
	r.ID, r.team = len(t.ranks), t
	if r.ID == 0 {
		r.thread = new(pin.Thread)
	}
	r.Waiter.Init()
	r.idle.Init()
	t.ranks = append(t.ranks, r)
}

// PlayedBy reports whether r is being played by the goroutine with this goid.
func (r *Rank) PlayedBy(goroutine uint64) bool { return r.goroutine.Load() == goroutine }

// Player returns the rank that a goroutine is playing, or -1.
func (t *Team) Player(goroutine uint64) int {
	return slices.IndexFunc(t.ranks, func(r *Rank) bool { return r.PlayedBy(goroutine) })
}

// Stopped reports whether r has played its part in the current run. If so, its
// earlier writes may be read.
func (r *Rank) Stopped() bool { return r.stopped.Load() == r.team.generation }

func (r *Rank) children() []*Rank {
	all := r.team.ranks
	return all[min(2*r.ID+1, len(all)):min(2*r.ID+3, len(all))]
}

// summon has r join the run, on its lingering goroutine or on a new one.
func (r *Rank) summon() {
	if !r.attendance.CompareAndSwap(lingering, summoned) {
		r.team.goroutines.Add(1)
		go r.serve()
	}
}

// serve is the life of a goroutine of any rank but 0. Once the rank is absent, it
// may have another goroutine, so this one then touches only its own thread.
func (r *Rank) serve() {
	thread := new(pin.Thread)
	defer r.team.goroutines.Add(-1)
	defer thread.Lock(false)
	r.thread = thread
	for r.run(0) && r.linger() {
	}
}

// linger reports whether another run came soon enough.
func (r *Rank) linger() bool {
	r.idle.Linger(func() bool { return r.attendance.Load() == summoned || r.team.dismissed.Load() })
	return !r.attendance.CompareAndSwap(lingering, absent)
}

// run is the rank's share of one run. It reports whether its goroutine should linger.
func (r *Rank) run(pinAt time.Duration) (lingers bool) {
	t := r.team
	for _, child := range r.children() {
		child.summon()
	}
	r.goroutine.Store(goid.Current())
	r.thread.Lock(t.locks)
	policy := wait.Policy{Spin: t.Spin, Locked: t.locks, Company: t.Company}
	if t.bubbled { // the bubble's clock moves only while every rank sleeps in Go's own way
		policy.Spin, policy.Locked = 0, false
	}
	r.Waiter.Policy = policy
	policy.Spin = min(policy.Spin, longestLinger)
	r.idle.Policy = policy
	r.pulse.pinAt = pinAt
	if pinAt == 0 {
		r.takeSeat(wait.Now())
	} else {
		r.pulse.hasten()
	}

	defer func() { r.stop(lingers) }() // Goexit leaves lingers false
	t.play(r.ID)
	return t.lingers
}

// stop waits for the rank's subtree, and tells its parent.
func (r *Rank) stop(lingers bool) {
	t, generation := r.team, r.team.generation
	r.goroutine.Store(0)
	r.stopped.Store(generation)
	t.Suspect()

	balance := r.Balance
	for _, child := range r.children() {
		r.idle.Until(func() bool { return child.joined.generation.Load() == generation })
		balance += child.joined.balance
	}
	r.joined.balance = balance
	if r.ID == 0 {
		return
	}
	if lingers {
		r.attendance.Store(lingering)
	}
	r.joined.generation.Store(generation)
	t.ranks[(r.ID-1)/2].idle.Wake()
}
