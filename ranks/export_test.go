package ranks

import (
	"time"

	"github.com/lockstep/lockstep/internal/sliced"
	"github.com/lockstep/lockstep/topo"
)

// Tiny shrinks every threshold, so that short vectors take the deep paths.
func Tiny(c *config) { c.small, c.sizes = 128, sliced.Sizes{Tile: 128, Partial: 256} }

// Impatient searches for deadlocks as often as it can.
func Impatient(c *config) { c.patience = 50 * time.Microsecond }

// On plans as if the ranks sat on these CPUs.
func On(cpus []topo.CPU) Option { return func(c *config) { c.described = cpus } }

// Thresholds returns the lengths in bytes at which c's calls change path.
func (c *Comm) Thresholds() []int {
	t := c.self.team
	return []int{24, c.staged / 2, c.staged, t.small, t.sizes.Tile * c.Size()}
}

// Patience sets the delay before a search for deadlocks.
func Patience(d time.Duration) Option { return func(c *config) { c.patience = d } }

// Asleep reports whether every worker sleeps, with no timer set.
func (t *Team) Asleep() bool {
	for _, r := range t.ranks[1:] {
		if !r.idle.Asleep() {
			return false
		}
	}
	return !t.detector.armed.Load()
}

// Sleeping reports, to any goroutine, whether c's rank is asleep in a call.
func (c *Comm) Sleeping() bool { return c.self.waiter.Asleep() }

// OthersSleep reports whether every other rank of c is asleep in a call.
func (c *Comm) OthersSleep() bool {
	for _, other := range c.comms {
		if other != c && !other.Sleeping() {
			return false
		}
	}
	return true
}
