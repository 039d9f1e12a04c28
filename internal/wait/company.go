package wait

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/elem"
)

// Company judges whether other threads want the CPUs that ranks are on.
//
// The evidence is the time that ranks lose when they offer their CPUs. On a quiet
// machine an offer comes straight back, and beside a busy thread each one costs a
// whole time slice. Once the losses mount up, company is taken to stay for a
// while. Then ranks spin and offer again, and one more loss renews the verdict.
type Company struct {
	_     elem.Pad
	until atomic.Int64 // the clock's reading when the verdict lapses; every wait reads it
	seen  atomic.Bool  // false only once it has lapsed
	_     elem.Pad

	mu      sync.Mutex    // guards the rest
	lost    time.Duration // recently, less what has been forgiven
	counted time.Duration // the end of the last loss
	stay    time.Duration // how long the last verdict was for
}

// ProcessCompany serves all teams, so that a short run need not find out for itself.
var ProcessCompany Company

const (
	// An offer that nobody takes lasts up to 2 µs, or ten times that in a sandbox.
	shortestLoss = 50 * time.Microsecond
	// One loss counts for at most a time slice, so that one visitor is not company.
	longestLoss = 4 * time.Millisecond
	// Ranks put up with losing a quarter of their time, and with this much more.
	toleratedLoss = 10 * time.Millisecond
	forgiveness   = 4
	// A neighbour that gives the CPU back within a slice is taking turns, as another
	// team does. Sleeping then costs a quarter more than offering, so ranks put up
	// with losing three quarters of their time in that way.
	politeDiscount = 12
	// Each trial beside a busy thread loses a slice, so trials grow rarer, down to
	// about 2% of the time.
	shortestStay = 32 * time.Millisecond
	longestStay  = 256 * time.Millisecond
)

// Present reports whether the CPUs are taken to be shared at the time now.
func (c *Company) Present(now time.Duration) bool {
	until := c.until.Load()
	return until != 0 && now < time.Duration(until)
}

// PresentNow is Present, and seldom reads the clock on a quiet machine.
func (c *Company) PresentNow() bool {
	return c.seen.Load() && c.stillPresent()
}

func (c *Company) stillPresent() bool {
	if c.Present(Now()) {
		return true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seen.Store(c.Present(Now())) // step: atomic
	return c.seen.Load()
}

// Decree fixes the verdict until the next Decree, whatever ranks lose. It is for
// tests, which cannot choose what else the machine runs.
func (c *Company) Decree(present bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counted = math.MaxInt64
	c.seen.Store(present) // step: atomic
	if present {
		c.until.Store(math.MaxInt64) // step: atomic
	} else {
		c.until.Store(0) // step: atomic
	}
}

// Lose records that a rank was kept off its CPU from start to end. If always is
// set, that has happened at each of its recent offers, however rare they were.
func (c *Company) Lose(start, end time.Duration, always bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if end <= c.counted { // losses on many CPUs at once delay a team only once
		return
	}
	polite := end-start < slice
	start = max(start, c.counted)
	loss := min(end-start, longestLoss)
	if polite {
		loss /= politeDiscount
	}
	c.lost = max(0, c.lost-(start-c.counted)/forgiveness) + loss
	c.counted = end
	if c.lost <= toleratedLoss && !always {
		return
	}
	if stillThere := start < time.Duration(c.until.Load())+c.stay; stillThere {
		c.stay = min(2*c.stay, longestStay)
	} else {
		c.stay = shortestStay
	}
	c.counted = end + c.stay
	c.lost = toleratedLoss - longestLoss/4
	c.until.Store(int64(c.counted)) // step: atomic
	c.seen.Store(true)              // step: atomic
}
