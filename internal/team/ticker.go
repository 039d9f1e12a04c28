package team

import (
	"runtime"
	"time"

	"github.com/lockstep/lockstep/internal/pin"
	"github.com/lockstep/lockstep/internal/wait"
)

// A ticker lets a busy rank look at the clock now and then, and not in every call.
// It looks when the number of calls is a multiple of a power of two, so ranks in
// step do so in the same call, and their yields overlap rather than add up.
type ticker struct {
	left        int  // calls until the next look
	calls, mask uint // the calls by then, and the power of two less one
	last        time.Duration
	pinAt       time.Duration // before which the rank stays unpinned
}

const (
	// A team that holds every processor and never sleeps would make the process's
	// timers 20 ms late. Yielding this often takes about 1% of a pinned rank's time.
	yieldEvery     = 2 * time.Millisecond
	housekeepEvery = yieldEvery / 8
	yieldersAtOnce = 8
	// A rank that calls an MPI yields at every fourth chance. If it ran for 10 ms, Go's monitor would
	// take its processor, and then wake every 20 µs for a while, which costs a tenth of its time.
	pollersShifts = 4
	longestGap    = 255 // calls, so that a change from short calls to long is soon noticed
)

// Tick counts a call, and reports whether housekeeping is due. It stays due until it is done.
func (r *Rank) Tick() bool {
	r.ticker.left--
	return r.HousekeepingDue()
}

// HousekeepingDue reports whether housekeeping is due, and counts no call.
func (r *Rank) HousekeepingDue() bool { return r.ticker.left <= 0 }

// Housekeep checks a busy rank's pinning, and yields to other work. It may be called from any
// goroutine that is acting for the rank.
func (r *Rank) Housekeep() {
	t, p := r.team, &r.ticker
	if t.bubbled {
		p.left = longestGap
		return
	}
	now := wait.Now()
	yieldDue := now/yieldEvery != p.last/yieldEvery
	p.pace(now)
	if yieldDue {
		t.review(now)
	}
	if r.wantedCPU(now) != r.thread.CPU() || yieldDue && r.thread.CPU() != pin.None {
		r.recheckPin(now)
	}
	if !yieldDue || pin.Crowded() || t.Company.Present(now) {
		return
	}
	r.Waiter.Offer(now) // a rank that never waits would not otherwise notice company
	// A few ranks yield at a time, or they would all queue for the scheduler's lock.
	shifts, yields := (t.Size()+yieldersAtOnce-1)/yieldersAtOnce, t.fills.Load()
	if r.Waiter.Moving != nil {
		shifts, yields = max(shifts, pollersShifts), true
	}
	if yields && (r.ID+int(now/yieldEvery%time.Duration(shifts)))%shifts == 0 {
		runtime.Gosched()
	}
}

// hasten brings the next housekeeping near, whatever the pace of earlier calls was. A run of a
// call or two ends before it, unless the last housekeeping was long ago.
func (p *ticker) hasten(now time.Duration) {
	p.restart()
	if now-p.last > housekeepEvery {
		p.left = 0
	}
}

// restart puts the next housekeeping just beyond a run of a call or two.
func (p *ticker) restart() { p.left, p.mask = 4, 0 }

// pace sets how many calls there will be to the next housekeeping.
func (p *ticker) pace(now time.Duration) {
	gap := now - p.last
	if gap < housekeepEvery/2 {
		p.mask = min(longestGap, 2*p.mask+1)
	}
	for ; gap > housekeepEvery && p.mask > 0; gap /= 2 {
		p.mask /= 2
	}
	next := p.calls | p.mask + 1
	p.left, p.calls, p.last = int(next-p.calls), next, now
}
