package ranks

import (
	"runtime"
	"time"

	"github.com/lockstep/lockstep/internal/pin"
	"github.com/lockstep/lockstep/internal/wait"
)

// A pulse lets a busy rank look at the clock now and then, and not in every call.
// It looks when the number of calls is a multiple of a power of two, so ranks in
// step do so in the same call, and their yields overlap rather than add up.
type pulse struct {
	calls, mask uint
	last        time.Duration
	pinAt       time.Duration // before which the rank stays unpinned
}

const (
	// A team that holds every processor and never sleeps would make the process's
	// timers 20 ms late. Yielding this often takes about 1% of a pinned rank's time.
	yieldEvery = 2 * time.Millisecond
	beatEvery  = yieldEvery / 8
	longestGap = 255 // calls, so that a change from short calls to long is soon noticed
)

func (r *rank) tick() {
	if r.pulse.calls++; r.pulse.calls&r.pulse.mask == 0 {
		r.beat()
	}
}

func (r *rank) beat() {
	p, now := &r.pulse, wait.Now()
	gap := now - p.last
	if gap < beatEvery/2 {
		p.mask = min(longestGap, 2*p.mask+1)
	}
	for ; gap > beatEvery && p.mask > 0; gap /= 2 {
		p.mask /= 2
	}
	r.observer.checkTracer()
	if pin.Crowded() { // the system is then the better judge of where a rank should run
		r.thread.Unpin()
	} else if r.team.claim.Holds() && now > p.pinAt {
		r.pinSelf()
	}
	if r.team.claim.Fits && r.team.claim.Fills && now/yieldEvery != p.last/yieldEvery {
		runtime.Gosched()
	}
	p.last = now
}
