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
